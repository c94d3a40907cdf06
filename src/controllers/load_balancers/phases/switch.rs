//! Switches targets between public and private. A target cannot be edited, so each is out for a
//! moment, and the next waits until the last has proved the new way.

use super::{Answer, Draft, targets::missing};
use crate::{
    controllers::{
        load_balancers::{blocker::Blocker, wish::Targets},
        services::request::Request,
    },
    model::hetzner::{Health, Target, write::Change},
};

pub fn diff(mut draft: Draft<'_>, targets: &Targets<'_>, services: &[&Request<'_>]) -> Answer {
    let balancer = draft.balancer;
    let serves = |target: Target| balancer.health_of(target).iter().any(Health::passes);
    let mut switches = Vec::new();
    for &new in targets.wanted.keys() {
        if let Some(old) = new.other_way()
            && balancer.targets.contains(&old)
            && !balancer.targets.contains(&new)
        {
            switches.push((old, new));
        }
    }
    let Some((old, new)) = switches.into_iter().min_by_key(|&(old, _)| serves(old)) else {
        return Answer::Done;
    };
    if missing(balancer, targets).any(|target| !draft.is_possible(&Change::AddTarget(target))) {
        return Answer::Blocked(vec![Blocker::TargetsMissing]);
    }

    let witnesses = witnesses(&draft, targets, new);
    let mut states = witnesses
        .iter()
        .flat_map(|&target| balancer.health_of(target));
    let is_unchecked = states.any(|state| !state.passes() && !state.fails());
    // With policy Local, a Node without a pod fails its check either way.
    let may_all_fail = services.iter().all(|service| service.service.local_traffic);
    let has_failed =
        !witnesses.is_empty() && !may_all_fail && !witnesses.iter().copied().any(serves);
    if serves(old) && is_unchecked {
        draft.block(Blocker::SwitchUnchecked(balancer.id));
    } else if serves(old) && has_failed {
        draft.block(Blocker::SwitchFailing);
    } else {
        draft.replace(Change::RemoveTarget(old), Change::AddTarget(new));
    }
    draft.finish()
}

/// The targets that are already reached as `new` will be. A Node that is down fails its check
/// either way, and proves nothing.
fn witnesses(draft: &Draft<'_>, targets: &Targets<'_>, new: Target) -> Vec<Target> {
    let goes_private = matches!(new, Target::Server { private: true, .. });
    let mut witnesses = Vec::new();
    for (&target, node) in &targets.wanted {
        let Target::Server { id, private } = target else {
            continue;
        };
        let is_off = draft
            .snapshot
            .inventory
            .servers
            .get(id)
            .is_some_and(|server| server.off);
        if private == goes_private
            && draft.balancer.targets.contains(&target)
            && node.ready
            && !is_off
        {
            witnesses.push(target);
        }
    }
    witnesses
}
