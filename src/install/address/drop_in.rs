//! The drop-in that tells k3s its address.

use std::net::IpAddr;

use serde_json::Value;

use crate::install::k3s::flags::Flags;

const DISCOVERED: &str = "# Found through the metadata service.\n";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    #[default]
    Operator,
    Metadata,
}

#[derive(Clone, Default, PartialEq)]
pub struct DropIn {
    pub source: Source,
    pub node_ips: Vec<IpAddr>,
    pub flannel_interface: Option<String>,
    /// Without its own cloud controller, k3s hands the kubelet a single `node-ip`, but not a pair.
    pub kubelet_ips: Vec<IpAddr>,
}

impl DropIn {
    pub fn parse(text: &str) -> Option<Self> {
        let mut flags = Flags::default();
        flags.merge_yaml(text).ok()?;
        let kubelet_ips = flags.kubelet_arg("node-ip").unwrap_or_default().split(',');
        Some(Self {
            source: if text.contains(DISCOVERED) {
                Source::Metadata
            } else {
                Source::Operator
            },
            node_ips: flags.node_ips(),
            flannel_interface: flags.last("flannel-iface").map(str::to_owned),
            kubelet_ips: kubelet_ips.filter_map(|ip| ip.parse().ok()).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.node_ips.is_empty() && self.flannel_interface.is_none() && self.kubelet_ips.is_empty()
    }

    pub fn as_flags(&self) -> String {
        let mut flags = Vec::new();
        if !self.node_ips.is_empty() {
            flags.push(format!("--node-ip={}", joined(&self.node_ips)));
        }
        if let Some(name) = &self.flannel_interface {
            flags.push(format!("--flannel-iface={name}"));
        }
        if !self.kubelet_ips.is_empty() {
            flags.push(format!(
                "--kubelet-arg=node-ip={}",
                joined(&self.kubelet_ips)
            ));
        }
        flags.join(" ")
    }

    pub fn render(&self) -> String {
        // A JSON string is YAML, and stays text whatever it holds.
        let quoted = |text: &str| Value::from(text).to_string();
        let mut text = String::new();
        if self.source == Source::Metadata {
            text += DISCOVERED;
        }
        if !self.node_ips.is_empty() {
            text += &format!("node-ip: {}\n", quoted(&joined(&self.node_ips)));
        }
        if let Some(name) = &self.flannel_interface {
            text += &format!("flannel-iface: {}\n", quoted(name));
        }
        if !self.kubelet_ips.is_empty() {
            let argument = format!("node-ip={}", joined(&self.kubelet_ips));
            text += &format!("kubelet-arg+:\n  - {}\n", quoted(&argument));
        }
        text
    }
}

/// k3s allows no space after the comma.
pub fn joined(ips: &[IpAddr]) -> String {
    ips.iter()
        .map(IpAddr::to_string)
        .collect::<Vec<String>>()
        .join(",")
}
