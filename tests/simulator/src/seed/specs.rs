//! What a seeded server looks like.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use super::parse;
use crate::cloud::{Attachment, Location};

#[derive(Clone, Debug)]
pub(super) enum PublicIpv4 {
    Automatic,
    Fixed(Ipv4Addr),
    None,
}

impl PublicIpv4 {
    pub(super) fn resolve(self, automatic: Ipv4Addr) -> Option<Ipv4Addr> {
        match self {
            Self::Automatic => Some(automatic),
            Self::Fixed(ip) => Some(ip),
            Self::None => None,
        }
    }
}

/// A cloud server: by default a running cx23 in fsn1 with a public IPv4 address and IPv6 prefix.
#[derive(Clone, Debug)]
pub struct ServerSpec {
    pub(super) name: String,
    pub(super) location: &'static Location,
    pub(super) server_type: String,
    pub(super) ipv4: PublicIpv4,
    pub(super) has_ipv6: bool,
    pub(super) private_net: Vec<Attachment>,
    pub(super) labels: BTreeMap<String, String>,
}

impl ServerSpec {
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().to_owned(),
            location: Location::first(),
            server_type: "cx23".to_owned(),
            ipv4: PublicIpv4::Automatic,
            has_ipv6: true,
            private_net: Vec::new(),
            labels: BTreeMap::new(),
        }
    }

    #[track_caller]
    pub fn location(self, name: &str) -> Self {
        Self {
            location: Location::find(name).expect("a known location"),
            ..self
        }
    }

    pub fn server_type(self, name: &str) -> Self {
        Self {
            server_type: name.to_owned(),
            ..self
        }
    }

    #[track_caller]
    pub fn ipv4(self, ip: &str) -> Self {
        Self {
            ipv4: PublicIpv4::Fixed(parse(ip)),
            ..self
        }
    }

    pub fn no_ipv4(self) -> Self {
        Self {
            ipv4: PublicIpv4::None,
            ..self
        }
    }

    pub fn no_ipv6(self) -> Self {
        Self {
            has_ipv6: false,
            ..self
        }
    }

    #[track_caller]
    pub fn private_ip(mut self, network: u64, ip: &str) -> Self {
        self.private_net
            .retain(|attachment| attachment.network != network);
        self.private_net.push(Attachment {
            network,
            ip: parse(ip),
            alias_ips: Vec::new(),
        });
        self
    }

    #[track_caller]
    pub fn alias_ip(mut self, network: u64, ip: &str) -> Self {
        let attachment = self
            .private_net
            .iter_mut()
            .find(|attachment| attachment.network == network);
        attachment
            .expect("private_ip comes before alias_ip")
            .alias_ips
            .push(parse(ip));
        self
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }
}

/// A dedicated server: by default a running AX42 in FSN1-DC10 with a public IPv4 address.
#[derive(Clone, Debug)]
pub struct RobotSpec {
    pub(super) name: String,
    pub(super) ipv4: PublicIpv4,
    pub(super) product: String,
    pub(super) dc: String,
    pub(super) has_reset: bool,
}

impl RobotSpec {
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().to_owned(),
            ipv4: PublicIpv4::Automatic,
            product: "AX42".to_owned(),
            dc: "FSN1-DC10".to_owned(),
            has_reset: true,
        }
    }

    #[track_caller]
    pub fn ip(self, ip: &str) -> Self {
        Self {
            ipv4: PublicIpv4::Fixed(parse(ip)),
            ..self
        }
    }

    pub fn no_ipv4(self) -> Self {
        Self {
            ipv4: PublicIpv4::None,
            ..self
        }
    }

    pub fn product(self, product: &str) -> Self {
        Self {
            product: product.to_owned(),
            ..self
        }
    }

    pub fn dc(self, dc: &str) -> Self {
        Self {
            dc: dc.to_owned(),
            ..self
        }
    }

    /// Makes `/reset/{number}` answer `RESET_NOT_AVAILABLE`.
    pub fn no_reset(self) -> Self {
        Self {
            has_reset: false,
            ..self
        }
    }
}
