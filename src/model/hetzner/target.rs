//! Where a load balancer sends traffic, and how that fares.

use std::{fmt, net::IpAddr};

use serde::Deserialize;

use super::ServerId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Server { id: ServerId, private: bool },
    Ip(IpAddr),
}

impl Target {
    /// The same server, reached the other way.
    pub fn other_way(self) -> Option<Self> {
        match self {
            Self::Server { id, private } => Some(Self::Server {
                id,
                private: !private,
            }),
            Self::Ip(_) => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server { id, private } => {
                write!(
                    f,
                    "server {id} ({})",
                    if *private { "private" } else { "public" }
                )
            }
            Self::Ip(ip) => ip.fmt(f),
        }
    }
}

/// A target's state on one listener.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Health {
    pub listen_port: u16,
    pub status: String,
    pub detail: Option<String>,
    pub http_status_code: Option<u16>,
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.status, self.listen_port)?;
        self.detail
            .iter()
            .try_for_each(|detail| write!(f, ", {detail}"))?;
        self.http_status_code
            .iter()
            .try_for_each(|code| write!(f, " {code}"))
    }
}

impl Health {
    pub fn passes(&self) -> bool {
        self.status == "healthy"
    }

    pub fn fails(&self) -> bool {
        self.status == "unhealthy"
    }
}
