//! Which Nodes may serve a Service, and which have its pods.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::{
    config::annotations::Annotations,
    controllers::fleet::{Identity, Machine},
    model::{
        hetzner::{LoadBalancer, ROBOT_ZONE},
        kubernetes::{node::Node, service::Service, store::Seen},
        ledger::Origin,
    },
    plan::Snapshot,
    text::value::Value,
};

pub const EXCLUDED_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const AUTOSCALER_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
/// How far a kubelet's first condition may be from its Node's creation, by another clock.
const REGISTRATION: SignedDuration = SignedDuration::from_secs(60);

/// Why a Node is no target, in words that follow a count.
pub fn exclusion(node: &Node, wanted: &Annotations) -> Option<String> {
    let label = node.labels.get(EXCLUDED_LABEL).map(String::as_str);
    let is_labelled = !matches!(
        label,
        None | Some("0" | "f" | "F" | "false" | "False" | "FALSE")
    );
    if node.deleting {
        Some("being deleted".into())
    } else if node.has_taint(AUTOSCALER_TAINT) {
        Some(format!("tainted {AUTOSCALER_TAINT}"))
    } else if is_labelled {
        Some(format!("labelled {EXCLUDED_LABEL}"))
    } else if let Some(selector) = &wanted.node_selector
        && !selector.matches(|key| node.labels.get(key).map(String::as_str))
    {
        Some(format!(
            "not matching the node-selector `{}`",
            selector.show()
        ))
    } else {
        None
    }
}

/// A load balancer reaches only the servers of its own network zone.
pub fn zone_exclusion(identity: Identity<'_>, zone: Option<&str>) -> Option<String> {
    let own = match identity {
        Identity::Cloud(server) => server.location.zone()?,
        Identity::Robot(..) => ROBOT_ZONE,
        _ => return None,
    };
    let zone = zone?;
    (own != zone).then(|| format!("outside network zone {zone}"))
}

/// A new target gets traffic before its first check, so a Node that is still starting must not be
/// one. `balancer` is the one that it would be a target of.
pub fn start_exclusion(
    snapshot: &Snapshot,
    machine: &Machine<'_>,
    balancer: Option<&LoadBalancer>,
) -> Option<String> {
    let node = machine.node;
    let is_identified = matches!(machine.identity, Identity::Cloud(_) | Identity::Robot(..));
    let was_seen_ready = node.ready || node.turned != node.first_seen;
    if !is_identified || was_seen_ready || failed_before_we_looked(snapshot, node) {
        return None;
    }
    let ledger = &snapshot.ledger;
    let ours = ledger.load_balancers.iter().filter_map(|(&id, record)| {
        let other = snapshot.inventory.load_balancers.get(id)?;
        (record.origin != Origin::Adopted).then_some(other.as_ref())
    });
    let mut targets = ours.chain(balancer).flat_map(|one| &one.targets);
    let is_a_target = targets.any(|&target| machine.is_behind(target));
    (!is_a_target).then(|| "not yet Ready".into())
}

/// A Node is NotReady from its registration on, so a much later change must be a failure.
fn failed_before_we_looked(snapshot: &Snapshot, node: &Seen<Node>) -> bool {
    node.unready_since.is_some_and(|since| {
        let watched_for = snapshot.now.saturating_duration_since(node.first_seen);
        since.duration_since(node.created) > REGISTRATION
            && snapshot.age_of(since.as_second()) >= watched_for
    })
}

/// The Nodes with a pod of one of these Services that has policy Local; with policy Cluster any
/// Node serves. In zero-downtime mode a pod counts from when it is scheduled; otherwise its endpoint
/// is seen only on a load balancer that cannot hold every Node.
pub fn hosts<'s, 'm>(
    snapshot: &'s Snapshot,
    services: impl Iterator<Item = &'m Seen<Service>>,
) -> BTreeSet<&'s str> {
    let mut hosts = BTreeSet::new();
    for service in services.filter(|service| service.local_traffic) {
        hosts.extend(
            snapshot
                .endpoints
                .get(&service.reference)
                .into_iter()
                .flatten()
                .map(String::as_str),
        );
        let pods = snapshot
            .objects
            .pods
            .iter()
            .filter(|pod| pod.is_selected_by(service));
        hosts.extend(pods.map(|pod| pod.node.as_str()));
    }
    hosts
}
