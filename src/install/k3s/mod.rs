//! k3s on this host: how it is started, what it is told, and whether it has run.

pub mod flags;
mod process;
pub mod unit;
pub mod variables;

use std::path::{Path, PathBuf};

use self::{flags::Flags, unit::Unit};
use super::{Error, arguments, host::Host};
use crate::config::environment::Variables;

pub const DEFAULT_DATA_DIR: &str = "/var/lib/rancher/k3s";
pub const DEFAULT_CONFIG: &str = "/etc/rancher/k3s/config.yaml";

/// These sort late, so that they add to the operator's lists instead of being replaced by them.
pub const CONTROLLER_DROP_IN: &str = "90-hccmd.yaml";
pub const ADDRESS_DROP_IN: &str = "91-hccmd-address.yaml";
pub const ENDPOINT_DROP_IN: &str = "92-hccmd-endpoint.yaml";

pub fn manifest_path(data_dir: &Path) -> PathBuf {
    data_dir.join("server/manifests/hccmd.yaml")
}

pub fn drop_in_directory(config_file: impl AsRef<Path>) -> PathBuf {
    config_file.as_ref().with_added_extension("d")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Server,
    Agent,
}

/// How much depends on the address that k3s has had on this host.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    NeverRan,
    Ran,
    EtcdMember,
}

pub struct K3s {
    /// `None` until k3s is installed.
    pub unit: Option<Unit>,
    pub config_file: PathBuf,
    role: Role,
    command_line: Flags,
    variables: Variables,
}

impl K3s {
    /// Without a unit, k3s is taken to be what its install script would make of our environment.
    pub fn find(host: &Host, role: Role, config_file: Option<&Path>) -> Result<Self, Error> {
        let unit = Unit::find(host, role)?;
        let variables = unit
            .as_ref()
            .map_or_else(variables::of_process, |unit| unit.variables.clone());
        let words = match &unit {
            Some(unit) => unit.arguments.clone(),
            None => variables::words(variables.get("INSTALL_K3S_EXEC").map_or("", String::as_str)),
        };
        let command_line = Flags::of_command_line(&words);

        // Unlike any other, this variable beats its flag.
        let told = variables
            .get("K3S_CONFIG_FILE")
            .or(command_line.values("config").first());
        let told = arguments::parse_absolute_path(told.map_or(DEFAULT_CONFIG, String::as_str));
        let is_certain = unit.as_ref().is_some_and(|unit| !unit.arguments.is_empty());
        let config_file = match (config_file, told) {
            (Some(given), Ok(told)) if is_certain && given != told => {
                return Err(Error::OtherK3sConfig(told));
            }
            (Some(given), _) => given.into(),
            (None, told) => told.map_err(|_| Error::UnusableK3sConfig)?,
        };
        Ok(Self {
            unit,
            config_file,
            role,
            command_line,
            variables,
        })
    }

    pub fn unit_name(&self) -> &str {
        match (&self.unit, self.role) {
            (Some(unit), _) => &unit.name,
            (None, Role::Server) => "k3s.service",
            (None, Role::Agent) => "k3s-agent.service",
        }
    }

    pub fn drop_in(&self, name: &str) -> PathBuf {
        drop_in_directory(&self.config_file).join(name)
    }

    /// What the operator has told k3s, leaving our drop-ins out.
    pub fn operators_flags(&self, host: &Host) -> Result<Flags, Error> {
        self.flags_with(host, &[(CONTROLLER_DROP_IN, ""), (ADDRESS_DROP_IN, "")])
    }

    /// What k3s would be told if the named drop-ins held these texts.
    pub fn flags_with(&self, host: &Host, drop_ins: &[(&str, &str)]) -> Result<Flags, Error> {
        let mut paths = host.list(&drop_in_directory(&self.config_file))?;
        paths.retain(|path| is_yaml(path) && !host.locate(path).is_dir());
        paths.extend(drop_ins.iter().map(|(name, _)| self.drop_in(name)));
        paths.sort();
        paths.dedup();
        paths.insert(0, self.config_file.clone());

        let mut flags = Flags::default();
        for path in paths {
            let text = match drop_ins.iter().find(|(name, _)| self.drop_in(name) == path) {
                Some((_, text)) => (*text).to_owned(),
                None => host.read_typed_text(&path)?.unwrap_or_default(),
            };
            flags.merge_yaml(&text).map_err(|error| Error::Syntax {
                path: host.locate(&path),
                line: error.location().map(|location| location.line()),
            })?;
        }
        flags.append(&self.command_line);
        flags.fall_back_on(&self.variables);
        Ok(flags)
    }

    pub fn history(&self, host: &Host, data_dir: &Path, flags: &Flags) -> History {
        // A mistyped --data-dir must not make a member of etcd look like a new host.
        let k3s_own = flags.data_dir().unwrap_or_else(|_| data_dir.into());
        let has = |path: &str| host.has(data_dir.join(path)) || host.has(k3s_own.join(path));
        let left_state = has("server/cred") || has("agent/containerd");
        if has("server/db/etcd/member") {
            History::EtcdMember
        } else if left_state || unit::started_at(host, self.unit_name()).is_some() {
            History::Ran
        } else {
            History::NeverRan
        }
    }
}

fn is_yaml(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
}
