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
    if node.deleting {
        Some("being deleted".into())
    } else if node.has_taint(AUTOSCALER_TAINT) {
        Some(format!("tainted {AUTOSCALER_TAINT}"))
    } else if node
        .labels
        .get(EXCLUDED_LABEL)
        .is_some_and(|value| !matches!(value, "0" | "f" | "F" | "false" | "False" | "FALSE"))
    {
        Some(format!("labelled {EXCLUDED_LABEL}"))
    } else {
        let selector = wanted
            .node_selector
            .as_ref()
            .filter(|selector| !selector.matches(|key| node.labels.get(key)))?;
        Some(format!(
            "not matching the node-selector `{}`",
            selector.show()
        ))
    }
}

/// The Nodes with a pod of one of these Services. In zero-downtime mode a pod counts from when it is
/// scheduled; otherwise its endpoint is seen only on a load balancer that cannot hold every Node.
pub fn hosts<'s, 'm>(
    snapshot: &'s Snapshot,
    services: impl Iterator<Item = &'m Seen<Service>>,
) -> BTreeSet<&'s str> {
    let mut hosts = BTreeSet::new();
    for service in services {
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
