//! One world, set up as a scenario says, for either program to work on.

use std::path::Path;
use std::time::Duration;

use hetzner_simulator::{Options, RobotSpec, ServerSpec, Simulator};
use rig::{CLOUD_TAINT, Daemon, Launch, NodeSpec, World, within};
use serde_json::{Value, json};

use crate::hccm;
use crate::intended::STOPPED_SERVER;
use crate::scenario::Scenario;
use crate::snapshot::{Snapshot, items};

/// HCCM looks at routes once in 10 seconds, and backs off for longer after any failure.
const PATIENCE: Duration = Duration::from_secs(90);
const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";

pub struct Cluster<'a> {
    pub world: World,
    pub scenario: &'a Scenario,
    network: u64,
}

impl<'a> Cluster<'a> {
    /// It has its servers and Nodes, and no Service yet.
    pub async fn start(scenario: &'a Scenario) -> Self {
        // Without locks, because HCCM does not try a route again that met one.
        let mut options = Options {
            action_time: Duration::ZERO,
            ..Options::default()
        };
        options.behaviour.https_health_check_accepted = scenario.needs_lenient_api;
        options.behaviour.timeout_may_exceed_interval = scenario.needs_lenient_api;
        let world = World::with_options(env!("CARGO_BIN_EXE_hccmd"), options).await;
        let network = seed_project(&world.hetzner);
        let cluster = Self {
            world,
            scenario,
            network,
        };
        for node in cluster.seed_servers() {
            cluster.world.kube.add_node(node).await;
        }
        cluster
    }

    pub fn hccmd(&self) -> Launch {
        hccm::MANIFEST_FLAGS
            .into_iter()
            .fold(self.with_variables(), Launch::arg)
    }

    pub fn spawn_hccm(&self, binary: &Path) -> Daemon {
        // More workers change nothing but the time that the test takes.
        hccm::spawn(
            &self.world,
            self.with_variables().arg("--concurrent-service-syncs=10"),
            binary,
        )
    }

