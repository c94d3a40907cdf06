//! Uploaded and managed certificates. PEM is checked for its markers only, never parsed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::fields::Fields;
use super::identity::render_time;
use super::project::{Kind, Resource};
use super::{Call, Failure, Identity, Project, labels};
use crate::CertificateInUseError;
use crate::error::{ApiError, Result};

const VALIDITY: Duration = Duration::from_secs(90 * 24 * 3600);
const ISSUED_PEM: &str = "-----BEGIN CERTIFICATE-----\naXNzdWVk\n-----END CERTIFICATE-----\n";

#[derive(Clone)]
pub struct Certificate {
    pub identity: Identity,
    domain_names: Vec<String>,
    state: State,
}

#[derive(Clone)]
enum State {
    Uploaded { pem: String },
    Pending,
    Issued,
    Failed(Failure),
}

impl Certificate {
    pub fn type_name(&self) -> &'static str {
        if matches!(self.state, State::Uploaded { .. }) {
            "uploaded"
        } else {
            "managed"
        }
    }

    pub fn render(&self, project: &Project) -> Value {
        let status = |issuance, renewal, error: Option<&Failure>| json!({"issuance": issuance, "renewal": renewal, "error": error});
        let (pem, status) = match &self.state {
            State::Uploaded { pem } => (Some(pem.as_str()), Value::Null),
            State::Pending => (None, status("pending", "unavailable", None)),
            State::Issued => (Some(ISSUED_PEM), status("completed", "scheduled", None)),
            State::Failed(failure) => (None, status("failed", "unavailable", Some(failure))),
        };
        let Identity { id, created, .. } = self.identity;
        self.identity.render(json!({
            "type": self.type_name(),
            "domain_names": self.domain_names,
            "status": status,
            "certificate": pem,
            "fingerprint": pem.map(|_| id.to_be_bytes().map(|byte| format!("{byte:02X}")).as_slice().join(":")),
            "not_valid_before": pem.map(|_| render_time(created)),
            "not_valid_after": pem.map(|_| render_time(created + VALIDITY)),
            "used_by": users(project, id).map(Resource::render).collect::<Value>(),
        }))
    }
}

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    let id = identity.id;
    if body.one_of("type", &["uploaded", "managed"])? != Some("managed") {
        let state = State::Uploaded {
            pem: pem(body, "certificate", "CERTIFICATE")?.to_owned(),
        };
        pem(body, "private_key", "PRIVATE KEY")?;
        let certificate = Certificate {
            identity,
            domain_names: vec!["example.com".to_owned()],
            state,
        };
        let reply = json!({"certificate": certificate.render(call.project), "action": null});
        call.project.certificates.insert(id, certificate);
        return Ok(reply);
    }
    let certificate = Certificate {
        identity,
        domain_names: domain_names(call, body)?,
        state: State::Pending,
    };
    if call.lands() {
        call.project.certificates.insert(id, certificate.clone());
    }
    let action = issue(call, id, "create_certificate");
    let certificate = call.project.certificates.get(&id).unwrap_or(&certificate);
    Ok(json!({"certificate": certificate.render(call.project), "action": action}))
}

pub fn delete(call: &mut Call, id: u64) -> Result<()> {
    if users(call.project, id).next().is_some() {
        let (status, code) = match call.options.behaviour.certificate_in_use_error {
            CertificateInUseError::ServiceError => (422, "service_error"),
            CertificateInUseError::ResourceInUse => (409, "resource_in_use"),
        };
        return Err(ApiError::new(status, code, "certificate still in use"));
    }
    call.project.certificates.remove(&id);
    Ok(())
}

pub fn act(call: &mut Call, id: u64, name: &str) -> Result<Value> {
    if name != "retry" {
        return Err(ApiError::not_found("action"));
    }
    let lands = call.lands();
    let failed = call
        .project
        .certificates
        .get_mut(&id)
        .filter(|found| matches!(found.state, State::Failed(_)));
    let problem = || {
        ApiError::refused(
            "unsupported_error",
            "only a failed managed certificate can be retried",
        )
    };
    let certificate = failed.ok_or_else(problem)?;
    if lands {
        certificate.state = State::Pending;
    }
    Ok(issue(call, id, "issue_certificate"))
}

fn issue(call: &mut Call, id: u64, command: &str) -> Value {
    let conclude = move |project: &mut Project| {
        let Some(certificate) = project.certificates.get_mut(&id) else {
            return Ok(());
        };
        let failure = certificate
            .domain_names
            .iter()
            .find_map(|domain| project.failing_domains.get(domain))
            .cloned();
        certificate.state = failure.clone().map_or(State::Issued, State::Failed);
        failure.map_or(Ok(()), Err)
    };
    call.schedule(
        command,
        Kind::Certificate.with_id(id),
        call.options.issuance_time,
        Box::new(conclude),
    )
}

fn domain_names(call: &Call, body: &Fields) -> Result<Vec<String>> {
    let is_domain = |name: &str| {
        labels::is_host_name(name.strip_prefix("*.").unwrap_or(name)) && name.contains('.')
    };
    let names = body.list("domain_names", "domain names", |value| {
        value
            .as_str()
            .filter(|name| is_domain(name))
            .map(str::to_owned)
    })?;
    let names = names
        .filter(|names| !names.is_empty())
        .ok_or_else(|| body.invalid("domain_names", "is required"))?;
    let covers_the_same = |other: &Certificate| {
        other.type_name() == "managed"
            && BTreeSet::from_iter(&other.domain_names) == BTreeSet::from_iter(&names)
    };
    if call.options.behaviour.same_domains_are_duplicate
        && call.project.certificates.values().any(covers_the_same)
    {
        return Err(ApiError::not_unique("domain_names"));
    }
    Ok(names)
}

fn pem<'a>(body: &Fields<'a>, key: &str, label: &str) -> Result<&'a str> {
    let text = body.required(key, Fields::string)?;
    let is_pem = text.contains("-----BEGIN ") && text.contains(&format!("{label}-----"));
    if is_pem {
        Ok(text)
    } else {
        Err(body.invalid(key, "must be in PEM format"))
    }
}

fn users(project: &Project, certificate: u64) -> impl Iterator<Item = Resource> {
    let balancers = project.load_balancers.iter();
    balancers
        .filter(move |(_, balancer)| balancer.certificates().contains(&certificate))
        .map(|(&id, _)| Kind::LoadBalancer.with_id(id))
}
