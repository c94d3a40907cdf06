//! A small cluster, and short ways to ask about it.

use std::ops::Deref;

pub use hetzner_simulator::{Api, Effect, Fault, RobotSpec, ServerSpec};
pub use rig::{CLOUD_TAINT, Daemon, Launch, NodeSpec, ServiceSpec, Signal, World, eventually};
pub use serde_json::{Value, json};

pub const HCCMD: &str = env!("CARGO_BIN_EXE_hccmd");
pub const UID_LABEL: &str = "hcloud-ccm/service-uid";
pub const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager";
pub const LEDGER: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/hccmd-ledger";

pub struct Cluster {
    world: World,
    pub network: u64,
}

impl Deref for Cluster {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Hetzner's latest requests:");
            let requests = self.hetzner.requests();
            for request in &requests[requests.len().saturating_sub(15)..] {
                eprintln!(
                    "  {} {} {} {}",
                    request.status, request.method, request.path, request.body
                );
            }
        }
    }
}

impl Cluster {
    /// A project with the network `cluster`, and nothing in it.
    pub async fn empty() -> Self {
        Self::of(World::start(HCCMD).await)
    }

    pub fn of(world: World) -> Self {
        let network = world
            .hetzner
            .add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
        Self { world, network }
    }

    /// Also returns the servers of the Nodes `n1`, `n2` and so on.
    pub async fn with_nodes<const N: usize>() -> (Self, [u64; N]) {
        let cluster = Self::empty().await;
        let mut servers = [0; N];
        for (index, server) in servers.iter_mut().enumerate() {
            *server = cluster.join(index + 1).await;
        }
        (cluster, servers)
    }

    /// Node `n<n>` has the address `10.0.0.<10+n>` and the pod range `10.244.<n>.0/24`.
    pub async fn join(&self, n: usize) -> u64 {
        let name = format!("n{n}");
        let server = self.server(&name, &format!("10.0.0.{}", 10 + n));
        self.kube
            .add_node(NodeSpec::new(&name).pod_cidr(&format!("10.244.{n}.0/24")))
            .await;
        server
    }

    pub fn server(&self, name: &str, ip: &str) -> u64 {
        self.hetzner
            .add_server(ServerSpec::new(name).private_ip(self.network, ip))
    }

    pub fn public_ip(&self, server: u64) -> String {
        text(&self.hetzner.server(server)["public_net"]["ipv4"]["ip"])
    }

    /// hccmd with the network named.
    pub fn routed(&self) -> Launch {
        self.hccmd()
            .env("HCLOUD_NETWORK", "cluster")
            .arg("--cluster-cidr=10.244.0.0/16")
    }

    pub fn api(&self, method: &str, path: &str, body: Value) -> Value {
        self.hetzner
            .call(method, path, body)
            .unwrap_or_else(|error| panic!("{method} {path}: {error:?}"))
    }

    pub fn act(&self, balancer: &Value, action: &str, body: Value) {
        self.api(
            "POST",
            &format!("/load_balancers/{}/actions/{action}", balancer["id"]),
            body,
        );
    }

    /// As Terraform makes one: public, in the network, and with listeners of its own on these ports.
    pub fn foreign_balancer(&self, name: &str, ports: &[u16]) -> Value {
        let listener =
            |port: &u16| json!({"protocol": "tcp", "listen_port": port, "destination_port": port});
        let body = json!({
            "name": name, "load_balancer_type": "lb11", "location": "fsn1", "network": self.network,
            "services": ports.iter().map(listener).collect::<Vec<Value>>(),
        });
        self.current(&self.api("POST", "/load_balancers", body)["load_balancer"])
    }

    pub async fn initialised(&self, node: &str) -> Value {
        let untainted = |node: &Value| !taints(node).contains(&CLOUD_TAINT.to_owned());
        eventually(&format!("{node} is initialised"), async || {
            self.kube.node(node).await.filter(untainted)
        })
        .await
    }

    pub async fn node_until(&self, node: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(what, async || self.kube.node(node).await.filter(&test)).await
    }

    pub async fn node_gone(&self, node: &str) {
        eventually(&format!("{node} is deleted"), async || {
            self.kube.node(node).await.is_none()
        })
        .await;
    }

    /// Waits for the Service's address, and returns the load balancer that forwards to it.
    pub async fn served(&self, service: &str) -> Value {
        eventually(&format!("{service} is served"), async || {
            let service = self
                .kube
                .service(service)
                .await
                .filter(|service| !ingress(service).is_empty())?;
            let node_ports: Vec<&Value> = list(&service["spec"]["ports"])
                .iter()
                .map(|port| &port["nodePort"])
                .collect();
            let forwards = |listener: &Value| node_ports.contains(&&listener["destination_port"]);
            self.hetzner
                .load_balancers()
                .into_iter()
                .find(|balancer| list(&balancer["services"]).iter().any(forwards))
        })
        .await
    }

