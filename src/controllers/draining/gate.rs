//! The readiness gate: a pod turns Ready once every load balancer in front of it uses its Node.

use std::time::{Duration, Instant};

use super::{subject::Subject, wiring};
use crate::{
    controllers::{
        fleet::{Fleet, Machine},
        services::eligibility::hosts,
    },
    model::{
        Reason,
        hetzner::Target,
        kubernetes::{
            ObjectRef,
            helper::Role,
            pod::{Gate, GateChange, Pod},
            store::Seen,
        },
    },
    plan::{Claim, Job, Planner, Snapshot, Source, Step},
};

/// One list of load balancers serves every waiting pod, so this caps the reads at 1,200 an hour.
const SHORTEST_POLL: Duration = Duration::from_secs(3);
const LONGEST_POLL: Duration = Duration::from_secs(30);
/// A gate that is this late is told of on the Service too.
pub const LATE: Duration = Duration::from_secs(30);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subjects: &[Subject<'_>]) {
    let snapshot = planner.snapshot;
    for pod in snapshot
        .pods
        .iter()
        .filter(|pod| pod.terminating_since.is_none())
    {
        let Gate::Shut(stated) = &pod.gate else {
            continue;
        };
        let mut waits = Vec::new();
        for subject in subjects
            .iter()
            .filter(|subject| is_gating(snapshot, fleet, subject, pod))
        {
            if let Err(cause) = wait(planner, fleet, subject, pod) {
                warn_if_late(planner, subject, pod, &cause);
                waits.push(format!("{}: {cause}", subject.service.reference));
            }
        }
        let must_wait = !waits.is_empty() && !has_timed_out(planner, pod);
        let waits_for = waits.join("; ");
        if !must_wait || waits_for != *stated {
            let change = if must_wait {
                GateChange::KeepShut { waits_for }
            } else {
                GateChange::Open
            };
            let step = Step::Gate(pod.reference.clone(), change);
            let job = Job::new(
                format!("pod/{}", pod.reference.key()),
                [Claim::Object(pod.uid().clone())],
                vec![step],
            );
            planner.submit(match audience(snapshot, subjects, pod) {
                Some(object) => job.concerning(object),
                None => job,
            });
        }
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
        && !is_crowded_out(snapshot, fleet, subject, pod)
}

/// Whether the load balancer is full of other Nodes that have pods of its Services, and so will stay.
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
        .filter_map(|member| snapshot.services.get(&member.service));
    let hosts = hosts(snapshot, members);
    let is_target = |machine: &&Machine<'_>| {
        balancer
            .targets
            .iter()
            .any(|&target| machine.is_behind(target))
    };
    let targets: Vec<&str> = fleet
        .machines
        .iter()
        .filter(is_target)
        .map(|one| one.node.name())
        .collect();
    !targets.is_empty()
        && targets
            .iter()
            .all(|&node| node != pod.node && hosts.contains(node) && subject.keeps(node))
}

fn has_timed_out(planner: &mut Planner<'_>, pod: &Seen<Pod>) -> bool {
    match planner.snapshot.settings.gate_timeout {
        Some(timeout) if pod.is_serving && !timeout.0.is_zero() => {
            planner.has_passed(pod.first_seen + timeout.0)
        }
        _ => false,
    }
}

/// Who is told if the gate cannot be written: a Service that selects the pod, or else its Node.
fn audience<'a>(
    snapshot: &'a Snapshot,
    subjects: &[Subject<'a>],
    pod: &Pod,
) -> Option<&'a ObjectRef> {
    let opted_in = subjects.iter().map(|subject| subject.service);
    let service = opted_in
        .chain(snapshot.services.iter())
        .find(|service| pod.is_selected_by(service));
    service
        .map(|service| &service.reference)
        .or_else(|| Some(&snapshot.nodes.get(&pod.node)?.reference))
}

fn warn_if_late(planner: &mut Planner<'_>, subject: &Subject<'_>, pod: &Seen<Pod>, cause: &str) {
    if due_at(planner.snapshot, subject, pod).is_some_and(|due| planner.has_passed(due + LATE)) {
        planner.warn(
            &subject.service.reference,
            Reason::ZeroDowntimeUnavailable,
            format!("A readiness gate stays shut: {cause}"),
        );
    }
}

/// Whether the load balancer uses the pod, so that those held since `held_since` may go.
pub fn is_confirmed(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Seen<Pod>,
    held_since: Instant,
) -> bool {
    let snapshot = planner.snapshot;
    let Some(due) = due_at(snapshot, subject, pod) else {
        return false;
    };
    if !subject.is_on_ready_node(pod) {
        return false;
    }
    // An open gate tells only of the past, and Kubernetes takes most of a minute to notice a lost Node.
    let due = if pod.gate == Gate::Open {
        held_since
    } else {
        due.max(held_since)
    };
    if pod.gate == Gate::Open && snapshot.read_errors.contains_key(&Source::LoadBalancers) {
        return subject.balancer.is_none() || judge(fleet, subject, pod).is_ok();
    }
    judge_from(planner, fleet, subject, pod, due).is_ok()
}

