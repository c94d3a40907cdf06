//! The pure step from a snapshot to a plan.

pub mod certificates;
mod conditions;
mod draining;
mod firewall;
pub mod fleet;
pub mod floating_ips;
mod kubelet_certificates;
mod load_balancers;
mod nodes;
pub mod routes;
pub mod services;

use std::time::Instant;

use self::{
    firewall::{Arrivals, Filters},
    fleet::Fleet,
};
use crate::{
    model::hetzner::write::Write,
    plan::{Claim, Job, Outcome, Plan, Planner, Snapshot},
};

/// What the controllers remember from one plan to the next. None of it has to survive a restart.
#[derive(Default)]
pub struct Memory {
    routes: routes::IdleNetworks,
    draining: draining::History,
    load_balancers: load_balancers::AtRest,
    certificates: certificates::Attempts,
    floating_ips: floating_ips::Orders,
    firewall: firewall::AtRest,
}

impl Memory {
    /// Call it before each plan.
    pub fn update(&mut self, snapshot: &Snapshot) {
        self.draining.update(snapshot);
        self.certificates.forget_old(snapshot.now);
        self.floating_ips.update(snapshot);
    }

    /// `is_held` says whether a running job has a claim.
    pub fn note_plan(
        &mut self,
        snapshot: &Snapshot,
        plan: &Plan,
        is_held: impl Fn(&Claim) -> bool,
    ) {
        self.load_balancers.note_plan(snapshot, plan, is_held);
        self.firewall.note_plan(snapshot, plan);
    }

    pub fn note_write(&mut self, job: &Job, write: &Write, outcome: &Outcome, now: Instant) {
        self.routes.note_write(write, outcome);
        self.certificates.note_write(job, write, now);
        self.floating_ips.note_write(write, outcome, now);
    }
}

pub fn plan(snapshot: &Snapshot, memory: &Memory) -> Plan {
    let Some(mut planner) = Planner::new(snapshot) else {
        return Plan::default();
    };
    run_in_order(&mut planner, memory);
    planner.finish()
}

/// The list of controllers. Each is given what it needs of the findings of those before it.
fn run_in_order(planner: &mut Planner<'_>, memory: &Memory) {
    let fleet = &Fleet::identify(planner);
    let routed = routes::plan(planner, fleet, &memory.routes);
    nodes::plan(planner, fleet, &routed);
    let settings = &planner.snapshot.settings;
    if settings.approves_kubelets {
        kubelet_certificates::plan(planner, fleet);
    }
    let filters = &Filters::of(planner, fleet);
    let mut needs = Vec::new();
    if settings.serves_load_balancers() {
        let mut requests = services::plan(planner);
        draining::plan(planner, fleet, &memory.draining, &mut requests);
        let served =
            load_balancers::plan(planner, fleet, &memory.load_balancers, filters, &requests);
        certificates::plan(
            planner,
            fleet,
            &memory.certificates,
            &requests,
            &served.requests,
        );
        needs = served.needs;
    }
    let mut arrivals = Arrivals::new();
    if settings.serves_floating_ips() {
        arrivals = floating_ips::plan(planner, fleet, filters, &memory.floating_ips);
    }
    firewall::plan(planner, fleet, &memory.firewall, filters, needs, &arrivals);
    fleet::project::remember(planner, fleet);
    conditions::plan(planner, fleet);
}
