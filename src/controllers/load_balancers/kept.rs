//! Notes in the ledger which load balancers wait for a Service to come back.
//!
//! Their labels say so too, but a list can miss one, and its Service would then get new addresses.

use crate::{
    model::{
        hetzner::{LoadBalancer, Presence, labels},
        ledger::Mark,
    },
    plan::{Claim, Job, Planner, Step},
};

fn awaited_service(planner: &Planner<'_>, balancer: &LoadBalancer) -> Option<String> {
    let is_ours = labels::has(&balancer.labels, labels::CLUSTER, &planner.cluster);
    if is_ours {
        labels::kept_for(&balancer.labels)
    } else {
        None
    }
}

pub fn is_noted(planner: &Planner<'_>, balancer: &LoadBalancer) -> bool {
    awaited_service(planner, balancer).as_ref() == planner.snapshot.ledger.kept.get(&balancer.id)
}

/// Whether one was kept for this Service, and is still being looked for.
pub fn is_missing(planner: &Planner<'_>, service: &str) -> bool {
    let snapshot = planner.snapshot;
    snapshot
        .ledger
        .kept
        .iter()
        .any(|(&id, other)| other == service && snapshot.inventory.load_balancers.is_unknown(id))
}

pub fn plan(planner: &mut Planner<'_>) {
    let snapshot = planner.snapshot;
    let balancers = &snapshot.inventory.load_balancers;
    let unnoted = balancers
        .iter()
        .filter(|balancer| !is_noted(planner, balancer));
    let mut notes =
        Vec::from_iter(unnoted.map(|balancer| (balancer.id, awaited_service(planner, balancer))));
    for &id in snapshot.ledger.kept.keys() {
        match balancers.presence(id) {
            Presence::Unknown => planner.wait(snapshot.look_for::<LoadBalancer>(id)),
            Presence::Gone => notes.push((id, None)),
            Presence::Listed(_) => {}
        }
    }
    for (id, service) in notes {
        let note = vec![Step::Record(Mark::Kept(id, service))];
        planner.submit(Job::new(
            format!("load balancer {id}"),
            [Claim::Other("kept note", id.to_string())],
            note,
        ));
    }
}
