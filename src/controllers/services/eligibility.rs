//! Which Nodes may serve a Service, and which have its pods.

use std::collections::BTreeSet;

use crate::{
    config::annotations::Annotations,
    model::kubernetes::{node::Node, service::Service, store::Seen},
    plan::Snapshot,
    text::value::Value,
};

pub const EXCLUDED_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const AUTOSCALER_TAINT: &str = "ToBeDeletedByClusterAutoscaler";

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
