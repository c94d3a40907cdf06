//! A small cluster with its project, and ways to add to both.

use std::{net::SocketAddr, ops::Deref};

use hetzner_simulator::ServerSpec;
use rig::{Launch, NodeSpec, World};
use serde_json::{Value, json};

use super::{HCCMD, ingress, text};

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

    /// For tests that probe: the servers are in no network, and their public addresses on loopback.
    pub async fn on_loopback<const N: usize>() -> (Self, [u64; N]) {
        let cluster = Self::empty().await;
        let mut servers = [0; N];
        for (number, server) in (1..).zip(&mut servers) {
            let name = format!("n{number}");
            let ip = cluster.loopback_address(number).ip().to_string();
            *server = cluster.hetzner.add_server(ServerSpec::new(&name).ipv4(&ip));
            cluster.kube.add_node(NodeSpec::new(&name)).await;
        }
        (cluster, servers)
    }

    /// That of Node `n<n>`, with a port that no other test has.
    pub fn loopback_address(&self, n: u8) -> SocketAddr {
        ([127, 0, 1, n], self.api_port()).into()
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

    /// As Terraform makes one: public, in the network, and with listeners of its own on these
    /// ports.
    pub fn foreign_balancer(&self, name: &str, ports: &[u16]) -> Value {
        let listener =
            |port: &u16| json!({"protocol": "tcp", "listen_port": port, "destination_port": port});
        let body = json!({
            "name": name, "load_balancer_type": "lb11", "location": "fsn1", "network": self.network,
            "services": ports.iter().map(listener).collect::<Vec<Value>>(),
        });
        self.current(&self.api("POST", "/load_balancers", body)["load_balancer"])
    }

    pub async fn ingress(&self, service: &str) -> Vec<Value> {
        ingress(&self.kube.service(service).await.unwrap())
    }

    pub fn current(&self, balancer: &Value) -> Value {
        let found = self
            .hetzner
            .load_balancers()
            .into_iter()
            .find(|other| other["id"] == balancer["id"]);
        found.expect("the load balancer still exists")
    }
}
