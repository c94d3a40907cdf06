//! Nodes as we read and change them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fmt,
    net::IpAddr,
};

use ipnet::IpNet;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, NodeAddress};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    condition::{self, Condition, Noted},
    floating,
    kinds::{Description, Need, Watched},
    store::Slim,
    wire::Wire,
};
use crate::{
    Labels,
    text::{join, value::Value},
};

pub const UNINITIALIZED_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
pub const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";
pub const PROVIDED_IP: &str = "alpha.kubernetes.io/provided-node-ip";
pub const EXTERNAL_IPV6: &str = "instance.hetzner.cloud/external-ipv6";
pub const FOREIGN_LABEL: &str = "hccmd/foreign";
/// Marks a provider ID that we inferred for a Node which never asked for one.
pub const INFERRED: &str = "hccmd/inferred-provider-id";
pub const COPIED_LABELS: &str = "hccmd/copied-labels";
const K3S_ARGUMENTS: &str = "k3s.io/node-args";
const RKE2_ARGUMENTS: &str = "rke2.io/node-args";
const ROUTE_MADE: &str = "RouteCreated";
const ROUTE_MISSING: &str = "NoRouteCreated";

pub const HOSTNAME: &str = "Hostname";
pub const INTERNAL_IP: &str = "InternalIP";
pub const EXTERNAL_IP: &str = "ExternalIP";

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub created: Timestamp,
    pub deleting: bool,
    pub labels: Labels,
    /// Only those named above.
    pub annotations: Labels,
    /// The flags of k3s or RKE2, those from its files included.
    pub k3s_arguments: Option<Vec<String>>,
    pub is_rke2: bool,
    pub provider_id: Option<String>,
    pub taints: Vec<Taint>,
    pub pod_cidrs: Vec<IpNet>,
    pub addresses: Vec<NodeAddress>,
    /// The addresses of Services that its agent answers for.
    pub held_addresses: BTreeSet<IpAddr>,
    pub kubelet_port: u16,
    pub ready: bool,
    /// As its kubelet or the control plane has noted it.
    pub unready_since: Option<Timestamp>,
    pub network_unavailable: Option<bool>,
    /// A network plugin keeps that condition, as Cilium does, and would set it again.
    pub is_network_plugins: bool,
    pub warning: Noted,
}

impl Node {
    pub fn has_taint(&self, key: &str) -> bool {
        self.taints.iter().any(|taint| taint.key == key)
    }

    pub fn is_uninitialised(&self) -> bool {
        self.has_taint(UNINITIALIZED_TAINT)
    }

    pub fn is_foreign(&self) -> bool {
        self.labels
            .get(FOREIGN_LABEL)
            .is_some_and(|value| bool::read(value) == Some(true))
    }

    /// The kubelet's `--node-ip`.
    pub fn provided_ips(&self) -> Vec<IpAddr> {
        let text = self.annotations.get(PROVIDED_IP).map_or("", String::as_str);
        text.split(',')
            .filter_map(|ip| ip.trim().parse().ok())
            .filter(|ip: &IpAddr| !ip.is_unspecified())
            .collect()
    }

    /// Every value that k3s or RKE2 was given for a flag, under any of its names.
    pub fn k3s_flag(&self, names: &[&str]) -> Vec<&str> {
        let mut words = self.k3s_arguments.iter().flatten().map(String::as_str);
        let mut values = Vec::new();
        while let Some(word) = words.next() {
            let value = match word.split_once('=') {
                Some((name, value)) if names.contains(&name) => Some(value),
                _ if names.contains(&word) => words.next(),
                _ => None,
            };
            values.extend(
                value
                    .into_iter()
                    .flat_map(|list| list.split(','))
                    .map(str::trim),
            );
        }
        values
    }

    pub fn has_address(&self, ip: IpAddr) -> bool {
        self.addresses
            .iter()
            .any(|entry| entry.address.parse() == Ok(ip))
    }

    pub fn ips_of_type<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = IpAddr> + 'a {
        self.addresses
            .iter()
            .filter(move |entry| entry.type_ == kind)
            .filter_map(|entry| entry.address.parse().ok())
    }
}

pub type NodeWire = Wire<core::Node, Spec, Status>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
    #[serde(rename = "podCIDRs")]
    pod_cidrs: Vec<String>,
    taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Taint {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    effect: String,
    /// As text, because a `Timestamp` ends a day before the year 9999 does.
    #[serde(skip_serializing_if = "is_unwritable")]
    time_added: Option<String>,
}

impl Taint {
    pub fn no_schedule(key: &str) -> Self {
        Self {
            key: key.into(),
            effect: "NoSchedule".into(),
            ..Self::default()
        }
    }
}

/// The API server gives out years of other than four digits, but takes none back.
fn is_unwritable(time: &Option<String>) -> bool {
    time.as_ref().is_none_or(|text| text.find('-') != Some(4))
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    daemon_endpoints: core::NodeDaemonEndpoints,
    addresses: Vec<NodeAddress>,
    conditions: Vec<Condition>,
    node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    kubelet_version: String,
    #[serde(rename = "bootID")]
    boot_id: String,
}

impl Watched for Node {
    const ABOUT: Description = Description {
        plural: "Nodes",
        selector: None,
        need: Need::Always,
    };
}

