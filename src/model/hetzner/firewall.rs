//! A Cloud firewall.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;

use super::{Description, FirewallId, Item, ServerId, or_default};

#[derive(Clone, Debug, Deserialize)]
pub struct Firewall {
    id: FirewallId,
    rules: Vec<Rule>,
    applied_to: Vec<Application>,
}

#[derive(Clone, Debug, Deserialize)]
struct Rule {
    direction: String,
    protocol: String,
    /// One port, a range such as `30000-32767`, or `any`.
    port: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    source_ips: Vec<IpNet>,
}

#[derive(Clone, Debug, Deserialize)]
struct Application {
    server: Option<hcloud::models::ResourceId>,
    /// What a label selector resolves to.
    #[serde(default, deserialize_with = "or_default")]
    applied_to_resources: Vec<Application>,
}

impl Firewall {
    pub fn applies_to(&self, id: ServerId) -> bool {
        let mut all = self
            .applied_to
            .iter()
            .flat_map(|application| application.applied_to_resources.iter().chain([application]));
        all.any(|application| {
            application
                .server
                .as_ref()
                .is_some_and(|server| server.id == id.0)
        })
    }

    pub fn admits(&self, source: IpAddr, port: u16) -> bool {
        self.rules.iter().any(|rule| {
            let ports = rule.port.as_deref().unwrap_or("any");
            let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
            let has_port = ports == "any"
                || first
                    .parse()
                    .ok()
                    .zip(last.parse().ok())
                    .is_some_and(|(first, last)| (first..=last).contains(&port));
            rule.direction == "in"
                && rule.protocol == "tcp"
                && has_port
                && rule.source_ips.iter().any(|range| range.contains(&source))
        })
    }
}

impl Item for Firewall {
    type Id = FirewallId;
    const ABOUT: Description = Description::cloud("firewall", "firewall");

    fn id(&self) -> FirewallId {
        self.id
    }
}