    pub async fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.world, self.network).await
    }

    /// Waits for the running controller to finish the Nodes, then gives it the Services and waits
    /// again.
    pub async fn converge(&self) {
        let kube = &self.world.kube;
        until_none("Nodes unfinished", async || {
            let nodes = kube.list("/api/v1/nodes").await;
            let unfinished = nodes.iter().filter(|node| !self.is_finished(node));
            unfinished
                .map(|node| node["metadata"]["name"].to_string())
                .collect()
        })
        .await;
        for (service, position) in self.scenario.services.iter().zip(0..) {
            kube.add_service(service.to_spec(position)).await;
        }
        for name in self.scenario.served() {
            self.until_served(name).await;
        }
        self.world.quiet().await;
    }

    pub async fn until_served(&self, name: &str) {
        until_none("Services without an address", async || {
            let service = self
                .world
                .kube
                .service(name)
                .await
                .expect("the Service exists");
            let is_pending = service["status"]["loadBalancer"]["ingress"].is_null();
            if is_pending {
                vec![name.into()]
            } else {
                Vec::new()
            }
        })
        .await;
    }

    fn with_variables(&self) -> Launch {
        self.scenario
            .variables
            .iter()
            .fold(self.world.hccmd(), |launch, (key, value)| {
                launch.env(key, value)
            })
    }

    fn is_finished(&self, node: &Value) -> bool {
        let has_taint = |key: &str| items(&node["spec"]["taints"]).any(|taint| taint["key"] == key);
        let is_routed = items(&node["status"]["conditions"]).any(|condition| {
            condition["type"] == "NetworkUnavailable" && condition["status"] == "False"
        });
        let needs_route = self.scenario.has_routes() && node["spec"]["podCIDR"].is_string();
        let name = &node["metadata"]["name"];
        name != "gone"
            && (name != "stopped" || has_taint(SHUTDOWN_TAINT))
            && !has_taint(CLOUD_TAINT)
            && items(&node["status"]["addresses"]).count() > 1
            && (is_routed || !needs_route)
    }

    /// Returns the Nodes that their kubelets would register.
    fn seed_servers(&self) -> Vec<NodeSpec> {
        let hetzner = &self.world.hetzner;
        let add = |host: u8, mut server: ServerSpec| {
            if self.scenario.servers_are_in_network {
                server = server.private_ip(self.network, &format!("10.0.0.{host}"));
            }
            hetzner.add_server(server)
        };
        let provider_id = |id: u64| format!("hcloud://{id}");
        add(11, ServerSpec::new("control"));
        add(
            12,
            ServerSpec::new("web").location("nbg1").server_type("cpx32"),
        );
        add(13, ServerSpec::new("spot").location("hel1").no_ipv6());
        add(14, ServerSpec::new("draining"));
        let renamed = add(15, ServerSpec::new("named-otherwise"));
        let stopped = add(16, ServerSpec::new("stopped"));
        assert_eq!(stopped.to_string(), STOPPED_SERVER);
        hetzner.set_server_status(stopped, "off");
        add(18, ServerSpec::new("no-node"));

        let mut nodes = vec![
            NodeSpec::new("control")
                .pod_cidr("10.244.1.0/24")
                .label(
                    "node.kubernetes.io/exclude-from-external-load-balancers",
                    "",
                )
                .taint("node-role.kubernetes.io/control-plane"),
            NodeSpec::new("web")
                .pod_cidr("10.244.2.0/24")
                .label("pool", "web")
                .label("topology.kubernetes.io/region", "stale"),
            NodeSpec::new("spot")
                .pod_cidr("10.244.3.0/24")
                .label("pool", "edge")
                .label("spot", "true"),
            NodeSpec::new("draining").taint("ToBeDeletedByClusterAutoscaler"),
            NodeSpec::new("renamed")
                .provider_id(&provider_id(renamed))
                .label("pool", "edge"),
            NodeSpec::new("stopped")
                .pod_cidr("10.244.6.0/24")
                .not_ready(),
            NodeSpec::new("gone")
                .provider_id(&provider_id(999))
                .untainted()
                .not_ready(),
        ];
        if self.scenario.sets("HCLOUD_NETWORK", "cluster") {
            add(19, ServerSpec::new("pinned"));
            nodes.push(
                NodeSpec::new("pinned")
                    .pod_cidr("10.244.9.0/24")
                    .node_ip("10.0.0.19"),
            );
        }
        if self.scenario.has_untainted_node {
            let id = provider_id(add(17, ServerSpec::new("untainted")));
            nodes.push(NodeSpec::new("untainted").provider_id(&id).untainted());
        }
        if self.scenario.sets("ROBOT_ENABLED", "true") {
            hetzner.add_vswitch_subnet(self.network, "10.0.2.0/24");
            for (name, prefix, ip) in [
                ("metal", "hrobot://", "10.0.2.10"),
                ("old-metal", "hcloud://bm-", "10.0.2.11"),
            ] {
                let id = format!("{prefix}{}", hetzner.add_robot_server(RobotSpec::new(name)));
                nodes.push(
                    NodeSpec::new(name)
                        .provider_id(&id)
                        .untainted()
                        .address("InternalIP", ip),
                );
            }
        }
        nodes
    }
}

/// What a project holds before any controller runs. Returns the network.
fn seed_project(hetzner: &Simulator) -> u64 {
    assert_eq!(
        hetzner.add_certificate("by-id"),
        1001,
        "an annotation names this id"
    );
    hetzner.add_certificate("shop");
    let network = hetzner.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
    let post = |path: &str, body| drop(hetzner.call("POST", path, body).expect("a valid seed"));
    let subnet =
        json!({ "type": "cloud", "ip_range": "10.0.1.0/24", "network_zone": "eu-central" });
    post(&format!("/networks/{network}/actions/add_subnet"), subnet);
    // One that is no business of a controller's, and one left by a Node that is long gone.
    for (destination, gateway) in [
        ("10.100.0.0/24", "10.0.0.18"),
        ("10.244.99.0/24", "10.0.0.99"),
    ] {
        post(
            &format!("/networks/{network}/actions/add_route"),
            json!({ "destination": destination, "gateway": gateway }),
        );
    }
    let labels = json!({ "team": "web" });
    post(
        "/load_balancers",
        json!({ "name": "made-by-hand", "load_balancer_type": "lb21", "location": "nbg1", "labels": labels }),
    );
    network
}

/// Waits until `pending` lists nothing, or panics with its last list.
pub async fn until_none(what: &str, pending: impl AsyncFn() -> Vec<String>) {
    if within(PATIENCE, async || pending().await.is_empty())
        .await
        .is_none()
    {
        panic!("{what} after {PATIENCE:?}: {:?}", pending().await);
    }
}
