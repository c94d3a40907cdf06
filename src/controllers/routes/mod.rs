//! A route for each Node's pod range.

mod ownership;

use std::collections::{BTreeMap, BTreeSet};

use ipnet::{IpNet, Ipv4Net};

use self::ownership::{Standing, standing};
use crate::{
    controllers::fleet::{Fleet, Identity, network::ClusterNetwork},
    model::{
        Reason,
        hetzner::{Network, Route, ServerId, write::Write},
        kubernetes::{Uid, node::Node, store::Seen},
        ledger::{Mark, RouteClaim},
    },
    plan::{Check, Claim, Job, Planner, Source, Step},
    text::join,
};

/// Whether each Node has its route. A Node that is absent has none due, or is about to get it.
pub type Routed<'a> = BTreeMap<&'a Uid, bool>;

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

pub fn plan<'a>(planner: &mut Planner<'a>, fleet: &Fleet<'a>) -> Routed<'a> {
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
    let mut table = Table {
        network,
        recorded,
        staying: BTreeSet::new(),
        unwanted: BTreeMap::new(),
        steps: Vec::new(),
    };
    table.sort_existing(planner, fleet, &wanted);

    let mut claims = BTreeMap::new();
    for (route, node, server) in &wanted {
        let state = table.provide(planner, fleet, *route, node);
        routed.extend(state.map(|state| (node.uid(), state)));
        if table.staying.contains(route) {
            claims.insert(*route, claim(planner, *route, node, *server));
        }
    }
    for route in Vec::from_iter(table.unwanted.keys().copied()) {
        table.remove(planner, route);
    }

    // A claim is made before its route and dropped after it, so a crash leaks nothing.
    for claim in recorded {
        let route = claim.route();
        let is_kept = if network.routes.contains(&route) {
            !(ownership::is_ours(planner, claim) && claims.contains_key(&route))
        } else {
            // An action that we gave up on, or an earlier process did, may yet add it.
            !planner.snapshot.idle_networks.contains(&network.id) && !claims.contains_key(&route)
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
    let record = (!is_current).then_some(Step::Record(Mark::Routes(network.id, claims)));
    let steps = record.into_iter().chain(table.steps).collect();
    planner.submit(Job::new(
        format!("network/{}", network.name),
        [Claim::Network(network.id)],
        steps,
    ));
    routed
}

fn claim(planner: &Planner<'_>, route: Route, node: &Seen<Node>, server: ServerId) -> RouteClaim {
    RouteClaim {
        destination: route.destination,
        gateway: route.gateway,
        node: node.name().into(),
        cluster: planner.cluster.clone(),
        server: Some(server),
    }
}

/// Oldest Node first, so that the youngest waits when two clash or the table is full.
fn wanted<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'a>,
    network: &Network,
    routed: &mut Routed<'a>,
) -> Vec<(Route, &'a Seen<Node>, ServerId)> {
    let settings = &planner.snapshot.settings;
    let mut wanted = Vec::new();
    for machine in &fleet.machines {
        let node = machine.node;
        let (Identity::Cloud(server), Some(destination)) = (machine.identity, pod_range(node))
        else {
            continue;
        };
        let ranges = &settings.cluster_cidr;
        if !ranges.is_empty()
            && !ranges
                .iter()
                .any(|range| range.contains(&IpNet::V4(destination)))
        {
            let message = format!(
                "The pod range {destination} is outside {}. It is routed anyway; correct routes.cluster_cidr (--cluster-cidr)",
                join(ranges)
            );
            planner.warn(&node.reference, Reason::ClusterCIDRMisconfigured, message);
        }
        if let Some(gateway) = server.ip_in(network.id) {
            wanted.push((
                Route {
                    destination,
                    gateway,
                },
                node,
                server.id,
            ));
        } else if planner.poll(Source::Servers, node.first_seen, settings.refresh_period.0) {
            let message = format!(
                "Server {} is not in network {:?}. Attach it",
                server.name, network.name
            );
            planner.warn(&node.reference, Reason::FailedToCreateRoute, message);
            routed.insert(node.uid(), false);
        }
    }
    wanted.sort_by_key(|(_, node, _)| node.created);
    wanted
}

/// The network's routes as the steps so far will leave them.
struct Table<'a> {
    network: &'a Network,
    recorded: &'a [RouteClaim],
    staying: BTreeSet<Route>,
    /// Each with the check that must pass first. `None` for a route that is still being looked into.
    unwanted: BTreeMap<Route, Option<Vec<Check>>>,
    steps: Vec<Step>,
}

