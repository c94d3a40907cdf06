//! What the firewalls let through to each server's public interface.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use crate::cloud::{Project, Rule};
use crate::{Cables, Simulator};

impl Project {
    pub(crate) fn admits(&self, server: u64, source: IpAddr, protocol: &str, port: u16) -> bool {
        let rules = self
            .servers
            .get(&server)
            .and_then(|one| self.rules_in_force(one));
        rules.is_none_or(|all| all.iter().any(|rule| rule.admits(source, protocol, port)))
    }
}

impl Simulator {
    pub fn firewalls(&self) -> Vec<Value> {
        let project = &self.world().main;
        project
            .firewalls
            .values()
            .map(|one| one.render(project))
            .collect()
    }

    /// Whether a first packet gets in now, whatever the API shows. `protocol` is `tcp` or `udp`.
    pub fn admits(&self, server: u64, source: IpAddr, protocol: &str, port: u16) -> bool {
        self.world().main.admits(server, source, protocol, port)
    }

    /// The same as a table for nftables at the gateway. Empty while no server has a firewall.
    pub(crate) fn packet_filter(&self, cables: &BTreeMap<u64, Cables>) -> String {
        let world = self.world();
        let project = &world.main;
        let mut lines = Vec::new();
        for (id, cables) in cables {
            let Some(rules) = project
                .servers
                .get(id)
                .and_then(|one| project.rules_in_force(one))
            else {
                continue;
            };
            let mut allowed = vec![
                "ct state established,related".to_owned(),
                "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }".to_owned(),
            ];
            allowed.extend(rules.into_iter().flat_map(matches_of));
            if !world.options.behaviour.firewalls_filter_floating_ips {
                let floating = project.floating_ips.values().map(|ip| ip.range);
                allowed.extend(floating.map(|range| format!("{} daddr {range}", family(range))));
            }
            let cable = &cables.public;
            lines.extend(
                allowed
                    .iter()
                    .map(|test| format!("oifname {cable} {test} accept\n")),
            );
            lines.push(format!("oifname {cable} drop\n"));
        }
        if lines.is_empty() {
            return String::new();
        }
        format!(
            "table inet firewalls {{\nchain inward {{\ntype filter hook postrouting priority 0;\n{}}}\n}}\n",
            lines.concat()
        )
    }
}

/// Only inbound TCP and UDP are simulated.
fn matches_of(rule: &Rule) -> Vec<String> {
    let Some(ports) = rule.ports.as_ref().filter(|_| rule.is_inbound) else {
        return Vec::new();
    };
    let to = format!("{} dport {}-{}", rule.protocol, ports.start(), ports.end());
    let from = |&range: &IpNet| format!("{} saddr {range} {to}", family(range));
    rule.ranges.iter().map(from).collect()
}

fn family(range: IpNet) -> &'static str {
    match range {
        IpNet::V4(_) => "ip",
        IpNet::V6(_) => "ip6",
    }
}
