//! The Hetzner labels on load balancers, certificates, Floating IPs and the firewall. They are a
//! stored format.

use crate::Labels;

/// HCCM's label, by which it finds a Service's load balancer and certificate.
pub const SERVICE_UID: &str = "hcloud-ccm/service-uid";
pub const CLUSTER: &str = "hccmd/cluster";
/// These two let a recreated Service find what was kept for it.
pub const NAMESPACE: &str = "hccmd/namespace";
pub const SERVICE: &str = "hccmd/service";
/// These two say which Service asked to retain a load balancer that is still in use. They outlive
/// the ledger, and the cluster.
const RETAINED_NAMESPACE: &str = "hccmd/retained-namespace";
const RETAINED_SERVICE: &str = "hccmd/retained-service";
/// On a Floating IP that was made for the Kubernetes API.
pub const API_ENDPOINT: &str = "hccmd/api-endpoint";
/// On the firewall that lets Services in. An operator may give the cluster's label to others.
pub const FIREWALL: &str = "hccmd/firewall";
pub const UNUSED_SINCE: &str = "hccmd/unused-since";
pub const STAGING_CA: &str = "HC-Use-Staging-CA";

pub fn has(labels: &Labels, key: &str, value: &str) -> bool {
    labels.get(key).is_some_and(|found| found == value)
}

/// The Service, as `namespace/name`, that something is kept for.
pub fn kept_for(labels: &Labels) -> Option<String> {
    Some(format!(
        "{}/{}",
        labels.get(NAMESPACE)?,
        labels.get(SERVICE)?
    ))
}

pub fn keep_for(labels: &mut Labels, service: &str) {
    let (namespace, name) = service.split_once('/').unwrap_or_default();
    labels.extend([
        (NAMESPACE.into(), namespace.into()),
        (SERVICE.into(), name.into()),
    ]);
}

/// The Service, as `namespace/name`, that asked to retain it.
pub fn retained_by(labels: &Labels) -> Option<String> {
    Some(format!(
        "{}/{}",
        labels.get(RETAINED_NAMESPACE)?,
        labels.get(RETAINED_SERVICE)?
    ))
}

/// The Service, as `namespace/name`, for whose sake a load balancer is to stay.
pub fn stays_for(labels: &Labels) -> Option<String> {
    kept_for(labels).or_else(|| retained_by(labels))
}

pub fn set_retained_by(labels: &mut Labels, service: Option<&str>) {
    labels.retain(|key, _| key != RETAINED_NAMESPACE && key != RETAINED_SERVICE);
    if let Some((namespace, name)) = service.and_then(|service| service.split_once('/')) {
        labels.insert(RETAINED_NAMESPACE.into(), namespace.into());
        labels.insert(RETAINED_SERVICE.into(), name.into());
    }
}

/// The namespace of the Service that it is kept or retained for.
pub fn home(labels: &Labels) -> Option<&str> {
    labels
        .get(NAMESPACE)
        .or(labels.get(RETAINED_NAMESPACE))
        .map(String::as_str)
}

pub fn own(labels: &mut Labels, cluster: &str, service_uid: &str) {
    labels.extend([
        (CLUSTER.into(), cluster.into()),
        (SERVICE_UID.into(), service_uid.into()),
    ]);
}
