//! The readiness gate: a pod turns Ready once every load balancer in front of it uses its Node.

use std::time::{Duration, Instant};

use super::subject::Subject;
use crate::{
    cluster::{
        helper::Role,
        pod::{Gate, Pod},
        store::Seen,
    },
    hetzner::model::Target,
    node::fleet::Fleet,
    plan::{Claim, Job, Planner, Source, Step},
};

/// One list of load balancers serves every waiting pod, so this caps the reads at 1,200 an hour.
const SHORTEST_POLL: Duration = Duration::from_secs(3);
const LONGEST_POLL: Duration = Duration::from_secs(30);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subjects: &[Subject<'_>]) {
    let snapshot = planner.snapshot;
    for pod in snapshot.pods.iter().filter(|pod| pod.terminating_since.is_none()) {
        let Gate::Shut(stated) = &pod.gate else { continue };
        // A pod on a Node that is no target will never be checked.
        let is_gating = |subject: &&Subject<'_>| {
            subject.is_on
                && subject.service.local_traffic
                && subject.selection.contains(pod)
                && !subject.pod_ports(pod).is_empty()
                && snapshot.nodes.get(&pod.node).is_none_or(|node| !subject.excludes(node))
        };
        let wait = |subject: &Subject<'_>| {
            Some(format!("{}: {}", subject.service.reference, wait(planner, fleet, subject, pod).err()?))
        };
        let waits: Vec<String> = subjects.iter().filter(is_gating).filter_map(wait).collect();
        let timeout = snapshot
            .settings
            .gate_timeout
            .filter(|timeout| pod.is_serving && !waits.is_empty() && !timeout.0.is_zero());
        let is_overdue = timeout.is_some_and(|timeout| planner.has_passed(pod.first_seen + timeout.0));
        let waits_for = Some(waits.join("; ")).filter(|text| !text.is_empty() && !is_overdue);
        if waits_for.as_ref() != Some(stated) {
            let step = Step::Gate(pod.reference.clone(), waits_for);
            planner.submit(Job::new(
                format!("pod/{}", pod.reference.key()),
                [Claim::Object(pod.uid().clone())],
                vec![step],
            ));
        }
    }
}

pub fn is_confirmed(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Seen<Pod>,
) -> bool {
    let is_published = planner.snapshot.history.published_at(subject.uid(), pod.uid()).is_some();
    is_published && pod.gate == Gate::Open || wait(planner, fleet, subject, pod).is_ok()
}

/// The error says what the pod waits for. Hetzner's health has no timestamp, so only a read begun long
/// enough after the pod was published can be about this pod.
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
    let published = snapshot.history.published_at(subject.uid(), pod.uid());
    let published =
        published.ok_or("waiting for the helper Services; the Service's Events and hccmd's log say why")?;
    let due = published + snapshot.settings.detection_time.0 + snapshot.settings.report_lag.0;
    let result = if snapshot.read_at.get(&Source::LoadBalancers).is_some_and(|&read| read >= due) {
        judge(fleet, subject, pod)
    } else {
        Err(format!("waiting for the load balancer's health checks of Node {}", pod.node))
    };
    result.map_err(|cause| {
        poll(planner, due);
        snapshot.read_failure(&Source::LoadBalancers).unwrap_or(cause)
    })
}

fn poll(planner: &mut Planner<'_>, due: Instant) {
    let snapshot = planner.snapshot;
    let shortest = SHORTEST_POLL * snapshot.inventory.load_balancers.pages();
    let next =
        |&last: &Instant| last + (last.saturating_duration_since(due) / 2).min(LONGEST_POLL).max(shortest);
    planner.read_by(
        Source::LoadBalancers,
        snapshot.read_at.get(&Source::LoadBalancers).map_or(due, next).max(due),
    );
}

fn judge(fleet: &Fleet<'_>, subject: &Subject<'_>, pod: &Pod) -> Result<(), String> {
    let balancer = subject
        .balancer
        .filter(|_| !subject.listeners.is_empty())
        .ok_or("waiting for the load balancer; the Service's Events say why")?;
    let machine = fleet.machines.iter().find(|machine| machine.node.name() == pod.node);
    let is_its = |target: &Target| machine.is_some_and(|machine| machine.is_behind(*target));
    let states: Vec<_> =
        balancer.health.iter().filter(|(target, _)| is_its(target)).map(|(_, states)| states).collect();
    if states.is_empty() {
        return Err(format!(
            "Node {} is not a target of the load balancer; the Service's Events say why",
            pod.node
        ));
    }
    let own_ports = subject.pod_ports(pod);
    for listener in subject.listeners.iter().filter(|listener| own_ports.contains_key(&listener.listen_port))
    {
        let (port, check) = (listener.listen_port, listener.health_check.port);
        if !subject.is_wired(listener, Role::Check) {
            return Err(format!("waiting for listener {port} to use the helper Services"));
        } else if !states.iter().copied().flatten().any(|state| state.listen_port == port && state.passes()) {
            return Err(format!(
                "Node {} is not healthy on listener {port}; can the load balancer reach its port {check}?",
                pod.node
            ));
        }
    }
    Ok(())
}
