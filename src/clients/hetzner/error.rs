//! Failures, sorted by what the caller should do next.

use std::time::Duration;

use crate::{
    model::hetzner::{
        Cause,
        write::{Change, Write},
    },
    plan::{Blame, Outcome},
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("no answer from Hetzner: {0}")]
    Unreachable(String),
    #[error("Hetzner's reply (HTTP {status}) could not be read: {detail}")]
    Unreadable { status: u16, detail: String },
    #[error("Hetzner answered: {cause}")]
    Api { status: u16, cause: Cause },
    #[error("Hetzner's action failed: {0}")]
    ActionFailed(Cause),
    #[error("Hetzner's action is still running")]
    ActionOverdue,
    #[error("Hetzner does not know the action that it started")]
    ActionUnknown,
    #[error("Hetzner does not accept the token; check hetzner.token_file or HCLOUD_TOKEN")]
    BadToken,
    #[error(
        "Robot does not accept the login, which is not tried again; correct ROBOT_USER and \
         ROBOT_PASSWORD"
    )]
    BadLogin,
    #[error(
        "Robot answers 403, and does not say that its quota is spent. Check ROBOT_USER and \
         ROBOT_PASSWORD; the same login is tried again in ten minutes"
    )]
    DoubtedLogin(Duration),
    #[error("Robot's quota is spent")]
    RobotQuota(Duration),
    #[error("this copy may no longer write")]
    Fenced,
}

/// Codes that say "not now" rather than "not this".
const PASSING: [&str; 5] = [
    "conflict",
    "locked",
    "maintenance",
    "rate_limit_exceeded",
    "robot_unavailable",
];
/// Mostly "not this", but "not now" when a load balancer is being attached.
const SERVICE_ERROR: &str = "service_error";

impl Error {
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Api { cause, .. } => Some(&cause.code),
            _ => None,
        }
    }

    /// Only Hetzner's own word counts: a proxy's 404 page proves nothing.
    pub fn proves_absence(&self) -> bool {
        matches!(self, Self::Api { status: 404, cause } if cause.code == "not_found" || cause.code == "SERVER_NOT_FOUND")
    }

    /// With or without an error code.
    pub fn is_not_found(&self) -> bool {
        matches!(
            self,
            Self::Api { status: 404, .. } | Self::Unreadable { status: 404, .. }
        )
    }

    /// Whether the same request would fail again until something changes.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Api { status, cause } => {
                (400..500).contains(status) && !PASSING.contains(&cause.code.as_str())
            }
            _ => false,
        }
    }

    fn blame(&self) -> Blame {
        let Self::Api { status, cause } = self else {
            return Blame::Other;
        };
        match (status, cause.code.as_str()) {
            (_, "forbidden" | "token_readonly") => Blame::Token,
            (_, "resource_limit_exceeded") => Blame::Limit,
            (400 | 404 | 412 | 422, _) => Blame::Content,
            _ => Blame::Other,
        }
    }

    /// The state we planned from was out of date, and a new read settles it.
    pub fn means_stale(&self) -> bool {
        let stale = [
            "firewall_already_applied",
            "firewall_already_removed",
            "load_balancer_already_attached",
            "load_balancer_target_not_found",
            "target_already_defined",
        ];
        self.code().is_some_and(|code| stale.contains(&code))
    }

    /// What this error says of the write that met it.
    pub fn outcome_of(&self, write: &Write) -> Outcome {
        let is_service_error = match self {
            Self::Api {
                status: 400..500,
                cause,
            }
            | Self::ActionFailed(cause) => cause.code == SERVICE_ERROR,
            _ => false,
        };
        let attaches = matches!(write, Write::ChangeLoadBalancer(_, Change::Attach { .. }));
        let blame = if self.means_stale() {
            return Outcome::Done;
        } else if is_service_error {
            (!attaches).then_some(Blame::Content)
        } else {
            self.is_refusal().then(|| self.blame())
        };
        let cause = self.to_string();
        match blame {
            Some(blame) => Outcome::Refused { cause, blame },
            None => Outcome::Failed(cause),
        }
    }
}
