//! Where a Service's pods run. Only read when a load balancer cannot hold every Node.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::discovery::v1::EndpointSlice, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::api::ListParams;
use serde::Deserialize;

use super::{ApiServer, api};
use crate::model::kubernetes::{ObjectRef, wire::slim_metadata};

#[derive(Clone, Debug, Deserialize)]
struct Slice {
    #[serde(deserialize_with = "slim_metadata")]
    metadata: ObjectMeta,
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint {
    node_name: Option<String>,
}

crate::model::kubernetes::wire::resource!(Slice, EndpointSlice);

pub async fn node_names(
    server: &impl ApiServer,
    service: &ObjectRef,
) -> kube::Result<BTreeSet<String>> {
    let of_service =
        ListParams::default().labels(&format!("kubernetes.io/service-name={}", service.name));
    let slices: Vec<Slice> = api::list(server, service.namespace.as_deref(), &of_service).await?;
    let endpoints = slices
        .into_iter()
        .flat_map(|slice| slice.endpoints.unwrap_or_default());
    Ok(endpoints
        .filter_map(|endpoint| endpoint.node_name)
        .collect())
}
