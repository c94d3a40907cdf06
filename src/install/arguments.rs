//! Reads the values of the installer's flags.

use std::{
    net::IpAddr,
    path::{Component, Path, PathBuf},
};

use ipnet::Ipv4Net;

use crate::{
    config::secret::SecretName,
    text::{
        self,
        value::{ResourceName, Value, is_label_value},
    },
};

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("give an interface's name as `ip link` shows it, such as enp7s0")]
    Interface,

    #[error("give an address without a prefix length, such as 10.0.1.2")]
    NodeIp,

    #[error("give the network's name or ID, or leave out --network")]
    Network,

    #[error(
        "it becomes a Hetzner label: use up to 63 letters and digits, with `-`, `_` or `.` between \
         them"
    )]
    ClusterName,

    #[error("give a name for a Floating IP, or a free address of the private network")]
    Endpoint,

    #[error("give a Secret as NAMESPACE/NAME, such as kube-system/hcloud")]
    SecretName,

    #[error("give an IPv4 range such as 10.42.0.0/16")]
    PodRange,

    #[error("give an absolute path without `..`")]
    Path,
}

pub fn parse_interface(text: &str) -> Result<String, Invalid> {
    let is_plain = text.chars().all(|c| c.is_ascii_graphic() && c != '/');
    if text.is_empty() || !is_plain {
        return Err(Invalid::Interface);
    }
    Ok(text.into())
}

pub fn parse_node_ip(text: &str) -> Result<IpAddr, Invalid> {
    text.trim().parse().map_err(|_| Invalid::NodeIp)
}

pub fn parse_network(text: &str) -> Result<String, Invalid> {
    let text = text::clean(text);
    if text.is_empty() || ResourceName::read(text).is_none() {
        return Err(Invalid::Network);
    }
    Ok(text.into())
}

pub fn parse_endpoint(text: &str) -> Result<String, Invalid> {
    // A URL or a port would become the name of a new Floating IP.
    let name = parse_network(text)
        .ok()
        .filter(|name| !name.contains([':', '/']));
    name.ok_or(Invalid::Endpoint)
}

pub fn parse_cluster_name(text: &str) -> Result<String, Invalid> {
    if text.is_empty() || !is_label_value(text) {
        return Err(Invalid::ClusterName);
    }
    Ok(text.into())
}

pub fn parse_secret_name(text: &str) -> Result<SecretName, Invalid> {
    SecretName::read(text::clean(text)).ok_or(Invalid::SecretName)
}

pub fn parse_pod_range(text: &str) -> Result<Ipv4Net, Invalid> {
    let range: Ipv4Net = text.trim().parse().map_err(|_| Invalid::PodRange)?;
    Ok(range.trunc())
}

pub fn parse_absolute_path(text: &str) -> Result<PathBuf, Invalid> {
    let path = Path::new(text);
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return Err(Invalid::Path);
    }
    Ok(path.components().collect())
}
