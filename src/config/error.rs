//! What is wrong with a configuration, and where.

use std::{io, path::PathBuf};

use super::{environment::ENVIRONMENT_FILE, file::MAX_KEYS, origin::Origin, secret::SecretError};
use crate::text::{hide_tokens, join, quoted, value::ParseError};

/// Every problem found, a line each.
#[derive(Debug, thiserror::Error)]
#[error("{}", lines(.0))]
pub struct ConfigError(pub Vec<Problem>);

impl From<Problem> for ConfigError {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

fn lines(problems: &[Problem]) -> String {
    let lines: Vec<String> = problems.iter().map(Problem::to_string).collect();
    hide_tokens(&lines.join("\n"))
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read the configuration file {path}: {source}")]
    ReadFile { path: PathBuf, source: io::Error },

    #[error("cannot read the service's variables in {ENVIRONMENT_FILE}: {0}; run as root")]
    ReadServiceVariables(#[source] io::Error),

    // Keeps only the parser's message: its error quotes the line, which may hold a secret.
    #[error("{origin}: not valid TOML: {message}; a setting is written as key = \"value\"")]
    Syntax { origin: Origin, message: String },

    #[error("{0}: it has more than the limit of {MAX_KEYS} keys; is it hccmd's file?")]
    TooManyKeys(PathBuf),

    #[error("{origin}: unknown key {}; did you mean {nearest}?", quoted(.key))]
    UnknownKey {
        origin: Origin,
        key: String,
        nearest: String,
    },

    #[error("{origin}: {key} is already set at {earlier}; keep one of the two")]
    RepeatedKey {
        origin: Origin,
        key: String,
        earlier: Origin,
    },

    #[error("{origin}: {key} takes {kind}")]
    WrongType {
        origin: Origin,
        key: String,
        kind: String,
    },

    #[error("{origin}: {shown} is not valid for {key}: {cause}")]
    InvalidValue {
        origin: Origin,
        key: String,
        /// The value, as far as it is safe to repeat.
        shown: String,
        #[source]
        cause: ParseError,
    },

    #[error("{}: set either load_balancers.location or load_balancers.network_zone, not both", join(.0))]
    LocationAndZone(Vec<Origin>),

    #[error("{}: leader_election needs 100ms <= retry_period < renew_deadline < lease_duration", join(.0))]
    ElectionTimes(Vec<Origin>),

    #[error("{}: hetzner.network looks like a token; give the network's name or ID", join(.0))]
    TokenAsNetwork(Vec<Origin>),

    #[error("{origin}: {source}")]
    ReadToken { origin: Origin, source: SecretError },

    #[error(
        "no Hetzner token: {0}. Put the token there, or set hetzner.token_file or HCLOUD_TOKEN, or \
         name a Secret with --token-secret"
    )]
    NoToken(#[source] SecretError),

    #[error("Robot's login: {0}")]
    ReadRobotLogin(#[source] SecretError),

    #[error("Robot needs both a user and a password (ROBOT_USER, ROBOT_PASSWORD), or neither")]
    HalfRobotLogin,
}

/// What is likely a mistake, but no reason to stop.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Warning {
    #[error("{name} is not a setting; did you mean {nearest}?")]
    UnknownVariable { name: String, nearest: String },

    #[error("the leader's setting {} is left out; use the leader's release", quoted(.0))]
    UnknownLeadersSetting(String),

    #[error("Robot's login has no effect without robot.enabled (ROBOT_ENABLED=true)")]
    UnusedRobotLogin,

    #[error("hetzner.token and hetzner.token_file have no effect beside hetzner.token_secret")]
    UnusedToken,
}
