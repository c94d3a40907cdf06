//! What each helper points at.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use super::{gate, subject::Subject};
use crate::{
    cluster::{
        Uid,
        helper::{Endpoint, Role},
        node::{EXTERNAL_IP, INTERNAL_IP},
        pod::Pod,
        store::Seen,
    },
    load_balancer::targets::AUTOSCALER_TAINT,
    node::fleet::Fleet,
    plan::Planner,
};

/// By the ports that they share, since a slice has one set of those.
pub type Endpoints = BTreeMap<BTreeMap<u16, u16>, Vec<Endpoint>>;

fn of_pods<'a>(subject: &Subject<'_>, pods: impl Iterator<Item = (&'a Seen<Pod>, bool)>) -> Endpoints {
    let mut endpoints = Endpoints::new();
    for (pod, terminating) in pods {
        let ports = subject.pod_ports(pod);
        if let Some(ip) = pod.ipv4.filter(|_| !ports.is_empty() && !pod.node.is_empty()) {
            let identity = Some((pod.name().to_owned(), pod.uid().clone()));
            endpoints.entry(ports).or_default().push(Endpoint {
                ip,
                node: pod.node.clone(),
                pod: identity,
                terminating,
            });
        }
    }
    // Host-network pods of one Node share an address, and kube-proxy would pick one of them by chance.
    for list in endpoints.values_mut() {
        list.sort_by_key(|endpoint| (endpoint.ip, endpoint.terminating));
        list.dedup_by_key(|endpoint| endpoint.ip);
    }
    endpoints
}

/// Every pod that can answer, whatever our gate says. A terminating one gets what its Node still receives.
pub fn traffic(subject: &Subject<'_>) -> Endpoints {
    let pods = subject.pods.iter().map(|&pod| (pod, pod.terminating_since.is_some()));
    of_pods(subject, pods.filter(|(pod, terminating)| pod.is_serving || *terminating))
}

/// Whatever should get new connections, and whether that includes a leaving Node.
pub fn check(planner: &mut Planner<'_>, fleet: &Fleet<'_>, subject: &Subject<'_>) -> (Endpoints, bool) {
    if !subject.follows_pods() {
        return (of_nodes(planner, subject), false);
    }
    let snapshot = planner.snapshot;
    let node = |pod: &Pod| snapshot.nodes.get(&pod.node);
    let stays =
        |pod: &Pod| pod.terminating_since.is_none() && node(pod).is_some_and(|node| !subject.excludes(node));
    // A Node must not pass its check before it can take traffic, whichever of our writes is the last.
    let in_traffic = snapshot.slices.iter().filter(|slice| slice.helping == subject.helping(Role::Traffic));
    let in_traffic: BTreeSet<&Uid> =
        in_traffic.flat_map(|slice| &slice.endpoints).filter_map(|one| Some(&one.pod.as_ref()?.1)).collect();
    let (staying, departing): (Vec<&Seen<Pod>>, Vec<&Seen<Pod>>) = subject
        .pods
        .iter()
        .filter(|pod| pod.is_serving && in_traffic.contains(pod.uid()))
        .partition(|pod| stays(pod));

    // The hold: the last pods stay in the check until another is confirmed, or their time is up.
    let may_be_held = |pod: &&Seen<Pod>| {
        snapshot.history.published_at(subject.uid(), pod.uid()).is_some()
            && node(pod).is_some_and(|node| !subject.excludes(node) || node.has_taint(AUTOSCALER_TAINT))
            && time_to_hold(planner, subject, pod).is_none_or(|time| !time.is_zero())
    };
    let mut held: Vec<&Seen<Pod>> = departing.into_iter().filter(may_be_held).collect();
    if !held.is_empty() && staying.iter().any(|pod| gate::is_confirmed(planner, fleet, subject, pod)) {
        held.clear();
    }
    if let Some(time) = held.iter().filter_map(|pod| time_to_hold(planner, subject, pod)).min() {
        planner.revisit_at(snapshot.now + time);
    }
    let holds_a_node = held.iter().any(|pod| node(pod).is_some_and(|node| subject.excludes(node)));
    (of_pods(subject, staying.into_iter().chain(held).map(|pod| (pod, false))), holds_a_node)
}

/// The load balancer must have let go by the time the pod's preStop sleep ends. `None` if it is not terminating.
fn time_to_hold(planner: &Planner<'_>, subject: &Subject<'_>, pod: &Pod) -> Option<Duration> {
    let snapshot = planner.snapshot;
    let elapsed = snapshot.wall_clock.duration_since(pod.terminating_since?).try_into().unwrap_or_default();
    Some(subject.lingers(pod).saturating_sub(snapshot.settings.detection_time.0).saturating_sub(elapsed))
}

/// With policy Cluster any Node can serve, so the check only asks that it be alive and staying. The
/// kubelet's is the one port that every Node has open.
fn of_nodes(planner: &Planner<'_>, subject: &Subject<'_>) -> Endpoints {
    let mut endpoints = Endpoints::new();
    for node in planner.snapshot.nodes.iter().filter(|node| !subject.excludes(node)) {
        if let Some(IpAddr::V4(ip)) =
            node.ips_of_type(INTERNAL_IP).chain(node.ips_of_type(EXTERNAL_IP)).find(IpAddr::is_ipv4)
        {
            let ports = subject.ports.keys().map(|&port| (port, node.kubelet_port)).collect();
            endpoints.entry(ports).or_default().push(Endpoint {
                ip,
                node: node.name().into(),
                pod: None,
                terminating: false,
            });
        }
    }
    endpoints
}