impl Table<'_> {
    fn sort_existing(
        &mut self,
        planner: &mut Planner<'_>,
        fleet: &Fleet<'_>,
        wanted: &[(Route, &Seen<Node>, ServerId)],
    ) {
        let wanted: BTreeSet<Route> = wanted.iter().map(|(route, ..)| *route).collect();
        for &route in &self.network.routes {
            match if wanted.contains(&route) {
                Standing::Stays
            } else {
                standing(planner, fleet, self.network, self.recorded, route)
            } {
                Standing::Stays => drop(self.staying.insert(route)),
                Standing::Unclear => drop(self.unwanted.insert(route, None)),
                Standing::Goes(checks) => drop(self.unwanted.insert(route, Some(checks))),
            }
        }
    }

    /// Returns whether the route exists, or `None` if it is on its way.
    fn provide(
        &mut self,
        planner: &mut Planner<'_>,
        fleet: &Fleet<'_>,
        route: Route,
        node: &Seen<Node>,
    ) -> Option<bool> {
        if self.network.routes.contains(&route) {
            return Some(true);
        }
        let clashes = |other: &&Route| {
            other.destination.prefix_len() > 0 && overlap(other.destination, route.destination)
        };
        let write = Write::AddRoute(self.network.id, route);
        let mut problem = if let Some(other) = self.staying.iter().find(clashes) {
            let mut message = format!(
                "The route {other} is in the way of {route}, and is not ours to remove. Remove it, or change the Node's range"
            );
            if let Some(owner) =
                ownership::last_owner(planner, fleet, self.network, self.recorded, *other)
            {
                message += &format!(
                    ". If it was this cluster's before a rebuild or a new name, set load_balancers.take_over_from={owner}"
                );
            }
            Some(message)
        } else if self.staying.len() >= MAX_ROUTES {
            Some(format!(
                "Network {:?} has reached Hetzner's limit of {MAX_ROUTES} routes. Remove one, or use an overlay CNI",
                self.network.name
            ))
        } else {
            planner.obstacle(&write)
        };
        if problem.is_none() {
            let mut in_the_way: Vec<Route> =
                self.unwanted.keys().filter(clashes).copied().collect();
            if in_the_way.is_empty() && self.staying.len() + self.unwanted.len() >= MAX_ROUTES {
                in_the_way.extend(self.unwanted.keys().next());
            }
            if in_the_way
                .iter()
                .any(|other| self.unwanted[other].is_none())
            {
                return None;
            }
            problem = in_the_way
                .into_iter()
                .find_map(|other| self.remove(planner, other));
        }
        if let Some(problem) = problem {
            planner.poll(
                Source::Networks,
                node.first_seen,
                planner.snapshot.settings.refresh_period.0,
            );
            planner.warn(&node.reference, Reason::FailedToCreateRoute, problem);
            return Some(false);
        }
        self.staying.insert(route);
        self.steps.push(Step::Hetzner(write));
        None
    }

    /// Returns why it cannot be removed now.
    fn remove(&mut self, planner: &mut Planner<'_>, route: Route) -> Option<String> {
        let write = Write::DeleteRoute(self.network.id, route);
        let obstacle = planner.obstacle(&write);
        if obstacle.is_none() {
            let checks = self.unwanted.remove(&route)??;
            self.steps.extend(
                checks
                    .into_iter()
                    .map(Step::Verify)
                    .chain([Step::Hetzner(write)]),
            );
        }
        obstacle
    }
}
