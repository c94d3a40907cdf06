//! Adds and removes targets with no gap in service. It adds before it removes, where there is room.

use std::collections::BTreeSet;

use super::{Answer, Draft};
use crate::{
    controllers::{
        fleet::may_match,
        load_balancers::{
            blocker::Blocker,
            wish::{Situation, Targets, endpoint_sources, known_hosts},
        },
        services::request::Request,
    },
    model::{
        hetzner::{Health, LoadBalancer, Target, write::Change},
        ledger::TargetKey,
    },
    plan::Snapshot,
};

pub fn diff(
    mut draft: Draft<'_>,
    situation: &Situation<'_>,
    targets: &Targets<'_>,
    services: &[&Request<'_>],
) -> Answer {
    let balancer = draft.balancer;
    let is_unwanted = |target: &Target| {
        !is_wanted(targets, *target) && !is_spared(draft.snapshot, targets, *target)
    };
    let mut unwanted: Vec<Target> = situation.own_targets().filter(is_unwanted).collect();

    let mut additions = Vec::new();
    let mut refusals = 0;
    for target in missing(balancer, targets) {
        let Some(blocker) = draft.blocker(&Change::AddTarget(target)) else {
            additions.push(target);
            continue;
        };
        draft.block(blocker);
        refusals += 1;
        // It may be the new address of a Robot server, whose old one then has to serve on.
        if matches!(target, Target::Ip(_)) {
            unwanted.retain(|old| !matches!(old, Target::Ip(_)));
        }
    }
    if !unwanted.is_empty() && lacks_successors(balancer, targets, &unwanted, refusals) {
        unwanted.retain(|&old| !(targets.known.contains(&old.into()) && may_serve(balancer, old)));
        draft.block(Blocker::NoSuccessors);
    }
    if !unwanted.is_empty() && services.iter().any(|service| service.is_draining) {
        unwanted.clear();
        draft.block(Blocker::Draining);
    }

    if !additions.is_empty() {
        add(&mut draft, targets, additions, &mut unwanted, services);
    }
    for target in unwanted {
        draft.add(Change::RemoveTarget(target));
    }
    draft.finish()
}

pub fn remove_all(mut draft: Draft<'_>, situation: &Situation<'_>) -> Answer {
    for target in situation.own_targets() {
        draft.add(Change::RemoveTarget(target));
    }
    draft.finish()
}

/// The wanted targets that the load balancer does not reach in either way.
pub fn missing(balancer: &LoadBalancer, targets: &Targets<'_>) -> impl Iterator<Item = Target> {
    let is_present = |target: Target| {
        TargetKey::from(target)
            .ways()
            .any(|way| balancer.targets.contains(&way))
    };
    targets
        .wanted
        .keys()
        .copied()
        .filter(move |&target| !is_present(target))
}

fn is_wanted(targets: &Targets<'_>, target: Target) -> bool {
    TargetKey::from(target)
        .ways()
        .any(|way| targets.wanted.contains_key(&way))
}

fn is_spared(snapshot: &Snapshot, targets: &Targets<'_>, target: Target) -> bool {
    let Target::Server { id, .. } = target else {
        return targets.spares_all_ips;
    };
    // Hetzner drops a deleted server's target itself, so an unlisted server is one the list missed.
    let Some(server) = snapshot.inventory.servers.get(id) else {
        return true;
    };
    targets.spared.contains(&target.into())
        || targets
            .unidentified
            .iter()
            .any(|node| may_match(server, node))
}

/// On a full load balancer each takes the place of an unwanted one.
fn add(
    draft: &mut Draft<'_>,
    targets: &Targets<'_>,
    mut additions: Vec<Target>,
    unwanted: &mut Vec<Target>,
    services: &[&Request<'_>],
) {
    let balancer = draft.balancer;
    let mut free = balancer
        .kind
        .max_targets
        .saturating_sub(balancer.targets.len() + balancer.other_targets);
    let lacks_room = additions.len() > free + unwanted.len();
    let mut hosts = BTreeSet::new();
    if lacks_room && services.iter().any(|service| service.is_draining) {
        hosts = known_hosts(draft.snapshot, services);
        draft.block(Blocker::FullWhileDraining(
            endpoint_sources(services).collect(),
        ));
    }
    let is_host = |target: &Target| {
        targets
            .wanted
            .get(target)
            .is_some_and(|node| hosts.contains(node.name()))
    };
    // A pod's successor cannot wait for a drain that waits for it, so a Node without a pod makes
    // room.
    let mut idle = idle(balancer, targets, &hosts);
    additions.sort_by_key(|target| !is_host(target));
    for target in additions {
        let addition = Change::AddTarget(target);
        if free > 0 {
            free -= 1;
            draft.add(addition);
            continue;
        }
        let displaced = if is_host(&target) {
            idle.pop()
        } else {
            unwanted.pop()
        };
        match displaced {
            Some(old) => draft.replace(Change::RemoveTarget(old), addition),
            None => draft.block(Blocker::NoRoomForTarget),
        }
    }
}

/// Whether most of the targets that should take over from the unwanted ones cannot be added. One
/// refusal among working targets holds nothing up.
fn lacks_successors(
    balancer: &LoadBalancer,
    targets: &Targets<'_>,
    unwanted: &[Target],
    refusals: usize,
) -> bool {
    let staying = balancer
        .targets
        .iter()
        .copied()
        .filter(|target| !unwanted.contains(target));
    let serving = staying
        .filter(|&target| may_serve(balancer, target))
        .count();
    serving < refusals || serving == 0 && targets.has_unreachable
}

/// The present targets whose Nodes have no pod, with the most dispensable last.
fn idle(balancer: &LoadBalancer, targets: &Targets<'_>, hosts: &BTreeSet<&str>) -> Vec<Target> {
    let eligible = targets.wanted.iter().chain(&targets.surplus);
    let idle = eligible
        .filter(|(target, node)| balancer.targets.contains(target) && !hosts.contains(node.name()));
    idle.map(|(&target, _)| target).collect()
}

/// False only if it fails the check of every listener.
fn may_serve(balancer: &LoadBalancer, target: Target) -> bool {
    let states = balancer.health_of(target);
    states.is_empty() || !states.iter().all(Health::fails)
}
