//! Finds the server of a Node that has no Hetzner provider ID.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    net::{IpAddr, Ipv6Addr},
};

use super::{
    evidence::{Evidence, Host, Name, PublicAddress, is_public, node_ips, short_name},
    network,
};
use crate::{
    model::{
        ProviderId,
        hetzner::{NetworkId, Server},
        kubernetes::{node::Node, store::Seen},
    },
    plan::Snapshot,
    text::join,
};

/// A server has a whole /64.
fn address_key(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V4(_) => ip,
        IpAddr::V6(ip) => Ipv6Addr::from(u128::from(ip) >> 64 << 64).into(),
    }
}

/// Whether a match could come of this pair.
pub fn may_match(server: &Server, node: &Seen<Node>) -> bool {
    short_name(&server.name) == short_name(node.name())
        || Host::Cloud(server).shares_public_ip(node)
}

/// What a match rests on, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    NameAndPublicAddress,
    NameAndPrivateAddress,
    LikeNameAndPrivateAddress,
    PublicAddress,
    /// From here on, only for a Node that asked for a cloud provider.
    Name,
    LikeName,
    PrivateAddress,
}

pub struct Match<'a> {
    pub host: Host<'a>,
    /// No server of another name could fit better, so the project need not be searched.
    pub is_plain: bool,
}

pub struct Mismatch {
    /// What was searched for, and what was ruled out.
    pub searched: String,
    /// A server has the Node's name and private address, and another public one, as in a twin
    /// project.
    pub has_twin: bool,
}

fn is_plain(evidence: &Evidence<'_>, node: &Node) -> bool {
    let may_be_in_a_network = |ip: &IpAddr| matches!(ip, IpAddr::V4(ip) if ip.is_private());
    let has_address = evidence.public == PublicAddress::Same || evidence.has_private_ip;
    evidence.name == Name::Exact && (has_address || !node_ips(node).iter().any(may_be_in_a_network))
}

pub struct Index<'a> {
    snapshot: &'a Snapshot,
    by_name: HashMap<String, Vec<Host<'a>>>,
    by_address: HashMap<IpAddr, Vec<Host<'a>>>,
    /// Servers that a working Node names in its provider ID.
    taken: HashSet<ProviderId>,
    /// Addresses that several working Nodes report, and that therefore tell nothing about any.
    common: HashSet<IpAddr>,
    /// The cluster's network, or those that fit equally well.
    home: Vec<NetworkId>,
}

