//! The load balancer's type.

use std::time::Duration;

use crate::{
    model::hetzner::LoadBalancerType,
    plan::{Planner, Source},
    text::value::Keyword,
};

const TYPES_PERIOD: Duration = Duration::from_secs(86_400);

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

/// The type for a new load balancer, or `None` while the list of types is awaited.
pub fn for_new(
    planner: &mut Planner<'_>,
    asked: Option<&Keyword>,
    need: Need,
) -> Option<LoadBalancerType> {
    // Every type holds at least what the smallest does, so the usual case needs no request.
    let name = asked.map_or("lb11", |name| &name.0).to_owned();
    let assumed = LoadBalancerType {
        name,
        max_services: 5,
        max_targets: 25,
        ..LoadBalancerType::default()
    };
    if need.fits(&assumed) {
        return Some(assumed);
    }
    planner.keep_fresh(Source::LoadBalancerTypes, TYPES_PERIOD);
    let snapshot = planner.snapshot;
    let floor = snapshot
        .inventory
        .load_balancer_types
        .iter()
        .find(|kind| is_called(kind, &assumed.name));
    snapshot
        .was_tried(&Source::LoadBalancerTypes)
        .then(|| floor.map_or(assumed, |floor| raised(planner, floor, need).clone()))
}

/// The type to change to. One that we raised is never lowered again, or it would flap with the Nodes.
pub fn change(
    planner: &mut Planner<'_>,
    current: &LoadBalancerType,
    asked: Option<&Keyword>,
    need: Need,
) -> Option<String> {
    let snapshot = planner.snapshot;
    let other = asked
        .map(|name| name.0.clone())
        .filter(|name| !is_called(current, name));
    let Some(ceiling) = &snapshot.settings.max_type else {
        return other;
    };
    if other.is_none() && need.fits(current)
        || !planner.keep_fresh(Source::LoadBalancerTypes, TYPES_PERIOD)
    {
        return None;
    }
    let find = |name: &str| {
        snapshot
            .inventory
            .load_balancer_types
            .iter()
            .find(|kind| is_called(kind, name))
    };
    let Some(ceiling) = find(&ceiling.0) else {
        return other;
    };
    let floor = match other.as_deref().map(find) {
        Some(None) => return other,
        Some(Some(asked))
            if !(asked.max_targets..=ceiling.max_targets).contains(&current.max_targets) =>
        {
            asked
        }
        _ => current,
    };
    Some(raised(planner, floor, need).name.clone()).filter(|name| *name != current.name)
}

/// The smallest type from `floor` to the configured maximum that fits, else the largest of them.
fn raised<'t>(
    planner: &Planner<'t>,
    floor: &'t LoadBalancerType,
    need: Need,
) -> &'t LoadBalancerType {
    let types = planner.snapshot.inventory.load_balancer_types.iter();
    let ceiling = planner
        .snapshot
        .settings
        .max_type
        .as_ref()
        .and_then(|name| types.clone().find(|kind| is_called(kind, &name.0)));
    let Some(ceiling) =
        ceiling.filter(|ceiling| !need.fits(floor) && ceiling.max_targets > floor.max_targets)
    else {
        return floor;
    };
    let between = types.filter(|kind| {
        kind.deprecation.is_none()
            && (floor.max_targets..=ceiling.max_targets).contains(&kind.max_targets)
    });
    between
        .filter(|kind| need.fits(kind))
        .min_by_key(|kind| kind.max_targets)
        .unwrap_or(ceiling)
}
