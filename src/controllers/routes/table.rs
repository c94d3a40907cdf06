//! A network's routes, as the steps so far will leave them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    MAX_ROUTES, RouteState, overlap,
    ownership::{self, Standing},
};
use crate::{
    controllers::fleet::Fleet,
    model::{
        Reason,
        hetzner::{Network, Route, write::Write},
        kubernetes::{node::Node, store::Seen},
        ledger::RouteClaim,
    },
    plan::{Check, Obstacle, Planner, Snapshot, Source, Step},
};

pub struct Table<'a> {
    fleet: &'a Fleet<'a>,
    network: &'a Network,
    recorded: &'a [RouteClaim],
    staying: BTreeSet<Route>,
    unwanted: BTreeMap<Route, Removal>,
    steps: Vec<Step>,
}

enum Removal {
    /// It is still being looked into.
    Undecided,
    After(Vec<Check>),
}

impl<'a> Table<'a> {
    pub fn new(
        planner: &mut Planner<'_>,
        fleet: &'a Fleet<'a>,
        network: &'a Network,
        recorded: &'a [RouteClaim],
        wanted: &BTreeSet<Route>,
    ) -> Self {
        let mut table = Self {
            fleet,
            network,
            recorded,
            staying: BTreeSet::new(),
            unwanted: BTreeMap::new(),
            steps: Vec::new(),
        };
        for &route in &network.routes {
            let standing = if wanted.contains(&route) {
                Standing::Stays
            } else {
                ownership::standing(planner, fleet, network, recorded, route)
            };
            match standing {
                Standing::Stays => {
                    table.staying.insert(route);
                }
                Standing::StaysUntil(wait) => {
                    planner.wait(wait);
                    table.staying.insert(route);
                }
                Standing::Unclear(waits) => {
                    waits.into_iter().for_each(|wait| planner.wait(wait));
                    table.unwanted.insert(route, Removal::Undecided);
                }
                Standing::Goes(checks) => {
                    table.unwanted.insert(route, Removal::After(checks));
                }
            }
        }
        table
    }

    pub fn keeps(&self, route: Route) -> bool {
        self.staying.contains(&route)
    }

    /// Adds the route, after removing whatever unwanted is in its way.
    pub fn provide(
        &mut self,
        planner: &mut Planner<'_>,
        route: Route,
        node: &Seen<Node>,
    ) -> RouteState {
        if self.network.routes.contains(&route) {
            return RouteState::Present;
        }
        if let Some(problem) = self.lack_of_room(planner, route) {
            return report(planner, self.network, node, problem);
        }
        let write = Write::AddRoute(self.network.id, route);
        if let Some(obstacle) = planner.snapshot.obstacle(&write) {
            planner.note(obstacle.remarks(&node.reference, Reason::FailedToCreateRoute));
            return report(planner, self.network, node, obstacle.message);
        }
        let in_the_way = self.in_the_way_of(route);
        if in_the_way
            .iter()
            .any(|other| matches!(self.unwanted[other], Removal::Undecided))
        {
            return RouteState::OnItsWay;
        }
        for other in in_the_way {
            if let Err(obstacle) = self.remove(planner.snapshot, other) {
                planner.note(obstacle.remarks(&node.reference, Reason::FailedToCreateRoute));
                return report(planner, self.network, node, obstacle.message);
            }
        }
        self.staying.insert(route);
        self.steps.push(Step::Hetzner(write));
        RouteState::OnItsWay
    }

    /// Removes the remaining unwanted routes, and returns all the steps.
    pub fn finish(mut self, planner: &mut Planner<'_>) -> Vec<Step> {
        for route in Vec::from_iter(self.unwanted.keys().copied()) {
            if let Err(obstacle) = self.remove(planner.snapshot, route) {
                planner.note(obstacle.unattached());
            }
        }
        self.steps
    }

    /// Why the subnets, and the routes that stay, leave no place for this one.
    fn lack_of_room(&self, planner: &Planner<'_>, route: Route) -> Option<String> {
        let mut subnets = self.network.subnets.iter().map(|subnet| subnet.ip_range);
        if let Some(subnet) = subnets.find(|&subnet| overlap(subnet, route.destination)) {
            return Some(format!(
                "The pod range {} overlaps subnet {subnet} of network {:?}, so Hetzner allows no \
                 route for it. Delete that subnet, or give the cluster a pod range outside it",
                route.destination, self.network.name
            ));
        }
        if let Some(&other) = self.staying.iter().find(|&&other| clashes(other, route)) {
            let mut message = format!(
                "The route {other} is in the way of {route}, and is not ours to remove. Remove it, \
                 or change the Node's range"
            );
            if let Some(owner) =
                ownership::last_owner(planner, self.fleet, self.network, self.recorded, other)
            {
                message += &format!(
                    ". If it was this cluster's before a rebuild or a new name, set \
                     load_balancers.take_over_from={owner}"
                );
            }
            return Some(message);
        }
        if self.staying.len() < MAX_ROUTES {
            return None;
        }
        Some(format!(
            "Network {:?} has reached Hetzner's limit of {MAX_ROUTES} routes. Remove one, or use \
             an overlay CNI",
            self.network.name
        ))
    }

    fn in_the_way_of(&self, route: Route) -> Vec<Route> {
        let unwanted = self.unwanted.keys().copied();
        let clashing: Vec<Route> = unwanted
            .clone()
            .filter(|&other| clashes(other, route))
            .collect();
        let is_full = self.staying.len() + self.unwanted.len() >= MAX_ROUTES;
        if clashing.is_empty() && is_full {
            unwanted.take(1).collect()
        } else {
            clashing
        }
    }

    fn remove(&mut self, snapshot: &Snapshot, route: Route) -> Result<(), Obstacle> {
        let write = Write::DeleteRoute(self.network.id, route);
        if let Some(obstacle) = snapshot.obstacle(&write) {
            return Err(obstacle);
        }
        if let Some(Removal::After(checks)) = self.unwanted.remove(&route) {
            self.steps.extend(checks.into_iter().map(Step::Verify));
            self.steps.push(Step::Hetzner(write));
        }
        Ok(())
    }
}

/// A default route is in nobody's way.
fn clashes(existing: Route, new: Route) -> bool {
    existing.destination.prefix_len() > 0 && overlap(existing.destination, new.destination)
}

fn report(
    planner: &mut Planner<'_>,
    network: &Network,
    node: &Seen<Node>,
    problem: String,
) -> RouteState {
    planner.poll(
        Source::item::<Network>(network.id),
        node.first_seen,
        planner.snapshot.settings.refresh_period.0,
    );
    planner.warn(&node.reference, Reason::FailedToCreateRoute, problem);
    RouteState::Missing
}
