//! The systemd unit that runs k3s. Installers name it freely, so it is known by its command.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    Role,
    process::role_of,
    variables::{self, Misread},
};
use crate::{
    config::environment::Variables,
    install::{Error, host::Host},
};

pub use super::process::Service;

/// A file in an earlier one hides its namesakes in the later ones.
const DIRECTORIES: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

pub struct Unit {
    pub name: String,
    pub role: Role,
    pub arguments: Vec<String>,
    pub variables: Variables,
    /// Each with its environment file.
    pub misread: Vec<(PathBuf, Misread)>,
}

impl Unit {
    /// Of several, one that runs beats one that is enabled, and that a leftover. Then `preferred`
    /// decides.
    pub fn find(host: &Host, preferred: Role) -> Result<Option<Self>, Error> {
        let mut units = Vec::new();
        for (name, path) in files_by_name(host, DIRECTORIES.map(PathBuf::from), ".service")? {
            match Self::read(host, &name, &path) {
                Ok(Some(unit)) => units.push(unit),
                Ok(None) => {}
                Err(error) if name.contains("k3s") => return Err(error),
                // Another program's unit need not be readable.
                Err(_) => {}
            }
        }
        Ok(units.into_iter().max_by_key(|unit| {
            let is_running = started_at(host, &unit.name).is_some();
            let is_enabled = host.has(format!(
                "/etc/systemd/system/multi-user.target.wants/{}",
                unit.name
            ));
            (is_running, is_enabled, unit.role == preferred)
        }))
    }

    fn read(host: &Host, name: &str, path: &Path) -> Result<Option<Self>, Error> {
        let is_masked = host
            .link_target(path)
            .is_some_and(|target| target == Path::new("/dev/null"));
        if is_masked || name.ends_with("@.service") {
            return Ok(None);
        }
        let mut service = Service::default();
        let directories =
            DIRECTORIES.map(|directory| Path::new(directory).join(format!("{name}.d")));
        let drop_ins = files_by_name(host, directories, ".conf")?;
        for path in [path.to_owned()].into_iter().chain(drop_ins.into_values()) {
            service.merge(name, &host.read_typed_text(path)?.unwrap_or_default());
        }
        // Spares other programs' environment files from being read.
        if !name.contains("k3s") && !service.command.contains("k3s") {
            return Ok(None);
        }

        let mut misread = Vec::new();
        for path in &service.environment_files {
            let file = host.read_typed_text(path)?.unwrap_or_default();
            let lines = variables::merge_file(&mut service.variables, &file);
            misread.extend(lines.into_iter().map(|line| (path.clone(), line)));
        }
        let arguments = service.arguments_of_k3s();
        // A wrapper script hides the command, which leaves the names of k3s's install script.
        let role = match (role_of(&arguments), name) {
            (Some(role), _) => role,
            (None, "k3s.service") => Role::Server,
            (None, "k3s-agent.service") => Role::Agent,
            (None, _) => return Ok(None),
        };
        Ok(Some(Self {
            name: name.into(),
            role,
            arguments,
            variables: service.variables,
            misread,
        }))
    }
}

/// When a running unit was started: systemd makes this link at each start, and removes it at the
/// end.
pub fn started_at(host: &Host, unit: &str) -> Option<SystemTime> {
    host.modified(format!("/run/systemd/units/invocation:{unit}"))
}

fn files_by_name(
    host: &Host,
    directories: impl IntoIterator<Item = PathBuf>,
    ending: &str,
) -> Result<BTreeMap<String, PathBuf>, Error> {
    let mut files = BTreeMap::new();
    for directory in directories {
        for path in host.list(&directory)? {
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            if name.ends_with(ending) {
                files.entry(name).or_insert(path);
            }
        }
    }
    Ok(files)
}
