//! A Service's finalizer, and the addresses that it publishes.

use std::net::IpAddr;

use super::{
    admission::{Facts, is_labelled_for},
    binding::Bindings,
    orders::Orders,
    wish,
};
use crate::{
    controllers::{
        firewall::{Filters, need_of_address},
        services::request::Request,
    },
    model::{
        Family, Reason,
        hetzner::{FloatingIp, FloatingIpId},
        kubernetes::{
            Notice,
            floating::FINALIZER,
            service::{Ingress, ServiceChange},
        },
    },
    plan::{Job, Planner, Source, Step},
};

/// Returns the families that it has an address of, published or not.
pub fn plan<'a>(
    planner: &mut Planner<'_>,
    facts: &Facts<'a>,
    bindings: &Bindings<'a>,
    filters: &Filters<'_>,
    orders: &Orders,
    request: &Request<'_>,
) -> Vec<Family> {
    if request.is_leaving() {
        release(planner, facts, orders, request);
        return Vec::new();
    }
    let service = request.service;
    let mut steps = Vec::new();
    if !service.has_floating_finalizer() {
        steps.push(Step::service(
            service,
            ServiceChange::claim(service, FINALIZER),
        ));
    }
    let mut ips = addresses(facts, bindings, request);
    let families = ips.iter().copied().map(Family::of).collect();
    ips.retain(|&ip| !awaits_firewall(facts, filters, request, Family::of(ip)));
    let ingress: Vec<Ingress> = ips.into_iter().map(entry).collect();
    if ingress != service.ingress {
        let change = ServiceChange::Publish(ingress);
        let message = format!("Served by Floating IPs: {change}");
        let notice = Notice::new(request.reference(), Reason::EnsuredLoadBalancer, message);
        steps.extend([Step::service(service, change), Step::Announce(notice)]);
    }
    planner.submit(Job::on(request.reference(), steps));
    families
}

/// Only a family's first address waits, so that the firewall never withdraws one.
fn awaits_firewall(
    facts: &Facts<'_>,
    filters: &Filters<'_>,
    request: &Request<'_>,
    family: Family,
) -> bool {
    let mut published = request.service.published_ips();
    facts.snapshot.settings.firewall_enabled
        && published.all(|ip| Family::of(ip) != family)
        && filters.shuts(&need_of_address(facts.snapshot, request.service, family))
}

/// Withdraws what would be open to the wrong sources, for when nothing can be read from Hetzner.
pub fn withhold(planner: &mut Planner<'_>, request: &Request<'_>) {
    let families = wish::families(request);
    let mut ips: Vec<IpAddr> = request.service.published_ips().collect();
    let count = ips.len();
    ips.retain(|&ip| families.contains(&Family::of(ip)));
    if ips.len() < count && !request.is_leaving() {
        let change = ServiceChange::Publish(ips.into_iter().map(entry).collect());
        let steps = vec![Step::service(request.service, change)];
        planner.submit(Job::on(request.reference(), steps));
    }
}

fn addresses<'a>(facts: &Facts<'a>, bindings: &Bindings<'a>, request: &Request<'_>) -> Vec<IpAddr> {
    let mut ips = Vec::new();
    for family in wish::families(request) {
        let mut published = request.service.published_ips();
        let shown = published.find(|&ip| Family::of(ip) == family);
        let mut groups = bindings
            .groups
            .values()
            .filter(|one| one.ip.family() == family);
        let bound = groups.find_map(|group| Some((group.ip, group.address_of(request)?)));
        ips.extend(match bound {
            Some((ip, address)) if facts.is_recorded_for(ip, request) => Some(address),
            // What it has serves on until the record is written.
            Some(_) => shown,
            None if bindings.undecided.contains(&(request.uid(), family)) => shown,
            None => None,
        });
    }
    ips
}

/// With `VIP`, kube-proxy forwards what arrives for the address.
fn entry(ip: IpAddr) -> Ingress {
    Ingress {
        ip: Some(ip.to_string()),
        hostname: None,
        ip_mode: Some("VIP".into()),
    }
}

fn release(planner: &mut Planner<'_>, facts: &Facts<'_>, orders: &Orders, request: &Request<'_>) {
    let snapshot = facts.snapshot;
    let list = Source::all::<FloatingIp>();
    if let Some(wait) = snapshot.wait_for_read(list, request.service.changed) {
        return planner.wait(wait);
    }
    let is_anothers = |id: FloatingIpId| {
        let listed = snapshot.inventory.floating_ips.get(id);
        listed.is_some_and(|ip| facts.other_owners(ip).next().is_some())
    };
    let mut records = snapshot.ledger.floating_ips.iter();
    let is_recorded =
        records.any(|(&id, record)| record.members.contains_key(request.uid()) && !is_anothers(id));
    let is_labelled = facts
        .ips()
        .any(|ip| is_labelled_for(ip, request) && facts.is_made_here(ip) && !is_anothers(ip.id));
    if is_recorded || is_labelled {
        return;
    }
    if let Some(wait) = orders.search(snapshot, request) {
        return planner.wait(wait);
    }
    let change = ServiceChange::release(request.service, FINALIZER);
    let message = "It has no Floating IP any more";
    let notice = Notice::new(request.reference(), Reason::DeletedLoadBalancer, message);
    let steps = vec![
        Step::service(request.service, change),
        Step::Announce(notice),
    ];
    planner.submit(Job::on(request.reference(), steps));
}
