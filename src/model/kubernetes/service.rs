//! Services as we read and change them.

use std::{fmt, net::IpAddr};

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1 as core,
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    condition::{Condition, Noted},
    floating::{self, FloatingSpec},
    helper::Helping,
    kinds::{Description, Need, Watched},
    owner::metadata_with_owners,
    store::Slim,
};
use crate::{
    Labels,
    config::{
        annotation_key::{self, Key},
        annotations::{HCCM_PREFIX, OWN_PREFIX},
    },
    model::Family,
    text::join,
};

pub const FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";
pub const CLASS: &str = "hccmd/hetzner";
/// Every cluster has this Service, and its UID names a cluster that has no configured name.
pub const API_SERVICE: &str = "default/kubernetes";
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub created: Timestamp,
    /// False once it is being deleted or has another type.
    pub wants_load_balancer: bool,
    /// Set while it wants Floating IPs in place of a load balancer.
    pub floating: Option<Box<FloatingSpec>>,
    /// Whether it names our class, which no other controller serves.
    pub has_class: bool,
    pub finalizers: Vec<String>,
    /// The known ones under HCCM's prefix and ours.
    pub annotations: Labels,
    /// What to say of the others there. It is worked out once, and not in every plan.
    pub unknown_annotations: Vec<String>,
    pub ports: Vec<ServicePort>,
    pub selector: Labels,
    /// What its labels say, as those of a helper's copy do too.
    pub labelled_as: Option<Helping>,
    /// Set where its labels, name and owner reference agree that it is a helper. A copy in another
    /// namespace can have all three, so `helper::find` is the way from an owner to its helpers.
    pub helping: Option<Helping>,
    pub publishes_unready: bool,
    pub restricts_sources: bool,
    pub local_traffic: bool,
    /// Its `loadBalancerIP`, which Kubernetes does not check.
    pub asked_ip: Option<String>,
    /// Its NodePorts then answer only over IPv6.
    pub is_ipv6_only: bool,
    pub has_session_affinity: bool,
    /// Only those of `API_SERVICE` are kept.
    pub cluster_ips: Vec<IpAddr>,
    pub ingress: Vec<Ingress>,
    pub warning: Noted,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: String,
    pub protocol: String,
    pub port: u16,
    pub node_port: u16,
    pub target_port: IntOrString,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ingress {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_mode: Option<String>,
}

impl Service {
    pub fn has_finalizer(&self) -> bool {
        self.finalizers
            .iter()
            .any(|finalizer| finalizer == FINALIZER)
    }

    pub fn has_floating_finalizer(&self) -> bool {
        self.finalizers.iter().any(|one| one == floating::FINALIZER)
    }

    pub fn published_ips(&self) -> impl Iterator<Item = IpAddr> {
        let ips = self.ingress.iter().filter_map(|entry| entry.ip.as_ref());
        ips.filter_map(|text| text.parse().ok())
    }

