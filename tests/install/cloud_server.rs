//! A system image that is a booted Cloud server, with the simulator as its metadata service.

use hetzner_simulator::{Options, ServerSpec, Simulator};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::ADDRESS;
use crate::system_image::SystemImage;

pub struct CloudServer {
    pub image: SystemImage,
    pub hetzner: Simulator,
    pub id: u64,
    _runtime: Runtime,
}

impl CloudServer {
    /// In the first network it is 10.0.0.2 on enp7s0, in the second 10.1.0.2 on enp8s0.
    pub fn in_networks(names: &[&str]) -> Self {
        Self::of(ServerSpec::new("node"), names)
    }

    pub fn of(mut spec: ServerSpec, networks: &[&str]) -> Self {
        let runtime = Runtime::new().unwrap();
        let hetzner = runtime
            .block_on(Simulator::start(Options::default()))
            .unwrap();
        for (index, name) in networks.iter().enumerate() {
            let network = hetzner.add_network(
                name,
                &format!("10.{index}.0.0/16"),
                &format!("10.{index}.0.0/24"),
            );
            spec = spec.private_ip(network, &format!("10.{index}.0.2"));
        }
        let id = hetzner.add_server(spec);
        hetzner.set_metadata_host(id);

        let mut image = SystemImage::packaged();
        image.export("HCLOUD_METADATA_ENDPOINT", &hetzner.metadata_url());
        let server = Self {
            image,
            hetzner,
            id,
            _runtime: runtime,
        };
        for (number, name) in ["eth0", "enp7s0", "enp8s0"]
            .into_iter()
            .enumerate()
            .take(networks.len() + 1)
        {
            server.add_interface(name, number);
        }
        server
    }

    pub fn add_interface(&self, name: &str, number: usize) {
        let [.., a, b, c] = self.id.to_be_bytes();
        let mac_address = format!("86:00:{number:02x}:{a:02x}:{b:02x}:{c:02x}\n");
        self.image
            .write(&format!("/sys/class/net/{name}/operstate"), "up\n");
        self.image
            .write(&format!("/sys/class/net/{name}/address"), &mac_address);
    }

    /// What our drop-in tells k3s of its address, or null.
    pub fn address(&self) -> Value {
        if !self.image.has(ADDRESS) {
            return Value::Null;
        }
        serde_saphyr::from_str(&self.image.read(ADDRESS)).unwrap()
    }

    pub fn public_ipv6(&self) -> String {
        let reply = self
            .hetzner
            .call("GET", &format!("/servers/{}", self.id), Value::Null)
            .unwrap();
        reply["server"]["public_net"]["ipv6"]["ip"]
            .as_str()
            .unwrap()
            .replace("/64", "1")
    }
}

/// What k3s is told of a server in its first network.
pub fn first_network() -> Value {
    json!({"node-ip": "10.0.0.2", "flannel-iface": "enp7s0"})
}
