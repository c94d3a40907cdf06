//! Where each setting's value came from.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use super::{
    environment::ENVIRONMENT_FILE,
    export,
    knob::{Knob, knobs},
    settings::Settings,
};
use crate::text;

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

    fn layer(&self) -> String {
        match self {
            Self::Leader => self.to_string(),
            Self::File { path, .. } => path.display().to_string(),
            Self::ServiceVariable(_) => ENVIRONMENT_FILE.into(),
            Self::Variable(_) => "variables".into(),
            Self::Flag(_) => "flags".into(),
        }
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

/// Where each setting that is not at its default came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origins(pub(super) BTreeMap<String, Origin>);

impl Origins {
    pub fn of(&self, key: &str) -> Option<String> {
        self.0.get(key).map(Origin::to_string)
    }

    /// Whether a file sets anything that the leader would publish.
    pub fn has_shared_file_setting(&self) -> bool {
        let is_in_file = |knob: &Knob| matches!(self.0.get(&knob.key), Some(Origin::File { .. }));
        knobs()
            .iter()
            .any(|knob| export::is_shared(knob) && is_in_file(knob))
    }

    /// The layers that set anything, weakest first.
    pub fn layers(&self) -> Vec<String> {
        let mut origins: Vec<&Origin> = self.0.values().collect();
        origins.sort();

        let mut layers: Vec<String> = origins.into_iter().map(Origin::layer).collect();
        layers.dedup();
        layers
    }

    /// Each setting's key, value and source.
    pub fn rows(&self, settings: &Settings) -> impl Iterator<Item = [String; 3]> {
        knobs().into_iter().map(|knob| {
            let source = self.of(&knob.key).unwrap_or_else(|| "default".into());
            [knob.key, text::hide_tokens(&(knob.show)(settings)), source]
        })
    }
}
