//! What each helper points at, with policy Local.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{
    hold::{self, Confirmation},
    subject::Subject,
};
use crate::{
    controllers::{fleet::Fleet, services::eligibility::AUTOSCALER_TAINT},
    model::kubernetes::{Uid, helper::Role, pod::Pod, slice::Endpoint, store::Seen},
    plan::{Remarks, Snapshot, Wait},
};

/// By the ports that they share, since a slice has one set of those.
pub type Endpoints = BTreeMap<BTreeMap<u16, u16>, Vec<Endpoint>>;

/// Terminating pods are marked, so that kube-proxy uses them only where there is no other.
pub fn of_pods<'a>(subject: &Subject<'_>, pods: impl Iterator<Item = &'a Seen<Pod>>) -> Endpoints {
    let mut endpoints = Endpoints::new();
    for pod in pods {
        let ports = subject.pod_ports(pod);
        let Some(ip) = pod.ipv4 else { continue };
        if !ports.is_empty() && !pod.node.is_empty() {
            endpoints.entry(ports).or_default().push(Endpoint {
                ip,
                node: pod.node.clone(),
                pod: Some((pod.name().to_owned(), pod.uid().clone())),
                terminating: pod.terminating_since.is_some(),
            });
        }
    }
    // Host-network pods of one Node share an address, and kube-proxy would pick one of them by
    // chance.
    for list in endpoints.values_mut() {
        list.sort_by_key(|endpoint| (endpoint.ip, endpoint.terminating));
        list.dedup_by_key(|endpoint| endpoint.ip);
    }
    endpoints
}

/// Every pod that can answer, whatever our gate says. A terminating one gets what its Node still
/// receives.
pub fn traffic(subject: &Subject<'_>) -> Endpoints {
    let can_answer = |pod: &Seen<Pod>| subject.serves(pod) || pod.terminating_since.is_some();
    of_pods(
        subject,
        subject.pods.iter().copied().filter(|pod| can_answer(pod)),
    )
}

/// Whether it should get new connections for as long as can be told.
pub fn stays(subject: &Subject<'_>, pod: &Pod) -> bool {
    subject.serves(pod) && pod.terminating_since.is_none() && subject.keeps(&pod.node)
}

/// Whether it is fit for the check, if only until a successor is confirmed.
pub fn is_eligible(subject: &Subject<'_>, pod: &Pod) -> bool {
    let is_scaled_down = subject
        .node(&pod.node)
        .is_some_and(|node| node.has_taint(AUTOSCALER_TAINT));
    subject.serves(pod) && (subject.keeps(&pod.node) || is_scaled_down)
}

/// Whatever should get new connections.
pub fn check(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
) -> (Endpoints, Remarks) {
    let mut remarks = Remarks::default();
    // A Node must not pass its check before it can take traffic, whichever of our writes is the
    // last.
    let in_traffic: BTreeSet<&Uid> = subject
        .endpoints(Role::Traffic)
        .into_iter()
        .filter_map(|(_, one)| Some(&one.pod.as_ref()?.1))
        .collect();
    let eligible = || {
        subject
            .pods
            .iter()
            .copied()
            .filter(|pod| is_eligible(subject, pod) && in_traffic.contains(pod.uid()))
    };
    let staying: Vec<&Seen<Pod>> = eligible().filter(|pod| stays(subject, pod)).collect();

    // The hold: the last pods stay in the check until another is confirmed, or their time is up.
    let may_be_held = |pod: &Seen<Pod>| {
        !stays(subject, pod)
            && subject.published_at(pod.uid()).is_some()
            && time_to_hold(snapshot, subject, pod).is_none_or(|time| !time.is_zero())
    };
    let mut held: Vec<&Seen<Pod>> = eligible().filter(|pod| may_be_held(pod)).collect();
    if let Some(since) = held.iter().map(|pod| departure(subject, pod)).min() {
        let confirmations: Vec<Confirmation> = staying
            .iter()
            .map(|pod| hold::confirmation(snapshot, fleet, subject, pod, since))
            .collect();
        if confirmations
            .iter()
            .any(|one| matches!(one, Confirmation::Given))
        {
            held.clear();
        } else {
            remarks.waits.extend(
                confirmations
                    .into_iter()
                    .filter_map(Confirmation::next_read),
            );
        }
    }
    if let Some(time) = held
        .iter()
        .filter_map(|pod| time_to_hold(snapshot, subject, pod))
        .min()
    {
        remarks.wait(Wait::Until(snapshot.now + time));
    }
    let mut endpoints = of_pods(subject, staying.into_iter().chain(held));
    endpoints
        .values_mut()
        .flatten()
        .for_each(|endpoint| endpoint.terminating = false);
    (endpoints, remarks)
}

/// No earlier than when we learnt that the pod, or its Node, is on its way out.
fn departure(subject: &Subject<'_>, pod: &Seen<Pod>) -> Instant {
    match subject.node(&pod.node) {
        Some(node) if pod.terminating_since.is_none() => node.changed,
        _ => pod.changed,
    }
}

/// The load balancer must have let go by the time the pod's preStop sleep ends. `None` if it is not
/// terminating.
fn time_to_hold(snapshot: &Snapshot, subject: &Subject<'_>, pod: &Pod) -> Option<Duration> {
    let elapsed = snapshot
        .wall_clock
        .duration_since(pod.terminating_since?)
        .try_into()
        .unwrap_or_default();
    Some(
        subject
            .lingers(pod)
            .saturating_sub(snapshot.settings.detection_time.0)
            .saturating_sub(elapsed),
    )
}
