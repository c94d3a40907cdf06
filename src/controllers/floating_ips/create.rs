//! Makes a Floating IP for a Service that has none of a family.

use std::collections::BTreeMap;

use crate::{
    Labels,
    controllers::{
        fleet::{Fleet, Identity},
        services::{eligibility::exclusion, request::Request},
    },
    model::{
        Family, Reason,
        hetzner::{FloatingIp, labels, write::Write},
    },
    plan::{Job, Planner, Source, Step},
};

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, request: &Request<'_>, family: Family) {
    let snapshot = planner.snapshot;
    if !request.service.has_floating_finalizer() {
        return;
    }
    // One may have been retained for it, or made by a request whose reply was lost.
    let list = Source::all::<FloatingIp>();
    if let Some(wait) = snapshot.wait_for_read(list, request.service.changed) {
        return planner.wait(wait);
    }
    let Some(location) = location(fleet, request) else {
        let message = "No Floating IP is made, because no Node that may hold it is a Cloud server. \
                       Add one, or correct node-selector or network-zone";
        return request.warn(planner, Reason::NoFloatingIPHolder, message);
    };
    let mut labels = Labels::new();
    labels::own(&mut labels, &planner.cluster, request.uid());
    if request.retains() {
        labels::set_retained_by(&mut labels, Some(&request.reference().key()));
    }
    let write = Write::CreateFloatingIp {
        // Names are unique, so a request that is repeated makes no second one.
        name: format!("{}-{}", request.default_name(), family.key()),
        family,
        location,
        labels,
    };
    match snapshot.obstacle(&write) {
        Some(obstacle) => {
            planner.note(obstacle.remarks(request.reference(), Reason::FloatingIPFailed))
        }
        None => planner.submit(Job::on(request.reference(), vec![Step::Hetzner(write)])),
    }
}

/// The one that is asked for, or else that of most Nodes which may hold it.
fn location(fleet: &Fleet<'_>, request: &Request<'_>) -> Option<String> {
    let wanted = &request.annotations;
    let has_only_zone = request.gives("network-zone") && !request.gives("location");
    if let Some(location) = &wanted.location
        && !has_only_zone
    {
        return Some(location.0.clone());
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    for machine in &fleet.machines {
        let Identity::Cloud(server) = machine.identity else {
            continue;
        };
        let zone = wanted.network_zone.as_ref();
        let is_in_zone = zone.is_none_or(|zone| zone.0 == server.location.network_zone);
        if is_in_zone && exclusion(machine.node, wanted).is_none() {
            *counts.entry(&server.location.name).or_default() += 1;
        }
    }
    let most = counts.into_iter().rev().max_by_key(|&(_, count)| count);
    most.map(|(name, _)| name.into())
}
