//! The certificates that a listener can have now.

use std::time::Duration;

use super::{managed::Choice, ownership::issuance};
use crate::{
    config::Protocol,
    controllers::services::request::{Port, Request},
    model::{
        Reason,
        hetzner::{Certificate, CertificateId, Issuance},
    },
    plan::{Planner, Remarks, Snapshot, Source},
    text::quoted,
};

const LONGEST_POLL: Duration = Duration::from_secs(300);

pub enum Supply {
    Ready(Vec<CertificateId>),
    /// The listener serves on with what it has.
    NotYet(Remarks),
    NoneNamed,
}

pub fn for_port(planner: &Planner<'_>, request: &Request<'_>, port: &Port) -> Supply {
    if request.wants_managed_certificate() && !port.has_own_certificates {
        return match Choice::of(planner, request).current {
            Some(current) if issuance(current) == Some(Issuance::Completed) => {
                Supply::Ready(vec![current.id])
            }
            _ => Supply::NotYet(Remarks::default()),
        };
    }
    let names = &port.annotations.certificates;
    if names.is_empty() || port.annotations.protocol != Protocol::Https {
        return Supply::NoneNamed;
    }
    let all = &planner.snapshot.inventory.certificates;
    let mut ids = Vec::new();
    for name in names.iter().map(|name| &name.0) {
        let by_id = name.parse().ok().and_then(|id| all.get(CertificateId(id)));
        let Some(found) =
            by_id.or_else(|| all.iter().find(|certificate| certificate.name == *name))
        else {
            return Supply::NotYet(missing(planner.snapshot, request, name));
        };
        if !ids.contains(&found.id) {
            ids.push(found.id);
        }
    }
    Supply::Ready(ids)
}

fn missing(snapshot: &Snapshot, request: &Request<'_>, name: &str) -> Remarks {
    let mut remarks = polling(snapshot, request, LONGEST_POLL);
    if snapshot.is_read_since(&Source::all::<Certificate>(), request.service.changed) {
        let message = format!(
            "The project has no certificate {}. Upload it, or correct http-certificates",
            quoted(name)
        );
        remarks.warn(request.reference(), Reason::SyncLoadBalancerFailed, message);
    }
    remarks
}

/// The next read for a Service that waits for a certificate, and why the last one failed.
pub fn polling(snapshot: &Snapshot, request: &Request<'_>, longest: Duration) -> Remarks {
    let source = Source::all::<Certificate>();
    let mut remarks = Remarks::default();
    if let Some(failure) = snapshot.read_failure(&source) {
        remarks.warn(request.reference(), Reason::SyncLoadBalancerFailed, failure);
    }
    remarks.wait(snapshot.next_poll(source, request.service.changed, longest));
    remarks
}
