//! A second project that the same Terraform made: the same names and private addresses, and other
//! IDs.

use hetzner_simulator::Simulator;
use serde_json::{Value, json};

use crate::{
    model::{Machine, node_name},
    scenery::TERRAFORM,
    view::id_of,
};

#[derive(Default)]
pub struct Twin {
    is_built: bool,
}

impl Twin {
    /// Copies the project as it is the first time.
    pub fn build(&mut self, hetzner: &Simulator, machines: &[Machine]) {
        if std::mem::replace(&mut self.is_built, true) {
            return;
        }
        let post = |path: &str, body: Value| {
            hetzner
                .call_in_other_project("POST", path, body)
                .expect("a valid copy")
        };
        let subnet =
            json!({"type": "cloud", "ip_range": "10.0.0.0/24", "network_zone": "eu-central"});
        let reply = post(
            "/networks",
            json!({"name": "cluster", "ip_range": "10.0.0.0/8", "subnets": [subnet]}),
        );
        let network = id_of(&reply["network"]);
        for (slot, machine) in machines
            .iter()
            .enumerate()
            .filter(|(_, machine)| !machine.is_robot)
        {
            let Some(server) = &machine.server else {
                continue;
            };
            let reply = post(
                "/servers",
                json!({"name": node_name(slot), "image": "debian-13", "server_type": "cx23"}),
            );
            let attach = format!(
                "/servers/{}/actions/attach_to_network",
                id_of(&reply["server"])
            );
            post(
                &attach,
                json!({"network": network, "ip": server.private_ip}),
            );
        }
        let balancer = json!({"name": TERRAFORM, "load_balancer_type": "lb21", "location": "fsn1", "network": network});
        post("/load_balancers", balancer);
    }
}
