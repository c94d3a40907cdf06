//! Short ways to read Kubernetes's and Hetzner's objects.

use serde_json::Value;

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
