//! What a load balancer needs of the firewall, and which of its changes wait for that.

use std::collections::BTreeSet;

use super::wish::Wish;
use crate::{
    controllers::firewall::{Filters, Need},
    model::{
        hetzner::{Listener, LoadBalancer, ServerId, Target, write::Change},
        kubernetes::ObjectRef,
    },
    plan::Snapshot,
};

pub struct Access<'a> {
    filters: &'a Filters<'a>,
    balancer: &'a LoadBalancer,
    /// The cluster's servers that it reaches at their public address, or is to. Empty unless the
    /// firewall is turned on.
    servers: Vec<ServerId>,
    /// The ports there that its Services' listeners are to use.
    ports: BTreeSet<u16>,
    /// Those that they use now.
    used: BTreeSet<u16>,
    services: BTreeSet<&'a ObjectRef>,
}

impl<'a> Access<'a> {
    pub fn of(
        snapshot: &Snapshot,
        filters: &'a Filters<'a>,
        balancer: &'a LoadBalancer,
        wish: &Wish<'a>,
    ) -> Self {
        let present = balancer.targets.iter().chain(&balancer.selected);
        let targets = present.chain(wish.targets.wanted.keys());
        let mut access = Self {
            filters,
            balancer,
            servers: targets
                .filter_map(|&one| filtered_server(filters, one))
                .collect(),
            ports: BTreeSet::new(),
            used: BTreeSet::new(),
            services: BTreeSet::new(),
        };
        if access.servers.is_empty() {
            return access;
        }
        for (port, wanted) in &wish.ports.wanted {
            let owner = wanted.owner;
            let leads_to_owner =
                |one: &&Listener| owner.node_ports(snapshot).contains(&one.destination_port);
            let unchanged = || balancer.listeners.get(port).filter(leads_to_owner);
            if let Some(listener) = wanted.listener.as_ref().or_else(unchanged) {
                access.ports.extend(listener.ports_on_targets());
                let present = balancer.listeners.get(port).into_iter();
                access
                    .used
                    .extend(present.flat_map(Listener::ports_on_targets));
                access.services.insert(owner.reference());
            }
        }
        access
    }

    pub fn need(&self) -> Option<Need> {
        let services = self.services.iter().copied().cloned().collect();
        (!self.ports.is_empty()).then(|| Need::of_balancer(self.balancer, &self.ports, services))
    }

    pub fn holds_up(&self, change: &Change) -> bool {
        let balancer = self.balancer;
        match change {
            Change::AddListener(listener) | Change::UpdateListener(listener) => {
                let old = balancer.listeners.get(&listener.listen_port);
                let is_new =
                    |port: &u16| old.is_none_or(|old| !old.ports_on_targets().contains(port));
                let mut new = listener.ports_on_targets().into_iter().filter(is_new);
                new.any(|port| self.filters.shuts_port(balancer, port, &self.servers))
            }
            Change::AddTarget(Target::Server { id, private: false }) => {
                let mut used = self.used.iter();
                used.any(|&port| self.filters.shuts_server(balancer, port, *id))
            }
            _ => false,
        }
    }
}

/// Firewalls filter only the public interface.
pub fn filtered_server(filters: &Filters<'_>, target: Target) -> Option<ServerId> {
    match target {
        Target::Server { id, private: false } => filters.has(id).then_some(id),
        Target::Server { .. } | Target::Ip(_) => None,
    }
}
