//! Zero-downtime mode: helper Services that let us fail a Node's health check while it still
//! serves, and a readiness gate that opens once the load balancer uses a pod. See
//! `docs/zero-downtime.md`.
//!
//! Helpers that cannot be relied on are set aside, and the Service is served as if the mode were
//! off.

mod cluster_policy;
mod endpoints;
mod faults;
mod gate;
mod helpers;
mod history;
mod hold;
mod subject;
mod trials;
mod trust;
mod wiring;

pub use self::history::History;

use std::time::Instant;

use self::{helpers::Design, subject::Subject};
use crate::{
    controllers::{fleet::Fleet, services::request::Request},
    model::{
        Reason,
        kubernetes::{helper::Role, helper_change::Policy, pod::Pod, store::Seen},
    },
    plan::{Planner, Remarks, Snapshot, Wait},
};

/// What the check helper should be, and what that means for the targets of leaving Nodes.
struct Check {
    design: Design,
    removal: Removal,
}

#[derive(PartialEq)]
enum Removal {
    AtOnce,
    AfterDrain,
}

/// Also points the requests' ports at the helpers that are ready for it.
pub fn plan(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    history: &History,
    requests: &mut [Request<'_>],
) {
    let snapshot = planner.snapshot;
    for request in requests
        .iter()
        .filter(|request| request.annotations.zero_downtime)
    {
        if !snapshot.settings.zero_downtime_enabled {
            request.warn(
                planner,
                Reason::ZeroDowntimeUnavailable,
                "The setting zero_downtime.enabled is off",
            );
        } else if request.service.selector.is_empty() {
            request.warn(
                planner,
                Reason::ZeroDowntimeUnavailable,
                "hccmd/zero-downtime needs a Service with a selector",
            );
        }
    }
    if !snapshot.settings.zero_downtime_enabled {
        return;
    }
    let subjects: Vec<Subject<'_>> = requests
        .iter()
        .filter_map(|request| {
            Subject::of(
                snapshot,
                history.of(request.service.uid()),
                requests,
                request,
            )
        })
        .collect();
    let mut in_use = Vec::new();
    for subject in subjects {
        if subject.is_on || subject.uses_helpers() {
            in_use.push(subject);
        } else if let Some(wait) = wait_for_repointing(snapshot, &subject) {
            planner.wait(wait);
            in_use.push(subject);
        }
    }
    let subjects = in_use;
    planner.watch_pods(
        subjects
            .iter()
            .map(|subject| subject.selection.clone())
            .collect(),
    );
    helpers::remove_unused(planner, &subjects.iter().map(Subject::uid).collect());

    for subject in &subjects {
        let Some(request) = requests
            .iter_mut()
            .find(|request| request.service.uid() == subject.uid())
        else {
            continue;
        };
        keep_inherited_warning(planner, subject);
        let mut may_remove_targets = false;
        if let Some(cause) = &snapshot.pod_watch_error {
            request.warn(planner, Reason::ZeroDowntimeUnavailable, cause);
        } else if subject.pods_are_known {
            let removal = put_helpers(planner, fleet, subject);
            may_remove_targets = removal == Removal::AtOnce;
            if !may_remove_targets && let Some(time) = drained_at(snapshot, subject) {
                match snapshot.wait_until(time) {
                    Some(wait) => planner.wait(wait),
                    None => may_remove_targets = true,
                }
            }
            advise(planner, request, subject);
        }
        if subject.is_on {
            wiring::plan(planner, request, subject);
            request.is_draining = !may_remove_targets && subject.uses(Role::Check);
        }
    }
    gate::plan(planner, fleet, &subjects);
}

/// Faults and late gates are told only after a wait, which a new process sits out again.
fn keep_inherited_warning(planner: &mut Planner<'_>, subject: &Subject<'_>) {
    let settings = &planner.snapshot.settings;
    let longest_wait = settings.detection_time.0 * 2 + settings.report_lag.0 + gate::LATE;
    let service = subject.service;
    let is_inherited = service.warning.0.is_some() && service.changed == service.first_seen;
    if is_inherited
        && let Some(wait) = planner
            .snapshot
            .wait_until(service.first_seen + longest_wait)
    {
        planner.wait(wait);
        planner.kept_conditions.insert(service.uid().clone());
    }
}

/// A repointed listener takes a moment to reach every part of the load balancer.
fn wait_for_repointing(snapshot: &Snapshot, subject: &Subject<'_>) -> Option<Wait> {
    if subject.helpers.is_empty() || !subject.service.wants_load_balancer {
        return None;
    }
    snapshot.wait_until(subject.service.changed + snapshot.settings.detection_time.0)
}

fn put_helpers(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subject: &Subject<'_>) -> Removal {
    let snapshot = planner.snapshot;
    let local = |endpoints| Design {
        policy: Policy::Local,
        endpoints,
    };
    let (check, remarks) = if subject.follows_pods() {
        helpers::put(
            planner,
            subject,
            Role::Traffic,
            &local(endpoints::traffic(subject)),
        );
        let (endpoints, remarks) = endpoints::check(snapshot, fleet, subject);
        (
            Check {
                design: local(endpoints),
                removal: Removal::AfterDrain,
            },
            remarks,
        )
    } else {
        helpers::remove(planner, subject, Role::Traffic);
        let mut remarks = Remarks::default();
        (
            cluster_policy::check(snapshot, fleet, subject, &mut remarks),
            remarks,
        )
    };
    planner.note(remarks);
    helpers::put(planner, subject, Role::Check, &check.design);
    check.removal
}

/// When every leaving Node will have failed the check for long enough to get no new connections.
/// `None` while one may still pass.
fn drained_at(snapshot: &Snapshot, subject: &Subject<'_>) -> Option<Instant> {
    let track = subject.track?;
    let selective_since = track.selective_since?;
    if subject
        .endpoints(Role::Check)
        .iter()
        .any(|(_, endpoint)| !subject.keeps(&endpoint.node))
    {
        return None;
    }
    let withdrawals = track
        .withdrawals
        .iter()
        .filter(|(node, _)| !subject.keeps(node));
    let failing_since = withdrawals
        .map(|(_, &at)| at)
        .fold(selective_since, Ord::max);
    Some(failing_since + snapshot.settings.detection_time.0)
}

fn advise(planner: &mut Planner<'_>, request: &Request<'_>, subject: &Subject<'_>) {
    let settings = &planner.snapshot.settings;
    // Time for a successor to be confirmed, and then for this pod's Node to be drained.
    let needed = settings.detection_time.0 * 2 + settings.report_lag.0;
    let is_hasty =
        |pod: &Seen<Pod>| pod.terminating_since.is_none() && subject.lingers(pod) < needed;
    if subject.is_on
        && subject.service.local_traffic
        && subject.pods.iter().any(|pod| is_hasty(pod))
    {
        let sleep = needed.as_secs() + 5;
        let message = format!(
            "Its pods stop serving less than {}s after deletion, so requests will be lost. Add \
             `lifecycle: {{preStop: {{sleep: {{seconds: {sleep}}}}}}}` to the container and \
             `terminationGracePeriodSeconds: {}` to the pod",
            needed.as_secs(),
            sleep + 30
        );
        request.warn(planner, Reason::PreStopTooShort, message);
    }
}
