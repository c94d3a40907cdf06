//! The parts of Hetzner's replies that we read.
//!
//! Unknown fields and enum values are ignored. A field whose absence would read as "nothing there"
//! is required, so that a damaged reply is an error and never an empty list.
//!
//! That is why most of these types are our own. The `hcloud` crate's replies have closed enums and
//! require fields that we do not read, so one new value at Hetzner would make a whole list
//! unreadable. A listener is ours in requests too: it is sent back as it was read, and the crate's
//! has no `timeout_idle` and no `https` check.

mod certificate;
mod filter;
mod firewall;
mod floating_ip;
mod host;
mod kinds;
pub mod labels;
mod listener;
mod listing;
mod load_balancer;
mod location;
mod network;
mod pricing;
mod primary_ip;
mod robot;
mod server;
mod target;
pub mod write;

use std::{fmt, hash::Hash, net::IpAddr};

use ipnet::IpNet;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

pub use self::{
    certificate::{Certificate, Issuance},
    filter::Filter,
    firewall::{Application, Firewall, PortRange, Rule, Transport},
    floating_ip::FloatingIp,
    host::Host,
    kinds::{Api, Description, ForKind, Inventory, Item, Kind, Listed},
    listener::{HealthCheck, Listener},
    listing::{List, Listing, PAGE_SIZE, Presence},
    load_balancer::{LoadBalancer, LoadBalancerType, PublicAddress},
    location::{Location, ROBOT_ZONE},
    network::{Network, Route},
    pricing::{Price, Pricing},
    primary_ip::PrimaryIp,
    robot::{RobotPower, RobotServer},
    server::{Attachment, Server},
    target::{Health, Target},
};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl From<i64> for $name {
            fn from(number: i64) -> Self {
                Self(number)
            }
        }

        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids!(
    ActionId,
    CertificateId,
    FirewallId,
    FloatingIpId,
    LoadBalancerId,
    LoadBalancerTypeId,
    LocationId,
    NetworkId,
    PrimaryIpId,
    RobotNumber,
    ServerId
);

/// Why Hetzner refused a request, or why an action or an issuance failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Cause {
    pub code: String,
    #[serde(default, deserialize_with = "or_default")]
    pub message: String,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    json: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

fn address_or_range<'de, D: Deserializer<'de>>(json: D) -> Result<IpNet, D::Error> {
    let text = String::deserialize(json)?;
    let address = text.parse::<IpAddr>().map(IpNet::from);
    address.or_else(|_| text.parse()).map_err(D::Error::custom)
}
