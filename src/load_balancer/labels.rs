//! The Hetzner labels on load balancers and certificates. They are a stored format.

use super::request::Request;
use crate::Labels;

/// HCCM's label, by which it finds a Service's load balancer and certificate.
pub const SERVICE_UID: &str = "hcloud-ccm/service-uid";
pub const CLUSTER: &str = "hccmd/cluster";
/// These two let a recreated Service find what was kept for it.
pub const NAMESPACE: &str = "hccmd/namespace";
pub const SERVICE: &str = "hccmd/service";
pub const UNUSED_SINCE: &str = "hccmd/unused-since";
pub const STAGING_CA: &str = "HC-Use-Staging-CA";

pub fn has(labels: &Labels, key: &str, value: &str) -> bool {
    labels.get(key).is_some_and(|found| found == value)
}

/// The Service, as `namespace/name`, that something is kept for.
pub fn kept_for(labels: &Labels) -> Option<String> {
    Some(format!("{}/{}", labels.get(NAMESPACE)?, labels.get(SERVICE)?))
}

pub fn keep_for(labels: &mut Labels, service: &str) {
    let (namespace, name) = service.split_once('/').unwrap_or_default();
    labels.extend([(NAMESPACE.into(), namespace.into()), (SERVICE.into(), name.into())]);
}

pub fn own(labels: &mut Labels, cluster: &str, request: &Request<'_>) {
    labels.extend([(CLUSTER.into(), cluster.into()), (SERVICE_UID.into(), request.uid().into())]);
}
