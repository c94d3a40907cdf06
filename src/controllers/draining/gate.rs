//! The readiness gate: a pod turns Ready once every load balancer in front of it uses its Node.

use std::time::{Duration, Instant};

use super::{
    hold::{self, Cause},
    subject::Subject,
};
use crate::{
    controllers::{
        fleet::{Fleet, Machine},
        services::eligibility::{hosts, zone_exclusion},
    },
    model::{
        Reason,
        kubernetes::{
            ObjectRef,
            pod::{Gate, GateChange, Pod},
            store::Seen,
        },
    },
    plan::{Claim, Job, Planner, Snapshot, Step},
};

/// A gate that is this late is told of on the Service too.
pub const LATE: Duration = Duration::from_secs(30);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subjects: &[Subject<'_>]) {
    let snapshot = planner.snapshot;
    for pod in snapshot
        .objects
        .pods
        .iter()
        .filter(|pod| pod.terminating_since.is_none())
    {
        let Gate::Shut(stated) = &pod.gate else {
            continue;
        };
        let mut causes = Vec::new();
        for subject in subjects
            .iter()
            .filter(|subject| is_gating(snapshot, fleet, subject, pod))
        {
            let Some(held) = hold::find(snapshot, fleet, subject, pod) else {
                continue;
            };
            if let Some(read) = held.next_read {
                planner.wait(read);
            }
            warn_if_late(planner, subject, pod, &held.cause);
            causes.push(format!("{}: {}", subject.service.reference, held.cause));
        }
        if !causes.is_empty()
            && let Some(time) = timeout(snapshot, pod)
        {
            match snapshot.wait_until(time) {
                Some(wait) => planner.wait(wait),
                None => causes.clear(),
            }
        }
        let change = match causes.join("; ") {
            waits_for if waits_for.is_empty() => GateChange::Open,
            waits_for if waits_for == *stated => continue,
            waits_for => GateChange::KeepShut { waits_for },
        };
        let job = Job::new(
            format!("pod/{}", pod.reference.key()),
            [Claim::Object(pod.uid().clone())],
            vec![Step::Gate(pod.reference.clone(), change)],
        );
        planner.submit(match audience(snapshot, subjects, pod) {
            Some(object) => job.concerning(object),
            None => job,
        });
    }
}

/// When the gate opens whatever it waits for.
fn timeout(snapshot: &Snapshot, pod: &Seen<Pod>) -> Option<Instant> {
    let timeout = snapshot.settings.gate_timeout?.0;
    (pod.is_serving && !timeout.is_zero()).then(|| pod.first_seen + timeout)
}

fn warn_if_late(planner: &mut Planner<'_>, subject: &Subject<'_>, pod: &Seen<Pod>, cause: &Cause) {
    let Some(due) = hold::due_at(planner.snapshot, subject, pod) else {
        return;
    };
    match planner.snapshot.wait_until(due + LATE) {
        Some(wait) => planner.wait(wait),
        None => planner.warn(
            &subject.service.reference,
            Reason::ZeroDowntimeUnavailable,
            format!("A readiness gate stays shut: {cause}"),
        ),
    }
}

fn is_gating(snapshot: &Snapshot, fleet: &Fleet<'_>, subject: &Subject<'_>, pod: &Pod) -> bool {
    // The Service's own NodePort leads only to Ready pods, so there a shut gate would stay shut.
    let is_bypassed = subject.standing().is_set_aside() && !subject.uses_helpers();
    subject.is_on
        && subject.service.local_traffic
        && subject.selection.contains(pod)
        && !subject.pod_ports(pod).is_empty()
        && !is_bypassed
        // A pod on a Node that is no target will never be checked.
        && subject.node(&pod.node).is_none_or(|node| !subject.excludes(node))
        && !is_out_of_reach(fleet, subject, pod)
        && !is_crowded_out(snapshot, fleet, subject, pod)
}

fn is_out_of_reach(fleet: &Fleet<'_>, subject: &Subject<'_>, pod: &Pod) -> bool {
    let zone = subject
        .balancer
        .and_then(|balancer| balancer.location.zone());
    let mut machines = fleet.machines.iter();
    let machine = machines.find(|machine| machine.node.name() == pod.node);
    machine.is_some_and(|machine| zone_exclusion(machine.identity, zone).is_some())
}

/// Whether the load balancer is full of other Nodes that have pods of its Services, and so will
/// stay.
fn is_crowded_out(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Pod,
) -> bool {
    let Some(balancer) = subject.balancer else {
        return false;
    };
    let Some((_, record)) = snapshot.ledger.record_of(&subject.uid().0) else {
        return false;
    };
    if pod.node.is_empty()
        || balancer.targets.len() + balancer.other_targets < balancer.kind.max_targets
    {
        return false;
    }
    let members = record
        .members
        .values()
        .filter_map(|member| snapshot.objects.services.get(&member.service));
    let hosts = hosts(snapshot, members);
    let is_target = |machine: &Machine<'_>| {
        balancer
            .targets
            .iter()
            .any(|&target| machine.is_behind(target))
    };
    let targets: Vec<&str> = fleet
        .machines
        .iter()
        .filter(|machine| is_target(machine))
        .map(|one| one.node.name())
        .collect();
    !targets.is_empty()
        && targets
            .iter()
            .all(|&node| node != pod.node && hosts.contains(node) && subject.keeps(node))
}

/// Who is told if the gate cannot be written: a Service that selects the pod, or else its Node.
fn audience<'a>(
    snapshot: &'a Snapshot,
    subjects: &[Subject<'a>],
    pod: &Pod,
) -> Option<&'a ObjectRef> {
    let opted_in = subjects.iter().map(|subject| subject.service);
    let service = opted_in
        .chain(snapshot.objects.services.iter())
        .find(|service| pod.is_selected_by(service));
    service
        .map(|service| &service.reference)
        .or_else(|| Some(&snapshot.objects.nodes.get(&pod.node)?.reference))
}