impl<'a> Index<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let working = || snapshot.objects.nodes.iter().filter(|node| node.ready);
        let cloud = snapshot
            .inventory
            .servers
            .iter()
            .map(|server| Host::Cloud(server));
        let hosts = cloud.chain(
            snapshot
                .inventory
                .robot_servers
                .iter()
                .map(|server| Host::Robot(server)),
        );
        let mut reported = HashSet::new();
        let public = working()
            .flat_map(|node| node_ips(node))
            .filter(|&ip| is_public(ip));
        let mut index = Self {
            snapshot,
            by_name: HashMap::new(),
            by_address: HashMap::new(),
            taken: working()
                .filter_map(|node| ProviderId::parse(node.provider_id.as_ref()?))
                .collect(),
            common: public.filter(|&ip| !reported.insert(ip)).collect(),
            home: Vec::new(),
        };
        for host in hosts {
            index
                .by_name
                .entry(short_name(host.name()))
                .or_default()
                .push(host);
            for ip in host.own_ips() {
                index
                    .by_address
                    .entry(address_key(ip))
                    .or_default()
                    .push(host);
            }
        }
        index.home = index.find_home();
        index
    }

    /// The named network; else the one that holds most of the servers that are plainly Nodes; else
    /// this host's.
    fn find_home(&self) -> Vec<NetworkId> {
        let snapshot = self.snapshot;
        if let Some(named) = network::named_in(snapshot) {
            return vec![named.id];
        }
        // For each network, the servers that are proven to be Nodes, and those that are named like
        // one.
        let mut votes = BTreeMap::<NetworkId, (usize, usize)>::new();
        for node in snapshot
            .objects
            .nodes
            .iter()
            .filter(|node| !node.is_foreign())
        {
            let stated = match node.provider_id.as_deref().and_then(ProviderId::parse) {
                Some(ProviderId::Cloud(id)) => snapshot.inventory.servers.get(id),
                _ => None,
            };
            for attachment in stated.into_iter().flat_map(|server| &server.attachments) {
                votes.entry(attachment.network).or_default().0 += 1;
            }
            let found = if stated.is_some() {
                Vec::new()
            } else {
                self.candidates(node)
            };
            for evidence in found {
                for attachment in evidence.host.attachments() {
                    match (evidence.public, evidence.name) {
                        (PublicAddress::Same, _) => {
                            votes.entry(attachment.network).or_default().0 += 1
                        }
                        (PublicAddress::Other, _) | (_, Name::Alike | Name::Other) => {}
                        (_, Name::Exact) => votes.entry(attachment.network).or_default().1 += 1,
                    }
                }
            }
        }
        match votes.values().max().copied() {
            Some(most) => votes
                .into_iter()
                .filter(|(_, count)| *count == most)
                .map(|(id, _)| id)
                .collect(),
            None => snapshot.host.networks.clone(),
        }
    }

    pub fn knows_home(&self) -> bool {
        !self.home.is_empty()
    }

    /// Every server that has the Node's name or one of its addresses.
    fn candidates(&self, node: &Seen<Node>) -> Vec<Evidence<'a>> {
        let ips: BTreeSet<IpAddr> = node_ips(node)
            .into_iter()
            .filter(|ip| !self.common.contains(ip))
            .collect();
        let addressed = ips
            .iter()
            .filter_map(|&ip| self.by_address.get(&address_key(ip)));
        let mut listed = HashSet::new();
        let hosts = self
            .by_name
            .get(&short_name(node.name()))
            .into_iter()
            .chain(addressed)
            .flatten()
            .copied();
        let hosts = hosts.filter(|host| listed.insert(host.id()));
        hosts
            .map(|host| Evidence::of(host, node.name(), &ips, &self.home))
            .collect()
    }

    /// A Node that `asked` for a cloud provider is matched by name, else by address. Any other
    /// needs both, or a public address.
    pub fn find(&self, node: &Seen<Node>, asked: bool) -> Result<Match<'a>, Mismatch> {
        let candidates = self.candidates(node);
        let weakest = if asked {
            Ground::PrivateAddress
        } else {
            Ground::PublicAddress
        };
        let grounds: Vec<(Ground, Host<'a>)> = candidates
            .iter()
            .filter(|evidence| self.is_open_to(evidence.host, node))
            .filter_map(|evidence| Some((self.ground(evidence, &candidates)?, evidence.host)))
            .filter(|(ground, _)| *ground <= weakest)
            .collect();
        let best = grounds.iter().map(|(ground, _)| *ground).min();
        let mut fitting: Vec<Host<'a>> = grounds
            .iter()
            .filter(|(ground, _)| Some(*ground) == best)
            .map(|(_, host)| *host)
            .collect();
        if best == Some(Ground::PrivateAddress) {
            // An address that repeats within the project cannot stand alone.
            fitting = candidates.iter().map(|evidence| evidence.host).collect();
        }
        let searched = match fitting.as_slice() {
            &[host] => {
                let mut evidence = candidates.iter().filter(|one| one.host.id() == host.id());
                let is_plain = evidence.any(|evidence| is_plain(evidence, node));
                return Ok(Match { host, is_plain });
            }
            [] => self.nothing_fits(node, asked, &candidates),
            several => format!(
                "Several servers fit: {}",
                join(several.iter().map(|host| host.id()))
            ),
        };
        let is_twin = |evidence: &Evidence<'_>| {
            evidence.name == Name::Exact
                && evidence.has_private_ip
                && evidence.public == PublicAddress::Other
        };
        Err(Mismatch {
            searched,
            has_twin: candidates.iter().any(is_twin),
        })
    }

    /// The server that has taken the place of a working Node's own, as one rebuilt from its
    /// snapshot does.
    pub fn find_successor(&self, node: &Seen<Node>) -> Option<&'a Server> {
        // The Node's other public addresses are the old server's, which we wrote there.
        let own_public: Vec<IpAddr> = node
            .provided_ips()
            .into_iter()
            .filter(|&ip| is_public(ip))
            .collect();
        let succeeds = |evidence: &Evidence<'_>| {
            let has_address = evidence.public == PublicAddress::Same
                || evidence.has_private_ip && own_public.is_empty();
            evidence.name != Name::Other && has_address && self.is_open_to(evidence.host, node)
        };
        let successors: Vec<Evidence<'a>> =
            self.candidates(node).into_iter().filter(succeeds).collect();
        match successors.as_slice() {
            [
                Evidence {
                    host: Host::Cloud(server),
                    ..
                },
            ] => Some(server),
            _ => None,
        }
    }

    fn ground(&self, evidence: &Evidence<'_>, all: &[Evidence<'_>]) -> Option<Ground> {
        let is_behind_gateway = |other: &Evidence<'_>| {
            other.name == Name::Exact && other.public == PublicAddress::Unlisted
        };
        match (evidence.public, evidence.name) {
            (PublicAddress::Other, _) => None,
            (PublicAddress::Same, Name::Other) if all.iter().any(is_behind_gateway) => None,
            (PublicAddress::Same, Name::Other) => Some(Ground::PublicAddress),
            (PublicAddress::Same, _) => Some(Ground::NameAndPublicAddress),
            (_, Name::Exact) if evidence.has_private_ip => Some(Ground::NameAndPrivateAddress),
            (_, Name::Alike) if evidence.has_private_ip => Some(Ground::LikeNameAndPrivateAddress),
            (PublicAddress::Unlisted, _) => None,
            (_, Name::Exact) => Some(Ground::Name),
            (_, Name::Alike) if !evidence.is_outside => Some(Ground::LikeName),
            (_, Name::Other) if evidence.has_private_ip && self.knows_home() => {
                Some(Ground::PrivateAddress)
            }
            _ => None,
        }
    }

    /// A server that is plainly another Node's is not this one's.
    fn is_open_to(&self, host: Host<'_>, node: &Seen<Node>) -> bool {
        let namesake = self
            .snapshot
            .objects
            .nodes
            .get(host.name())
            .filter(|other| other.uid() != node.uid());
        let has_namesake = namesake.is_some_and(|other| other.ready && !other.is_foreign());
        !self.taken.contains(&host.id()) && !has_namesake
    }

    fn nothing_fits(&self, node: &Seen<Node>, asked: bool, candidates: &[Evidence<'_>]) -> String {
        let link = if asked { "or" } else { "and" };
        let ips = node_ips(node);
        let ips = if ips.is_empty() {
            "none reported".into()
        } else {
            join(ips)
        };
        let mut text = format!(
            "No server has the name {:?} {link} one of the Node's addresses ({ips})",
            node.name()
        );
        for evidence in candidates.iter().take(3) {
            let objection = match evidence.public {
                PublicAddress::Other | PublicAddress::Unlisted => "lacks the Node's public address",
                _ if !self.is_open_to(evidence.host, node) => "is another Node's",
                _ if evidence.is_outside => "is not in the cluster's network",
                _ if !self.knows_home() => "may be in any network while hetzner.network is not set",
                _ => continue,
            };
            text += &format!(", apart from {:?}, which {objection}", evidence.host.name());
        }
        text
    }
}
