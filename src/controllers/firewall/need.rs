//! What one load balancer or Service needs opened.

use std::collections::BTreeSet;

use ipnet::IpNet;

use crate::model::{
    hetzner::{Firewall, LoadBalancer, LoadBalancerId, PortRange, Rule, Transport},
    kubernetes::ObjectRef,
};

/// With an ID after it, the description of a load balancer's rules. It is a stored format.
const OF_LOAD_BALANCER: &str = "hccmd: load balancer ";
const SOURCES_PER_RULE: usize = 100;
/// Hetzner's limit on a firewall. It counts at least each different source.
pub const EFFECTIVE_RULES: usize = 500;

/// Each of these ports, to each of these sources.
pub struct Need {
    pub services: Vec<ObjectRef>,
    pub(super) description: String,
    pub(super) ports: Vec<PortRange>,
    pub(super) sources: BTreeSet<IpNet>,
}

impl Need {
    /// Each port has a rule of its own, so that each can be closed once its listener has left it.
    pub fn of_balancer(
        balancer: &LoadBalancer,
        ports: &BTreeSet<u16>,
        services: Vec<ObjectRef>,
    ) -> Self {
        Self {
            services,
            description: format!("{OF_LOAD_BALANCER}{}", balancer.id),
            ports: ports
                .iter()
                .map(|&port| PortRange::one(Transport::Tcp, port))
                .collect(),
            sources: addresses_of(balancer),
        }
    }

    /// `None` if no firewall could hold them.
    pub(super) fn rules(&self) -> Option<Vec<Rule>> {
        let sources: Vec<IpNet> = self.sources.iter().copied().collect();
        let chunks = sources.chunks(SOURCES_PER_RULE);
        if sources.len().max(self.ports.len() * chunks.len()) > EFFECTIVE_RULES {
            return None;
        }
        let mut rules = Vec::new();
        for chunk in chunks {
            rules.extend(self.ports.iter().map(|&ports| Rule {
                ports,
                sources: chunk.iter().copied().collect(),
                description: self.description.clone(),
            }));
        }
        Some(rules)
    }

    /// Whether it has just these rules, whoever they are described as for.
    pub(super) fn is_met_by(&self, firewall: Option<&Firewall>) -> bool {
        let has = |wanted: &Rule| {
            let mut rules = firewall.iter().flat_map(|firewall| &firewall.rules);
            rules.any(|rule| rule.ports == wanted.ports && rule.sources == wanted.sources)
        };
        self.rules().is_some_and(|rules| rules.iter().all(has))
    }

    /// As much of a rule as it still calls for.
    pub(super) fn part_of(&self, rule: &Rule) -> Option<Rule> {
        if !self.ports.iter().any(|ports| ports.contains(rule.ports)) {
            return None;
        }
        let sources: BTreeSet<IpNet> = rule.sources.intersection(&self.sources).copied().collect();
        (!sources.is_empty()).then(|| Rule {
            ports: rule.ports,
            sources,
            description: self.description.clone(),
        })
    }
}

pub fn addresses_of(balancer: &LoadBalancer) -> BTreeSet<IpNet> {
    let addresses = [balancer.ipv4.ip, balancer.ipv6.ip].into_iter().flatten();
    addresses.map(IpNet::from).collect()
}

/// The load balancer that a rule was made for.
pub fn balancer_of(rule: &Rule) -> Option<LoadBalancerId> {
    let id = rule.description.strip_prefix(OF_LOAD_BALANCER)?;
    id.parse().ok().map(LoadBalancerId)
}
