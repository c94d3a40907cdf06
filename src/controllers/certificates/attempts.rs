//! When each Service's managed certificate was last ordered or retried.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crate::{
    controllers::services::request::Request,
    model::hetzner::write::Write,
    plan::{Claim, Job},
};

const ORDER: &str = "certificate order";
const MEMORY: Duration = Duration::from_secs(3600);

/// By the Service's UID.
#[derive(Default)]
pub struct Attempts(BTreeMap<String, Instant>);

/// The claim on the certificate that a Service is about to get.
pub fn order_of(request: &Request<'_>) -> Claim {
    Claim::Other(ORDER, request.uid().into())
}

impl Attempts {
    pub fn last_for(&self, request: &Request<'_>) -> Option<Instant> {
        self.0.get(request.uid()).copied()
    }

    pub fn note_write(&mut self, job: &Job, write: &Write, now: Instant) {
        if !matches!(
            write,
            Write::CreateCertificate { .. } | Write::RetryCertificate(_)
        ) {
            return;
        }
        for claim in &job.claims {
            if let Claim::Other(ORDER, service) = claim {
                self.0.insert(service.clone(), now);
            }
        }
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, at| now < *at + MEMORY);
    }
}
