//! A route for each Node's pod range.

mod memory;
mod ownership;
mod table;

use std::collections::BTreeMap;

use ipnet::{IpNet, Ipv4Net};

use self::table::Table;
use crate::{
    controllers::fleet::{Fleet, Identity, network::ClusterNetwork},
    model::{
        Reason,
        hetzner::{Network, Route, Server, ServerId},
        kubernetes::{Uid, node::Node, store::Seen},
        ledger::{Mark, RouteClaim},
    },
    plan::{Claim, Job, Planner, Source, Step},
    text::join,
};

pub use self::memory::IdleNetworks;

#[derive(Clone, Copy, PartialEq)]
pub enum RouteState {
    Present,
    OnItsWay,
    Missing,
}

/// A Node that is absent has no route due.
pub type Routed<'a> = BTreeMap<&'a Uid, RouteState>;

/// A route that a Node should have.
struct Wanted<'a> {
    route: Route,
    node: &'a Seen<Node>,
    server: ServerId,
}

pub const MAX_ROUTES: usize = 100;

fn overlap(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

/// Hetzner's networks are IPv4 only, so that is all a dual-stack Node needs.
pub fn pod_range(node: &Node) -> Option<Ipv4Net> {
    node.pod_cidrs.iter().find_map(|range| match range {
        IpNet::V4(range) => Some(range.trunc()),
        IpNet::V6(_) => None,
    })
}

pub fn plan<'a>(planner: &mut Planner<'a>, fleet: &Fleet<'a>, idle: &IdleNetworks) -> Routed<'a> {
    let mut routed = Routed::new();
    if !planner.snapshot.settings.keeps_routes() || fleet.is_halted() {
        return routed;
    }
    let ClusterNetwork::Named(network) = fleet.network else {
        if let (ClusterNetwork::Missing(cause), Some(first)) =
            (&fleet.network, fleet.machines.first())
        {
            planner.warn(&first.node.reference, Reason::FailedToCreateRoute, cause);
        }
        return routed;
    };
    let wanted = wanted(planner, fleet, network, &mut routed);
    let recorded = planner
        .snapshot
        .ledger
        .routes
        .get(&network.id)
        .map_or([].as_slice(), Vec::as_slice);
    let wanted_routes = wanted.iter().map(|wanted| wanted.route).collect();
    let mut table = Table::new(planner, fleet, network, recorded, &wanted_routes);

    let mut claims = BTreeMap::new();
    for wanted in &wanted {
        let state = table.provide(planner, wanted.route, wanted.node);
        routed.insert(wanted.node.uid(), state);
        if table.keeps(wanted.route) {
            claims.insert(wanted.route, claim(planner, wanted));
        }
    }
    let changes = table.finish(planner);

    // A claim is made before its route and dropped after it, so a crash leaks nothing.
    for claim in recorded {
        let route = claim.route();
        let is_kept = if network.routes.contains(&route) {
            !(ownership::is_ours(planner, claim) && claims.contains_key(&route))
        } else {
            // An action that we gave up on, or an earlier process did, may yet add it.
            !idle.contains(network.id) && !claims.contains_key(&route)
        };
        if is_kept {
            claims.insert(route, claim.clone());
        }
    }
    let claims: Vec<RouteClaim> = claims.into_values().collect();
    // A server that an older release did not note waits for a write that is due anyway.
    let is_recorded = |(new, old): (&RouteClaim, &RouteClaim)| {
        new == old
            || RouteClaim {
                server: None,
                ..new.clone()
            } == *old
    };
    let is_current = claims.len() == recorded.len() && claims.iter().zip(recorded).all(is_recorded);
    let mut steps = Vec::new();
    if !is_current {
        steps.push(Step::Record(Mark::Routes(network.id, claims)));
    }
    steps.extend(changes);
    planner.submit(Job::new(
        format!("network/{}", network.name),
        [Claim::item::<Network>(network.id)],
        steps,
    ));
    routed
}

fn claim(planner: &Planner<'_>, wanted: &Wanted<'_>) -> RouteClaim {
    RouteClaim {
        destination: wanted.route.destination,
        gateway: wanted.route.gateway,
        node: wanted.node.name().into(),
        cluster: planner.cluster.clone(),
        server: Some(wanted.server),
    }
}

/// Oldest Node first, so that the youngest waits when two clash or the table is full.
fn wanted<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'a>,
    network: &Network,
    routed: &mut Routed<'a>,
) -> Vec<Wanted<'a>> {
    let snapshot = planner.snapshot;
    let settings = &snapshot.settings;
    let mut wanted = Vec::new();
    for machine in &fleet.machines {
        let node = machine.node;
        let Identity::Cloud(server) = machine.identity else {
            continue;
        };
        let Some(destination) = pod_range(node) else {
            continue;
        };
        let ranges = &settings.cluster_cidr;
        if !ranges.is_empty()
            && !ranges
                .iter()
                .any(|range| range.contains(&IpNet::V4(destination)))
        {
            let message = format!(
                "The pod range {destination} is outside {}. It is routed anyway; correct \
                 routes.cluster_cidr (--cluster-cidr)",
                join(ranges)
            );
            planner.warn(&node.reference, Reason::ClusterCIDRMisconfigured, message);
        }
        if let Some(gateway) = server.ip_in(network.id) {
            let route = Route {
                destination,
                gateway,
            };
            wanted.push(Wanted {
                route,
                node,
                server: server.id,
            });
            continue;
        }
        let source = Source::item::<Server>(server.id);
        planner.poll(source.clone(), node.first_seen, settings.refresh_period.0);
        if snapshot.is_read_since(&source, node.first_seen) {
            let message = format!(
                "Server {} is not in network {:?}. Attach it",
                server.name, network.name
            );
            planner.warn(&node.reference, Reason::FailedToCreateRoute, message);
            routed.insert(node.uid(), RouteState::Missing);
        }
    }
    wanted.sort_by_key(|wanted| wanted.node.created);
    wanted
}
