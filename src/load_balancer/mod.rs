//! Load balancers for Services.

pub mod annotations;
mod attachment;
mod binding;
mod certificates;
mod create;
mod editor;
mod exposure;
mod job;
mod kept;
pub mod labels;
mod listener;
mod listeners;
mod lookup;
mod membership;
mod moves;
mod owner;
mod record;
pub mod request;
mod selector;
mod serve;
mod settings;
mod sizing;
mod status;
pub mod targets;
mod update;

use std::time::Duration;

use self::request::Request;
use crate::{
    node::{
        fleet::Fleet,
        project::{self, Project},
    },
    plan::{Planner, Source},
    readiness,
};

const SYNC_FAILED: &str = "SyncLoadBalancerFailed";
const IDLE_PERIOD: Duration = Duration::from_secs(3600);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let snapshot = planner.snapshot;
    let mut requests = Request::read_all(planner);
    readiness::plan(planner, fleet, &mut requests);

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
            .for_each(|request| request.warn(planner, SYNC_FAILED, &blocker));
    }
    if fleet.is_halted() || !is_listed {
        return;
    }

    let bindings = binding::bind(planner, &requests);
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
        status::release(planner, request, false);
    }
    kept::plan(planner);
    certificates::sweep(planner, &requests);
}
