//! Zero-downtime mode: helper Services that let us fail a Node's health check while it still serves,
//! and a readiness gate that opens once the load balancer uses a pod. See `docs/zero-downtime.md`.
//!
//! Nothing here but the gate waits on Hetzner.

mod endpoints;
mod gate;
mod helpers;
mod history;
mod subject;

use std::time::Duration;

pub use history::History;

use self::subject::Subject;
use crate::{
    cluster::{helper::Role, pod::Pod, store::Seen},
    config::value::{Number, Span},
    hetzner::model::Protocol,
    load_balancer::request::Request,
    node::fleet::Fleet,
    plan::Planner,
};

const UNAVAILABLE: &str = "ZeroDowntimeUnavailable";
/// How long a new load balancer waits for its helpers, to be spared a second round of changes.
const PATIENCE: Duration = Duration::from_secs(5);

/// Also points the requests' ports at the helpers that are ready for it.
pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, requests: &mut [Request<'_>]) {
    let snapshot = planner.snapshot;
    if !snapshot.settings.zero_downtime_enabled {
        let asking = requests.iter().filter(|request| request.annotations.zero_downtime);
        return asking.for_each(|request| {
            request.warn(planner, UNAVAILABLE, "The setting zero_downtime.enabled is off")
        });
    }
    let subjects: Vec<(usize, Subject<'_>)> = (0..requests.len())
        .filter_map(|index| Some((index, Subject::of(planner, requests, index)?)))
        .collect();
    planner.watch_pods(subjects.iter().map(|(_, subject)| subject.selection.clone()).collect());
    helpers::remove_unused(planner, subjects.iter().map(|(_, subject)| subject));

    for (index, subject) in &subjects {
        let request = &mut requests[*index];
        let mut may_remove_targets = false;
        if let Some(cause) = &snapshot.pod_watch_error {
            request.warn(planner, UNAVAILABLE, cause);
        } else if subject.pods_are_known {
            let (check, holds_a_node) = endpoints::check(planner, fleet, subject);
            let traffic = subject.follows_pods().then(|| endpoints::traffic(subject));
            let is_current = helpers::put(planner, subject, Role::Check, Some(check))
                & helpers::put(planner, subject, Role::Traffic, traffic);
            let drained_at = snapshot
                .history
                .last_withdrawal(subject.uid())
                .map(|at| at + snapshot.settings.detection_time.0);
            may_remove_targets =
                is_current && !holds_a_node && drained_at.is_none_or(|at| planner.has_passed(at));
            advise(planner, request, subject);
        }
        if subject.is_on {
            wire(planner, request, subject);
            request.is_draining = !may_remove_targets && subject.uses(Role::Check);
        }
    }
    gate::plan(
        planner,
        fleet,
        &subjects.into_iter().map(|(_, subject)| subject).collect::<Vec<Subject<'_>>>(),
    );
}

/// A port that carries traffic moves only after kube-proxy has had time to learn the helpers.
fn wire(planner: &mut Planner<'_>, request: &mut Request<'_>, subject: &Subject<'_>) {
    let snapshot = planner.snapshot;
    let roles: &[Role] =
        if subject.service.local_traffic { &[Role::Check, Role::Traffic] } else { &[Role::Check] };
    let filled_at = roles
        .iter()
        .map(|&role| snapshot.history.filled_at(&subject.helping(role)))
        .collect::<Option<Vec<_>>>();
    // The check is filled after the traffic helper, so its pods count too.
    let published =
        subject.pods.iter().filter_map(|pod| snapshot.history.published_at(subject.uid(), pod.uid())).min();
    let awaits_pods = subject.service.local_traffic
        && published.is_none()
        && subject.pods.iter().any(|pod| pod.is_serving && pod.terminating_since.is_none());
    let filled_at = filled_at.filter(|_| !awaits_pods);
    let settled_at = filled_at
        .and_then(|times| times.into_iter().chain(published).max())
        .map(|at| at + snapshot.settings.report_lag.0);
    let mut is_complete = true;
    for (number, port) in &mut request.ports {
        let traffic = if subject.service.local_traffic {
            subject.node_port(Role::Traffic, *number)
        } else {
            Some(port.node_port)
        };
        let Some((traffic, check)) = traffic.zip(subject.node_port(Role::Check, *number)) else {
            is_complete = false;
            continue;
        };
        let listener = subject.balancer.and_then(|balancer| balancer.listeners.get(number));
        if listener.is_none_or(|listener| {
            listener.health_check.port == check && listener.destination_port == traffic
        }) || settled_at.is_some_and(|at| planner.has_passed(at))
        {
            port.node_port = traffic;
            let wanted = &mut port.annotations;
            // The fastest check that Hetzner allows. It ends at the pod, so PROXY makes no difference.
            (wanted.check_protocol, wanted.check_port) = (Some(Protocol::Tcp), Some(Number(check.into())));
            (wanted.check_interval, wanted.check_timeout, wanted.check_retries) =
                (Some(Span::of(3)), Some(Span::of(2)), Some(Number(2)));
        }
    }
    request.awaits_helpers = !is_complete && !planner.has_passed(subject.service.first_seen + PATIENCE);
}

fn advise(planner: &mut Planner<'_>, request: &Request<'_>, subject: &Subject<'_>) {
    let settings = &planner.snapshot.settings;
    // Time for a successor to be confirmed, and then for this pod's Node to be drained.
    let needed = settings.detection_time.0 * 2 + settings.report_lag.0;
    let is_hasty = |pod: &&Seen<Pod>| pod.terminating_since.is_none() && subject.lingers(pod) < needed;
    if subject.is_on && subject.service.local_traffic && subject.pods.iter().any(is_hasty) {
        let sleep = needed.as_secs() + 5;
        let message = format!(
            "Its pods stop serving less than {}s after deletion, so requests will be lost. Add `lifecycle: {{preStop: {{sleep: \
             {{seconds: {sleep}}}}}}}` to the container and `terminationGracePeriodSeconds: {}` to the pod",
            needed.as_secs(),
            sleep + 30
        );
        request.warn(planner, "PreStopTooShort", message);
    }
}
