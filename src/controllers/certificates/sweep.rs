//! Deletes our certificates that nothing has wanted for the grace period.

use std::time::Duration;

use super::ownership::{belongs, is_used};
use crate::{
    controllers::services::request::Request,
    model::hetzner::{Certificate, labels, write::Write},
    plan::{Claim, Job, Planner, Remarks, Snapshot, Source, Step, Wait},
};

/// Another cluster may have taken one over since the hourly read.
const OLDEST_LIST: Duration = Duration::from_secs(300);

pub fn plan(planner: &mut Planner<'_>, requests: &[Request<'_>]) {
    let snapshot = planner.snapshot;
    for certificate in snapshot.inventory.certificates.iter() {
        if !is_unwanted(planner, requests, certificate) {
            continue;
        }
        match next_write(snapshot, certificate) {
            Ok(write) => {
                let claim = Claim::item::<Certificate>(certificate.id);
                planner.submit(Job::new(
                    "certificates".into(),
                    [claim],
                    vec![Step::Hetzner(write)],
                ));
            }
            Err(remarks) => planner.note(remarks),
        }
    }
}

fn is_unwanted(planner: &Planner<'_>, requests: &[Request<'_>], certificate: &Certificate) -> bool {
    let service = labels::kept_for(&certificate.labels);
    let is_ours = labels::has(&certificate.labels, labels::CLUSTER, &planner.cluster)
        && certificate.status.is_some()
        && service.is_some();
    if !is_ours {
        return false;
    }
    let may_want = |request: &Request<'_>| {
        request.is_leaving() || request.wants_managed_certificate() || !request.is_valid()
    };
    let may_be_wanted = requests
        .iter()
        .any(|request| may_want(request) && belongs(planner, certificate, request));
    let mut balancers = planner.snapshot.inventory.load_balancers.iter();
    let is_kept = balancers.any(|balancer| labels::kept_for(&balancer.labels) == service);
    !may_be_wanted && !is_kept && !is_used(planner, certificate)
}

/// First a label that starts the grace period, then the deletion.
fn next_write(snapshot: &Snapshot, certificate: &Certificate) -> Result<Write, Remarks> {
    let grace = snapshot.settings.certificate_grace.0;
    let id = certificate.id;
    let since = certificate
        .labels
        .get(labels::UNUSED_SINCE)
        .and_then(|text| text.parse::<i64>().ok());
    let write = match since.map(|since| snapshot.age_of(since)) {
        Some(waited) if waited < grace => {
            return Err(Wait::Until(snapshot.now + (grace - waited)).into());
        }
        None if !grace.is_zero() => {
            let now = snapshot.stamp();
            // Whole minutes, so that a refused write stays the same write and backs off.
            let stamp = if grace.as_secs() >= 600 {
                now - now % 60
            } else {
                now
            };
            let mut labels = certificate.labels.clone();
            labels.insert(labels::UNUSED_SINCE.into(), stamp.to_string());
            Write::DescribeCertificate {
                id,
                name: certificate.name.clone(),
                labels,
            }
        }
        _ => Write::DeleteCertificate(id),
    };
    let lately = snapshot
        .now
        .checked_sub(OLDEST_LIST)
        .unwrap_or(snapshot.now);
    if let Some(wait) = snapshot.wait_for_read(Source::all::<Certificate>(), lately) {
        return Err(wait.into());
    }
    match snapshot.obstacle(&write) {
        Some(obstacle) => Err(obstacle.unattached()),
        None => Ok(write),
    }
}
