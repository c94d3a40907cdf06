//! The pure step from a snapshot to a plan.

pub mod certificates;
mod conditions;
mod draining;
pub mod fleet;
mod load_balancers;
mod nodes;
pub mod routes;
pub mod services;

use self::fleet::Fleet;
use crate::plan::{Plan, Planner, Snapshot};

/// What the controllers remember from one plan to the next. None of it has to survive a restart.
#[derive(Default)]
pub struct Memory {
    draining: draining::History,
}

impl Memory {
    /// Call it before each plan.
    pub fn update(&mut self, snapshot: &Snapshot) {
        self.draining.update(snapshot);
    }
}

pub fn plan(snapshot: &Snapshot, memory: &Memory) -> Plan {
    let Some(mut planner) = Planner::new(snapshot) else {
        return Plan::default();
    };
    let fleet = Fleet::identify(&mut planner);
    let routed = routes::plan(&mut planner, &fleet);
    nodes::plan(&mut planner, &fleet, &routed);
    if snapshot.settings.serves_load_balancers() {
        let mut requests = services::request::Request::read_all(&mut planner);
        draining::plan(&mut planner, &fleet, &memory.draining, &mut requests);
        load_balancers::plan(&mut planner, &fleet, &requests);
    }
    fleet::project::remember(&mut planner, &fleet);
    conditions::plan(&mut planner, &fleet);
    planner.finish()
}
