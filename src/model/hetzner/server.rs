//! A Cloud server.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use ipnet::Ipv6Net;
use serde::Deserialize;

use super::{Description, Filter, FirewallId, Item, Location, NetworkId, ServerId, or_default};
use crate::Labels;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Server {
    pub id: ServerId,
    pub name: String,
    pub off: bool,
    pub kind: String,
    pub location: Location,
    pub ipv4: Option<Ipv4Addr>,
    pub ipv6: Option<Ipv6Net>,
    pub has_floating_ip: bool,
    pub firewalls: Vec<FirewallId>,
    pub attachments: Vec<Attachment>,
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Attachment {
    pub network: NetworkId,
    pub ip: Ipv4Addr,
    #[serde(default, deserialize_with = "or_default")]
    pub alias_ips: Vec<Ipv4Addr>,
}

impl Attachment {
    pub fn holds(&self, ip: Ipv4Addr) -> bool {
        self.ip == ip || self.alias_ips.contains(&ip)
    }
}

impl Server {
    pub fn ip_in(&self, network: NetworkId) -> Option<Ipv4Addr> {
        self.attachments
            .iter()
            .find(|attachment| attachment.network == network)
            .map(|attachment| attachment.ip)
    }

    /// By convention a host takes the first address of its /64.
    pub fn host_ipv6(&self) -> Option<Ipv6Addr> {
        self.ipv6.map(|range| range.network() | Ipv6Addr::from(1))
    }

    pub fn has_public(&self, ip: IpAddr) -> bool {
        match ip {
            IpAddr::V4(ip) => self.ipv4 == Some(ip),
            IpAddr::V6(ip) => self.ipv6.is_some_and(|range| range.contains(&ip)),
        }
    }
}

impl Item for Server {
    type Id = ServerId;
    const ABOUT: Description = Description {
        narrows: true,
        least_gap: |pages| Duration::from_millis(100) * pages.pow(2).min(50),
        ..Description::cloud("server", "server")
    };

    fn id(&self) -> ServerId {
        self.id
    }

    fn passes(&self, filter: &Filter) -> bool {
        filter.admits(&self.name, &self.labels)
    }
}

#[derive(Deserialize)]
struct Wire {
    id: ServerId,
    name: String,
    status: String,
    server_type: Named,
    location: Location,
    public_net: PublicNet,
    private_net: Vec<Attachment>,
    labels: Labels,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct PublicNet {
    ipv4: Option<Assigned<Ipv4Addr>>,
    ipv6: Option<Assigned<Ipv6Net>>,
    #[serde(default, deserialize_with = "or_default")]
    floating_ips: Vec<i64>,
    #[serde(default, deserialize_with = "or_default")]
    firewalls: Vec<Applied>,
}

#[derive(Deserialize)]
struct Applied {
    id: FirewallId,
}

#[derive(Deserialize)]
struct Assigned<T> {
    ip: Option<T>,
}

impl From<Wire> for Server {
    fn from(wire: Wire) -> Self {
        Self {
            id: wire.id,
            name: wire.name,
            off: wire.status == "off",
            kind: wire.server_type.name,
            location: wire.location,
            ipv4: wire.public_net.ipv4.and_then(|assigned| assigned.ip),
            ipv6: wire.public_net.ipv6.and_then(|assigned| assigned.ip),
            has_floating_ip: !wire.public_net.floating_ips.is_empty(),
            firewalls: wire.public_net.firewalls.iter().map(|one| one.id).collect(),
            attachments: wire.private_net,
            labels: wire.labels,
        }
    }
}