/// Hetzner's health has no timestamp, so only a read begun long enough after the pod was published
/// can be about this pod. `None` if it is not in the check.
fn due_at(snapshot: &Snapshot, subject: &Subject<'_>, pod: &Seen<Pod>) -> Option<Instant> {
    let published = subject.published_at(pod.uid())?;
    Some(published + snapshot.settings.detection_time.0 + snapshot.settings.report_lag.0)
}

/// The error says what the pod waits for.
fn wait(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Seen<Pod>,
) -> Result<(), String> {
    let snapshot = planner.snapshot;
    if !pod.is_serving {
        return Err("waiting for the pod's containers and other gates".into());
    }
    if let Some(cause) = wiring::cause(subject, subject.standing()) {
        return Err(format!(
            "waiting for the listeners to leave the helper Services. {cause}"
        ));
    }
    let due = due_at(snapshot, subject, pod)
        .ok_or("waiting for the helper Services; the Service's Events and hccmd's log say why")?;
    let verdict = judge_from(planner, fleet, subject, pod, due);
    match inherited_cause(subject, pod) {
        Some(cause)
            if !is_read_since(snapshot, due)
                && !snapshot.read_errors.contains_key(&Source::LoadBalancers) =>
        {
            Err(cause.into())
        }
        _ => verdict,
    }
}

/// What an earlier process said that the pod waits for. It stands until we know better.
fn inherited_cause<'p>(subject: &Subject<'_>, pod: &'p Seen<Pod>) -> Option<&'p str> {
    let Gate::Shut(stated) = &pod.gate else {
        return None;
    };
    let (_, rest) = stated.split_once(&format!("{}: ", subject.service.reference))?;
    rest.split("; service/")
        .next()
        .filter(|_| pod.changed == pod.first_seen)
}

fn is_read_since(snapshot: &Snapshot, due: Instant) -> bool {
    snapshot
        .read_at
        .get(&Source::LoadBalancers)
        .is_some_and(|&read| read >= due)
}

/// Judges by a read begun at `due` or later, and polls for as long as the answer is no.
fn judge_from(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Pod,
    due: Instant,
) -> Result<(), String> {
    let snapshot = planner.snapshot;
    let result = if is_read_since(snapshot, due) {
        judge(fleet, subject, pod)
    } else {
        Err(format!(
            "waiting for the load balancer's health checks of Node {}",
            pod.node
        ))
    };
    result.map_err(|cause| {
        poll(planner, due);
        snapshot
            .read_failure(&Source::LoadBalancers)
            .unwrap_or(cause)
    })
}

fn poll(planner: &mut Planner<'_>, due: Instant) {
    let snapshot = planner.snapshot;
    let shortest = SHORTEST_POLL * snapshot.inventory.load_balancers.pages();
    let next = |&last: &Instant| {
        last + (last.saturating_duration_since(due) / 2)
            .min(LONGEST_POLL)
            .max(shortest)
    };
    planner.read_by(
        Source::LoadBalancers,
        snapshot
            .read_at
            .get(&Source::LoadBalancers)
            .map_or(due, next)
            .max(due),
    );
}

fn judge(fleet: &Fleet<'_>, subject: &Subject<'_>, pod: &Pod) -> Result<(), String> {
    let balancer = match subject.balancer {
        Some(balancer) if !subject.listeners.is_empty() => balancer,
        _ => return Err("waiting for the load balancer; the Service's Events say why".into()),
    };
    let machine = fleet
        .machines
        .iter()
        .find(|machine| machine.node.name() == pod.node);
    let is_its = |target: &Target| machine.is_some_and(|machine| machine.is_behind(*target));
    let states: Vec<_> = balancer
        .health
        .iter()
        .filter(|(target, _)| is_its(target))
        .map(|(_, states)| states)
        .collect();
    if states.is_empty() {
        return Err(format!(
            "Node {} is not a target of the load balancer; the Service's Events say why",
            pod.node
        ));
    }
    let own_ports = subject.pod_ports(pod);
    for listener in subject
        .listeners
        .iter()
        .filter(|listener| own_ports.contains_key(&listener.listen_port))
    {
        let (port, check) = (listener.listen_port, listener.health_check.port);
        if !subject.is_wired(listener, Role::Check) {
            return Err(format!(
                "waiting for listener {port} to use the helper Services"
            ));
        } else if !states
            .iter()
            .copied()
            .flatten()
            .any(|state| state.listen_port == port && state.passes())
        {
            return Err(format!(
                "Node {} is not healthy on listener {port}; can the load balancer reach its port {check}?",
                pod.node
            ));
        }
    }
    Ok(())
}
