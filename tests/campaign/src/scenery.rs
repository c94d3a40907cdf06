//! What others keep in the project.

use hetzner_simulator::{ServerSpec, Simulator};
use serde_json::{Value, json};

use crate::view::{id_of, list};

pub const SHARED: &str = "shared";
pub const TERRAFORM: &str = "terraform";
pub const OTHER_CLUSTERS: &str = "other-clusters";
pub const TERRAFORM_PORT: u16 = 6443;
/// On the control plane's server, which Terraform's load balancer reaches by this label.
pub const CONTROL_PLANE_LABEL: &str = "control-plane";

const DATABASE_IP: &str = "10.0.0.200";
pub const FOREIGN_ROUTES: [(&str, &str); 5] = [
    ("0.0.0.0/0", DATABASE_IP),
    // Outside the cluster's range, with a gateway that nothing holds.
    ("10.99.0.0/16", "10.0.0.201"),
    // Inside it.
    ("10.244.200.0/24", DATABASE_IP),
    // In the way of Nodes.
    ("10.244.2.0/24", DATABASE_IP),
    ("10.244.4.0/23", DATABASE_IP),
];

pub struct Scenery {
    pub network: u64,
    /// A server that is no Node.
    pub database: u64,
    pub certificate: Value,
    pub terraform: Value,
    pub other_clusters: Value,
}

impl Scenery {
    pub fn build(hetzner: &Simulator) -> Self {
        let network = hetzner.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
        let database = hetzner.add_server(ServerSpec::new("database").private_ip(network, DATABASE_IP));
        hetzner.add_certificate("uploaded");
        let create = |name: &str, labels: Value, targets: Value| {
            let listener = json!({
                "protocol": "tcp", "listen_port": TERRAFORM_PORT, "destination_port": TERRAFORM_PORT,
                "proxyprotocol": false,
            });
            // The larger type leaves room for every port that the Services may ask for.
            let body = json!({
                "name": name, "load_balancer_type": "lb21", "location": "fsn1", "network": network,
                "labels": labels, "services": [listener], "targets": targets,
            });
            let reply = hetzner.call("POST", "/load_balancers", body).expect("a valid load balancer");
            let id = id_of(&reply["load_balancer"]);
            hetzner.load_balancers().into_iter().find(|one| id_of(one) == id).expect("it was just made")
        };
        let server = json!({"type": "server", "server": {"id": database}});
        let selector = json!({"type": "label_selector", "label_selector": {"selector": CONTROL_PLANE_LABEL}});
        let theirs = json!({"hccmd/cluster": "other", "hcloud-ccm/service-uid": "their-service"});
        Self {
            network,
            database,
            certificate: hetzner.certificates().remove(0),
            terraform: create(TERRAFORM, json!({"made-by": "terraform"}), json!([server, selector])),
            other_clusters: create(OTHER_CLUSTERS, theirs, json!([server])),
        }
    }

    pub fn owns(&self, balancer: &Value) -> bool {
        [&self.terraform, &self.other_clusters].iter().any(|own| own["id"] == balancer["id"])
    }
}

/// Whether all that its owner set is still there. Others may have added listeners and targets.
pub fn is_intact(original: &Value, now: &Value) -> bool {
    let settings = ["name", "labels", "algorithm", "load_balancer_type", "public_net", "private_net"];
    let same_target = |a: &Value, b: &Value| {
        ["type", "server", "label_selector", "use_private_ip"].iter().all(|field| a[field] == b[field])
    };
    settings.iter().all(|field| original[field] == now[field])
        && list(&original["services"]).iter().all(|listener| list(&now["services"]).contains(listener))
        && list(&original["targets"]).iter().all(|a| list(&now["targets"]).iter().any(|b| same_target(a, b)))
}
