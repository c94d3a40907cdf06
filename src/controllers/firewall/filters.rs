//! Which firewalls each of the cluster's servers has, and what gets through them now.

use std::{collections::BTreeMap, time::Duration};

use ipnet::IpNet;

use super::{life, need::Need};
use crate::{
    controllers::fleet::{Fleet, Identity},
    model::{
        hetzner::{
            Firewall, FirewallId, LoadBalancer, PortRange, ServerId, Transport, write::Write,
        },
        kubernetes::{node::Node, store::Seen},
    },
    plan::{Planner, Snapshot, Source, Wait},
};

const FIREWALLS_PER_SERVER: usize = 5;
/// Twice what a change takes to reach a server, for one whose end we did not see.
const PROPAGATION: Duration = Duration::from_secs(10);

pub struct Filters<'a> {
    snapshot: &'a Snapshot,
    pub(super) own: Option<&'a Firewall>,
    /// Empty unless the firewall is turned on.
    pub(super) servers: BTreeMap<ServerId, Filtered<'a>>,
}

pub struct Filtered<'a> {
    pub node: &'a Seen<Node>,
    pub standing: Standing,
    /// All but ours.
    pub others: Vec<&'a Firewall>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The firewalls were last read before its Node came.
    Unread,
    NoPublicInterface,
    /// Ours would be the first of its firewalls, and drop SSH and all else.
    Open,
    Crowded,
    /// It has this firewall of the operator's, and room for ours.
    Beside(FirewallId),
}

impl<'a> Filters<'a> {
    pub fn of(planner: &Planner<'a>, fleet: &Fleet<'a>) -> Self {
        let snapshot = planner.snapshot;
        let own = life::find(planner);
        let mut servers = BTreeMap::new();
        if !snapshot.settings.firewall_enabled {
            return Self {
                snapshot,
                own,
                servers,
            };
        }
        for machine in &fleet.machines {
            let Identity::Cloud(server) = machine.identity else {
                continue;
            };
            let node = machine.node;
            let all = snapshot.inventory.firewalls.iter().map(AsRef::as_ref);
            let is_other = |one: &&Firewall| own.is_none_or(|own| own.id != one.id);
            let others: Vec<&Firewall> = all
                .filter(is_other)
                .filter(|one| one.applies_to(server.id))
                .collect();
            let standing = match others.iter().find(|one| one.maker().is_none()) {
                _ if server.ipv4.is_none() && server.ipv6.is_none() => Standing::NoPublicInterface,
                _ if !snapshot.is_read_since(&Source::all::<Firewall>(), node.first_seen) => {
                    Standing::Unread
                }
                None => Standing::Open,
                Some(_) if others.len() >= FIREWALLS_PER_SERVER => Standing::Crowded,
                Some(other) => Standing::Beside(other.id),
            };
            servers.insert(
                server.id,
                Filtered {
                    node,
                    standing,
                    others,
                },
            );
        }
        Self {
            snapshot,
            own,
            servers,
        }
    }

    /// Whether the firewall is turned on, and this is one of the cluster's servers.
    pub fn has(&self, server: ServerId) -> bool {
        self.servers.contains_key(&server)
    }

    /// Whether a listener has to wait before it uses a port of these servers. One server that
    /// cannot get our firewall holds up no listener.
    pub fn shuts_port(&self, balancer: &LoadBalancer, port: u16, servers: &[ServerId]) -> bool {
        let filtered = servers.iter().filter_map(|id| self.servers.get(id));
        let mut blocking = filtered.filter(|server| server.blocks_balancer(balancer, port));
        !self
            .in_force()
            .is_some_and(|own| admits_balancer(own, balancer, port))
            && blocking.next().is_some()
    }

    /// Whether a server has to wait before it becomes a public target for this port.
    pub fn shuts_server(&self, balancer: &LoadBalancer, port: u16, server: ServerId) -> bool {
        let is_covered = self.in_force().is_some_and(|own| own.applies_to(server));
        let filtered = self.servers.get(&server);
        self.shuts_port(balancer, port, &[server])
            || !is_covered && filtered.is_some_and(|one| one.blocks_balancer(balancer, port))
    }

    /// Whether an address has to wait before it is published.
    pub fn shuts(&self, need: &Need) -> bool {
        let own = self.in_force();
        let is_shut = |ports: PortRange, source: IpNet| {
            !own.is_some_and(|own| own.admits(ports, source))
                && self.servers.values().any(|one| one.blocks(ports, source))
        };
        let mut ports = need.ports.iter();
        ports.any(|&ports| need.sources.iter().any(|&one| is_shut(ports, one)))
    }

    /// Ours, unless what it shows may not have reached the servers yet.
    fn in_force(&self) -> Option<&'a Firewall> {
        let own = self.own?;
        let is_changing = self.snapshot.is_changing::<Firewall>(own.id);
        (!is_changing && self.wait_until_in_force().is_none()).then_some(own)
    }

    pub(super) fn wait_until_in_force(&self) -> Option<Wait> {
        let is_of_firewall = |write: &Write| matches!(write, Write::ChangeFirewall(..));
        let unclear_at = self.snapshot.writes.failed_at(is_of_firewall)?;
        self.snapshot.wait_until(unclear_at + PROPAGATION)
    }
}

impl Filtered<'_> {
    /// Whether it takes our firewall to let this in.
    fn blocks(&self, ports: PortRange, source: IpNet) -> bool {
        match self.standing {
            Standing::Unread => true,
            Standing::Beside(_) => !self.others.iter().any(|one| one.admits(ports, source)),
            Standing::NoPublicInterface | Standing::Open | Standing::Crowded => false,
        }
    }

    fn blocks_balancer(&self, balancer: &LoadBalancer, port: u16) -> bool {
        let ports = PortRange::one(Transport::Tcp, port);
        balancer
            .ipv4
            .ip
            .is_none_or(|ip| self.blocks(ports, ip.into()))
    }
}

/// Hetzner reaches Cloud servers over IPv4.
fn admits_balancer(firewall: &Firewall, balancer: &LoadBalancer, port: u16) -> bool {
    let ports = PortRange::one(Transport::Tcp, port);
    balancer
        .ipv4
        .ip
        .is_some_and(|ip| firewall.admits(ports, ip.into()))
}
