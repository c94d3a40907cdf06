//! A private network and its routes.

use std::{fmt, net::Ipv4Addr};

use ipnet::Ipv4Net;
use serde::Deserialize;

use super::{Description, Item, LoadBalancerId, NetworkId, ServerId, or_default};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Network {
    pub id: NetworkId,
    pub name: String,
    pub ip_range: Ipv4Net,
    pub subnets: Vec<Subnet>,
    pub routes: Vec<Route>,
    pub servers: Vec<ServerId>,
    #[serde(default, deserialize_with = "or_default")]
    pub load_balancers: Vec<LoadBalancerId>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Subnet {
    #[serde(rename = "type")]
    pub kind: String,
    pub ip_range: Ipv4Net,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Route {
    pub destination: Ipv4Net,
    pub gateway: Ipv4Addr,
}

impl Network {
    pub fn in_vswitch(&self, ip: Ipv4Addr) -> bool {
        self.subnets
            .iter()
            .any(|subnet| subnet.kind == "vswitch" && subnet.ip_range.contains(&ip))
    }

    pub fn in_cloud_subnet(&self, ip: Ipv4Addr) -> bool {
        !self.in_vswitch(ip)
            && self
                .subnets
                .iter()
                .any(|subnet| subnet.ip_range.contains(&ip))
    }
}

impl Item for Network {
    type Id = NetworkId;
    const ABOUT: Description = Description {
        narrows: true,
        ..Description::cloud("network", "network")
    };

    fn id(&self) -> NetworkId {
        self.id
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} via {}", self.destination, self.gateway)
    }
}
