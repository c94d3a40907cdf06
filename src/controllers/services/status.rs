//! What a Service is told: its addresses, and that it may go.

use std::net::IpAddr;

use super::request::Request;
use crate::{
    config::{Protocol, annotations::IpMode},
    model::{
        Reason,
        hetzner::{Certificate, Listener, LoadBalancer},
        kubernetes::{
            Notice,
            service::{FINALIZER, Ingress, ServiceChange},
        },
    },
    plan::{Job, Planner, Source, Step},
};

/// `listeners` are the Service's own, as they exist.
pub fn publish(
    planner: &mut Planner<'_>,
    request: &Request<'_>,
    balancer: &LoadBalancer,
    listeners: &[&Listener],
) {
    let ingress = ingress(request, balancer, listeners);
    if ingress.is_empty() && !balancer.public_enabled && request.annotations.disable_private_ingress
    {
        let message = "The load balancer has no public interface, and its private address is not \
                       to be published, so the Service stays pending. Set the annotation \
                       disable-private-ingress=false, or hostname";
        request.warn(planner, Reason::NothingToPublish, message);
    }
    if ingress != request.service.ingress {
        let change = ServiceChange::Publish(ingress);
        let notice = Notice::new(
            request.reference(),
            Reason::EnsuredLoadBalancer,
            format!("Served by {:?}: {change}", balancer.name),
        );
        planner.submit(Job::on(
            request.reference(),
            vec![
                Step::service(request.service, change),
                Step::Announce(notice),
            ],
        ));
    }
}

/// For a Service that the load balancer called `name` does not serve. One that it is leaving still
/// may.
pub fn withdraw(planner: &mut Planner<'_>, request: &Request<'_>, name: &str) {
    let snapshot = planner.snapshot;
    let is_served_elsewhere = snapshot
        .ledger
        .records_of(request.uid())
        .any(|(id, record)| {
            let is_another = snapshot
                .inventory
                .load_balancers
                .get(id)
                .is_some_and(|other| other.name != name);
            is_another && !record.members[request.uid()].ports.is_empty()
        });
    if !request.service.ingress.is_empty() && !is_served_elsewhere {
        planner.submit(Job::on(
            request.reference(),
            vec![Step::service(
                request.service,
                ServiceChange::Publish(Vec::new()),
            )],
        ));
    }
}

/// What has become of a leaving Service's load balancer.
#[derive(Clone, Copy)]
pub enum Fate {
    Stays,
    None,
}

/// Lets a leaving Service go, after `steps`.
pub fn release(planner: &mut Planner<'_>, request: &Request<'_>, fate: Fate, mut steps: Vec<Step>) {
    if !request.service.has_finalizer()
        || !planner.snapshot.was_tried(&Source::all::<Certificate>())
    {
        return;
    }
    // In the middle of a move, the other load balancer must first have let it go.
    let snapshot = planner.snapshot;
    let is_listed = |id| snapshot.inventory.load_balancers.get(id).is_some();
    let holders = snapshot
        .ledger
        .records_of(request.uid())
        .filter(|(id, record)| is_listed(*id) && record.cluster == planner.cluster);
    if holders.count() > 1 {
        return;
    }
    let message = match fate {
        Fate::Stays => "Its listeners are removed; the load balancer stays",
        Fate::None => "It has no load balancer any more",
    };
    steps.push(Step::service(
        request.service,
        ServiceChange::release(request.service, FINALIZER),
    ));
    steps.push(Step::Announce(Notice::new(
        request.reference(),
        Reason::DeletedLoadBalancer,
        message,
    )));
    planner.submit(Job::on(request.reference(), steps));
}

fn ingress(
    request: &Request<'_>,
    balancer: &LoadBalancer,
    listeners: &[&Listener],
) -> Vec<Ingress> {
    let wanted = &request.annotations;
    if let Some(hostname) = &wanted.hostname {
        return vec![Ingress {
            hostname: Some(hostname.0.clone()),
            ..Ingress::default()
        }];
    }
    let mut ips = Vec::new();
    if balancer.public_enabled {
        ips.extend(balancer.ipv4.ip);
        if !wanted.ipv6_disabled {
            ips.extend(balancer.ipv6.ip);
        }
    }
    if let Some(attachment) = &balancer.attachment
        && !wanted.disable_private_ingress
    {
        ips.push(IpAddr::V4(attachment.ip));
    }

    // With VIP, kube-proxy answers for the address itself: callers in the cluster skip PROXY and
    // TLS, and under IPVS the Nodes swallow their replies to health checks.
    let must_pass_through = listeners
        .iter()
        .any(|listener| listener.proxyprotocol || listener.protocol == Protocol::Https);
    let mode = |ip: IpAddr| match (wanted.ip_mode, request.service.published(ip)) {
        (Some(IpMode::Vip), _) => Some("VIP".into()),
        (None, Some(published)) if !must_pass_through => published.ip_mode.clone(),
        _ => Some("Proxy".into()),
    };
    ips.into_iter()
        .map(|ip| Ingress {
            ip: Some(ip.to_string()),
            hostname: None,
            ip_mode: mode(ip),
        })
        .collect()
}
