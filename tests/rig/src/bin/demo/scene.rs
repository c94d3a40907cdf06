//! The demo's cluster, and what hccmd is expected to do to it.

use hetzner_simulator::ServerSpec;
use rig::{CLOUD_TAINT, Launch, NodeSpec, ServiceSpec, World};
use serde_json::Value;

const NETWORK: &str = "demo";
const SERVICE: &str = "web";

struct Machine {
    name: &'static str,
    private_ip: &'static str,
    pod_range: &'static str,
    is_public: bool,
    /// The kubelet's `--node-ip`, where it is an address that Hetzner knows nothing of.
    node_ip: Option<&'static str>,
}

const MACHINES: [Machine; 3] = [
    Machine {
        name: "ordinary",
        private_ip: "10.0.0.2",
        pod_range: "10.244.0.0/24",
        is_public: true,
        node_ip: None,
    },
    Machine {
        name: "private-only",
        private_ip: "10.0.0.3",
        pod_range: "10.244.1.0/24",
        is_public: false,
        node_ip: None,
    },
    Machine {
        name: "wireguard",
        private_ip: "10.0.0.4",
        pod_range: "10.244.2.0/24",
        is_public: true,
        node_ip: Some("172.16.187.21"),
    },
];

pub struct Route {
    pub destination: String,
    pub gateway: String,
    pub server: Option<&'static str>,
}

pub struct Scene<'a> {
    world: &'a World,
    network: u64,
}

impl<'a> Scene<'a> {
    pub async fn set(world: &'a World) -> Self {
        let network = world
            .hetzner
            .add_network(NETWORK, "10.0.0.0/8", "10.0.0.0/24");
        for machine in &MACHINES {
            let server = ServerSpec::new(machine.name).private_ip(network, machine.private_ip);
            world.hetzner.add_server(if machine.is_public {
                server
            } else {
                server.no_ipv4().no_ipv6()
            });

            let mut node = NodeSpec::new(machine.name).pod_cidr(machine.pod_range);
            if let Some(address) = machine.node_ip {
                node = node.node_ip(address);
            }
            world.kube.add_node(node).await;
        }
        world.kube.add_service(ServiceSpec::new(SERVICE)).await;
        Self { world, network }
    }

    /// Load balancers are set up here, not by annotations, so that a visitor's Services work too.
    pub fn launch(&self) -> Launch {
        self.world
            .hccmd()
            .arg("--cluster-cidr=10.244.0.0/16")
            .env("HCLOUD_NETWORK", NETWORK)
            .env("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")
            .env("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true")
    }

    pub async fn nodes(&self) -> Vec<Value> {
        self.world.kube.list("/api/v1/nodes").await
    }

    pub async fn service(&self) -> Value {
        self.world.kube.service(SERVICE).await.unwrap_or_default()
    }

    pub fn routes(&self) -> Vec<Route> {
        let mut routes = self.world.hetzner.routes(self.network);
        routes.sort();
        routes
            .into_iter()
            .map(|(destination, gateway)| {
                let machine = MACHINES
                    .iter()
                    .find(|machine| machine.private_ip == gateway);
                Route {
                    destination,
                    gateway,
                    server: machine.map(|machine| machine.name),
                }
            })
            .collect()
    }

    pub async fn nodes_are_initialised(&self) -> bool {
        self.nodes().await.iter().all(|node| {
            !is_tainted(node)
                && node["spec"]["providerID"].is_string()
                && !addresses(node, "InternalIP").is_empty()
        })
    }

    pub fn pods_are_routed(&self) -> bool {
        let routes = self.routes();
        MACHINES.iter().all(|machine| {
            routes.iter().any(|route| {
                route.destination == machine.pod_range && route.server == Some(machine.name)
            })
        })
    }

    pub async fn service_has_address(&self) -> bool {
        !ingress(&self.service().await).is_empty()
    }
}

pub fn is_tainted(node: &Value) -> bool {
    items(&node["spec"]["taints"]).any(|taint| taint["key"] == CLOUD_TAINT)
}

pub fn addresses<'a>(node: &'a Value, kind: &str) -> Vec<&'a str> {
    let of_kind = items(&node["status"]["addresses"]).filter(|address| address["type"] == kind);
    of_kind
        .filter_map(|address| address["address"].as_str())
        .collect()
}

pub fn ingress(service: &Value) -> Vec<&str> {
    items(&service["status"]["loadBalancer"]["ingress"])
        .filter_map(|entry| entry["ip"].as_str())
        .collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
