//! What Services and Nodes say about Floating IPs.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::IpNet;

use crate::{
    Labels,
    model::{Family, hetzner::FloatingIpId},
};

pub const CLASS: &str = "hccmd/floating-ip";
/// Not the load balancers', which HCCM and earlier releases would remove.
pub const FINALIZER: &str = "hccmd/floating-ip-cleanup";
/// The agent's annotations on its Node.
pub const HELD_ADDRESSES: &str = "hccmd/held-addresses";
pub const HELD_IN_BOOT: &str = "hccmd/held-in-boot";
/// With an ID after it, the label of the Node that a Floating IP is assigned to.
pub const HOLDER_LABEL: &str = "hccmd/floating-ip-";

/// The part of a Service's spec that only its Floating IPs depend on.
#[derive(Clone, Debug, PartialEq)]
pub struct FloatingSpec {
    pub families: Vec<Family>,
    pub source_ranges: Vec<IpNet>,
}

pub fn holder_label(id: FloatingIpId) -> String {
    format!("{HOLDER_LABEL}{id}")
}

/// What the agent says that it holds. A reboot removes the addresses, and not the annotation.
pub fn held_addresses(annotations: &Labels, boot_id: &str) -> BTreeSet<IpAddr> {
    let held_in = annotations.get(HELD_IN_BOOT);
    if !boot_id.is_empty() && held_in.is_some_and(|then| then != boot_id) {
        return BTreeSet::new();
    }
    let list = annotations.get(HELD_ADDRESSES).map_or("", String::as_str);
    let addresses = list.split(',').filter_map(|text| text.trim().parse().ok());
    addresses.collect()
}
