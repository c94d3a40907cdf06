//! A load balancer's listeners.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::LoadBalancer;
use super::health_checks::HealthCheck;
use crate::Behaviour;
use crate::cloud::Call;
use crate::cloud::fields::Fields;
use crate::error::{ApiError, Result};

const PROTOCOLS: [&str; 3] = ["tcp", "http", "https"];
const REDIRECT_PORT: u64 = 80;

#[derive(Clone)]
pub struct Service {
    protocol: &'static str,
    pub listen_port: u64,
    pub destination_port: u64,
    pub proxyprotocol: bool,
    pub health_check: HealthCheck,
    http: Option<Http>,
    pub since: Instant,
    /// Counts the updates, even those that change nothing.
    pub revision: u64,
}

#[derive(Clone, Serialize)]
struct Http {
    certificates: Vec<u64>,
    redirect_http: bool,
    sticky_sessions: bool,
    cookie_name: String,
    cookie_lifetime: u64,
    timeout_idle: u64,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            certificates: Vec::new(),
            redirect_http: false,
            sticky_sessions: false,
            cookie_name: "HCLBSTICKY".to_owned(),
            cookie_lifetime: 300,
            timeout_idle: 50,
        }
    }
}

impl Http {
    fn overlaid(self, body: &Fields) -> Result<Self> {
        Ok(Self {
            certificates: body
                .list("certificates", "ids", Value::as_u64)?
                .unwrap_or(self.certificates),
            redirect_http: body.boolean("redirect_http")?.unwrap_or(self.redirect_http),
            sticky_sessions: body
                .boolean("sticky_sessions")?
                .unwrap_or(self.sticky_sessions),
            cookie_name: body
                .text("cookie_name", 1..=100)?
                .unwrap_or(self.cookie_name),
            cookie_lifetime: body
                .number("cookie_lifetime", 30..=86400)?
                .unwrap_or(self.cookie_lifetime),
            timeout_idle: body
                .number("timeout_idle", 30..=300)?
                .unwrap_or(self.timeout_idle),
        })
    }
}

impl Service {
    /// Reads a new service and checks that `balancer` has its ports free.
    pub fn addable(call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Self> {
        let protocol = body.required("protocol", |body, key| body.one_of(key, &PROTOCOLS))?;
        let (default_listen, default_destination) = match protocol {
            "http" => (Some(80), Some(80)),
            "https" => (Some(443), Some(80)),
            _ => (None, None),
        };
        let port = |key, default| body.required(key, |body, key| Ok(body.port(key)?.or(default)));
        let listen_port = port("listen_port", default_listen)?;
        let destination_port = port("destination_port", default_destination)?;
        let defaults = Self {
            protocol,
            listen_port,
            destination_port,
            proxyprotocol: false,
            health_check: HealthCheck::default_for(protocol, destination_port),
            http: None,
            since: Instant::now(),
            revision: 0,
        };
        let service = defaults.overlaid(call, body)?;
        if balancer
            .services
            .iter()
            .any(|other| other.shares_port_with(&service))
        {
            return Err(port_in_use(412));
        }
        Ok(service)
    }

    pub fn updated(&self, call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Self> {
        let service = Self {
            revision: self.revision + 1,
            ..self.overlaid(call, body)?
        };
        let mut others = balancer
            .services
            .iter()
            .filter(|other| other.listen_port != self.listen_port);
        if others.any(|other| other.shares_port_with(&service)) {
            Err(port_in_use(422))
        } else {
            Ok(service)
        }
    }

    pub fn certificates(&self) -> &[u64] {
        self.http.as_ref().map_or(&[], |http| &http.certificates)
    }

    pub fn render(&self, behaviour: &Behaviour) -> Value {
        let service = json!({
            "protocol": self.protocol,
            "listen_port": self.listen_port,
            "destination_port": self.destination_port,
            "proxyprotocol": self.proxyprotocol,
            "health_check": self.health_check.render(behaviour),
        });
        with_http(service, self.http.as_ref(), behaviour)
    }

    fn overlaid(&self, call: &Call, body: &Fields) -> Result<Self> {
        let behaviour = &call.options.behaviour;
        let protocol = body
            .one_of("protocol", &PROTOCOLS)?
            .unwrap_or(self.protocol);
        let destination_port = body
            .port("destination_port")?
            .unwrap_or(self.destination_port);
        let health_check = match body.object("health_check")? {
            None => self.health_check.clone(),
            Some(check) if behaviour.merge_nested_updates => {
                self.health_check.overlaid(&check, behaviour)?
            }
            Some(check) => {
                HealthCheck::default_for(protocol, destination_port).overlaid(&check, behaviour)?
            }
        };
        Ok(Self {
            protocol,
            destination_port,
            proxyprotocol: body.boolean("proxyprotocol")?.unwrap_or(self.proxyprotocol),
            health_check,
            http: (protocol != "tcp")
                .then(|| self.overlaid_http(call, protocol, body))
                .transpose()?,
            ..*self
        })
    }

    fn overlaid_http(&self, call: &Call, protocol: &str, body: &Fields) -> Result<Http> {
        let mut current = self.http.clone().unwrap_or_default();
        current.redirect_http &= protocol == "https";
        let http = match body.object("http")? {
            None => current,
            Some(http) if call.options.behaviour.merge_nested_updates => current.overlaid(&http)?,
            Some(http) => Http::default().overlaid(&http)?,
        };
        if let Some(unknown) = http
            .certificates
            .iter()
            .find(|id| !call.project.certificates.contains_key(id))
        {
            return Err(body.invalid(
                "http.certificates",
                format!("certificate {unknown} not found"),
            ));
        }
        if protocol == "https" && http.certificates.is_empty() {
            return Err(body.invalid("http.certificates", "an https service needs a certificate"));
        }
        if http.redirect_http && protocol != "https" {
            return Err(body.invalid("http.redirect_http", "is for https services only"));
        }
        if http.redirect_http && self.listen_port == REDIRECT_PORT {
            return Err(body.invalid("http.redirect_http", "cannot redirect port 80 to itself"));
        }
        Ok(http)
    }

    fn ports(&self) -> impl Iterator<Item = u64> {
        let redirects = self.http.as_ref().is_some_and(|http| http.redirect_http);
        redirects
            .then_some(REDIRECT_PORT)
            .into_iter()
            .chain([self.listen_port])
    }

    fn shares_port_with(&self, other: &Self) -> bool {
        self.ports()
            .any(|port| other.ports().any(|taken| taken == port))
    }
}

pub fn with_http(mut object: Value, http: Option<impl Serialize>, behaviour: &Behaviour) -> Value {
    if http.is_some() || behaviour.unused_http_is_null {
        object["http"] = json!(http);
    }
    object
}

fn port_in_use(status: u16) -> ApiError {
    ApiError::new(
        status,
        "source_port_already_used",
        "another service already listens on this port",
    )
}
