//! The addresses that Services ask for, and the Primary IPs that they mean.

use std::{fmt, net::IpAddr};

use ipnet::IpNet;

use crate::{
    config::annotations::Annotations,
    controllers::services::request::Request,
    model::hetzner::{Filter, Kind, Presence, PrimaryIp, PrimaryIpId},
    plan::{Part, Snapshot, Source},
    text::quoted,
};

const FIELD: &str = "loadBalancerIP";

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(ip: IpAddr) -> Self {
        if ip.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

/// One annotation, or one Service's `loadBalancerIP`.
pub struct Asked<'a> {
    key: &'static str,
    text: &'a str,
    /// `None` for a `loadBalancerIP`, which may be of either.
    pub family: Option<Family>,
}

/// The Primary IP that is meant, as far as the read of `source` shows.
pub struct Search<'a> {
    pub source: Source,
    pub found: Option<&'a PrimaryIp>,
}

impl<'a> Asked<'a> {
    /// The annotations come first, and then the Services by age.
    pub fn all(wanted: &'a Annotations, members: &[&'a Request<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for (key, family, given) in [
            ("public-net-ipv4", Family::V4, &wanted.public_ipv4),
            ("public-net-ipv6", Family::V6, &wanted.public_ipv6),
        ] {
            all.extend(given.iter().map(|name| Self {
                key,
                text: &name.0,
                family: Some(family),
            }));
        }
        let fields = members
            .iter()
            .filter_map(|one| one.service.asked_ip.as_ref());
        all.extend(fields.map(|text| Self {
            key: FIELD,
            text,
            family: None,
        }));
        all
    }

    pub fn is_field(&self) -> bool {
        self.key == FIELD
    }

    /// Hetzner shows an IPv6 Primary IP as its /64, so that is taken too.
    pub fn address(&self) -> Option<IpAddr> {
        let range = || self.text.parse::<IpNet>().ok().map(|range| range.addr());
        self.text.parse().ok().or_else(range)
    }

    pub fn means(&self, ip: &PrimaryIp) -> bool {
        match self.address() {
            Some(address) => ip.range.contains(&address),
            None => self.text == ip.name || self.text.parse() == Ok(ip.id.0),
        }
    }

    pub fn search<'s>(&self, snapshot: &'s Snapshot) -> Search<'s> {
        let known = &snapshot.inventory.primary_ips;
        let found = known.iter().map(AsRef::as_ref).find(|ip| self.means(ip));
        if let Some(address) = self.address() {
            let part = match address {
                IpAddr::V4(ip) => Part::Only(Filter::Address(ip)),
                // It is not documented in what form the filter takes one.
                IpAddr::V6(_) => Part::All,
            };
            return Search {
                source: Source::Hetzner(Kind::PrimaryIp, part),
                found,
            };
        }
        if let Ok(id @ 1..) = self.text.parse::<i64>() {
            let id = PrimaryIpId(id);
            let source = Source::item::<PrimaryIp>(id);
            // Digits that are no ID may be a name.
            match known.presence(id) {
                Presence::Listed(ip) => {
                    return Search {
                        source,
                        found: Some(ip),
                    };
                }
                Presence::Unknown if !snapshot.was_read(&source) => {
                    return Search {
                        source,
                        found: None,
                    };
                }
                Presence::Unknown | Presence::Gone => {}
            }
        }
        Search {
            source: Source::named::<PrimaryIp>(self.text),
            found,
        }
    }
}

impl fmt::Display for Asked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.key, quoted(self.text))
    }
}
