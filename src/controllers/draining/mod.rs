//! Zero-downtime mode: helper Services that let us fail a Node's health check while it still serves,
//! and a readiness gate that opens once the load balancer uses a pod. See `docs/zero-downtime.md`.
//!
//! Helpers that cannot be relied on are set aside, and the Service is served as if the mode were off.

mod cluster_policy;
mod endpoints;
mod faults;
mod gate;
mod helpers;
mod history;
mod subject;
mod trials;
mod trust;
mod wiring;

pub use self::history::History;

use self::{helpers::Design, subject::Subject};
use crate::{
    controllers::{fleet::Fleet, services::request::Request},
    model::{
        Reason,
        kubernetes::{
            helper::{Policy, Role},
            pod::Pod,
            store::Seen,
        },
    },
    plan::Planner,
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
    let mut subjects: Vec<Subject<'_>> = requests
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
    subjects.retain(|subject| needs_helpers(planner, subject));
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
            may_remove_targets =
                removal == Removal::AtOnce || are_leavers_drained(planner, subject);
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
    if is_inherited && !planner.has_passed(service.first_seen + longest_wait) {
        planner.kept_conditions.insert(service.uid().clone());
    }
}

fn needs_helpers(planner: &mut Planner<'_>, subject: &Subject<'_>) -> bool {
    if subject.is_on || subject.uses_helpers() {
        return true;
    }
    // A repointed listener takes a moment to reach every part of the load balancer.
    let repointed_at = subject.service.changed + planner.snapshot.settings.detection_time.0;
    !subject.helpers.is_empty()
        && subject.service.wants_load_balancer
        && !planner.has_passed(repointed_at)
}

fn put_helpers(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subject: &Subject<'_>) -> Removal {
    let local = |endpoints| Design {
        policy: Policy::Local,
        endpoints,
    };
    let check = if subject.follows_pods() {
        helpers::put(
            planner,
            subject,
            Role::Traffic,
            &local(endpoints::traffic(subject)),
        );
        Check {
            design: local(endpoints::check(planner, fleet, subject)),
            removal: Removal::AfterDrain,
        }
    } else {
        helpers::remove(planner, subject, Role::Traffic);
        cluster_policy::check(planner, fleet, subject)
    };
    helpers::put(planner, subject, Role::Check, &check.design);
    check.removal
}

/// Whether every leaving Node has failed the check for long enough to get no new connections.
fn are_leavers_drained(planner: &mut Planner<'_>, subject: &Subject<'_>) -> bool {
    let snapshot = planner.snapshot;
    let Some(track) = subject.track else {
        return false;
    };
    let Some(selective_since) = track.selective_since else {
        return false;
    };
    if subject
        .endpoints(Role::Check)
        .iter()
        .any(|(_, endpoint)| !subject.keeps(&endpoint.node))
    {
        return false;
    }
    let withdrawals = track
        .withdrawals
        .iter()
        .filter(|(node, _)| !subject.keeps(node));
    let failing_since = withdrawals
        .map(|(_, &at)| at)
        .fold(selective_since, Ord::max);
    planner.has_passed(failing_since + snapshot.settings.detection_time.0)
}

fn advise(planner: &mut Planner<'_>, request: &Request<'_>, subject: &Subject<'_>) {
    let settings = &planner.snapshot.settings;
    // Time for a successor to be confirmed, and then for this pod's Node to be drained.
    let needed = settings.detection_time.0 * 2 + settings.report_lag.0;
    let is_hasty =
        |pod: &&Seen<Pod>| pod.terminating_since.is_none() && subject.lingers(pod) < needed;
    if subject.is_on && subject.service.local_traffic && subject.pods.iter().any(is_hasty) {
        let sleep = needed.as_secs() + 5;
        let message = format!(
            "Its pods stop serving less than {}s after deletion, so requests will be lost. Add `lifecycle: {{preStop: {{sleep: \
             {{seconds: {sleep}}}}}}}` to the container and `terminationGracePeriodSeconds: {}` to the pod",
            needed.as_secs(),
            sleep + 30
        );
        request.warn(planner, Reason::PreStopTooShort, message);
    }
}
