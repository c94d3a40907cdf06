//! Where a Service's pods run. Only read when a load balancer cannot hold every Node.

use std::collections::BTreeSet;

use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::{Api, Client, api::ListParams};

use super::ObjectRef;

pub async fn node_names(client: Client, service: &ObjectRef) -> kube::Result<BTreeSet<String>> {
    let api = Api::<EndpointSlice>::namespaced(client, service.namespace.as_deref().unwrap_or_default());
    let slices = api
        .list(&ListParams::default().labels(&format!("kubernetes.io/service-name={}", service.name)))
        .await?;
    let endpoints =
        slices.into_iter().flat_map(|slice| Option::from(slice.endpoints).unwrap_or_else(Vec::new));
    Ok(endpoints.filter_map(|endpoint| endpoint.node_name).collect())
}
