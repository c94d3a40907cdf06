//! The settings of a service's health check.

use serde::Serialize;
use serde_json::{Value, json};

use super::services::with_http;
use crate::Behaviour;
use crate::cloud::fields::Fields;
use crate::error::Result;

const MAX_STATUS_CODES: usize = 20;

#[derive(Clone)]
pub struct HealthCheck {
    pub port: u64,
    pub interval: u64,
    pub timeout: u64,
    pub retries: u64,
    /// `None` makes it a TCP check.
    pub http: Option<HttpCheck>,
}

#[derive(Clone, Serialize)]
pub struct HttpCheck {
    /// Empty where it is unset.
    pub domain: String,
    pub path: String,
    pub response: String,
    pub status_codes: Vec<String>,
    pub tls: bool,
}

impl Default for HttpCheck {
    fn default() -> Self {
        Self {
            domain: String::new(),
            path: "/".to_owned(),
            response: String::new(),
            status_codes: vec!["2??".to_owned(), "3??".to_owned()],
            tls: false,
        }
    }
}

impl HttpCheck {
    fn overlaid(self, body: &Fields) -> Result<Self> {
        let status_codes = body.list("status_codes", "status codes", |value| {
            value
                .as_str()
                .filter(|code| is_status_pattern(code))
                .map(str::to_owned)
        })?;
        if status_codes
            .as_ref()
            .is_some_and(|codes| codes.len() > MAX_STATUS_CODES)
        {
            return Err(body.invalid(
                "status_codes",
                format!("must have at most {MAX_STATUS_CODES} entries"),
            ));
        }
        Ok(Self {
            // Here null is a value of its own: send no Host header.
            domain: if body.mentions("domain") {
                body.text("domain", 0..=128)?.unwrap_or_default()
            } else {
                self.domain
            },
            path: body.text("path", 1..=256)?.unwrap_or(self.path),
            response: body.text("response", 0..=256)?.unwrap_or(self.response),
            status_codes: status_codes.unwrap_or(self.status_codes),
            tls: body.boolean("tls")?.unwrap_or(self.tls),
        })
    }
}

impl HealthCheck {
    pub fn default_for(service_protocol: &str, destination_port: u64) -> Self {
        let http = (service_protocol != "tcp").then(HttpCheck::default);
        Self {
            port: destination_port,
            interval: 15,
            timeout: 10,
            retries: 3,
            http,
        }
    }

    pub fn overlaid(&self, body: &Fields, behaviour: &Behaviour) -> Result<Self> {
        let protocol = match body.string("protocol")? {
            // Hetzner's Go client sends an unset protocol as an empty string.
            None | Some("") => self.protocol(),
            Some(protocol @ ("tcp" | "http")) => protocol,
            Some("https") if behaviour.https_health_check_accepted => "https",
            Some(_) => return Err(body.invalid("protocol", "must be one of tcp, http")),
        };
        let mut http = self.http.clone().unwrap_or_default();
        if let Some(given) = body.object("http")? {
            http = http.overlaid(&given)?;
        }
        http.tls |= protocol == "https";
        let check = Self {
            port: body.port("port")?.unwrap_or(self.port),
            interval: body.number("interval", 3..=60)?.unwrap_or(self.interval),
            timeout: body.number("timeout", 1..=60)?.unwrap_or(self.timeout),
            retries: body.number("retries", 1..=5)?.unwrap_or(self.retries),
            http: (protocol != "tcp").then_some(http),
        };
        if check.timeout > check.interval && !behaviour.timeout_may_exceed_interval {
            return Err(body.invalid("timeout", "must not exceed the interval"));
        }
        Ok(check)
    }

    pub fn render(&self, behaviour: &Behaviour) -> Value {
        let check = json!({
            "protocol": self.protocol(),
            "port": self.port,
            "interval": self.interval,
            "timeout": self.timeout,
            "retries": self.retries,
        });
        with_http(check, self.http.as_ref(), behaviour)
    }

    fn protocol(&self) -> &'static str {
        if self.http.is_some() { "http" } else { "tcp" }
    }
}

fn is_status_pattern(code: &str) -> bool {
    let fits = code.len() == 3 || (code.len() < 3 && code.contains('*'));
    fits && code
        .chars()
        .all(|c| c.is_ascii_digit() || c == '?' || c == '*')
}
