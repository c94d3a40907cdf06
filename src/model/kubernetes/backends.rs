//! Where the ready pods of a Service with a Floating IP run, from one of its EndpointSlices.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::discovery::v1::{EndpointConditions, EndpointSlice},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::Deserialize;

use super::{
    kinds::{Description, Need, Watched},
    slice::SERVICE_LABEL,
    store::Slim,
    wire::slim_metadata,
};
use crate::model::Family;

/// The names of Services, in whichever namespace.
pub type ServiceNames = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Backends {
    pub service: String,
    pub family: Family,
    pub nodes: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackendsWire {
    #[serde(deserialize_with = "slim_metadata")]
    metadata: ObjectMeta,
    #[serde(default)]
    address_type: String,
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Endpoint {
    node_name: Option<String>,
    conditions: EndpointConditions,
}

crate::model::kubernetes::wire::resource!(BackendsWire, EndpointSlice);

/// A Service's name is a DNS label, so it needs no escaping.
pub fn selector(services: &ServiceNames) -> String {
    let names: Vec<&str> = services.iter().map(String::as_str).collect();
    format!("{SERVICE_LABEL} in ({})", names.join(","))
}

impl Watched for Backends {
    const ABOUT: Description = Description {
        plural: "the EndpointSlices of Services with a Floating IP",
        selector: None,
        need: Need::WithFloatingIps,
    };
}

impl Slim for Backends {
    type Wire = BackendsWire;

    fn slim(wire: BackendsWire) -> Option<Self> {
        // With publishNotReadyAddresses, a terminating pod is called ready.
        let stays = |one: &Endpoint| {
            one.conditions.ready != Some(false) && one.conditions.terminating != Some(true)
        };
        let endpoints = wire.endpoints.into_iter().flatten().filter(stays);
        Some(Self {
            service: wire.metadata.labels?.remove(SERVICE_LABEL)?,
            family: Family::named(&wire.address_type)?,
            nodes: endpoints.filter_map(|one| one.node_name).collect(),
        })
    }
}
