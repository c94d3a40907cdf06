//! Whose a certificate is, and whether it is in use.

use crate::{
    Labels,
    controllers::services::request::Request,
    model::hetzner::{Certificate, Issuance, labels, write::Write},
    plan::{Planner, Step},
};

pub fn issuance(certificate: &Certificate) -> Option<Issuance> {
    certificate.status.as_ref().map(|status| status.issuance)
}

pub fn is_used(planner: &Planner<'_>, certificate: &Certificate) -> bool {
    certificate.may_be_used(&planner.snapshot.inventory.load_balancers)
}

/// Whether it was issued for this Service, or for one of its name before it.
pub fn belongs(planner: &Planner<'_>, certificate: &Certificate, request: &Request<'_>) -> bool {
    let cluster = certificate.labels.get(labels::CLUSTER);
    let is_namesake = || {
        cluster.is_some()
            && labels::kept_for(&certificate.labels) == Some(request.reference().key())
    };
    certificate.status.is_some()
        && cluster.is_none_or(|name| *name == planner.cluster || request.takes_over_from(name))
        && (labels::has(&certificate.labels, labels::SERVICE_UID, request.uid()) || is_namesake())
}

pub fn owned_labels(planner: &Planner<'_>, request: &Request<'_>, mut labels: Labels) -> Labels {
    labels::own(&mut labels, &planner.cluster, request.uid());
    labels::keep_for(&mut labels, &request.reference().key());
    labels.remove(labels::UNUSED_SINCE);
    labels
}

/// Marks what HCCM issued for a leaving Service, so that it can be found once the Service is gone.
pub fn inherit(planner: &Planner<'_>, request: &Request<'_>) -> Vec<Step> {
    let snapshot = planner.snapshot;
    let mut steps = Vec::new();
    for certificate in snapshot.inventory.certificates.iter() {
        let is_marked = certificate.labels.contains_key(labels::CLUSTER);
        if is_marked || !belongs(planner, certificate, request) || is_used(planner, certificate) {
            continue;
        }
        let write = Write::DescribeCertificate {
            id: certificate.id,
            name: certificate.name.clone(),
            labels: owned_labels(planner, request, certificate.labels.clone()),
        };
        if snapshot.obstacle(&write).is_none() {
            steps.push(Step::Hetzner(write));
        }
    }
    steps
}
