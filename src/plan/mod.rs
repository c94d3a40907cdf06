//! The pure step from a snapshot to a plan: what to change, what to read, and why anything waits.

mod backoff;
mod conditions;
mod job;
mod ledger_room;
mod planner;
mod snapshot;

pub use backoff::{Backoff, Outcome};
pub use job::{Check, Claim, Job, Step};
pub use planner::{Plan, Planner};
pub use snapshot::{Snapshot, Source};

use crate::{
    load_balancer,
    node::{self, fleet::Fleet},
    routes,
};

pub fn plan(snapshot: &Snapshot) -> Plan {
    let Some(mut planner) = Planner::new(snapshot) else {
        return Plan::default();
    };
    let fleet = Fleet::identify(&mut planner);
    let settings = &snapshot.settings;
    let routed = if settings.keeps_routes() {
        routes::plan(&mut planner, &fleet)
    } else {
        Default::default()
    };
    node::plan(&mut planner, &fleet, &routed);
    if settings.serves_load_balancers() {
        load_balancer::plan(&mut planner, &fleet);
    }
    node::project::remember(&mut planner, &fleet);
    conditions::plan(&mut planner, &fleet);
    planner.finish()
}
