//! Sees a Service's managed certificate through: ordering, retrying, renaming and replacing it.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use super::{
    attempts::{Attempts, order_of},
    ownership::{belongs, is_used, issuance, owned_labels},
    supply::polling,
};
use crate::{
    Labels,
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{Certificate, Issuance, labels, write::Write},
        kubernetes::Notice,
    },
    plan::{Attempt, Claim, Job, Planner, Remarks, Source, Step},
    text::{join, stable_hash},
};

/// Let's Encrypt allows five failed validations an hour.
const RETRY_PERIOD: Duration = Duration::from_secs(900);
const SHORTEST_RETRY: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_secs(60);

/// What the Service asks for, and what there is.
pub struct Choice<'a> {
    name: String,
    domains: BTreeSet<String>,
    is_staging: bool,
    own: Vec<&'a Certificate>,
    namesake: Option<&'a Certificate>,
    pub current: Option<&'a Certificate>,
}

impl<'a> Choice<'a> {
    pub fn of(planner: &Planner<'a>, request: &Request<'_>) -> Self {
        let wanted = &request.annotations;
        let all = planner
            .snapshot
            .inventory
            .certificates
            .iter()
            .map(AsRef::as_ref);
        let name = match &wanted.managed_name {
            Some(name) => name.0.clone(),
            None => format!("ccm-managed-certificate-{}", request.uid()),
        };
        let mut choice = Self {
            domains: wanted
                .managed_domains
                .iter()
                .map(|domain| domain.0.clone())
                .collect(),
            is_staging: wanted.managed_staging,
            own: all
                .clone()
                .filter(|one| belongs(planner, one, request))
                .collect(),
            namesake: all.clone().find(|one| one.name == name),
            current: None,
            name,
        };
        let fitting = choice.own.iter().copied().filter(|one| choice.fits(one));
        // A fitting certificate of that name is used even if it is not ours, as one that HCCM left
        // behind.
        let left_behind = choice
            .namesake
            .filter(|one| one.status.is_some() && choice.fits(one));
        choice.current = fitting.min_by_key(|one| issuance(one)).or(left_behind);
        choice
    }

    fn fits(&self, certificate: &Certificate) -> bool {
        let domains: BTreeSet<String> = certificate
            .domain_names
            .iter()
            .map(|domain| domain.to_lowercase())
            .collect();
        domains == self.domains
            && labels::has(&certificate.labels, labels::STAGING_CA, "true") == self.is_staging
    }

    fn is_ours(&self, certificate: &Certificate) -> bool {
        certificate.labels.contains_key(labels::CLUSTER) && self.own.contains(&certificate)
    }
}

pub fn plan(planner: &mut Planner<'_>, attempts: &Attempts, request: &Request<'_>) {
    let choice = Choice::of(planner, request);
    let Some(current) = choice.current else {
        return order(planner, request, &choice);
    };
    delete_replaced(planner, request, &choice, current);
    describe(planner, request, &choice, current);

    let Some(status) = &current.status else {
        return;
    };
    let domains = join(&current.domain_names);
    let cause = status
        .error
        .as_ref()
        .map_or_else(|| "Hetzner gives no reason".into(), ToString::to_string);
    match status.issuance {
        Issuance::Pending => {
            planner.note(polling(planner.snapshot, request, POLL_PERIOD));
            let message = format!(
                "Hetzner is issuing the certificate for {domains}. It is used once that is done"
            );
            request.warn(planner, Reason::CertificatePending, message);
        }
        Issuance::Failed => {
            let message = format!(
                "The certificate for {domains} was not issued: {cause}. It is retried every 15 \
                 minutes, and when an annotation changes"
            );
            if let Some(wait) = planner.snapshot.wait_until(retry_due(attempts, request)) {
                let notice = Notice::new(request.reference(), Reason::CertificateFailed, message);
                let last = attempts.last_for(request).map(|at| Attempt {
                    what: format!("have the certificate for {domains} issued"),
                    answer: cause,
                    at,
                });
                return planner.note(Remarks::until(notice, wait, last));
            }
            request.warn(planner, Reason::CertificateFailed, message);
            if choice.own.contains(&current) {
                submit(
                    planner,
                    request,
                    order_of(request),
                    Write::RetryCertificate(current.id),
                );
            }
        }
        Issuance::Completed if status.renewal.as_deref() == Some("failed") => {
            let message = format!("Hetzner could not renew the certificate for {domains}: {cause}");
            request.warn(planner, Reason::CertificateFailed, message);
        }
        Issuance::Completed => {}
    }
}

