//! The daemon's configuration file: written once, and the operator's from then on.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    path::{Component, Path, PathBuf},
};

use ipnet::Ipv4Net;
use toml::Table;

use super::{Error, host::Host};
use crate::{
    config::export,
    text::{
        self,
        value::{ResourceName, Value as _},
    },
};

pub const CONFIG: &str = "/etc/hccmd/config.toml";

pub const CLUSTER_NAME: &str = "cluster_name";
pub const NETWORK: &str = "hetzner.network";
pub const TOKEN_FILE: &str = "hetzner.token_file";
pub const CLUSTER_CIDR: &str = "routes.cluster_cidr";
pub const ADDRESS_FAMILY: &str = "nodes.address_family";
pub const DATA_DIR: &str = "kubernetes.data_dir";

const HEADER: &str = "# Settings of hccmd. After a change, run `systemctl reload hccmd`.\n";

/// Values by their dotted keys.
pub type Entries = BTreeMap<String, String>;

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
        let text = host.read_typed_text(CONFIG)?.unwrap_or_default();
        match text.parse::<Table>() {
            Ok(table) => Ok(Some(Self { path, table })),
            Err(error) => {
                let before = error.span().and_then(|span| text.get(..span.start));
                Err(Error::Syntax {
                    path,
                    line: before.map(|text| text.split('\n').count() as u64),
                })
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        let value = match key.split_once('.') {
            Some((section, name)) => self.table.get(section)?.get(name)?,
            None => self.table.get(key)?,
        };
        Some(
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
        )
    }

    pub fn require(&self, key: &str, value: &str) -> Result<(), Error> {
        if self.get(key).as_deref() == Some(value) {
            return Ok(());
        }
        Err(Error::ConfigConflict {
            path: self.path.clone(),
            key: key.into(),
            value: export::toml_value(key, value).to_string(),
        })
    }
}

pub fn render(entries: &Entries) -> String {
    let settings = export::as_toml(entries);
    let gap = if settings.starts_with('[') { "\n" } else { "" };
    format!("{HEADER}{gap}{settings}")
}

pub fn parse_interface(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_graphic() && c != '/');
    if text.is_empty() || !is_plain {
        return Err("give an interface's name as `ip link` shows it, such as enp7s0");
    }
    Ok(text.into())
}

pub fn parse_node_ip(text: &str) -> Result<IpAddr, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "give an address without a prefix length, such as 10.0.1.2")
}

pub fn parse_network(text: &str) -> Result<String, &'static str> {
    let text = text::clean(text);
    if text.is_empty() || ResourceName::parse(text).is_err() {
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
    Err(
        "it becomes a Hetzner label: use up to 63 letters and digits, with `-`, `_` or `.` between them",
    )
}

pub fn parse_pod_range(text: &str) -> Result<Ipv4Net, &'static str> {
    text.trim()
        .parse()
        .map(|range: Ipv4Net| range.trunc())
        .map_err(|_| "give an IPv4 range such as 10.42.0.0/16")
}

pub fn parse_absolute_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = Path::new(text);
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return Err("give an absolute path without `..`");
    }
    Ok(path.components().collect())
}

#[cfg(test)]
mod tests {
    use fixtures::labels;

    use super::*;

    #[test]
    fn a_blank_line_comes_before_each_section() {
        assert_eq!(render(&Entries::new()), HEADER);

        let mut entries = labels([(NETWORK, "a \"b\"\n"), ("robot.enabled", "true")]);
        let sections =
            "\n[hetzner]\nnetwork = \"\"\"\na \"b\"\n\"\"\"\n\n[robot]\nenabled = true\n";
        assert_eq!(render(&entries), format!("{HEADER}{sections}"));

        entries.insert("yield_to_hccm".into(), "false".into());
        assert_eq!(
            render(&entries),
            format!("{HEADER}yield_to_hccm = false\n{sections}")
        );
    }
}
