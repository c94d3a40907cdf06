//! What one Node and one server have in common, and what speaks against their being the same
//! machine.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr},
};

use ipnet::Ipv4Net;

use crate::model::{
    ProviderId,
    hetzner::{Attachment, NetworkId, RobotServer, Server},
    kubernetes::node::{EXTERNAL_IP, INTERNAL_IP, Node},
};

/// Carrier-grade NAT, which Tailscale and its like use.
const SHARED_ADDRESSES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(100, 64, 0, 0), 10);

#[derive(Clone, Copy)]
pub enum Host<'a> {
    Cloud(&'a Server),
    Robot(&'a RobotServer),
}

impl<'a> Host<'a> {
    pub fn id(self) -> ProviderId {
        match self {
            Self::Cloud(server) => ProviderId::Cloud(server.id),
            Self::Robot(server) => ProviderId::Robot(server.number),
        }
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Cloud(server) => &server.name,
            Self::Robot(server) => &server.name,
        }
    }

    pub fn attachments(self) -> &'a [Attachment] {
        match self {
            Self::Cloud(server) => &server.attachments,
            Self::Robot(_) => &[],
        }
    }

    /// Those that can identify it by themselves. An alias IP cannot, because it moves between
    /// servers.
    pub fn own_ips(self) -> impl Iterator<Item = IpAddr> {
        let (ipv4, ipv6) = match self {
            Self::Cloud(server) => (server.ipv4, server.host_ipv6()),
            Self::Robot(server) => (server.ipv4, server.ipv6),
        };
        let private = self.attachments().iter().map(|attachment| attachment.ip);
        private
            .chain(ipv4)
            .map(IpAddr::V4)
            .chain(ipv6.map(IpAddr::V6))
    }

    pub fn has_public(self, ip: IpAddr) -> bool {
        match self {
            Self::Cloud(server) => server.has_public(ip),
            Self::Robot(server) => server.has_public(ip),
        }
    }

    /// A public address is unique in the world. Names and private addresses repeat across projects.
    pub fn shares_public_ip(self, node: &Node) -> bool {
        node_ips(node).into_iter().any(|ip| self.has_public(ip))
    }

    /// Whether it could go by this address without Hetzner listing it: a Floating IP, or a NAT
    /// gateway's.
    fn may_hide_behind(self, ip: IpAddr) -> bool {
        match self {
            Self::Cloud(server) => server.has_floating_ip || ip.is_ipv4() && server.ipv4.is_none(),
            Self::Robot(_) => false,
        }
    }
}

pub fn node_ips(node: &Node) -> BTreeSet<IpAddr> {
    node.ips_of_type(INTERNAL_IP)
        .chain(node.ips_of_type(EXTERNAL_IP))
        .chain(node.provided_ips())
        .collect()
}

/// False for the addresses of a LAN or a VPN.
pub fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            let is_local =
                ip.is_private() || ip.is_loopback() || ip.is_link_local() || ip.is_unspecified();
            !is_local && !SHARED_ADDRESSES.contains(&ip) && ip.octets()[0] < 224
        }
        IpAddr::V6(ip) => ip.segments()[0] >> 13 == 1,
    }
}

pub fn short_name(name: &str) -> String {
    name.split('.').next().unwrap_or(name).to_lowercase()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Exact,
    /// In another letter case, or one is the first label of the other.
    Alike,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PublicAddress {
    Same,
    /// The Node reports none.
    Unknown,
    /// The Node reports one that the server lacks, but may be reached by.
    Unlisted,
    Other,
}

pub struct Evidence<'a> {
    pub host: Host<'a>,
    pub name: Name,
    pub public: PublicAddress,
    /// The Node reports an address that the server has in the cluster's network.
    pub has_private_ip: bool,
    /// The cluster has a network, and this Cloud server is not in it.
    pub is_outside: bool,
}

impl<'a> Evidence<'a> {
    /// `home` is the cluster's network, as far as that is known.
    pub fn of(host: Host<'a>, name: &str, ips: &BTreeSet<IpAddr>, home: &[NetworkId]) -> Self {
        let is_home =
            |attachment: &Attachment| home.is_empty() || home.contains(&attachment.network);
        let is_reported = |attachment: &Attachment| {
            ips.iter()
                .any(|ip| matches!(ip, IpAddr::V4(ip) if attachment.holds(*ip)))
        };
        let is_cloud = matches!(host, Host::Cloud(_));
        Self {
            host,
            name: compare_names(host.name(), name),
            public: compare_public(host, ips),
            has_private_ip: host
                .attachments()
                .iter()
                .any(|one| is_home(one) && is_reported(one)),
            is_outside: is_cloud && !home.is_empty() && !host.attachments().iter().any(is_home),
        }
    }
}

fn compare_names(host: &str, node: &str) -> Name {
    let one_is_short = !host.contains('.') || !node.contains('.');
    if host == node {
        Name::Exact
    } else if host.eq_ignore_ascii_case(node)
        || one_is_short && short_name(host) == short_name(node)
    {
        Name::Alike
    } else {
        Name::Other
    }
}

fn compare_public(host: Host<'_>, ips: &BTreeSet<IpAddr>) -> PublicAddress {
    let public: Vec<IpAddr> = ips.iter().copied().filter(|&ip| is_public(ip)).collect();
    if ips.iter().any(|&ip| host.has_public(ip)) {
        PublicAddress::Same
    } else if public.is_empty() {
        PublicAddress::Unknown
    } else if public.iter().all(|&ip| host.may_hide_behind(ip)) {
        PublicAddress::Unlisted
    } else {
        PublicAddress::Other
    }
}
