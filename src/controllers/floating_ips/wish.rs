//! Which addresses a Service may be given, and what in it has no effect.

use crate::{
    config::annotations::HCCM_PREFIX,
    controllers::services::request::Request,
    model::{Family, Reason, kubernetes::floating},
    plan::Planner,
    text::join,
};

const PRIVACY: &str = "disable-public-network";
const APPLIED: [&str; 11] = [
    floating::CLASS,
    "hccmd/retain",
    "hccmd/share-with",
    "hccmd/take-over-from",
    "ipv4-rdns",
    "ipv6-rdns",
    "ipv6-disabled",
    "location",
    "network-zone",
    "node-selector",
    PRIVACY,
];

/// The families that it gets an address of.
pub fn families(request: &Request<'_>) -> Vec<Family> {
    let mut families = asked_families(request);
    families.retain(|&family| reason_to_withhold(request, family).is_none());
    families
}

pub fn asked_families(request: &Request<'_>) -> Vec<Family> {
    let spec = request.service.floating.iter();
    let mut families: Vec<Family> = spec.flat_map(|spec| spec.families.clone()).collect();
    if request.annotations.ipv6_disabled && families.len() > 1 {
        families.retain(|&family| family == Family::V4);
    }
    families
}

/// Each as it was typed.
pub fn names<'r>(request: &'r Request<'_>) -> Vec<&'r str> {
    let annotated = request.annotations.floating_ips.iter();
    let annotated = annotated.map(|name| name.0.as_str());
    annotated
        .chain(request.service.asked_ip.as_deref())
        .collect()
}

/// kube-proxy filters each family by that family's ranges alone, and reads them only in the spec.
fn reason_to_withhold(request: &Request<'_>, family: Family) -> Option<String> {
    let service = request.service;
    let ranges = &service.floating.as_ref()?.source_ranges;
    if request.gives(PRIVACY) && request.wants_privacy() {
        Some(format!(
            "a Floating IP is always public. Remove {HCCM_PREFIX}{PRIVACY}"
        ))
    } else if ranges.is_empty() {
        service.restricts_sources.then(|| {
            "kube-proxy ignores the annotation load-balancer-source-ranges. Move the ranges to \
             spec.loadBalancerSourceRanges"
                .into()
        })
    } else {
        let has_range = ranges.iter().any(|one| Family::of(one.addr()) == family);
        (!has_range).then(|| {
            format!(
                "loadBalancerSourceRanges has no {family} range, so kube-proxy would let everyone \
                 in. Add one, or remove {family} from ipFamilies"
            )
        })
    }
}

pub fn warn_of_mistakes(planner: &mut Planner<'_>, request: &Request<'_>) {
    if request.is_leaving() {
        return;
    }
    for warning in &request.warnings {
        planner.warn(&warning.object, warning.reason, &warning.message);
    }
    let idle = join(request.given().filter(|name| !APPLIED.contains(name)));
    if !idle.is_empty() {
        let message = format!("These are for load balancers, and have no effect here: {idle}");
        request.warn(planner, Reason::UnknownAnnotation, message);
    }
    for family in asked_families(request) {
        if let Some(cause) = reason_to_withhold(request, family) {
            let message = format!("No {family} address is published: {cause}");
            request.warn(planner, Reason::FloatingIPWithheld, message);
        }
    }
    let ranges = request.service.floating.iter();
    let mut ranges = ranges.flat_map(|spec| &spec.source_ranges);
    let node_ports = request.service.ports.iter().map(|port| port.node_port);
    let node_ports = join(node_ports.filter(|&port| port != 0));
    if ranges.any(|range| range.prefix_len() > 0) && !node_ports.is_empty() {
        let message = format!(
            "loadBalancerSourceRanges do not cover the NodePorts {node_ports}, which a Floating IP \
             does not need. Set allocateLoadBalancerNodePorts to false, and remove them"
        );
        request.warn(planner, Reason::SourceRangesBypassed, message);
    }
}