fn order(planner: &mut Planner<'_>, request: &Request<'_>, choice: &Choice<'_>) {
    let snapshot = planner.snapshot;
    // A list can miss one, and Let's Encrypt issues only five alike in a week.
    let mut missed = snapshot.inventory.certificates.missed();
    if let Some(missed) = missed.find(|one| choice.fits(one) && belongs(planner, one, request)) {
        return planner.read_now(Source::one::<Certificate>(missed.id));
    }
    planner.note(polling(snapshot, request, POLL_PERIOD));
    if !snapshot.is_read_since(&Source::all::<Certificate>(), request.service.changed) {
        return;
    }

    let mut labels = owned_labels(planner, request, Labels::new());
    if choice.is_staging {
        labels.insert(labels::STAGING_CA.into(), "true".into());
    }
    let mut name = choice.name.clone();
    if choice.namesake.is_some() {
        let hash = stable_hash(&[
            &join(&choice.domains),
            request.uid(),
            &choice.is_staging.to_string(),
        ]);
        name += &format!("-{:08x}", hash >> 32);
    }
    // The first name becomes the certificate's subject, so they go in the order in which they were
    // typed.
    let mut unplaced = choice.domains.clone();
    let domains = request
        .annotations
        .managed_domains
        .iter()
        .filter_map(|domain| unplaced.take(&domain.0))
        .collect();
    submit(
        planner,
        request,
        order_of(request),
        Write::CreateCertificate {
            name,
            domains,
            labels,
        },
    );
}

fn delete_replaced(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    choice: &Choice<'_>,
    current: &Certificate,
) {
    let is_issued = |certificate| issuance(certificate) == Some(Issuance::Completed);
    for &old in choice.own.iter().filter(|other| other.id != current.id) {
        let may_delete = choice.is_ours(old) || choice.is_ours(current);
        let is_needed = is_used(planner, old) || is_issued(old) && !is_issued(current);
        if !may_delete || is_needed {
            continue;
        }
        if may_be_locked(old) {
            planner.note(polling(planner.snapshot, request, POLL_PERIOD));
        } else {
            submit(
                planner,
                request,
                Claim::item::<Certificate>(old.id),
                Write::DeleteCertificate(old.id),
            );
        }
    }
}

/// Issuing is an action, and a write that it holds up would read as a failed certificate.
fn may_be_locked(certificate: &Certificate) -> bool {
    issuance(certificate) == Some(Issuance::Pending)
}

/// HCCM must find exactly one certificate by this name and label, should the cluster go back to it.
fn describe(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    choice: &Choice<'_>,
    current: &Certificate,
) {
    let name = if choice.namesake.is_none() {
        &choice.name
    } else {
        &current.name
    };
    let labels = owned_labels(planner, request, current.labels.clone());
    let differs = *name != current.name || labels != current.labels;
    if choice.is_ours(current) && differs && !may_be_locked(current) {
        let write = Write::DescribeCertificate {
            id: current.id,
            name: name.clone(),
            labels,
        };
        submit(
            planner,
            request,
            Claim::item::<Certificate>(current.id),
            write,
        );
    }
}

/// A change of the Service is the operator's way to say "try again".
fn retry_due(attempts: &Attempts, request: &Request<'_>) -> Instant {
    let changed = request.service.changed;
    match attempts.last_for(request) {
        Some(tried) if tried >= changed => tried + RETRY_PERIOD,
        Some(tried) => changed.max(tried + SHORTEST_RETRY),
        // A restart is no reason to try sooner.
        None if changed == request.service.first_seen => changed + RETRY_PERIOD,
        None => changed,
    }
}

fn submit(planner: &mut Planner<'_>, request: &Request<'_>, claim: Claim, write: Write) {
    if let Some(obstacle) = planner.snapshot.obstacle(&write) {
        return planner.note(obstacle.remarks(request.reference(), Reason::CertificateFailed));
    }
    planner.submit(Job::new(
        request.reference().to_string(),
        [claim],
        vec![Step::Hetzner(write)],
    ));
}
