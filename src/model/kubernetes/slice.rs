//! The EndpointSlices of helper Services, as we read them.

use std::{collections::BTreeMap, net::Ipv4Addr};

use k8s_openapi::{
    api::discovery::v1::EndpointSlice, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::Deserialize;

use super::{
    Uid,
    helper::Helping,
    kinds::{Description, Need, Watched},
    owner::{metadata_with_owners, owning_services},
    store::Slim,
};

pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";
pub const SLICE_SELECTOR: &str = "endpointslice.kubernetes.io/managed-by=hccmd";

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// What its labels say, as those of a copy do too.
    pub helping: Helping,
    /// The Service that kube-proxy gives these endpoints to.
    pub service: String,
    /// Whether an owner reference names that Service.
    pub is_owned: bool,
    /// From the Service's port to the endpoints'.
    pub ports: BTreeMap<u16, u16>,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub ip: Ipv4Addr,
    pub node: String,
    /// The pod's name and UID. `None` where the endpoint is the Node itself.
    pub pod: Option<(String, Uid)>,
    pub terminating: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SliceWire {
    #[serde(deserialize_with = "metadata_with_owners")]
    metadata: ObjectMeta,
    ports: Option<Vec<WirePort>>,
    endpoints: Option<Vec<WireEndpoint>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct WirePort {
    name: String,
    port: u16,
    protocol: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEndpoint {
    addresses: Vec<String>,
    node_name: String,
    target_ref: Option<k8s_openapi::api::core::v1::ObjectReference>,
    conditions: k8s_openapi::api::discovery::v1::EndpointConditions,
}

crate::model::kubernetes::wire::resource!(SliceWire, EndpointSlice);

impl Watched for Slice {
    const ABOUT: Description = Description {
        plural: "EndpointSlices",
        selector: Some(SLICE_SELECTOR),
        need: Need::WithPods,
    };
}

impl Slim for Slice {
    type Wire = SliceWire;

    fn slim(wire: SliceWire) -> Option<Self> {
        let is_tcp = |port: &WirePort| {
            port.protocol
                .as_ref()
                .is_none_or(|protocol| protocol == "TCP")
        };
        let port =
            |port: WirePort| Some((port.name.strip_prefix("port-")?.parse().ok()?, port.port));
        let endpoint = |wire: WireEndpoint| {
            Some(Endpoint {
                ip: wire.addresses.first()?.parse().ok()?,
                node: wire.node_name,
                pod: wire
                    .target_ref
                    .and_then(|pod| Some((pod.name?, Uid(pod.uid?)))),
                terminating: wire.conditions.ready == Some(false),
            })
        };
        let labels = wire.metadata.labels.as_ref()?;
        let service = labels.get(SERVICE_LABEL).cloned().unwrap_or_default();
        Some(Self {
            helping: Helping::of(labels)?,
            is_owned: owning_services(&wire.metadata).any(|owner| owner.name == service),
            service,
            ports: wire
                .ports
                .into_iter()
                .flatten()
                .filter(is_tcp)
                .filter_map(port)
                .collect(),
            endpoints: wire
                .endpoints
                .into_iter()
                .flatten()
                .filter_map(endpoint)
                .collect(),
        })
    }
}
