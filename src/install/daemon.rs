//! The settings that the daemon will run with, and those that the installer's variables ask for.

use std::path::{Path, PathBuf};

use super::{
    Error,
    config::{CONFIG, Config},
    host::Host,
    k3s::variables,
    robot,
};
use crate::config::{
    self as loader, Settings, Sources, Warning,
    environment::{ENVIRONMENT_FILE, Variables},
    export::{self, Exported},
    flags::Flags,
};

const PREFIXES: [&str; 3] = ["HCCMD_", "HCLOUD_", "ROBOT_"];
const TOKEN_VARIABLES: [&str; 2] = ["HCLOUD_TOKEN", "HCLOUD_TOKEN_FILE"];
/// An agent runs no daemon, and only looks for its address.
const AGENT_VARIABLES: [&str; 2] = ["HCLOUD_NETWORK", "HCLOUD_METADATA_ENDPOINT"];

/// A variable of the installer's, as a setting.
pub struct Asked {
    pub variable: String,
    pub key: String,
    pub value: String,
}

pub struct Daemon {
    /// Without the installer's flags.
    pub settings: Settings,
    pub asked: Vec<Asked>,
    /// Where the installer finds the metadata service. Its own variable counts even if it is not
    /// saved.
    pub lookup: Settings,
    origins: loader::Origins,
    doubts: Vec<String>,
}

impl Daemon {
    pub fn of_server(host: &Host, config: Option<&Config>) -> Result<Self, Error> {
        let mut given = settings_among(variables::of_process());
        let mut daemon = Self::of_variables(&given)?;

        let mut file = None;
        if config.is_some() {
            file = Some(host.locate(CONFIG));
            given.clear();
        }
        let environment = host.read_typed_text(ENVIRONMENT_FILE)?.unwrap_or_default();
        let misread = variables::merge_file(&mut given, &environment);
        daemon.doubts.extend(
            misread
                .iter()
                .map(|line| line.advice(Path::new(ENVIRONMENT_FILE))),
        );
        let effective = load(file, settings_among(given))?;
        if daemon.lookup.metadata_endpoint.is_none() {
            daemon.lookup = effective.settings.clone();
        }
        Ok(Self {
            settings: effective.settings,
            origins: effective.origins,
            ..daemon
        })
    }

    pub fn of_agent() -> Result<Self, Error> {
        let mut given = variables::of_process();
        given.retain(|name, _| AGENT_VARIABLES.contains(&name.as_str()));
        Self::of_variables(&given)
    }

    fn of_variables(given: &Variables) -> Result<Self, Error> {
        let loaded = load(None, given.clone())?;
        let mut asked = Vec::new();
        for [key, value, variable] in loaded.origins.rows(&loaded.settings) {
            if !given.contains_key(&variable) {
                continue;
            }
            if value.contains("<hidden>") {
                return Err(Error::TokenAsSetting(variable));
            }
            asked.push(Asked {
                variable,
                key,
                value,
            });
        }

        let mut doubts: Vec<String> = loaded.warnings.iter().map(Warning::to_string).collect();
        for name in given.keys() {
            let is_used = asked.iter().any(|asked| asked.variable == *name);
            let is_explained = doubts
                .iter()
                .any(|warning| warning.starts_with(&format!("{name} ")));
            if !is_used && !is_explained {
                doubts.push(format!("{name} sets nothing in hccmd, and is not saved"));
            }
        }
        let lookup = loaded.settings.clone();
        Ok(Self {
            settings: loaded.settings,
            asked,
            lookup,
            origins: loaded.origins,
            doubts,
        })
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.origins.of(key).is_some()
    }

    /// Adds the variables to what a new configuration will hold, and says what became of each.
    pub fn save(&self, entries: &mut Exported, notes: &mut Vec<String>) {
        let mut saved = Vec::new();
        for Asked {
            variable,
            key,
            value,
        } in &self.asked
        {
            if entries.entry(key.clone()).or_insert_with(|| value.clone()) == value {
                saved.push(variable.as_str());
            } else {
                notes.push(format!(
                    "{variable} is not saved, because a flag says otherwise"
                ));
            }
        }
        if !saved.is_empty() {
            notes.push(format!(
                "{CONFIG} takes these from the environment: {}",
                saved.join(", ")
            ));
        }
        notes.extend_from_slice(&self.doubts);
    }

    /// An existing configuration is the operator's, so they are told what it lacks.
    pub fn note_unsaved(&self, notes: &mut Vec<String>) {
        let rows: Vec<[String; 3]> = self.origins.rows(&self.settings).collect();
        for Asked {
            variable,
            key,
            value,
        } in &self.asked
        {
            if !rows.iter().any(|row| row[0] == *key && row[1] == *value) {
                notes.push(format!(
                    "{variable} is not saved, because {CONFIG} is never overwritten; set `{key} = \
                     {}` in it",
                    export::toml_value(key, value)
                ));
            }
        }
        notes.extend_from_slice(&self.doubts);
    }
}

/// Leaves out the secrets, and `KUBECONFIG`, which in a shell is the administrator's.
fn settings_among(mut variables: Variables) -> Variables {
    variables.retain(|name, _| {
        let is_secret = TOKEN_VARIABLES.contains(&name.as_str()) || robot::is_variable(name);
        !is_secret && PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    variables
}

fn load(file: Option<PathBuf>, mut variables: Variables) -> Result<loader::Config, Error> {
    // These beat the `_file` settings, whose files may not be written yet.
    for secret in ["HCLOUD_TOKEN", "ROBOT_USER", "ROBOT_PASSWORD"] {
        variables.insert(secret.into(), "placeholder".into());
    }
    let flags = Flags {
        config: Some(file.unwrap_or_else(|| "/dev/null".into())),
        ..Flags::default()
    };
    let sources = Sources { flags, variables };
    let mut loaded = sources.load().map_err(Error::BadSettings)?;
    // Any other warning might be about the placeholders.
    loaded
        .warnings
        .retain(|warning| matches!(warning, Warning::UnknownVariable { .. }));
    Ok(loaded)
}
