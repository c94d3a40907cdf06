//! Certificates for https listeners: uploaded ones by name, and managed ones through their whole life.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    Labels,
    config::Protocol,
    controllers::services::request::{Port, Request},
    model::{
        Reason,
        hetzner::{Certificate, CertificateId, Issuance, labels, write::Write},
    },
    plan::{Claim, Job, Planner, Source, Step},
    text::{join, quoted},
};

/// Let's Encrypt allows five failed validations an hour.
const RETRY_PERIOD: Duration = Duration::from_secs(900);
const POLL_PERIOD: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub enum Supply {
    Ready(Vec<CertificateId>),
    /// The listener serves on with what it has.
    NotYet,
    NoneNamed,
}

pub fn for_port(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    port: &Port,
    managed: &Supply,
) -> Supply {
    let names = &port.annotations.certificates;
    if request.wants_managed_certificate() && !port.has_own_certificates {
        return managed.clone();
    } else if names.is_empty() || port.annotations.protocol != Protocol::Https {
        return Supply::NoneNamed;
    }
    let all = &planner.snapshot.inventory.certificates;
    let mut ids = Vec::new();
    for name in names.iter().map(|name| &name.0) {
        let by_id = name.parse().ok().and_then(|id| all.get(CertificateId(id)));
        let Some(found) =
            by_id.or_else(|| all.iter().find(|certificate| certificate.name == *name))
        else {
            if wait(planner, request, Duration::from_secs(300)) {
                request.warn(
                    planner,
                    Reason::SyncLoadBalancerFailed,
                    format!(
                        "The project has no certificate {}. Upload it, or correct http-certificates",
                        quoted(name)
                    ),
                );
            }
            return Supply::NotYet;
        };
        ids.extend(Some(found.id).filter(|id| !ids.contains(id)));
    }
    Supply::Ready(ids)
}

/// Returns whether the list is newer than the Service's last change.
fn wait(planner: &mut Planner<'_>, request: &Request<'_>, longest: Duration) -> bool {
    planner
        .snapshot
        .read_failure(&Source::Certificates)
        .into_iter()
        .for_each(|failure| request.warn(planner, Reason::SyncLoadBalancerFailed, failure));
    planner.poll(Source::Certificates, request.service.changed, longest)
}

fn issuance(certificate: &Certificate) -> Option<Issuance> {
    certificate.status.as_ref().map(|status| status.issuance)
}

fn is_used(planner: &Planner<'_>, certificate: &Certificate) -> bool {
    planner
        .snapshot
        .inventory
        .load_balancers
        .iter()
        .any(|balancer| balancer.unreadable || balancer.uses(certificate.id))
}

/// Whether it was issued for this Service, or for one of its name before it.
fn belongs(planner: &Planner<'_>, certificate: &Certificate, request: &Request<'_>) -> bool {
    let cluster = certificate.labels.get(labels::CLUSTER);
    let is_namesake = || {
        cluster.is_some()
            && labels::kept_for(&certificate.labels) == Some(request.reference().key())
    };
    certificate.status.is_some()
        && cluster.is_none_or(|name| *name == planner.cluster || request.takes_over_from(name))
        && (labels::has(&certificate.labels, labels::SERVICE_UID, request.uid()) || is_namesake())
}

fn owned_labels(planner: &Planner<'_>, request: &Request<'_>, mut labels: Labels) -> Labels {
    labels::own(&mut labels, &planner.cluster, request.uid());
    labels::keep_for(&mut labels, &request.reference().key());
    labels.remove(labels::UNUSED_SINCE);
    labels
}

/// Each write is a job of its own, so that no load balancer waits on a certificate.
fn submit(planner: &mut Planner<'_>, request: Option<&Request<'_>>, claim: Claim, write: Write) {
    match (planner.obstacle(&write), request) {
        (Some(obstacle), Some(request)) => {
            request.warn(planner, Reason::CertificateFailed, obstacle)
        }
        (Some(_), None) => {}
        (None, _) => {
            let subject = request.map_or_else(
                || "certificates".into(),
                |request| request.reference().to_string(),
            );
            planner.submit(Job::new(subject, [claim], vec![Step::Hetzner(write)]));
        }
    }
}

