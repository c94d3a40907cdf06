//! k3s's flags. It turns its files into flags and puts them before those of its command line.

use std::{collections::BTreeMap, net::IpAddr, path::PathBuf};

use ipnet::{IpNet, Ipv4Net};
use serde_json::Value;

use super::DEFAULT_DATA_DIR;
use crate::{
    config::environment::Variables,
    install::{Error, arguments},
};

const DEFAULT_POD_RANGE: &str = "10.42.0.0/16";

/// The variables that stand in for a flag that matters here.
pub const VARIABLES: [(&str, &str); 3] = [
    ("K3S_DATA_DIR", "data-dir"),
    ("K3S_VPN_AUTH", "vpn-auth"),
    ("K3S_VPN_AUTH_FILE", "vpn-auth-file"),
];

/// The IP versions of the pods.
#[derive(Clone, Copy, PartialEq)]
pub enum Stack {
    Ipv4,
    Ipv6,
    Ipv4ThenIpv6,
    Ipv6ThenIpv4,
}

impl Stack {
    pub fn is_dual(self) -> bool {
        matches!(self, Self::Ipv4ThenIpv6 | Self::Ipv6ThenIpv4)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Flags(BTreeMap<String, Vec<String>>);

impl Flags {
    pub fn of_command_line(words: &[String]) -> Self {
        let mut words = words.iter().peekable();
        let mut flags = Self::default();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                continue;
            }
            let flag = word.trim_start_matches('-');
            if let Some((name, value)) = flag.split_once('=') {
                flags.list(name).push(value.into());
                continue;
            }
            // What is passed on to a component may itself be written as a flag.
            let value = words.next_if(|next| flag.ends_with("-arg") || !next.starts_with('-'));
            flags
                .list(flag)
                .push(value.map_or("true", String::as_str).into());
        }
        flags
    }

    /// A key replaces what earlier files said, unless it ends in `+`.
    pub fn merge_yaml(&mut self, text: &str) -> Result<(), Box<serde_saphyr::Error>> {
        let options =
            serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
        let file: Option<BTreeMap<String, Value>> =
            serde_saphyr::from_str_with_options(text, options)?;
        for (key, value) in file.unwrap_or_default() {
            let values = self.list(key.trim_end_matches('+'));
            if !key.ends_with('+') {
                values.clear();
            }
            let items = value
                .as_array()
                .map_or(std::slice::from_ref(&value), Vec::as_slice);
            let items = items.iter().filter(|item| !item.is_null());
            values.extend(items.map(|item| {
                item.as_str()
                    .map_or_else(|| item.to_string(), str::to_owned)
            }));
        }
        Ok(())
    }

    pub fn append(&mut self, later: &Self) {
        for (name, values) in &later.0 {
            self.list(name).extend_from_slice(values);
        }
    }

    pub fn fall_back_on(&mut self, variables: &Variables) {
        for (variable, name) in VARIABLES {
            if self.last(name).is_none()
                && let Some(value) = variables.get(variable)
            {
                self.list(name).push(value.clone());
            }
        }
    }

    pub fn values(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The value of a flag that takes only one.
    pub fn last(&self, name: &str) -> Option<&str> {
        self.values(name)
            .last()
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.last(name)
            .is_some_and(|value| ["true", "t", "1"].contains(&value.to_lowercase().as_str()))
    }

    /// The items of a flag that may repeat and may hold commas.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        let items = self.values(name).iter().flat_map(|value| value.split(','));
        items.map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn kubelet_arg(&self, name: &str) -> Option<&str> {
        let mut latest_first = self.values("kubelet-arg").iter().rev();
        latest_first.find_map(|arg| {
            arg.trim()
                .trim_start_matches('-')
                .strip_prefix(name)?
                .strip_prefix('=')
        })
    }

    pub fn disables_servicelb(&self) -> bool {
        self.items("disable").any(|item| item == "servicelb")
    }

    pub fn node_ips(&self) -> Vec<IpAddr> {
        self.items("node-ip")
            .filter_map(|item| item.parse().ok())
            .collect()
    }

    pub fn data_dir(&self) -> Result<PathBuf, Error> {
        let text = self.last("data-dir").unwrap_or(DEFAULT_DATA_DIR);
        arguments::parse_absolute_path(text).map_err(|_| Error::RelativeDataDir(text.into()))
    }

    /// Hetzner routes only IPv4, so of a dual-stack pair that range counts.
    pub fn pod_range(&self) -> Result<Ipv4Net, Error> {
        let mut ranges: Vec<&str> = self.items("cluster-cidr").collect();
        if ranges.is_empty() {
            ranges.push(DEFAULT_POD_RANGE);
        }
        let first = ranges
            .iter()
            .find_map(|range| arguments::parse_pod_range(range).ok());
        first.ok_or_else(|| Error::NoPodRange(ranges.join(",")))
    }

    /// `None` where `cluster-cidr` is not given, as on an agent.
    pub fn stack(&self) -> Option<Stack> {
        let ranges: Vec<IpNet> = self
            .items("cluster-cidr")
            .filter_map(|item| item.parse().ok())
            .collect();
        let is_ipv4 = |range: &IpNet| range.addr().is_ipv4();
        Some(match ranges.first()? {
            IpNet::V4(_) if ranges.iter().all(is_ipv4) => Stack::Ipv4,
            IpNet::V4(_) => Stack::Ipv4ThenIpv6,
            IpNet::V6(_) if ranges.iter().any(is_ipv4) => Stack::Ipv6ThenIpv4,
            IpNet::V6(_) => Stack::Ipv6,
        })
    }

    fn list(&mut self, name: &str) -> &mut Vec<String> {
        let long_name = match name {
            "c" => "config",
            "d" => "data-dir",
            "i" => "node-ip",
            other => other,
        };
        self.0.entry(long_name.into()).or_default()
    }
}
