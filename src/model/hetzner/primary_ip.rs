//! A public address that can outlive its server or load balancer.

use std::{net::IpAddr, time::Duration};

use ipnet::IpNet;
use serde::Deserialize;

use super::{Description, Filter, Item, Location, PrimaryIpId, address_or_range};
use crate::Labels;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct PrimaryIp {
    pub id: PrimaryIpId,
    pub name: String,
    /// One IPv4 address, or a /64.
    #[serde(rename = "ip", deserialize_with = "address_or_range")]
    pub range: IpNet,
    pub location: Location,
    pub assignee_id: Option<i64>,
    pub assignee_type: String,
    pub auto_delete: bool,
    pub blocked: bool,
}

impl Item for PrimaryIp {
    type Id = PrimaryIpId;
    const ABOUT: Description = Description {
        // Each server has two.
        narrows: true,
        refresh_period: |_| Duration::from_secs(3600),
        ..Description::cloud("primary_ip", "Primary IP")
    };

    fn id(&self) -> PrimaryIpId {
        self.id
    }

    fn passes(&self, filter: &Filter) -> bool {
        match filter {
            Filter::Address(ip) => self.range.contains(&IpAddr::V4(*ip)),
            _ => filter.admits(&self.name, &Labels::new()),
        }
    }
}