/// Sees the Service's managed certificate through, and says whether it can be used yet.
pub fn managed(planner: &mut Planner<'_>, request: &Request<'_>) -> Supply {
    if !request.wants_managed_certificate() {
        return Supply::NoneNamed;
    }
    let (wanted, all) = (
        &request.annotations,
        &planner.snapshot.inventory.certificates,
    );
    let domains: BTreeSet<String> = wanted
        .managed_domains
        .iter()
        .map(|domain| domain.0.clone())
        .collect();
    let name = wanted.managed_name.as_ref().map_or_else(
        || format!("ccm-managed-certificate-{}", request.uid()),
        |name| name.0.clone(),
    );
    let fits = |certificate: &&Certificate| {
        certificate
            .domain_names
            .iter()
            .map(|domain| domain.to_lowercase())
            .collect::<BTreeSet<String>>()
            == domains
            && labels::has(&certificate.labels, labels::STAGING_CA, "true")
                == wanted.managed_staging
    };
    let own: Vec<&Certificate> = all
        .iter()
        .map(AsRef::as_ref)
        .filter(|certificate| belongs(planner, certificate, request))
        .collect();
    let namesake = all
        .iter()
        .map(AsRef::as_ref)
        .find(|certificate| certificate.name == name);
    // A fitting certificate of that name is used even if it is not ours, as one that HCCM left behind.
    let current = own
        .iter()
        .copied()
        .filter(fits)
        .min_by_key(|certificate| issuance(certificate));
    let Some(current) = current.or(namesake
        .filter(fits)
        .filter(|certificate| certificate.status.is_some()))
    else {
        // A list can miss one, and Let's Encrypt issues only five alike in a week.
        if let Some(missed) = all
            .missed()
            .find(|one| fits(&one.as_ref()) && belongs(planner, one, request))
        {
            planner.read_now(Source::Certificate(missed.id));
        } else if wait(planner, request, POLL_PERIOD) {
            let mut labels = owned_labels(planner, request, Labels::new());
            labels.extend(
                wanted
                    .managed_staging
                    .then(|| (labels::STAGING_CA.into(), "true".into())),
            );
            let hash = crate::text::stable_hash(&[
                &join(&domains),
                request.uid(),
                &wanted.managed_staging.to_string(),
            ]);
            let name = if namesake.is_some() {
                format!("{name}-{:08x}", hash >> 32)
            } else {
                name
            };
            // The first name becomes the certificate's subject.
            let mut unplaced = domains;
            let as_typed = wanted
                .managed_domains
                .iter()
                .filter_map(|domain| unplaced.take(&domain.0))
                .collect();
            let order = Write::CreateCertificate {
                name,
                domains: as_typed,
                labels,
            };
            submit(
                planner,
                Some(request),
                Claim::CertificateOrder(request.service.uid().clone()),
                order,
            );
        }
        return Supply::NotYet;
    };

    let is_ours = |certificate: &Certificate| {
        certificate.labels.contains_key(labels::CLUSTER) && own.contains(&certificate)
    };
    let is_issued = issuance(current) == Some(Issuance::Completed);
    for old in own
        .iter()
        .filter(|other| other.id != current.id && (is_ours(other) || is_ours(current)))
    {
        if !is_used(planner, old) && (is_issued || issuance(old) != Some(Issuance::Completed)) {
            submit(
                planner,
                Some(request),
                Claim::Certificate(old.id),
                Write::DeleteCertificate(old.id),
            );
        }
    }
    // HCCM must find exactly one certificate by this name and label, should the cluster go back to it.
    let (name, labels) = (
        if namesake.is_none() {
            name
        } else {
            current.name.clone()
        },
        owned_labels(planner, request, current.labels.clone()),
    );
    if is_ours(current) && (name != current.name || labels != current.labels) {
        submit(
            planner,
            Some(request),
            Claim::Certificate(current.id),
            Write::DescribeCertificate {
                id: current.id,
                name,
                labels,
            },
        );
    }
    follow(planner, request, current, own.contains(&current));
    if is_issued {
        Supply::Ready(vec![current.id])
    } else {
        Supply::NotYet
    }
}

