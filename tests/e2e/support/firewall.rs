//! hccmd's firewall, and the operator's beside it.

use rig::{Launch, ServiceSpec, eventually};
use serde_json::{Value, json};

use super::{Cluster, Hurry, NO_AGENTS, floating, list, text};

pub const FIREWALL_ON: &str = "[firewall]\nenabled = true\n";

/// A Service with a Floating IP, for this many different addresses of `198.<block>.0.0/16`.
pub fn for_sources(name: &str, port: u16, block: u8, count: usize) -> ServiceSpec {
    let range = |n: usize| format!("198.{block}.{}.{}/32", n / 256, n % 256);
    let ranges: Value = (0..count).map(range).collect();
    let spec = json!({"loadBalancerSourceRanges": ranges, "allocateLoadBalancerNodePorts": false});
    floating(name).port(port).spec(spec)
}

impl Cluster {
    /// The servers have the operator's firewall `base`, which lets in SSH. Also returns its ID.
    pub async fn behind_a_firewall<const N: usize>() -> (Self, [u64; N], u64) {
        let (cluster, servers) = Self::with_nodes().await;
        let base = cluster.hetzner.add_firewall("base", &["22"], &servers);
        (cluster, servers, base)
    }

    pub fn firewalled(&self) -> Launch {
        let config = format!("cluster_name = 'prod'\n{FIREWALL_ON}{NO_AGENTS}");
        self.hccmd().hurried().config(&config)
    }

    pub fn own_firewall(&self) -> Option<Value> {
        let mut all = self.hetzner.firewalls().into_iter();
        all.find(|one| one["labels"]["hccmd/firewall"] == "services")
    }

    /// Each as `port/protocol source source`.
    pub fn rules(&self) -> Vec<String> {
        let firewall = self.own_firewall().unwrap_or_default();
        let line = |rule: &Value| {
            let sources: Vec<String> = list(&rule["source_ips"]).iter().map(text).collect();
            let [port, protocol] = ["port", "protocol"].map(|key| text(&rule[key]));
            format!("{port}/{protocol} {}", sources.join(" "))
        };
        let mut lines: Vec<String> = list(&firewall["rules"]).iter().map(line).collect();
        lines.sort();
        lines
    }

    pub async fn until_rules(&self, wanted: &[impl ToString]) {
        let mut wanted: Vec<String> = wanted.iter().map(ToString::to_string).collect();
        wanted.sort();
        eventually(&format!("the rules are {wanted:?}"), async || {
            self.rules() == wanted && self.hetzner.running_actions() == 0
        })
        .await;
    }

    pub async fn until_covered(&self, servers: &[u64]) -> Value {
        let is_so = |firewall: &Value| {
            let places = list(&firewall["applied_to"]).iter();
            let mut ids: Vec<u64> = places
                .map(|one| one["server"]["id"].as_u64().unwrap_or(0))
                .collect();
            ids.sort();
            ids == servers && self.hetzner.running_actions() == 0
        };
        eventually(&format!("the firewall is on {servers:?}"), async || {
            self.own_firewall().filter(is_so)
        })
        .await
    }

    pub fn admits(&self, server: u64, source: &str, port: u16) -> bool {
        self.hetzner
            .admits(server, source.parse().unwrap(), "tcp", port)
    }
}