impl Slim for Node {
    type Wire = NodeWire;

    fn has_turned_since(&self, earlier: &Self) -> bool {
        self.ready != earlier.ready
    }

    fn slim(
        Wire {
            metadata,
            spec,
            status,
            ..
        }: NodeWire,
    ) -> Option<Self> {
        let condition =
            |kind: &str| Condition::find(&status.conditions, kind).map(Condition::is_true);
        let is_read =
            |key: &str| [PROVIDED_IP, EXTERNAL_IPV6, INFERRED, COPIED_LABELS].contains(&key);
        let annotations = metadata.annotations.unwrap_or_default();
        let version = &status.node_info.kubelet_version;
        let is_rke2 = annotations.contains_key(RKE2_ARGUMENTS) || version.contains("+rke2");
        // k3s annotates a Node only after the kubelet has registered it. Until then, the version
        // tells.
        let k3s_arguments = match annotations
            .get(K3S_ARGUMENTS)
            .or(annotations.get(RKE2_ARGUMENTS))
        {
            Some(json) => Some(serde_json::from_str(json).unwrap_or_default()),
            None => (is_rke2 || version.contains("+k3s")).then(Vec::new),
        };
        let network_reason = Condition::find(&status.conditions, "NetworkUnavailable")
            .map(|own| own.reason.as_str());
        let stated_port = status
            .daemon_endpoints
            .kubelet_endpoint
            .as_ref()
            .and_then(|own| own.port.try_into().ok());
        Some(Self {
            created: metadata
                .creation_timestamp
                .map(|time| time.0)
                .unwrap_or_default(),
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels.unwrap_or_default(),
            k3s_arguments,
            is_rke2,
            held_addresses: floating::held_addresses(&annotations, &status.node_info.boot_id),
            annotations: annotations
                .into_iter()
                .filter(|(key, _)| is_read(key))
                .collect(),
            provider_id: spec.provider_id.filter(|id| !id.is_empty()),
            taints: spec.taints,
            pod_cidrs: spec
                .pod_cidrs
                .iter()
                .filter_map(|cidr| cidr.parse().ok())
                .collect(),
            kubelet_port: stated_port.filter(|&port| port != 0).unwrap_or(10_250),
            ready: condition("Ready") == Some(true),
            unready_since: Condition::find(&status.conditions, "Ready")
                .filter(|ready| !ready.is_true())
                .and_then(Condition::since),
            network_unavailable: condition("NetworkUnavailable"),
            is_network_plugins: !matches!(
                network_reason,
                None | Some("" | ROUTE_MADE | ROUTE_MISSING)
            ),
            warning: Noted::of(&status.conditions),
            addresses: status.addresses,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeChange {
    Addresses(Vec<NodeAddress>),
    NetworkUnavailable(bool),
    Edit(Box<NodeEdit>),
    Delete,
}

/// Changes outside the status. A `None` value removes the key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeEdit {
    pub provider_id: Option<String>,
    pub labels: Vec<(Cow<'static, str>, Option<String>)>,
    pub annotations: BTreeMap<&'static str, Option<String>>,
    pub taints: Option<Vec<Taint>>,
    /// Whether the new taints lack the cloud provider's.
    pub initialises: bool,
}

impl NodeEdit {
    pub fn merge_patch(&self) -> Json {
        let labels = BTreeMap::from_iter(self.labels.iter().cloned());
        let mut patch = json!({"metadata": {"labels": labels, "annotations": self.annotations}});
        if let Some(provider_id) = &self.provider_id {
            patch["spec"]["providerID"] = json!(provider_id);
        }
        if let Some(taints) = &self.taints {
            patch["spec"]["taints"] = json!(taints);
        }
        patch
    }
}

pub fn condition_patch(unavailable: bool) -> Json {
    let (reason, message) = if unavailable {
        (
            ROUTE_MISSING,
            "The Node's pod range has no route; its Events say why",
        )
    } else {
        (ROUTE_MADE, "The Node's pod range has a route")
    };
    condition::patch("NetworkUnavailable", unavailable, reason, message)
}

impl fmt::Display for NodeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Addresses(all) => {
                write!(
                    f,
                    "set addresses {}",
                    join(
                        all.iter()
                            .map(|one| format!("{} {}", one.type_, one.address))
                    )
                )
            }
            Self::NetworkUnavailable(unavailable) => {
                write!(f, "set NetworkUnavailable to {unavailable}")
            }
            Self::Delete => f.write_str("delete the Node"),
            Self::Edit(edit) => {
                let entry = |key: &str, value: &Option<String>| {
                    value
                        .as_ref()
                        .map_or_else(|| format!("{key}-"), |value| format!("{key}={value}"))
                };
                let labels = edit.labels.iter().map(|(key, value)| entry(key, value));
                let annotations = edit
                    .annotations
                    .iter()
                    .map(|(key, value)| entry(key, value));
                let provider_id = edit
                    .provider_id
                    .iter()
                    .map(|id| format!("provider ID {id}"));
                let taints = edit
                    .taints
                    .iter()
                    .map(|all| format!("taints [{}]", join(all.iter().map(|one| &one.key))));
                write!(
                    f,
                    "set {}",
                    join(provider_id.chain(taints).chain(labels).chain(annotations))
                )
            }
        }
    }
}
