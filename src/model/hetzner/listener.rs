//! A port of a load balancer.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{CertificateId, or_default};
use crate::{
    config::Protocol,
    text::{join, value::Value},
};

/// Hetzner calls this a service. It is always sent whole, because how the API merges partial
/// objects is undocumented.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listener {
    pub protocol: Protocol,
    pub listen_port: u16,
    pub destination_port: u16,
    pub proxyprotocol: bool,
    pub health_check: HealthCheck,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpOptions>,
}

impl Listener {
    pub fn ports_on_targets(&self) -> [u16; 2] {
        [self.destination_port, self.health_check.port]
    }

    pub fn redirects(&self) -> bool {
        self.protocol == Protocol::Https
            && self.http.as_ref().is_some_and(|http| http.redirect_http)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HealthCheck {
    pub protocol: Protocol,
    pub port: u16,
    pub interval: u32,
    pub timeout: u32,
    #[serde(serialize_with = "at_least_one")]
    pub retries: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpCheck>,
}

/// Old listeners hold `retries: 0`, which Hetzner refuses if it is sent back.
fn at_least_one<S: Serializer>(retries: &u32, json: S) -> Result<S::Ok, S::Error> {
    json.serialize_u32((*retries).max(1))
}

impl Default for HealthCheck {
    fn default() -> Self {
        Self {
            protocol: Protocol::Tcp,
            port: 0,
            interval: 15,
            timeout: 10,
            retries: 3,
            http: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpCheck {
    #[serde(deserialize_with = "unless_empty")]
    pub domain: Option<String>,
    pub path: String,
    #[serde(
        skip_serializing_if = "String::is_empty",
        deserialize_with = "or_default"
    )]
    pub response: String,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub status_codes: Vec<String>,
    pub tls: bool,
}

/// An unset domain reads back as an empty one.
fn unless_empty<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(json)?.filter(|domain| !domain.is_empty()))
}

impl Default for HttpCheck {
    fn default() -> Self {
        Self {
            domain: None,
            path: "/".into(),
            response: String::new(),
            status_codes: Vec::new(),
            tls: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpOptions {
    #[serde(deserialize_with = "or_default")]
    pub certificates: Vec<CertificateId>,
    pub redirect_http: bool,
    pub sticky_sessions: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cookie_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cookie_lifetime: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_idle: Option<u32>,
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = &self.health_check;
        write!(
            f,
            "{} to port {} ({}",
            self.listen_port,
            self.destination_port,
            self.protocol.show()
        )?;
        if self.protocol == Protocol::Https
            && let Some(http) = &self.http
        {
            write!(f, ", certificates [{}]", join(&http.certificates))?;
        }
        if self.proxyprotocol {
            f.write_str(", PROXY")?;
        }
        if self.redirects() {
            f.write_str(", redirect")?;
        }
        write!(
            f,
            ", {} check of {} every {}s)",
            check.protocol.show(),
            check.port,
            check.interval
        )
    }
}
