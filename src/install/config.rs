//! The daemon's configuration file: written once, and the operator's from then on.

use std::path::PathBuf;

use toml::Table;

use super::{Error, host::Host};
use crate::config::{
    DEFAULT_FILE,
    export::{self, Exported},
};

pub const CONFIG: &str = DEFAULT_FILE;

pub const CLUSTER_NAME: &str = "cluster_name";
pub const NETWORK: &str = "hetzner.network";
pub const TOKEN_FILE: &str = "hetzner.token_file";
pub const TOKEN_SECRET: &str = "hetzner.token_secret";
pub const CLUSTER_CIDR: &str = "routes.cluster_cidr";
pub const ADDRESS_FAMILY: &str = "nodes.address_family";
pub const ENDPOINT_FLOATING_IP: &str = "api_endpoint.floating_ip";
pub const ENDPOINT_PRIVATE_IP: &str = "api_endpoint.private_ip";
pub const DATA_DIR: &str = "kubernetes.data_dir";

const HEADER: &str = "# Settings of hccmd. After a change, run `systemctl reload hccmd`.\n";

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

pub fn render(entries: &Exported) -> String {
    let settings = export::as_toml(entries);
    let gap = if settings.starts_with('[') { "\n" } else { "" };
    format!("{HEADER}{gap}{settings}")
}

#[cfg(test)]
mod tests {
    use fixtures::labels;

    use super::*;

    #[test]
    fn a_blank_line_comes_before_each_section() {
        assert_eq!(render(&Exported::new()), HEADER);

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
