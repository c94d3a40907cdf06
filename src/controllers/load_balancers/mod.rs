//! Load balancers for Services: find each one's, make a wish for it, then order the differences.

mod access;
mod binding;
mod blocker;
mod create;
mod drift;
mod job;
mod kept;
mod lookup;
mod membership;
mod moves;
mod orders;
mod outstanding;
mod owner;
mod phases;
mod reads;
mod record;
mod release;
mod update;
mod wish;

use self::release::release;
use crate::{
    controllers::{
        firewall::{Filters, Need},
        fleet::{
            Fleet,
            project::{self, Project},
        },
        services::{request::Request, status::Fate},
    },
    model::{
        Reason,
        hetzner::{LoadBalancer, Server},
    },
    plan::{Planner, Source},
};

pub use self::drift::AtRest;

#[derive(Default)]
pub struct Served<'a> {
    /// The Services that have a place on a load balancer, or are about to.
    pub requests: Vec<&'a Request<'a>>,
    /// What their load balancers need of the firewall.
    pub needs: Vec<Need>,
}

pub fn plan<'a, 's: 'a>(
    planner: &mut Planner<'s>,
    fleet: &Fleet<'_>,
    at_rest: &AtRest,
    filters: &Filters<'_>,
    requests: &'a [Request<'a>],
) -> Served<'a> {
    let snapshot = planner.snapshot;
    reads::keep_own_fresh(planner, requests);
    if let Some(cause) = cause_of_standstill(planner, fleet) {
        for request in requests {
            if request.is_leaving() || request.service.ingress.is_empty() {
                request.warn(planner, Reason::SyncLoadBalancerFailed, &cause);
            }
        }
    }
    let mut served = Served::default();
    if fleet.is_halted() || !snapshot.was_read(&planner.own::<LoadBalancer>()) {
        return served;
    }

    let bindings = binding::bind(planner, requests);
    reads::keep_others_fresh(planner, &bindings.existing);
    let recovering = orders::settle(planner, &bindings.existing);
    for group in &bindings.existing {
        if !recovering.contains(&group.balancer.id) {
            let mut own = update::plan(planner, fleet, at_rest, filters, group);
            served.requests.append(&mut own.requests);
            served.needs.append(&mut own.needs);
        }
    }
    for (name, requests) in bindings.new {
        served
            .requests
            .extend(create::plan(planner, fleet, filters, &name, &requests));
    }
    for request in bindings.without {
        release(planner, request, Fate::None);
    }
    kept::plan(planner);
    served
}

fn cause_of_standstill(planner: &Planner<'_>, fleet: &Fleet<'_>) -> Option<String> {
    let snapshot = planner.snapshot;
    if fleet.project == Project::Doubted {
        return Some(project::doubt(snapshot));
    }
    [
        Source::first_page::<Server>(),
        planner.own::<LoadBalancer>(),
    ]
    .iter()
    .find_map(|source| snapshot.read_failure(source))
}
