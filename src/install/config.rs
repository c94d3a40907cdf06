//! The daemon's configuration file: written once, and the operator's from then on.

use std::path::{Component, Path, PathBuf};

use ipnet::Ipv4Net;
use toml::{Table, Value};

use super::Error;
use super::host::Host;

pub const CONFIG: &str = "/etc/hccmd/config.toml";

pub const CLUSTER_NAME: &str = "cluster_name";
pub const NETWORK: &str = "hetzner.network";
pub const TOKEN_FILE: &str = "hetzner.token_file";
pub const CLUSTER_CIDR: &str = "routes.cluster_cidr";
pub const DATA_DIR: &str = "kubernetes.data_dir";

const HEADER: &str = "# Settings of hccmd. After a change, run `systemctl reload hccmd`.\n";

/// A dotted key and its value, which is always text: a network may be named `true` or `007`.
pub type Setting = (&'static str, String);

pub struct Config {
    path: PathBuf,
    table: Table,
}

impl Config {
    pub fn load(host: &Host) -> Result<Option<Self>, Error> {
        if !host.has(CONFIG) {
            return Ok(None);
        }
        let path = host.locate(CONFIG);
        let text = host.read_text(CONFIG)?.unwrap_or_default();
        match text.parse::<Table>() {
            Ok(table) => Ok(Some(Self { path, table })),
            Err(error) => {
                let before = error.span().and_then(|span| text.get(..span.start));
                Err(Error::Syntax { path, line: before.map(|text| text.split('\n').count() as u64) })
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        let value = match key.split_once('.') {
            Some((section, name)) => self.table.get(section)?.get(name)?,
            None => self.table.get(key)?,
        };
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// Whether the operator has given the pod range, or needs none.
    pub fn settles_routes(&self) -> bool {
        self.get(CLUSTER_CIDR).is_some() || self.get("routes.enabled").as_deref() == Some("false")
    }

    pub fn require(&self, (key, value): &Setting) -> Result<(), Error> {
        if self.get(key).as_ref() == Some(value) {
            return Ok(());
        }
        Err(Error::ConfigConflict { path: self.path.clone(), key, value: quoted(value) })
    }
}

/// Top-level keys must come first, and those of one section together.
pub fn render(settings: &[Setting]) -> String {
    let mut text = HEADER.to_owned();
    let mut current_section = "";
    for (key, value) in settings {
        let (section, name) = key.split_once('.').unwrap_or(("", key));
        if section != current_section {
            text += &format!("\n[{section}]\n");
            current_section = section;
        }
        text += &format!("{name} = {}\n", quoted(value));
    }
    text
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

pub fn parse_network(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err("give the network's name or ID, or leave out --network");
    }
    Ok(text.into())
}

pub fn parse_cluster_name(text: &str) -> Result<String, &'static str> {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let inner = text.chars().all(|c| alphanumeric(c) || "-_.".contains(c));
    if text.len() <= 63 && inner && text.starts_with(alphanumeric) && text.ends_with(alphanumeric) {
        return Ok(text.into());
    }
    Err("it becomes a Hetzner label: use up to 63 letters and digits, with `-`, `_` or `.` between them")
}

pub fn parse_pod_range(text: &str) -> Result<Ipv4Net, &'static str> {
    text.trim()
        .parse()
        .map(|range: Ipv4Net| range.trunc())
        .map_err(|_| "give an IPv4 range such as 10.42.0.0/16")
}

pub fn parse_data_dir(text: &str) -> Result<PathBuf, &'static str> {
    let path = Path::new(text);
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return Err("give an absolute path without `..`");
    }
    Ok(path.components().collect())
}
