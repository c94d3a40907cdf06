//! `firewall.enabled`. `tests/failover` proves it with packets.

mod coverage;
mod floating_ips;
mod life;
mod load_balancers;

use crate::support::*;

const OUTSIDER: &str = "203.0.113.9";
const NO_RULES: &[&str] = &[];
const SET_RULES: &str = "/firewalls/*/actions/set_rules";

fn on_node_port(port: u16) -> Value {
    json!({"ports": [{"port": 80, "nodePort": port}]})
}

fn ipv4_of(balancer: &Value) -> String {
    text(&balancer["public_net"]["ipv4"]["ip"])
}

fn rule_for(balancer: &Value, port: impl std::fmt::Display) -> String {
    let ipv6 = text(&balancer["public_net"]["ipv6"]["ip"]);
    format!("{port}/tcp {}/32 {ipv6}/128", ipv4_of(balancer))
}

/// From now on, no such change ends before the faults are cleared.
fn stall(cluster: &Cluster, path: &str) {
    cluster.clear_requests();
    let fault = Fault::on("POST", path, Effect::ActionNeverEnds);
    cluster.hetzner.inject(fault.always());
}

/// Waits until the stalled action has begun, and hccmd has had time to do something else.
async fn until_stalled(cluster: &Cluster, action: &str) {
    eventually(action, async || cluster.count("POST", action) > 0).await;
    cluster.reread("/firewalls").await;
}
