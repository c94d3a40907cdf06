//! The cluster and the project at one moment.

use serde_json::Value;

use crate::{Kind, Stage};

pub const SERVICE_UID: &str = "hcloud-ccm/service-uid";

#[derive(Default)]
pub struct View {
    pub nodes: Vec<Value>,
    pub services: Vec<Value>,
    pub balancers: Vec<Value>,
    /// Destinations and gateways.
    pub routes: Vec<(String, String)>,
}

impl View {
    /// Kubernetes is read first, so whatever it tells of Hetzner has already happened there.
    pub async fn of(stage: &mut impl Stage, network: u64) -> Self {
        Self {
            nodes: stage.list(Kind::Node).await,
            services: stage.list(Kind::Service).await,
            balancers: stage.hetzner().load_balancers(),
            routes: stage.hetzner().routes(network),
        }
    }

    pub fn node(&self, name: &str) -> Option<&Value> {
        self.nodes.iter().find(|node| node["metadata"]["name"] == name)
    }

    pub fn service(&self, key: &str) -> Option<&Value> {
        self.services.iter().find(|service| key_of(service) == key)
    }

    pub fn balancer(&self, id: u64) -> Option<&Value> {
        self.balancers.iter().find(|balancer| balancer["id"] == id)
    }

    pub fn balancer_named(&self, name: &str) -> Option<&Value> {
        self.balancers.iter().find(|balancer| balancer["name"] == name)
    }

    /// The load balancer whose public address the Service shows.
    pub fn published_by(&self, service: &Value) -> Option<&Value> {
        let shows = |ip: &Value| !ip.is_null() && ingress(service).iter().any(|entry| entry["ip"] == *ip);
        self.balancers.iter().find(|balancer| shows(&balancer["public_net"]["ipv4"]["ip"]))
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn id_of(resource: &Value) -> u64 {
    resource["id"].as_u64().unwrap_or_default()
}

pub fn key_of(object: &Value) -> String {
    let name = text(&object["metadata"]["name"]);
    object["metadata"]["namespace"].as_str().map_or_else(|| name.into(), |space| format!("{space}/{name}"))
}

pub fn ingress(service: &Value) -> &[Value] {
    list(&service["status"]["loadBalancer"]["ingress"])
}

pub fn has_finalizer(service: &Value) -> bool {
    !list(&service["metadata"]["finalizers"]).is_empty()
}

pub fn has_taint(node: &Value, key: &str) -> bool {
    list(&node["spec"]["taints"]).iter().any(|taint| taint["key"] == key)
}

pub fn stated_server(node: &Value) -> Option<u64> {
    text(&node["spec"]["providerID"]).strip_prefix("hcloud://")?.parse().ok()
}

pub fn network_unavailable(node: &Value) -> Option<bool> {
    let condition =
        list(&node["status"]["conditions"]).iter().find(|one| one["type"] == "NetworkUnavailable")?;
    Some(condition["status"] == "True")
}

/// Each server, and whether it is reached privately. Sorted.
pub fn server_targets(balancer: &Value) -> Vec<(u64, bool)> {
    let of_server = |one: &Value| Some((one["server"]["id"].as_u64()?, one["use_private_ip"] == true));
    let mut targets: Vec<(u64, bool)> = list(&balancer["targets"]).iter().filter_map(of_server).collect();
    targets.sort_unstable();
    targets
}
