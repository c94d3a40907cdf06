//! What is wrong with a configuration, and where.

use std::{fmt, path::PathBuf};

use super::environment::ENVIRONMENT_FILE;
use crate::text::hide_tokens;

/// Where a value came from. Later variants take precedence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The settings that the cluster's leader published.
    Leader,
    File {
        path: PathBuf,
        line: usize,
    },
    /// A variable in the service's environment file.
    ServiceVariable(String),
    Variable(String),
    Flag(&'static str),
}

impl Origin {
    pub fn outranks(&self, other: &Self) -> bool {
        std::mem::discriminant(self) != std::mem::discriminant(other) && self > other
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leader => f.write_str("the cluster's leader"),
            Self::ServiceVariable(name) => write!(f, "{name} in {ENVIRONMENT_FILE}"),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => f.write_str(name),
            Self::Flag(name) => write!(f, "--{name}"),
        }
    }
}

/// Every problem found, a line each.
#[derive(Debug, thiserror::Error)]
#[error("{}", hide_tokens(&.0.join("\n")))]
pub struct ConfigError(pub Vec<String>);

impl From<String> for ConfigError {
    fn from(problem: String) -> Self {
        Self(vec![problem])
    }
}
