//! Which routes that no Node wants may be removed.

use ipnet::IpNet;

use super::pod_range;
use crate::{
    cluster::ledger::RouteClaim,
    hetzner::{
        inventory::Presence,
        model::{Attachment, Network, Route},
    },
    node::fleet::{Fleet, Identity, Machine, Project},
    plan::{Check, Planner, Source},
};

pub enum Standing {
    Stays,
    /// More must be read first.
    Unclear,
    Goes(Vec<Check>),
}

pub fn is_ours(planner: &Planner<'_>, claim: &RouteClaim) -> bool {
    let taken_over = &planner.snapshot.settings.service_defaults.take_over_from;
    claim.cluster == planner.cluster || taken_over.iter().any(|name| name.0 == claim.cluster)
}

pub fn standing(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    network: &Network,
    claims: &[RouteClaim],
    route: Route,
) -> Standing {
    let has_range = |machine: &&Machine<'_>| pod_range(machine.node) == Some(route.destination);
    let holder = fleet.machines.iter().find(has_range).map(|machine| machine.identity);
    let claim = claims.iter().find(|claim| claim.route() == route);
    match (claim, holder) {
        (_, Some(Identity::Pending(_))) => Standing::Unclear,
        (Some(claim), _) if !is_ours(planner, claim) => Standing::Stays,
        // A match can lapse, as when a list misses the server, while the Node still runs pods.
        (Some(claim), Some(Identity::Unmatched)) if planner.snapshot.nodes.get(&claim.node).is_some() => {
            by_gateway(planner, network, route)
        }
        (Some(_), Some(_)) => Standing::Goes(Vec::new()),
        (Some(claim), None) => {
            Standing::Goes(vec![Check::PodRangeUnused { node: claim.node.clone(), range: route.destination }])
        }
        (None, _) => {
            let ranges = &planner.snapshot.settings.cluster_cidr;
            let is_inside = ranges.iter().any(|range| range.contains(&IpNet::V4(route.destination)));
            let is_pod_range = matches!(holder, Some(Identity::Cloud(_) | Identity::Gone(_)));
            let is_candidate = (is_inside || is_pod_range) && route.destination.prefix_len() > 0;
            if is_candidate && fleet.project == Project::Confirmed {
                by_gateway(planner, network, route)
            } else {
                Standing::Stays
            }
        }
    }
}

/// The route goes only if nothing holds its gateway. That takes every server and load
/// balancer of the network, each as of a time after the route was seen.
fn by_gateway(planner: &mut Planner<'_>, network: &Network, route: Route) -> Standing {
    let snapshot = planner.snapshot;
    let inventory = &snapshot.inventory;
    let of_servers = inventory.servers.iter().flat_map(|server| &server.attachments);
    let mut attachments =
        of_servers.chain(inventory.load_balancers.iter().flat_map(|balancer| &balancer.attachment));
    let holds = |attachment: &Attachment| attachment.network == network.id && attachment.holds(route.gateway);
    if network.in_vswitch(route.gateway) || attachments.any(holds) {
        return Standing::Stays;
    }
    let Some(&seen) = snapshot.read_at.get(&Source::Networks) else { return Standing::Unclear };
    let balancers_are_current =
        network.load_balancers.is_empty() || planner.read_since(Source::LoadBalancers, seen);
    if !planner.read_since(Source::Servers, seen) || !balancers_are_current {
        return Standing::Unclear;
    }
    let servers =
        network.servers.iter().filter(|&&id| matches!(inventory.servers.presence(id), Presence::Unknown));
    let balancers = network
        .load_balancers
        .iter()
        .filter(|&&id| matches!(inventory.load_balancers.presence(id), Presence::Unknown));
    let missed: Vec<Source> =
        servers.map(|&id| Source::Server(id)).chain(balancers.map(|&id| Source::LoadBalancer(id))).collect();
    let is_unreadable = |id| inventory.load_balancers.get(id).is_some_and(|balancer| balancer.unreadable);
    if missed.is_empty() && !network.load_balancers.iter().copied().any(is_unreadable) {
        return Standing::Goes(Vec::new());
    }
    missed.into_iter().for_each(|source| planner.read_now(source));
    Standing::Unclear
}
