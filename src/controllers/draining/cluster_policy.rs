//! The check helper of a Service with policy Cluster.
//!
//! It leads to the pods, as the Service's own NodePort does, and so passes wherever that would. To
//! drain a Node it takes policy Local for a moment, with only the pods of the Nodes that stay.

use std::{net::IpAddr, time::Duration};

use super::{
    Check, Removal,
    endpoints::{Endpoints, of_pods, stays},
    helpers::Design,
    subject::Subject,
};
use crate::{
    controllers::fleet::Fleet,
    model::{
        hetzner::Target,
        kubernetes::{
            helper::Role,
            helper_change::Policy,
            node::{EXTERNAL_IP, INTERNAL_IP},
            pod::Pod,
            slice::Endpoint,
            store::Seen,
        },
        ledger::Origin,
    },
    plan::{Remarks, Snapshot},
};

/// Time to remove a drained target. If that takes longer, every Node is put back to use meanwhile.
const REMOVAL_TIME: Duration = Duration::from_secs(30);

pub fn longest_drain(snapshot: &Snapshot) -> Duration {
    snapshot.settings.detection_time.0 + REMOVAL_TIME
}

pub fn check(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    remarks: &mut Remarks,
) -> Check {
    let draining = |endpoints| Check {
        design: Design {
            policy: Policy::Local,
            endpoints,
        },
        removal: Removal::AfterDrain,
    };
    let open = |removal| Check {
        design: Design {
            policy: Policy::Cluster,
            endpoints: of_all_pods(subject),
        },
        removal,
    };
    if ends_at_kubelets(subject) && !is_a_kubelet_shut_off(fleet, subject) {
        return draining(of_kubelets(snapshot, subject));
    }
    let Some(track) = subject.track else {
        return open(Removal::AtOnce);
    };
    if carriers(subject).next().is_none() {
        return open(Removal::AtOnce);
    }
    let Some(end_of_drain) = snapshot.wait_until(track.node_departed_at + longest_drain(snapshot))
    else {
        return open(Removal::AtOnce);
    };
    remarks.wait(end_of_drain);
    let was_draining = subject
        .helpers
        .get(&Role::Check)
        .is_some_and(|helper| helper.local_traffic);
    if was_draining && !subject.listeners_are_known {
        return draining(of_staying_pods(subject));
    }
    if !subject.uses(Role::Check) || !is_a_target_leaving(snapshot, fleet, subject) {
        return open(Removal::AtOnce);
    }
    // The last routine list may be from before the Nodes that would carry the traffic were healthy.
    let next_list = snapshot.wait_for_read(subject.source.clone(), track.node_departed_at);
    let is_fresh = next_list.is_none();
    remarks.waits.extend(next_list);
    if (is_fresh || was_draining) && would_others_pass(fleet, subject) {
        draining(of_staying_pods(subject))
    } else if is_fresh {
        open(Removal::AtOnce)
    } else {
        open(Removal::AfterDrain)
    }
}

fn is_a_target_leaving(snapshot: &Snapshot, fleet: &Fleet<'_>, subject: &Subject<'_>) -> bool {
    let Some(balancer) = subject.balancer else {
        return false;
    };
    let Some((_, record)) = snapshot.ledger.record_of(&subject.uid().0) else {
        return false;
    };
    let is_ours = |target: Target| {
        record.origin == Origin::Created || record.targets.contains(&target.into())
    };
    let is_kept = |target: Target| {
        fleet
            .machines
            .iter()
            .any(|one| one.may_be_behind(target, snapshot) && !subject.excludes(one.node))
    };
    balancer
        .targets
        .iter()
        .any(|&target| is_ours(target) && !is_kept(target))
}

/// Whether a drain would leave each listener a target that works.
fn would_others_pass(fleet: &Fleet<'_>, subject: &Subject<'_>) -> bool {
    let passes = |node: &str, port: u16| {
        let machine = fleet
            .machines
            .iter()
            .find(|machine| machine.node.name() == node);
        machine.is_some_and(|machine| {
            subject
                .health(port)
                .any(|(target, state)| machine.is_behind(target) && state.passes())
        })
    };
    let is_carried = |port: u16| {
        carriers(subject)
            .any(|pod| subject.pod_ports(pod).contains_key(&port) && passes(&pod.node, port))
    };
    subject
        .listeners
        .iter()
        .all(|listener| is_carried(listener.listen_port))
}

/// The pods whose Nodes pass the check during a drain.
fn carriers<'a>(subject: &Subject<'a>) -> impl Iterator<Item = &'a Seen<Pod>> {
    let is_fit = |pod: &Seen<Pod>| {
        stays(subject, pod) && subject.is_on_ready_node(pod) && pod.ipv4.is_some()
    };
    subject.pods.iter().copied().filter(move |pod| is_fit(pod))
}

pub fn of_staying_pods(subject: &Subject<'_>) -> Endpoints {
    of_pods(subject, carriers(subject))
}

pub fn of_all_pods(subject: &Subject<'_>) -> Endpoints {
    let can_answer = |pod: &Seen<Pod>| subject.serves(pod) && subject.is_on_ready_node(pod);
    of_pods(
        subject,
        subject.pods.iter().copied().filter(|pod| can_answer(pod)),
    )
}

/// A helper may be found that leads to each Node's kubelet. It is kept for as long as that works.
pub fn ends_at_kubelets(subject: &Subject<'_>) -> bool {
    subject.uses(Role::Check)
        && subject
            .helpers
            .get(&Role::Check)
            .is_some_and(|helper| helper.local_traffic)
        && subject
            .endpoints(Role::Check)
            .iter()
            .any(|(_, endpoint)| endpoint.pod.is_none())
}

/// A host's firewall sees such a check as one of the kubelet's own port, and Talos's refuses it.
fn is_a_kubelet_shut_off(fleet: &Fleet<'_>, subject: &Subject<'_>) -> bool {
    let should_pass = |target: Target| {
        fleet
            .machines
            .iter()
            .any(|one| one.is_behind(target) && one.node.ready && !subject.excludes(one.node))
    };
    let wired = subject
        .listeners
        .iter()
        .filter(|listener| subject.is_wired(listener, Role::Check));
    let mut states = wired.flat_map(|listener| subject.health(listener.listen_port));
    states.any(|(target, state)| state.fails() && should_pass(target))
}

pub fn of_kubelets(snapshot: &Snapshot, subject: &Subject<'_>) -> Endpoints {
    let mut endpoints = Endpoints::new();
    for node in snapshot
        .objects
        .nodes
        .iter()
        .filter(|node| !subject.excludes(node))
    {
        let mut addresses = node
            .ips_of_type(INTERNAL_IP)
            .chain(node.ips_of_type(EXTERNAL_IP));
        if let Some(IpAddr::V4(ip)) = addresses.find(IpAddr::is_ipv4) {
            let ports = subject
                .ports
                .keys()
                .map(|&port| (port, node.kubelet_port))
                .collect();
            let endpoint = Endpoint {
                ip,
                node: node.name().into(),
                pod: None,
                terminating: false,
            };
            endpoints.entry(ports).or_default().push(endpoint);
        }
    }
    endpoints
}
