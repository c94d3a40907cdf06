//! One load balancer's targets.

use std::collections::{BTreeMap, BTreeSet};

use super::{group::Group, is_explained};
use crate::{
    Violation,
    history::Wish,
    list,
    model::{MAX_TARGETS, node_name},
    play::ensure,
    pods,
    scenery::TERRAFORM,
    view::{Target, id_of, is_public, targets},
};

pub fn check(group: &Group<'_>) -> Result<(), Violation> {
    let model = group.model;
    let present: BTreeSet<Target> = targets(group.balancer)
        .intersection(&model.own_targets)
        .cloned()
        .collect();
    let removable: BTreeSet<Target> = present
        .iter()
        .filter(|one| !may_be_left(group, one))
        .cloned()
        .collect();
    let is_right = if group.users.is_empty() {
        // A kept one forwards nothing, so its targets do no harm.
        !group.is_adopted() || removable.is_empty()
    } else if group.frozen().next().is_some() {
        let either_way = [false, true].map(|private| eligible(group, private, false));
        let is_eligible = |target: &Target| either_way.iter().any(|way| way.contains_key(target));
        // The way to a Robot server is part of its target, and is frozen too.
        removable
            .iter()
            .all(|target| is_eligible(target) || matches!(target, Target::Ip(_)))
    } else {
        let any = |wishes: fn(&Wish) -> bool| group.served().any(|user| wishes(&user.service.wish));
        let private = any(|wish| wish.private) || !is_public(group.balancer);
        let wanted = eligible(group, private, any(|wish| wish.pool_only));
        let is_there =
            |target: &Target| present.contains(target) || is_unclaimed(group, &other_way(target));
        let missing: Vec<&String> = wanted
            .iter()
            .filter(|(target, _)| !is_there(target))
            .map(|(_, node)| node)
            .filter(|node| !may_look_new(group, node))
            .collect();
        let is_full = !group.is_adopted() && present.len() == MAX_TARGETS;
        if is_full && !missing.is_empty() {
            leaves_out_the_right_nodes(group, &missing)?;
        }
        removable.iter().all(|target| wanted.contains_key(target))
            && (missing.is_empty() || is_full)
    };
    ensure!(is_right, "wrong targets", "{present:?} of {}", group.name());
    Ok(())
}

/// One that is not Ready, and does not say since when, may seem never to have been.
fn may_look_new(group: &Group<'_>, name: &str) -> bool {
    let node = group.view.node(name).into_iter();
    let mut conditions = node.flat_map(|node| list(&node["status"]["conditions"]));
    conditions.any(|one| {
        one["type"] == "Ready" && one["status"] != "True" && one["lastTransitionTime"].is_null()
    })
}

/// hccmd has no proof that it added this target, or that a Robot server is gone.
fn may_be_left(group: &Group<'_>, target: &Target) -> bool {
    let model = group.model;
    let has_robot_node = model
        .machines
        .iter()
        .any(|machine| machine.is_robot && machine.node.is_some());
    let is_robot_in_doubt = has_robot_node && !model.is_robot_account_proven();
    is_unclaimed(group, target) || matches!(target, Target::Ip(_)) && is_robot_in_doubt
}

fn is_unclaimed(group: &Group<'_>, target: &Target) -> bool {
    group
        .model
        .unclaimed_targets
        .contains(&(id_of(group.balancer), target.clone()))
}

fn other_way(target: &Target) -> Target {
    match target {
        Target::Server { id, private } => Target::Server {
            id: *id,
            private: !private,
        },
        Target::Ip(_) => target.clone(),
    }
}

fn leaves_out_the_right_nodes(group: &Group<'_>, missing: &[&String]) -> Result<(), Violation> {
    for user in group.served() {
        is_explained(user.object, "has more Nodes than targets")?;
        for node in pods::of(&group.view.pods, user.slot).map(pods::node_of) {
            ensure!(
                !missing.iter().any(|name| *name == node),
                "wrong targets",
                "{node} has a pod, and is left out"
            );
        }
    }
    Ok(())
}

/// Each with its Node's name.
fn eligible(group: &Group<'_>, private: bool, pool_only: bool) -> BTreeMap<Target, String> {
    let machines = &group.model.machines;
    let selector_covers_control_plane = group.name() == TERRAFORM && !machines[0].is_robot;
    let target = |slot: usize| {
        let machine = &machines[slot];
        let node = machine
            .node
            .as_ref()
            .filter(|node| !node.is_excluded && (node.in_pool || !pool_only))?;
        let server = machine.server_of(group.view.node(&node_name(slot))?)?;
        let target = match &node.own_ip {
            // Only the Node knows a Robot server's address on the vSwitch.
            Some(ip) if machine.is_robot && private => Target::Ip(ip.clone()),
            _ => machine.target(server, private),
        };
        Some((target, node_name(slot)))
    };
    (usize::from(selector_covers_control_plane)..machines.len())
        .filter_map(target)
        .collect()
}
