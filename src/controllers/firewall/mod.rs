//! One firewall that lets Services in, beside the operator's own.
//!
//! The other controllers ask `Filters` whether a port is open before they use it, and pass on what
//! they need.

mod coverage;
mod drift;
mod filters;
mod floating;
mod life;
mod need;
mod rules;

use crate::{
    controllers::fleet::Fleet,
    model::{
        Reason,
        hetzner::{Firewall, FirewallId, write::Write},
        kubernetes::ObjectRef,
    },
    plan::{Claim, Job, Obstacle, Planner, Source, Step},
};

pub use self::{
    drift::AtRest,
    filters::Filters,
    floating::{Arrivals, need_of_address},
    need::Need,
};

/// What concerns the whole firewall is told on this many Nodes.
const NODES_TOLD: usize = 3;

/// `needs` are those of the load balancers.
pub fn plan<'a>(
    planner: &mut Planner<'a>,
    fleet: &Fleet<'a>,
    at_rest: &AtRest,
    filters: &Filters<'a>,
    mut needs: Vec<Need>,
    arrivals: &Arrivals,
) {
    let snapshot = planner.snapshot;
    let is_on = snapshot.settings.firewall_enabled;
    if fleet.is_halted() || !is_on && life::record(planner).is_none() {
        return;
    }
    if is_on {
        needs.extend(floating::needs(planner, arrivals));
    }
    let list = Source::all::<Firewall>();
    planner.keep_fresh(list.clone());
    let unmet = needs.iter().filter(|need| !need.is_met_by(filters.own));
    let audience = Audience::of(fleet, unmet);
    if let Some(failure) = snapshot.read_failure(&list) {
        audience.warn(planner, &failure);
    }
    if !snapshot.was_read(&list) {
        return;
    }
    if !is_on {
        return life::remove(planner, filters, &audience);
    }
    let Some(firewall) = filters.own else {
        return life::create(planner, &audience);
    };
    // All claim the firewall, so the first that is not backing off runs.
    let mut jobs = coverage::jobs(planner, fleet, filters, firewall);
    jobs.extend(rules::job(planner, fleet, firewall, &needs));
    jobs.extend(life::upkeep(planner, firewall, &audience));
    for mut job in jobs {
        if at_rest.is_undone_by(firewall, &job) {
            job.steps.extend(drift::announcements(&audience));
        }
        planner.submit(job);
    }
    if let Some(wait) = filters.wait_until_in_force() {
        planner.wait(wait);
    }
}

/// The Services that wait for the firewall, or else a few Nodes.
struct Audience<'a>(Vec<&'a ObjectRef>);

impl<'a> Audience<'a> {
    fn of(fleet: &Fleet<'a>, needs: impl IntoIterator<Item = &'a Need>) -> Self {
        let services = needs.into_iter().flat_map(|need| &need.services);
        let mut all: Vec<&ObjectRef> = services.collect();
        if all.is_empty() {
            let machines = fleet.machines.iter();
            let ours = machines.filter(|machine| machine.identity.provider_id().is_some());
            all.extend(ours.take(NODES_TOLD).map(|machine| &machine.node.reference));
        }
        Self(all)
    }

    fn warn(&self, planner: &mut Planner<'_>, message: &str) {
        for object in &self.0 {
            planner.warn(object, Reason::FirewallFailed, message);
        }
    }

    fn tell(&self, planner: &mut Planner<'_>, obstacle: &Obstacle) {
        if self.0.is_empty() {
            planner.note(obstacle.unattached());
        }
        for object in &self.0 {
            planner.note(obstacle.remarks(object, Reason::FirewallFailed));
        }
    }

    /// `None` if it is held up, which they are told.
    fn attempt(&self, planner: &mut Planner<'_>, write: Write) -> Option<Step> {
        let Some(obstacle) = planner.snapshot.obstacle(&write) else {
            return Some(Step::Hetzner(write));
        };
        self.tell(planner, &obstacle);
        None
    }
}

fn job(id: FirewallId, steps: Vec<Step>) -> Job {
    Job::new("firewall".into(), [Claim::item::<Firewall>(id)], steps)
}
