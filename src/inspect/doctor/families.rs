//! k3s ends itself if its pod ranges have an address family that its Node lacks.

use ipnet::IpNet;

use super::{Findings, first_few};
use crate::{
    config::{AddressFamily, Settings},
    inspect::Survey,
    model::kubernetes::node::Node,
};

const CHECK: &str = "families";
const FIX: &str =
    "Set nodes.address_family = \"dualstack\" (HCLOUD_INSTANCES_ADDRESS_FAMILY) on every server";

fn has_ipv6(ranges: &[IpNet]) -> bool {
    ranges.iter().any(|range| range.addr().is_ipv6())
}

/// Needs no API server, since that may be what has ended.
pub fn configured(found: &mut Findings, settings: &Settings) {
    if settings.address_family == AddressFamily::Ipv4 && has_ipv6(&settings.cluster_cidr) {
        found.warn(
            CHECK,
            "routes.cluster_cidr has an IPv6 range, but Nodes get no IPv6 address, which ends k3s",
            FIX,
        );
    }
}

pub fn of_nodes(found: &mut Findings, survey: &Survey) {
    let snapshot = &survey.snapshot;
    let names_ipv6 = |node: &Node| {
        node.k3s_flag(&["--cluster-cidr"])
            .iter()
            .any(|range| range.contains(':'))
    };
    let is_dual_stack = snapshot
        .objects
        .nodes
        .iter()
        .any(|node| names_ipv6(node) || has_ipv6(&node.pod_cidrs));
    let lacks_ipv6 = |node: &Node| {
        let has_one = node
            .addresses
            .iter()
            .any(|entry| entry.address.contains(':'));
        node.k3s_arguments.is_some()
            && !has_one
            && !node.provided_ips().iter().any(|ip| ip.is_ipv6())
    };
    let lacking = snapshot
        .objects
        .nodes
        .iter()
        .filter(|node| lacks_ipv6(node));
    let lacking = first_few(lacking.map(|node| node.name()));
    let gives_only_ipv4 = snapshot.settings.address_family == AddressFamily::Ipv4;
    if is_dual_stack && gives_only_ipv4 && !lacking.is_empty() {
        found.fault(
            CHECK,
            format!("The cluster has IPv6 pod ranges, and k3s ends on Nodes with no IPv6 address: {lacking}"),
            FIX,
        );
    }
    found.pass(CHECK, "The Nodes' address families fit the pod ranges");
}