    pub fn published(&self, ip: IpAddr) -> Option<&Ingress> {
        self.ingress
            .iter()
            .find(|entry| entry.ip.as_ref().is_some_and(|text| text.parse() == Ok(ip)))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ServiceWire {
    #[serde(deserialize_with = "metadata_with_owners")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

crate::model::kubernetes::wire::resource!(ServiceWire, core::Service);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    r#type: String,
    load_balancer_class: Option<String>,
    load_balancer_source_ranges: Vec<String>,
    #[serde(rename = "loadBalancerIP")]
    load_balancer_ip: String,
    #[serde(rename = "clusterIPs")]
    cluster_ips: Vec<String>,
    ip_families: Vec<String>,
    session_affinity: String,
    external_traffic_policy: String,
    publish_not_ready_addresses: bool,
    selector: Labels,
    ports: Vec<ServicePort>,
}

impl Spec {
    fn floating(&self) -> FloatingSpec {
        let families = self.ip_families.iter();
        let ranges = self.load_balancer_source_ranges.iter();
        FloatingSpec {
            families: families.filter_map(|name| Family::named(name)).collect(),
            source_ranges: ranges.filter_map(|text| text.trim().parse().ok()).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    load_balancer: LoadBalancerStatus,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct LoadBalancerStatus {
    ingress: Vec<Ingress>,
}

impl Watched for Service {
    const ABOUT: Description = Description {
        plural: "Services",
        selector: None,
        need: Need::Always,
    };
}

impl Slim for Service {
    type Wire = ServiceWire;

    fn has_turned_since(&self, earlier: &Self) -> bool {
        self.has_finalizer() != earlier.has_finalizer()
            || self.has_floating_finalizer() != earlier.has_floating_finalizer()
    }

    fn slim(
        ServiceWire {
            metadata,
            spec,
            status,
        }: ServiceWire,
    ) -> Option<Self> {
        let labelled_as = metadata.labels.as_ref().and_then(Helping::of);
        let has_helpers_shape = spec.r#type == "NodePort" && spec.selector.is_empty();
        let helping = labelled_as
            .clone()
            .filter(|claim| has_helpers_shape && claim.is_borne_out(&metadata));
        let annotations = metadata.annotations.unwrap_or_default();
        let is_wanting = spec.r#type == "LoadBalancer" && metadata.deletion_timestamp.is_none();
        let is_floating = spec.load_balancer_class.as_deref() == Some(floating::CLASS);
        let floating = (is_wanting && is_floating).then(|| spec.floating().into());
        let mut ranges = spec.load_balancer_source_ranges;
        if ranges.is_empty() {
            ranges.extend(
                annotations
                    .get(SOURCE_RANGES)
                    .into_iter()
                    .flat_map(|text| text.split(','))
                    .map(Into::into),
            );
        }
        ranges.retain(|range| !range.trim().is_empty());
        let is_read = |key: &str| key.starts_with(HCCM_PREFIX) || key.starts_with(OWN_PREFIX);
        let mut known = Labels::new();
        let mut unknown = Vec::new();
        for (key, text) in annotations.into_iter().filter(|(key, _)| is_read(key)) {
            if matches!(Key::of(&key), Key::Unknown) {
                unknown.push(key);
            } else {
                known.insert(key, text);
            }
        }
        let is_api = metadata.namespace.as_deref().zip(metadata.name.as_deref())
            == API_SERVICE.split_once('/');
        let cluster_ips = if is_api { spec.cluster_ips } else { Vec::new() };
        let service = Self {
            cluster_ips: cluster_ips
                .iter()
                .filter_map(|ip| ip.parse().ok())
                .collect(),
            created: metadata
                .creation_timestamp
                .map(|time| time.0)
                .unwrap_or_default(),
            wants_load_balancer: is_wanting && !is_floating,
            floating,
            has_class: spec.load_balancer_class.as_deref() == Some(CLASS),
            finalizers: metadata.finalizers.unwrap_or_default(),
            annotations: known,
            unknown_annotations: annotation_key::complaints(&unknown),
            ports: spec.ports,
            labelled_as,
            helping,
            publishes_unready: spec.publish_not_ready_addresses,
            selector: spec.selector,
            restricts_sources: !ranges.is_empty()
                && ranges.iter().all(|range| range.trim() != "0.0.0.0/0"),
            local_traffic: spec.external_traffic_policy == "Local",
            asked_ip: Some(spec.load_balancer_ip.trim().to_owned()).filter(|ip| !ip.is_empty()),
            is_ipv6_only: spec.ip_families == ["IPv6"],
            has_session_affinity: spec.session_affinity == "ClientIP",
            ingress: status.load_balancer.ingress,
            warning: Noted::of(&status.conditions),
        };
        let is_ours = is_floating || spec.load_balancer_class.is_none_or(|class| class == CLASS);
        let is_open = is_wanting || service.has_finalizer() || service.warning.0.is_some();
        let is_marked = service.labelled_as.is_some() || service.has_floating_finalizer();
        (is_api || is_marked || is_ours && is_open).then_some(service)
    }
}

/// All go through the status subresource, which is the only right that HCCM's RBAC gives.
#[derive(Clone, Debug, PartialEq)]
pub enum ServiceChange {
    /// Each holds the whole new list of finalizers.
    Claim(Vec<String>),
    Release(Vec<String>),
    Publish(Vec<Ingress>),
}

impl ServiceChange {
    pub fn claim(service: &Service, finalizer: &str) -> Self {
        Self::Claim(
            service
                .finalizers
                .iter()
                .cloned()
                .chain([finalizer.to_owned()])
                .collect(),
        )
    }

    pub fn release(service: &Service, finalizer: &str) -> Self {
        Self::Release(
            service
                .finalizers
                .iter()
                .filter(|other| *other != finalizer)
                .cloned()
                .collect(),
        )
    }

    pub fn merge_patch(&self) -> Json {
        match self {
            Self::Claim(finalizers) => json!({"metadata": {"finalizers": finalizers}}),
            Self::Release(finalizers) => {
                json!({"metadata": {"finalizers": finalizers}, "status": {"loadBalancer": {"ingress": null}}})
            }
            Self::Publish(ingress) => json!({"status": {"loadBalancer": {"ingress": ingress}}}),
        }
    }
}

impl fmt::Display for ServiceChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claim(_) => f.write_str("add the finalizer"),
            Self::Release(_) => f.write_str("remove the finalizer"),
            Self::Publish(ingress) if ingress.is_empty() => f.write_str("withdraw the addresses"),
            Self::Publish(ingress) => {
                let words = |entry: &Ingress| {
                    let mode = entry.ip_mode.as_ref().map(|mode| format!(" ({mode})"));
                    [&entry.ip, &entry.hostname, &mode]
                        .into_iter()
                        .flatten()
                        .cloned()
                        .collect::<String>()
                };
                write!(f, "publish {}", join(ingress.iter().map(words)))
            }
        }
    }
}
