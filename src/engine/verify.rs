//! The fresh reads that come before something is destroyed.

use ipnet::IpNet;
use kube::api::{GetParams, ListParams};

use super::{Backend, apply::Stop};
use crate::{
    clients::kubernetes::{ApiServer, api},
    model::{
        hetzner::{Firewall, FloatingIp, Item, LoadBalancer, Server},
        kubernetes::{
            ObjectRef,
            node::{Node, NodeWire},
            service::{Service, ServiceWire},
            store::Slim,
        },
    },
    plan::Check,
};

pub async fn verify(backend: &impl Backend, check: &Check) -> Result<(), Stop> {
    let server = backend.kubernetes();
    let (holds, otherwise) = match check {
        Check::LoadBalancerUnchanged(planned) => {
            let current = find::<LoadBalancer>(backend, planned.id).await?;
            let is_unchanged = current.is_some_and(|current| current.is_configured_as(planned));
            (is_unchanged, "the load balancer has changed")
        }
        Check::FloatingIpUnchanged(planned) => {
            let current = find::<FloatingIp>(backend, planned.id).await?;
            (
                current.as_ref() == Some(planned),
                "the Floating IP has changed",
            )
        }
        Check::FirewallApplied(id, servers) => {
            let found = find::<Firewall>(backend, *id).await?;
            let is_applied = found.is_some_and(|one| servers.iter().all(|&id| one.applies_to(id)));
            (is_applied, "that firewall has been taken off")
        }
        Check::NoOtherFirewall(id, known) => {
            let found = find::<Server>(backend, *id).await?;
            let mut applied = found.iter().flat_map(|server| &server.firewalls);
            (applied.all(|id| known.contains(id)), "it has another")
        }
        Check::ServiceLeft(service) => {
            let found = find_service(server, service).await?;
            let is_back = found.is_some_and(|found| found.wants_load_balancer);
            (!is_back, "the Service is back")
        }
        Check::ServiceLeftAddress(service) => {
            let found = find_service(server, service).await?;
            let is_back = found.is_some_and(|found| found.floating.is_some());
            (!is_back, "the Service is back")
        }
        Check::PodRangeUnused { node, range } => {
            let request = api::collection::<NodeWire>(None).get(node, &GetParams::default());
            let found = match server.send(request).await {
                Err(kube::Error::Api(status)) if status.reason == "NotFound" => None,
                reply => Node::slim(reply?),
            };
            let is_back = found.is_some_and(|found| found.pod_cidrs.contains(&IpNet::V4(*range)));
            (!is_back, "the Node is back")
        }
    };
    if holds {
        Ok(())
    } else {
        Err(Stop::Outdated(otherwise.into()))
    }
}

async fn find<T: Item>(backend: &impl Backend, id: T::Id) -> Result<Option<T>, Stop> {
    let found = backend.find(id).await;
    found.map_err(|error| Stop::Failed(error.to_string()))
}

/// By a list, because HCCM's RBAC allows no get.
async fn find_service(
    server: &impl ApiServer,
    service: &ObjectRef,
) -> kube::Result<Option<Service>> {
    let by_name = ListParams::default().fields(&format!("metadata.name={}", service.name));
    let mut found: Vec<ServiceWire> =
        api::list(server, service.namespace.as_deref(), &by_name).await?;
    found.retain(|found| found.metadata.uid.as_ref() == Some(&service.uid.0));
    Ok(found.pop().and_then(Service::slim))
}
