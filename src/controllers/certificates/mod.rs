//! Certificates for https listeners: uploaded ones by name, and managed ones through their whole
//! life.
//!
//! Each write is a job of its own, so that no load balancer waits on a certificate.

mod attempts;
mod managed;
mod ownership;
mod supply;
mod sweep;

use crate::{
    controllers::{fleet::Fleet, services::request::Request},
    model::hetzner::{Certificate, LoadBalancer},
    plan::{Planner, Source},
};

pub use self::{
    attempts::Attempts,
    ownership::inherit,
    supply::{Supply, for_port},
};

/// `served` are the Services that have a place on a load balancer, or are about to.
pub fn plan(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    attempts: &Attempts,
    requests: &[Request<'_>],
    served: &[&Request<'_>],
) {
    planner.keep_fresh(Source::all::<Certificate>());
    if fleet.is_halted() || !planner.snapshot.was_read(&planner.own::<LoadBalancer>()) {
        return;
    }
    for request in served {
        if request.is_valid() && request.wants_managed_certificate() {
            managed::plan(planner, attempts, request);
        }
    }
    sweep::plan(planner, requests);
}
