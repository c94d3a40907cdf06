//! Which routes that no Node wants may be removed.

use ipnet::IpNet;

use super::{overlap, pod_range};
use crate::{
    controllers::fleet::{Fleet, Identity, members, project::Project},
    model::{
        hetzner::{Network, Route},
        ledger::RouteClaim,
    },
    plan::{Check, Planner, Wait},
};

pub enum Standing {
    Stays,
    /// Its gateway's holder may go.
    StaysUntil(Wait),
    /// More must be read first.
    Unclear(Vec<Wait>),
    Goes(Vec<Check>),
}

pub fn is_ours(planner: &Planner<'_>, claim: &RouteClaim) -> bool {
    claim.cluster == planner.cluster || takes_over_from(planner, &claim.cluster)
}

fn takes_over_from(planner: &Planner<'_>, cluster: &str) -> bool {
    planner
        .snapshot
        .settings
        .service_defaults
        .take_over_from
        .iter()
        .any(|name| name.0 == cluster)
}

/// Whether a route without a claim is what this cluster would have left before it was rebuilt: one
/// for a Node's very range, or one that leads into the pod ranges through a Node.
fn fits_an_earlier_life(
    planner: &Planner<'_>,
    fleet: &Fleet<'_>,
    network: &Network,
    route: Route,
) -> bool {
    let mut is_in_the_way = false;
    for machine in &fleet.machines {
        let Some(range) =
            pod_range(machine.node).filter(|&range| overlap(range, route.destination))
        else {
            continue;
        };
        match machine.identity {
            Identity::Cloud(_) if range == route.destination => return true,
            Identity::Cloud(_) => is_in_the_way = true,
            // Routes to other machines are the operator's.
            _ => return false,
        }
    }
    let ranges = &planner.snapshot.settings.cluster_cidr;
    let is_inside = ranges
        .iter()
        .any(|range| range.contains(&IpNet::V4(route.destination)));
    let leads_to_a_node = fleet
        .servers()
        .any(|server| server.ip_in(network.id) == Some(route.gateway));
    route.destination.prefix_len() > 0 && leads_to_a_node && (is_inside || is_in_the_way)
}

/// The name that `load_balancers.take_over_from` must list for a route to become ours, if any would
/// do.
pub fn last_owner<'a>(
    planner: &'a Planner<'_>,
    fleet: &Fleet<'_>,
    network: &Network,
    claims: &'a [RouteClaim],
    route: Route,
) -> Option<&'a str> {
    match claims.iter().find(|claim| claim.route() == route) {
        Some(claim) => (!is_ours(planner, claim)).then_some(claim.cluster.as_str()),
        None => {
            fits_an_earlier_life(planner, fleet, network, route).then_some(planner.cluster.as_str())
        }
    }
}

pub fn standing(
    planner: &Planner<'_>,
    fleet: &Fleet<'_>,
    network: &Network,
    claims: &[RouteClaim],
    route: Route,
) -> Standing {
    let machine = fleet
        .machines
        .iter()
        .find(|machine| pod_range(machine.node) == Some(route.destination));
    let holder = machine.map(|machine| machine.identity);
    let claim = claims.iter().find(|claim| claim.route() == route);
    match (claim, holder) {
        (_, Some(Identity::Pending(_))) => Standing::Unclear(Vec::new()),
        (Some(claim), _) if !is_ours(planner, claim) => Standing::Stays,
        // A match can lapse, as when a list misses the server, while the Node still runs pods.
        (Some(claim), Some(Identity::Unmatched))
            if machine.is_some_and(|one| one.node.name() == claim.node) =>
        {
            let mut servers = planner.snapshot.inventory.servers.iter();
            let holder = servers.find(|server| server.ip_in(network.id) == Some(route.gateway));
            let is_a_strangers = holder
                .zip(claim.server)
                .is_some_and(|(holder, own)| holder.id != own);
            if is_a_strangers {
                Standing::Goes(Vec::new())
            } else {
                by_gateway(planner, network, route)
            }
        }
        (Some(_), Some(_)) => Standing::Goes(Vec::new()),
        (Some(claim), None) => Standing::Goes(vec![Check::PodRangeUnused {
            node: claim.node.clone(),
            range: route.destination,
        }]),
        (None, _)
            if takes_over_from(planner, &planner.cluster)
                && fits_an_earlier_life(planner, fleet, network, route) =>
        {
            Standing::Goes(Vec::new())
        }
        (None, _) => {
            let ranges = &planner.snapshot.settings.cluster_cidr;
            let is_inside = ranges
                .iter()
                .any(|range| range.contains(&IpNet::V4(route.destination)));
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
fn by_gateway(planner: &Planner<'_>, network: &Network, route: Route) -> Standing {
    let snapshot = planner.snapshot;
    if network.in_vswitch(route.gateway) {
        return Standing::Stays;
    }
    if let Some(holder) = members::holder_of(snapshot, network.id, route.gateway, None) {
        return Standing::StaysUntil(snapshot.next_refresh(holder.source));
    }
    let waits = members::wait_for_members(snapshot, network);
    let is_unreadable = |&id| {
        let balancer = snapshot.inventory.load_balancers.get(id);
        balancer.is_some_and(|balancer| balancer.unreadable)
    };
    if waits.is_empty() && !network.load_balancers.iter().any(is_unreadable) {
        Standing::Goes(Vec::new())
    } else {
        Standing::Unclear(waits)
    }
}
