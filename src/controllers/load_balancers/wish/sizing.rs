//! The load balancer's type.

use crate::{
    controllers::load_balancers::blocker::Blocker,
    model::hetzner::LoadBalancerType,
    plan::{Remarks, Snapshot, Source},
    text::value::Keyword,
};

#[derive(Clone, Copy)]
pub struct Need {
    pub listeners: usize,
    pub targets: usize,
}

impl Need {
    fn fits(self, kind: &LoadBalancerType) -> bool {
        self.listeners <= kind.max_services && self.targets <= kind.max_targets
    }
}

fn is_called(kind: &LoadBalancerType, name: &str) -> bool {
    kind.name == name || kind.id.to_string() == name
}

fn find<'s>(snapshot: &'s Snapshot, name: &str) -> Option<&'s LoadBalancerType> {
    snapshot
        .inventory
        .load_balancer_types
        .iter()
        .map(AsRef::as_ref)
        .find(|kind| is_called(kind, name))
}

pub fn for_new(
    snapshot: &Snapshot,
    asked: Option<&Keyword>,
    need: Need,
    remarks: &mut Remarks,
) -> Result<LoadBalancerType, Blocker> {
    // Every type holds at least what the smallest does, so the usual case needs no request.
    let name = asked.map_or("lb11", |name| &name.0).to_owned();
    let assumed = LoadBalancerType {
        name,
        max_services: 5,
        max_targets: 25,
        ..LoadBalancerType::default()
    };
    if need.fits(&assumed) {
        return Ok(assumed);
    }
    let types = Source::all::<LoadBalancerType>();
    remarks.wait(snapshot.next_refresh(types.clone()));
    if !snapshot.was_tried(&types) {
        return Err(Blocker::Unread);
    }
    Ok(
        find(snapshot, &assumed.name)
            .map_or(assumed, |floor| raised(snapshot, floor, need).clone()),
    )
}

/// The type to change to. One that we raised is never lowered again, or it would flap with the
/// Nodes.
pub fn change(
    snapshot: &Snapshot,
    current: &LoadBalancerType,
    asked: Option<&Keyword>,
    need: Need,
    remarks: &mut Remarks,
) -> Option<String> {
    let other = asked
        .map(|name| name.0.clone())
        .filter(|name| !is_called(current, name));
    let Some(ceiling) = &snapshot.settings.max_type else {
        return other;
    };
    if other.is_none() && need.fits(current) {
        return None;
    }
    let types = Source::all::<LoadBalancerType>();
    remarks.wait(snapshot.next_refresh(types.clone()));
    if !snapshot.was_read(&types) {
        return None;
    }
    let Some(ceiling) = find(snapshot, &ceiling.0) else {
        return other;
    };
    let mut floor = current;
    if let Some(name) = &other {
        let Some(asked) = find(snapshot, name) else {
            return other;
        };
        let may_have_been_raised =
            (asked.max_targets..=ceiling.max_targets).contains(&current.max_targets);
        if !may_have_been_raised {
            floor = asked;
        }
    }
    Some(raised(snapshot, floor, need).name.clone())
}

/// The smallest type from `floor` to the configured maximum that fits, else the largest of them.
fn raised<'t>(
    snapshot: &'t Snapshot,
    floor: &'t LoadBalancerType,
    need: Need,
) -> &'t LoadBalancerType {
    let ceiling = snapshot
        .settings
        .max_type
        .as_ref()
        .and_then(|name| find(snapshot, &name.0));
    let Some(ceiling) = ceiling else { return floor };
    if need.fits(floor) || ceiling.max_targets <= floor.max_targets {
        return floor;
    }
    let sizes = floor.max_targets..=ceiling.max_targets;
    let types = snapshot
        .inventory
        .load_balancer_types
        .iter()
        .map(AsRef::as_ref);
    let fitting = types.filter(|kind| {
        kind.deprecation.is_none() && sizes.contains(&kind.max_targets) && need.fits(kind)
    });
    fitting
        .min_by_key(|kind| kind.max_targets)
        .unwrap_or(ceiling)
}
