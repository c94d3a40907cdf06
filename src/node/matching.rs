//! Finds the server of a Node that has no Hetzner provider ID.

use std::{
    collections::{BTreeSet, HashSet},
    net::{IpAddr, Ipv6Addr},
};

use super::ProviderId;
use crate::{
    cluster::{
        node::{EXTERNAL_IP, INTERNAL_IP, Node},
        store::Seen,
    },
    config::text::join,
    hetzner::model::{RobotServer, Server},
    plan::Snapshot,
};

#[derive(Clone, Copy)]
pub enum Host<'a> {
    Cloud(&'a Server),
    Robot(&'a RobotServer),
}

impl<'a> Host<'a> {
    fn id(self) -> ProviderId {
        match self {
            Self::Cloud(server) => ProviderId::Cloud(server.id),
            Self::Robot(server) => ProviderId::Robot(server.number),
        }
    }

    fn name(self) -> &'a str {
        match self {
            Self::Cloud(server) => &server.name,
            Self::Robot(server) => &server.name,
        }
    }

    fn ips(self) -> Vec<IpAddr> {
        let (ipv4, ipv6, attachments) = match self {
            Self::Cloud(server) => (server.ipv4, server.host_ipv6(), server.attachments.as_slice()),
            Self::Robot(server) => (server.ipv4, server.ipv6, [].as_slice()),
        };
        let private =
            attachments.iter().flat_map(|attachment| attachment.alias_ips.iter().chain([&attachment.ip]));
        private.copied().chain(ipv4).map(IpAddr::V4).chain(ipv6.map(IpAddr::V6)).collect()
    }

    /// A public address is unique in the world. Names and private addresses repeat across projects.
    pub fn shares_public_ip(self, node: &Node) -> bool {
        node_ips(node).into_iter().any(|ip| match self {
            Self::Cloud(server) => server.has_public(ip),
            Self::Robot(server) => server.has_public(ip),
        })
    }
}

fn node_ips(node: &Node) -> BTreeSet<IpAddr> {
    node.ips_of_type(INTERNAL_IP).chain(node.ips_of_type(EXTERNAL_IP)).chain(node.provided_ips()).collect()
}

/// A server has a whole /64.
fn address_key(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V4(_) => ip,
        IpAddr::V6(ip) => Ipv6Addr::from(u128::from(ip) >> 64 << 64).into(),
    }
}

fn name_key(name: &str) -> String {
    name.split('.').next().unwrap_or(name).to_lowercase()
}

/// Whether a match could come of this pair.
pub fn may_match(server: &Server, node: &Seen<Node>) -> bool {
    name_key(&server.name) == name_key(node.name()) || Host::Cloud(server).shares_public_ip(node)
}

/// Several hosts may share a key. A map of lists would take four times the memory.
struct Sorted<'a, K>(Vec<(K, Host<'a>)>);

impl<'a, K: Ord> Sorted<'a, K> {
    fn new(entries: impl Iterator<Item = (K, Host<'a>)>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Self(entries)
    }

    fn get(&self, key: K) -> impl Iterator<Item = Host<'a>> {
        let from = self.0.partition_point(|entry| entry.0 < key);
        self.0[from..].iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1)
    }
}

pub struct Index<'a> {
    snapshot: &'a Snapshot,
    by_name: Sorted<'a, String>,
    by_address: Sorted<'a, IpAddr>,
    /// Servers that a working Node names in its provider ID.
    taken: HashSet<ProviderId>,
}

impl<'a> Index<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let working = snapshot.nodes.iter().filter(|node| node.ready);
        let taken = working.filter_map(|node| ProviderId::parse(node.provider_id.as_ref()?)).collect();
        let cloud = snapshot.inventory.servers.iter().map(|server| Host::Cloud(server));
        let hosts = cloud.chain(snapshot.inventory.robot_servers.iter().map(|server| Host::Robot(server)));
        let addresses = |host: Host<'a>| host.ips().into_iter().map(move |ip| (address_key(ip), host));
        let by_name = Sorted::new(hosts.clone().map(|host| (name_key(host.name()), host)));
        Self { snapshot, by_name, by_address: Sorted::new(hosts.flat_map(addresses)), taken }
    }

    /// A Node that asked for a cloud provider is matched by name, else by address. Any other needs
    /// both, or a public address. The error says what was searched for.
    pub fn find(&self, node: &Seen<Node>, asked: bool) -> Result<Host<'a>, String> {
        let ips = node_ips(node);
        let holders = ips.iter().flat_map(|&ip| self.by_address.get(address_key(ip)));
        let mut listed = HashSet::new();
        let addressed: Vec<Host<'a>> = holders.filter(|host| listed.insert(host.id())).collect();
        let alike = self.by_name.get(name_key(node.name()));
        let named: Vec<Host<'a>> = alike
            .filter(|host| {
                host.name().eq_ignore_ascii_case(node.name())
                    || !host.name().contains('.')
                    || !node.name().contains('.')
            })
            .collect();

        let keep = |hosts: &[Host<'a>], test: &dyn Fn(Host<'a>) -> bool| -> Vec<Host<'a>> {
            hosts.iter().copied().filter(|&host| test(host) && self.is_open_to(host, node)).collect()
        };
        let both = keep(&named, &|host| listed.contains(&host.id()));
        let public = keep(&addressed, &|host| host.shares_public_ip(node));
        let tiers = if asked {
            let exact = keep(&named, &|host| host.name() == node.name());
            let exact_and_addressed = keep(&exact, &|host| listed.contains(&host.id()));
            vec![
                exact_and_addressed,
                exact,
                both,
                public,
                keep(&named, &|_| true),
                keep(&addressed, &|_| true),
            ]
        } else {
            vec![both, public]
        };
        match tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default().as_slice() {
            [host] => Ok(*host),
            [] => {
                let link = if asked { "or" } else { "and" };
                let ips = if ips.is_empty() { "none reported".into() } else { join(ips) };
                Err(format!(
                    "No server has the name {:?} {link} one of the Node's addresses ({ips})",
                    node.name()
                ))
            }
            several => Err(format!("Several servers fit: {}", join(several.iter().map(|host| host.id())))),
        }
    }

    /// Only its exact name can give a Node a server that is plainly another Node's.
    fn is_open_to(&self, host: Host<'_>, node: &Seen<Node>) -> bool {
        let has_namesake = || self.snapshot.nodes.get(host.name()).is_some_and(|other| other.ready);
        host.name() == node.name() || !self.taken.contains(&host.id()) && !has_namesake()
    }
}