fn follow(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    certificate: &Certificate,
    may_retry: bool,
) {
    let (snapshot, domains) = (planner.snapshot, join(&certificate.domain_names));
    let Some(status) = &certificate.status else {
        return;
    };
    let cause = status
        .error
        .as_ref()
        .map_or_else(|| "Hetzner gives no reason".into(), ToString::to_string);
    let retry = Write::RetryCertificate(certificate.id);
    match status.issuance {
        Issuance::Pending => {
            wait(planner, request, POLL_PERIOD);
            request.warn(
                planner,
                Reason::CertificatePending,
                format!(
                    "Hetzner is issuing the certificate for {domains}. It is used once that is done"
                ),
            );
        }
        Issuance::Failed => {
            let message = format!(
                "The certificate for {domains} was not issued: {cause}. It is retried every 15 minutes, and when an annotation changes"
            );
            request.warn(planner, Reason::CertificateFailed, message);
            // A change of the Service is the operator's way to say "try again".
            let changed = request.service.changed;
            let due = match snapshot.issuance_attempts.get(request.service.uid()) {
                Some(&tried) if tried >= changed => tried + RETRY_PERIOD,
                Some(&tried) => changed.max(tried + Duration::from_secs(5)),
                // A restart is no reason to try sooner.
                None if changed == request.service.first_seen => changed + RETRY_PERIOD,
                None => changed,
            };
            if planner.has_passed(due) && may_retry {
                submit(
                    planner,
                    Some(request),
                    Claim::CertificateOrder(request.service.uid().clone()),
                    retry,
                );
            }
        }
        Issuance::Completed if status.renewal.as_deref() == Some("failed") => {
            request.warn(
                planner,
                Reason::CertificateFailed,
                format!("Hetzner could not renew the certificate for {domains}: {cause}"),
            );
        }
        Issuance::Completed => {}
    }
}

/// Marks what HCCM issued for a leaving Service, so that it can be found once the Service is gone.
pub fn inherit(planner: &mut Planner<'_>, request: &Request<'_>) -> Vec<Step> {
    let unmarked = planner
        .snapshot
        .inventory
        .certificates
        .iter()
        .filter(|certificate| {
            belongs(planner, certificate, request)
                && !certificate.labels.contains_key(labels::CLUSTER)
                && !is_used(planner, certificate)
        });
    let describe = |certificate: &Certificate| {
        let labels = owned_labels(planner, request, certificate.labels.clone());
        Write::DescribeCertificate {
            id: certificate.id,
            name: certificate.name.clone(),
            labels,
        }
    };
    let writes: Vec<Write> = unmarked.map(|certificate| describe(certificate)).collect();
    writes
        .into_iter()
        .filter(|write| planner.obstacle(write).is_none())
        .map(Step::Hetzner)
        .collect()
}

/// Deletes our certificates that nothing has wanted for the grace period.
pub fn sweep(planner: &mut Planner<'_>, requests: &[Request<'_>]) {
    let snapshot = planner.snapshot;
    let grace = snapshot.settings.certificate_grace.0;
    for certificate in snapshot.inventory.certificates.iter() {
        let may_want = |request: &Request<'_>| {
            request.is_leaving() || request.wants_managed_certificate() || !request.is_valid()
        };
        let service = labels::kept_for(&certificate.labels);
        let is_unwanted = labels::has(&certificate.labels, labels::CLUSTER, &planner.cluster)
            && certificate.status.is_some()
            && service.is_some()
            && !requests
                .iter()
                .any(|request| may_want(request) && belongs(planner, certificate, request))
            && !snapshot
                .inventory
                .load_balancers
                .iter()
                .any(|balancer| labels::kept_for(&balancer.labels) == service)
            && !is_used(planner, certificate);
        if !is_unwanted {
            continue;
        }
        let (id, since) = (
            certificate.id,
            certificate
                .labels
                .get(labels::UNUSED_SINCE)
                .and_then(|text| text.parse::<i64>().ok()),
        );
        let write = match since.map(|since| snapshot.age_of(since)) {
            Some(waited) if waited < grace => {
                planner.revisit_at(snapshot.now + (grace - waited));
                continue;
            }
            None if !grace.is_zero() => {
                let mut labels = certificate.labels.clone();
                let now = snapshot.stamp();
                // Whole minutes, so that a refused write stays the same write and backs off.
                let stamp = if grace.as_secs() >= 600 {
                    now - now % 60
                } else {
                    now
                };
                labels.insert(labels::UNUSED_SINCE.into(), stamp.to_string());
                Write::DescribeCertificate {
                    id,
                    name: certificate.name.clone(),
                    labels,
                }
            }
            _ => Write::DeleteCertificate(id),
        };
        // Another cluster may have taken it over since the hourly read.
        if planner.read_since(
            Source::Certificates,
            snapshot
                .now
                .checked_sub(POLL_PERIOD * 5)
                .unwrap_or(snapshot.now),
        ) {
            submit(planner, None, Claim::Certificate(id), write);
        }
    }
}
