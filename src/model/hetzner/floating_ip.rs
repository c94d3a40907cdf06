//! A public address that can move between the servers of a network zone.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
};

use ipnet::IpNet;
use serde::Deserialize;

use super::{Description, FloatingIpId, Item, Location, ServerId, address_or_range, or_default};
use crate::{Labels, model::Family, text::quoted};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct FloatingIp {
    pub id: FloatingIpId,
    pub name: String,
    /// One IPv4 address, or a /64.
    #[serde(rename = "ip", deserialize_with = "address_or_range")]
    pub range: IpNet,
    #[serde(rename = "home_location")]
    pub home: Location,
    /// It may be null, but a reply without it must not read as "unassigned".
    #[serde(deserialize_with = "Option::deserialize")]
    pub server: Option<ServerId>,
    pub blocked: bool,
    pub protection: Protection,
    #[serde(default, deserialize_with = "or_default")]
    dns_ptr: Vec<Pointer>,
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Protection {
    pub delete: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Pointer {
    ip: IpAddr,
    dns_ptr: Option<String>,
}

impl FloatingIp {
    pub fn family(&self) -> Family {
        Family::of(self.range.addr())
    }

    /// Of a /64, the first.
    pub fn address(&self) -> IpAddr {
        match self.range {
            IpNet::V4(range) => range.addr().into(),
            IpNet::V6(range) => (range.network() | Ipv6Addr::from(1)).into(),
        }
    }

    pub fn reverse_dns(&self, address: IpAddr) -> Option<&str> {
        let pointer = self.dns_ptr.iter().find(|one| one.ip == address)?;
        pointer.dns_ptr.as_deref()
    }

    /// The one that a person means by this ID, name, address or range, and the address to use.
    pub fn called<'a>(
        all: impl Iterator<Item = &'a Self> + Clone,
        text: &str,
    ) -> Option<(&'a Self, IpAddr)> {
        let find = |test: &dyn Fn(&Self) -> bool| all.clone().find(|ip| test(ip));
        if let Ok(address) = text.parse::<IpAddr>()
            && let Some(ip) = find(&|ip| ip.range.contains(&address))
        {
            // A /64's very first address is its routers'.
            let is_range = address == ip.range.network();
            return Some((ip, if is_range { ip.address() } else { address }));
        }
        let ip = find(&|ip| text.parse() == Ok(ip.id.0))
            .or_else(|| find(&|ip| ip.name == text || text.parse() == Ok(ip.range)))?;
        Some((ip, ip.address()))
    }
}

impl Item for FloatingIp {
    type Id = FloatingIpId;
    const ABOUT: Description = Description {
        refresh_period: |settings| settings.drift_period.0,
        ..Description::cloud("floating_ip", "Floating IP")
    };

    fn id(&self) -> FloatingIpId {
        self.id
    }
}

impl fmt::Display for FloatingIp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Floating IP {} ({})", quoted(&self.name), self.address())
    }
}
