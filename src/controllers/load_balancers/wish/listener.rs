//! One listener from one port's annotations.
//!
//! It starts from the listener that exists, because most absent annotations mean "leave it".

use crate::{
    config::{Protocol, annotations::Annotations},
    controllers::services::request::Port,
    model::hetzner::{CertificateId, HealthCheck, Listener},
    text::value::Span,
};

pub struct Choices {
    /// `None` keeps the listener's.
    pub certificates: Option<Vec<CertificateId>>,
    pub redirect: bool,
    /// The Service used to ask for PROXY here.
    pub was_proxied: bool,
}

pub fn build(
    listen_port: u16,
    port: &Port,
    existing: Option<&Listener>,
    choices: Choices,
) -> Listener {
    let wanted = &port.annotations;
    let mut listener = existing.cloned().unwrap_or_default();
    listener.listen_port = listen_port;
    listener.destination_port = port.node_port;
    listener.protocol = wanted.protocol;
    listener.proxyprotocol = wanted
        .proxy_protocol
        .unwrap_or(listener.proxyprotocol && !choices.was_proxied);
    set_check(&mut listener.health_check, wanted, port.node_port);

    let http = listener.http.get_or_insert_default();
    http.redirect_http = choices.redirect;
    overlay(&mut http.certificates, choices.certificates);
    overlay(&mut http.sticky_sessions, wanted.sticky_sessions);
    overlay(
        &mut http.cookie_name,
        wanted.cookie_name.as_ref().map(|name| Some(name.0.clone())),
    );
    overlay(
        &mut http.cookie_lifetime,
        wanted.cookie_lifetime.map(|span| Some(span.seconds())),
    );
    overlay(
        &mut http.timeout_idle,
        wanted.timeout_idle.map(|span| Some(span.seconds())),
    );
    normalised(listener)
}

fn overlay<T>(field: &mut T, wanted: Option<T>) {
    if let Some(value) = wanted {
        *field = value;
    }
}

fn set_check(check: &mut HealthCheck, wanted: &Annotations, node_port: u16) {
    let is_tuned = wanted.check_port.is_some()
        || wanted.check_interval.is_some()
        || wanted.check_timeout.is_some()
        || wanted.check_retries.is_some();
    let protocol = wanted.check_protocol.unwrap_or(if is_tuned {
        wanted.protocol
    } else {
        Protocol::Tcp
    });
    // The API documents only tcp and http checks. One that it did accept as https is left so.
    let stays_https = protocol == Protocol::Https && check.protocol == Protocol::Https;
    check.protocol = if protocol == Protocol::Https && !stays_https {
        Protocol::Http
    } else {
        protocol
    };
    check.port = wanted
        .check_port
        .and_then(|port| port.0.try_into().ok())
        .unwrap_or(node_port);
    if let Some(interval) = wanted
        .check_interval
        .map(Span::seconds)
        .filter(|&interval| interval != check.interval)
    {
        // The default timeout would exceed a short interval, which the API is said to refuse.
        check.interval = interval;
        check.timeout = check.timeout.min(interval);
    }
    overlay(&mut check.timeout, wanted.check_timeout.map(Span::seconds));
    overlay(
        &mut check.retries,
        wanted.check_retries.map(|retries| retries.0),
    );

    let http = check.http.get_or_insert_default();
    // An https listener speaks plain HTTP to its targets, so only an explicit https check uses TLS.
    let implies_tls = wanted.check_protocol == Some(Protocol::Https) && !stays_https;
    overlay(
        &mut http.tls,
        wanted.check_tls.or(implies_tls.then_some(true)),
    );
    overlay(
        &mut http.domain,
        wanted
            .check_domain
            .as_ref()
            .map(|domain| Some(domain.0.clone())),
    );
    overlay(
        &mut http.path,
        wanted.check_path.as_ref().map(|path| path.0.clone()),
    );
    if !wanted.check_statuses.is_empty() {
        http.status_codes = wanted
            .check_statuses
            .iter()
            .map(|code| code.0.clone())
            .collect();
    }
}

/// Without the fields that its protocols ignore.
fn normalised(mut listener: Listener) -> Listener {
    let check = &mut listener.health_check;
    check.http = (check.protocol != Protocol::Tcp).then(|| check.http.take().unwrap_or_default());
    let mut http = listener.http.take().unwrap_or_default();
    if listener.protocol != Protocol::Https {
        http.certificates.clear();
        http.redirect_http = false;
    }
    Listener {
        http: (listener.protocol != Protocol::Tcp).then_some(http),
        ..listener
    }
}

pub fn differ(a: &Listener, b: &Listener) -> bool {
    let comparable = |listener: &Listener| {
        let mut listener = normalised(listener.clone());
        listener
            .http
            .iter_mut()
            .for_each(|http| http.certificates.sort());
        listener
            .health_check
            .http
            .iter_mut()
            .for_each(|http| http.status_codes.sort());
        listener
    };
    comparable(a) != comparable(b)
}
