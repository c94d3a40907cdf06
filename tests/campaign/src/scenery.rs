//! What others keep in the project.

use hetzner_simulator::{RobotSpec, ServerSpec, Simulator};
use serde_json::{Value, json};

use crate::{
    History, Theme,
    view::{id_of, list},
};

pub const SHARED: &str = "shared";
pub const TERRAFORM: &str = "terraform";
pub const BARE: &str = "bare";
pub const OTHER_CLUSTERS: &str = "other-clusters";
pub const TERRAFORM_PORT: u16 = 6443;
/// On the control plane's server, which Terraform's load balancer reaches by this label.
pub const CONTROL_PLANE_LABEL: &str = "control-plane";

pub const MAX_ROUTES: usize = 100;
/// What a nearly full network has left.
const FREE_ROUTES: usize = 2;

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
    pub certificate: Value,
    pub terraform: Value,
    pub bare: Option<Value>,
    pub other_clusters: Value,
    /// Foreign routes that are there from the start.
    pub routes: Vec<(String, String)>,
}

impl Scenery {
    pub fn build(hetzner: &Simulator, history: &History) -> Self {
        let network = hetzner.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24");
        let database =
            hetzner.add_server(ServerSpec::new("database").private_ip(network, DATABASE_IP));
        hetzner.add_certificate("uploaded");
        if history.has(Theme::Robot) {
            hetzner.add_vswitch_subnet(network, "10.0.1.0/24");
            hetzner.add_robot_server(RobotSpec::new("storage"));
        }
        let listeners = json!([{
            "protocol": "tcp", "listen_port": TERRAFORM_PORT, "destination_port": TERRAFORM_PORT,
            "proxyprotocol": false,
        }]);
        let create = |name: &str, labels: Value, listeners: &Value, targets: Value| {
            // The larger type leaves room for every port that the Services may ask for.
            let body = json!({
                "name": name, "load_balancer_type": "lb21", "location": "fsn1", "network": network,
                "labels": labels, "services": listeners, "targets": targets,
            });
            let reply = hetzner
                .call("POST", "/load_balancers", body)
                .expect("a valid load balancer");
            let id = id_of(&reply["load_balancer"]);
            hetzner
                .load_balancers()
                .into_iter()
                .find(|one| id_of(one) == id)
                .expect("it was just made")
        };
        let server = json!({"type": "server", "server": {"id": database}});
        let selector =
            json!({"type": "label_selector", "label_selector": {"selector": CONTROL_PLANE_LABEL}});
        let theirs = json!({"hccmd/cluster": "other", "hcloud-ccm/service-uid": "their-service"});
        Self {
            network,
            certificate: hetzner.certificates().remove(0),
            terraform: create(
                TERRAFORM,
                json!({"made-by": "terraform"}),
                &listeners,
                json!([server, selector]),
            ),
            other_clusters: create(OTHER_CLUSTERS, theirs, &listeners, json!([server])),
            bare: history
                .has(Theme::Privacy)
                .then(|| create(BARE, json!({}), &json!([]), json!([]))),
            routes: if history.has(Theme::RouteLimit) {
                fill_routes(hetzner, network)
            } else {
                Vec::new()
            },
        }
    }

    /// As their owners made them.
    pub fn balancers(&self) -> impl Iterator<Item = &Value> {
        [&self.terraform, &self.other_clusters]
            .into_iter()
            .chain(&self.bare)
    }

    pub fn owns(&self, balancer: &Value) -> bool {
        self.balancers().any(|own| own["id"] == balancer["id"])
    }
}

fn fill_routes(hetzner: &Simulator, network: u64) -> Vec<(String, String)> {
    let add = |number: usize| {
        let destination = format!("10.50.{number}.0/24");
        let body = json!({"destination": destination, "gateway": DATABASE_IP});
        hetzner
            .call(
                "POST",
                &format!("/networks/{network}/actions/add_route"),
                body,
            )
            .expect("a valid route");
        (destination, DATABASE_IP.into())
    };
    (0..MAX_ROUTES - FREE_ROUTES).map(add).collect()
}

/// Whether all that its owner set is still there. Others may have added listeners and targets, and
/// turned off a public interface that no listener of the owner's needs.
pub fn is_intact(original: &Value, now: &Value) -> bool {
    let mut settings = vec![
        "name",
        "labels",
        "algorithm",
        "load_balancer_type",
        "private_net",
    ];
    if !list(&original["services"]).is_empty() {
        settings.push("public_net");
    }
    let same_target = |a: &Value, b: &Value| {
        ["type", "server", "label_selector", "use_private_ip"]
            .iter()
            .all(|field| a[field] == b[field])
    };
    settings.iter().all(|field| original[field] == now[field])
        && list(&original["services"])
            .iter()
            .all(|listener| list(&now["services"]).contains(listener))
        && list(&original["targets"])
            .iter()
            .all(|a| list(&now["targets"]).iter().any(|b| same_target(a, b)))
}