    pub async fn serve(&self, spec: ServiceSpec) -> Value {
        let metadata = &self.kube.add_service(spec).await["metadata"];
        self.served(&format!(
            "{}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        ))
        .await
    }

    pub async fn ingress(&self, service: &str) -> Vec<Value> {
        ingress(&self.kube.service(service).await.unwrap())
    }

    pub async fn remove_service(&self, service: &str) {
        self.kube.delete_service(service).await;
        eventually(&format!("{service} is gone"), async || {
            self.kube.service(service).await.is_none()
        })
        .await;
    }

    pub fn current(&self, balancer: &Value) -> Value {
        let found = self
            .hetzner
            .load_balancers()
            .into_iter()
            .find(|other| other["id"] == balancer["id"]);
        found.expect("the load balancer still exists")
    }

    pub async fn until(
        &self,
        balancer: &Value,
        what: &str,
        test: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(what, async || Some(self.current(balancer)).filter(&test)).await
    }

    pub async fn until_targets(&self, balancer: &Value, servers: &[u64]) -> Value {
        self.until(balancer, &format!("targets {servers:?}"), |now| {
            server_targets(now) == servers
        })
        .await
    }

    pub async fn until_ports(&self, balancer: &Value, wanted: &[u64]) -> Value {
        self.until(balancer, &format!("ports {wanted:?}"), |now| {
            ports(now) == wanted
        })
        .await
    }

    pub async fn until_routes(&self, wanted: &[(&str, &str)]) {
        let wanted: Vec<(String, String)> = wanted
            .iter()
            .map(|&(to, via)| (to.into(), via.into()))
            .collect();
        eventually(&format!("routes {wanted:?}"), async || {
            self.hetzner.routes(self.network) == wanted
        })
        .await;
    }

    /// Waits for an Event, and returns its message.
    pub async fn told(&self, object: &str, reason: &str, words: &str) -> String {
        eventually(
            &format!("{object} has the Event {reason} with {words:?}"),
            async || {
                let events = self.kube.events(object).await;
                events
                    .into_iter()
                    .find(|event| event.reason == reason && event.message.contains(words))
                    .map(|event| event.message)
            },
        )
        .await
    }

    pub fn count(&self, method: &str, path: &str) -> usize {
        self.hetzner
            .requests()
            .iter()
            .filter(|request| request.method == method && request.path.ends_with(path))
            .count()
    }

    /// Waits until a list has been read twice more, so that hccmd has planned from the present state.
    pub async fn reread(&self, path: &str) {
        let before = self.count("GET", path);
        eventually(&format!("{path} is read again"), async || {
            self.count("GET", path) >= before + 2
        })
        .await;
    }

    #[track_caller]
    pub fn assert_no_hetzner_write(&self) {
        let writes: Vec<String> = self
            .hetzner
            .writes()
            .iter()
            .map(|write| format!("{} {}", write.path, write.body))
            .collect();
        assert_eq!(writes, [""; 0]);
    }

    /// The state is a fixed point: a fresh process finds nothing to write, anywhere.
    pub async fn assert_converged(&self, daemon: Daemon, again: Launch) {
        self.quiet().await;
        assert_eq!(daemon.stop().await, Some(0));
        assert_eq!(self.forbidden(), [""; 0]);
        self.clear_requests();
        let _again = again.spawn();
        eventually("the load balancers are read", async || {
            self.count("GET", "/load_balancers") > 0
        })
        .await;
        self.quiet().await;
        self.assert_no_hetzner_write();
        let writes: Vec<_> = self
            .kube_writes()
            .into_iter()
            .filter(|write| write.code < 400)
            .collect();
        assert!(writes.is_empty(), "{writes:?}");
    }
}

pub trait Hurry {
    /// Looks at Hetzner every second, for tests that change it behind hccmd's back.
    fn hurried(self) -> Self;
}

impl Hurry for Launch {
    fn hurried(self) -> Self {
        self.env("HCCMD_NODES_REFRESH_PERIOD", "1")
            .env("HCCMD_LOAD_BALANCERS_DRIFT_PERIOD", "1")
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn taints(node: &Value) -> Vec<String> {
    list(&node["spec"]["taints"])
        .iter()
        .map(|taint| text(&taint["key"]))
        .collect()
}

/// As `Type address`.
pub fn addresses(node: &Value) -> Vec<String> {
    list(&node["status"]["addresses"])
        .iter()
        .map(|one| format!("{} {}", text(&one["type"]), text(&one["address"])))
        .collect()
}

pub fn network_unavailable(node: &Value) -> Option<bool> {
    let condition = list(&node["status"]["conditions"])
        .iter()
        .find(|one| one["type"] == "NetworkUnavailable")?;
    Some(condition["status"] == "True")
}

pub fn ingress(service: &Value) -> Vec<Value> {
    list(&service["status"]["loadBalancer"]["ingress"]).to_vec()
}

pub fn ports(balancer: &Value) -> Vec<u64> {
    let mut ports: Vec<u64> = list(&balancer["services"])
        .iter()
        .filter_map(|one| one["listen_port"].as_u64())
        .collect();
    ports.sort();
    ports
}

pub fn listener(balancer: &Value, port: u64) -> Value {
    list(&balancer["services"])
        .iter()
        .find(|one| one["listen_port"] == port)
        .cloned()
        .unwrap_or_default()
}

pub fn server_targets(balancer: &Value) -> Vec<u64> {
    let mut servers: Vec<u64> = list(&balancer["targets"])
        .iter()
        .filter_map(|one| one["server"]["id"].as_u64())
        .collect();
    servers.sort();
    servers
}

pub fn private_targets(balancer: &Value) -> usize {
    list(&balancer["targets"])
        .iter()
        .filter(|one| one["use_private_ip"] == true)
        .count()
}

pub fn web() -> ServiceSpec {
    ServiceSpec::new("web")
}

/// A Service with one port, on the load balancer called `edge`.
pub fn edge(name: &str, port: u16) -> ServiceSpec {
    ServiceSpec::new(name).port(port).annotation("name", "edge")
}
