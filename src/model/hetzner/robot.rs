//! A dedicated server.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Api, Description, Item, Listed, RobotNumber, or_default};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Envelope")]
pub struct RobotServer {
    pub number: RobotNumber,
    pub name: String,
    pub ipv4: Option<Ipv4Addr>,
    /// The first address of its IPv6 subnet.
    pub ipv6: Option<Ipv6Addr>,
    /// Its further addresses and its subnets.
    pub ranges: Vec<IpNet>,
    pub product: String,
    pub datacenter: String,
}

impl RobotServer {
    pub fn has_public(&self, ip: IpAddr) -> bool {
        self.ipv4.map(IpAddr::V4) == Some(ip) || self.ranges.iter().any(|range| range.contains(&ip))
    }
}

impl Item for RobotServer {
    type Id = RobotNumber;
    const ABOUT: Description = Description {
        api: Api::Robot { reads_an_hour: 200 },
        key: "server",
        noun: "Robot server",
        listed: Listed::AsItComes,
        narrows: false,
        refresh_period: |settings| settings.robot_refresh_period.0,
        least_gap: |_| Duration::from_secs(5),
    };

    fn id(&self) -> RobotNumber {
        self.number
    }
}

#[derive(Deserialize)]
struct Envelope {
    server: Wire,
}

#[derive(Deserialize)]
struct Wire {
    server_number: RobotNumber,
    #[serde(default, deserialize_with = "or_default")]
    server_name: String,
    server_ip: Option<String>,
    server_ipv6_net: Option<String>,
    #[serde(default)]
    ip: Json,
    #[serde(default)]
    subnet: Json,
    #[serde(default, deserialize_with = "or_default")]
    product: String,
    #[serde(default, deserialize_with = "or_default")]
    dc: String,
}

impl Wire {
    fn ranges(&self) -> Vec<IpNet> {
        let addresses = self.ip.as_array().into_iter().flatten();
        let addresses =
            addresses.filter_map(|ip| Some(IpNet::from(ip.as_str()?.parse::<IpAddr>().ok()?)));
        let subnets = self.subnet.as_array().into_iter().flatten();
        let subnets = subnets.filter_map(|one| {
            format!("{}/{}", one["ip"].as_str()?, one["mask"].as_str()?)
                .parse()
                .ok()
        });
        let main_subnet = self
            .server_ipv6_net
            .as_ref()
            .and_then(|start| format!("{start}/64").parse().ok());
        addresses
            .chain(subnets)
            .chain(main_subnet)
            .filter(|range| !range.addr().is_unspecified())
            .collect()
    }
}

impl From<Envelope> for RobotServer {
    fn from(Envelope { server }: Envelope) -> Self {
        let ranges = server.ranges();
        let subnet = server
            .server_ipv6_net
            .and_then(|text| text.parse::<Ipv6Addr>().ok());
        Self {
            number: server.server_number,
            name: server.server_name,
            ipv4: server.server_ip.and_then(|text| text.parse().ok()),
            ipv6: subnet
                .filter(|subnet| !subnet.is_unspecified())
                .map(|subnet| subnet | Ipv6Addr::from(1)),
            ranges,
            product: server.product,
            datacenter: server.dc,
        }
    }
}

/// What Robot's reset service says of a server. One that cannot be reset has none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct RobotPower {
    #[serde(default, deserialize_with = "or_default")]
    reset: Reset,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Reset {
    server_number: RobotNumber,
    operating_status: Option<String>,
}

impl RobotPower {
    pub fn is_off(&self) -> bool {
        self.reset.operating_status.as_deref() == Some("shut off")
    }
}

impl Item for RobotPower {
    type Id = RobotNumber;
    const ABOUT: Description = Description {
        api: Api::Robot { reads_an_hour: 500 },
        key: "reset",
        noun: "the power state of Robot server",
        listed: Listed::Never,
        narrows: false,
        refresh_period: |settings| settings.monitor_period.0,
        least_gap: |_| Duration::ZERO,
    };

    fn id(&self) -> RobotNumber {
        self.reset.server_number
    }
}
