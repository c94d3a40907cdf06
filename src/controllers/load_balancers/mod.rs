//! Load balancers for Services.

mod attachment;
mod binding;
mod create;
mod editor;
mod exposure;
mod job;
mod kept;
mod listener;
mod listeners;
mod lookup;
mod membership;
mod moves;
mod owner;
mod record;
mod serve;
mod settings;
mod sizing;
mod targets;
mod update;

use std::time::Duration;

use crate::{
    controllers::{
        certificates,
        fleet::{
            Fleet,
            project::{self, Project},
        },
        services::{request::Request, status},
    },
    model::Reason,
    plan::{Planner, Source},
};

const IDLE_PERIOD: Duration = Duration::from_secs(3600);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, requests: &[Request<'_>]) {
    let snapshot = planner.snapshot;
    let ledger = &snapshot.ledger;
    let in_use =
        !(requests.is_empty() && ledger.load_balancers.is_empty() && ledger.kept.is_empty());
    let period = if in_use {
        snapshot.settings.drift_period.0
    } else {
        IDLE_PERIOD
    };
    let is_listed = planner.keep_fresh(Source::LoadBalancers, period);
    planner.keep_fresh(Source::Certificates, IDLE_PERIOD);

    let blocker = match &fleet.project {
        Project::Doubted => Some(project::doubt(snapshot)),
        _ => [Source::Servers, Source::LoadBalancers]
            .iter()
            .find_map(|source| snapshot.read_failure(source)),
    };
    if let Some(blocker) = blocker {
        let is_waiting =
            |request: &&Request<'_>| request.is_leaving() || request.service.ingress.is_empty();
        requests
            .iter()
            .filter(is_waiting)
            .for_each(|request| request.warn(planner, Reason::SyncLoadBalancerFailed, &blocker));
    }
    if fleet.is_halted() || !is_listed {
        return;
    }

    let bindings = binding::bind(planner, requests);
    let recovering = create::recover(planner);
    for group in bindings
        .existing
        .into_iter()
        .filter(|group| !recovering.contains(&group.balancer.id))
    {
        update::plan(planner, fleet, group);
    }
    for (name, requests) in bindings.new {
        create::plan(planner, fleet, &name, &requests);
    }
    for request in bindings.without {
        release(planner, request, false);
    }
    kept::plan(planner);
    certificates::sweep(planner, requests);
}

pub fn release(planner: &mut Planner<'_>, request: &Request<'_>, is_kept: bool) {
    let steps = certificates::inherit(planner, request);
    status::release(planner, request, is_kept, steps);
}
