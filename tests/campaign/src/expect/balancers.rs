//! Load balancers, and what their Services show.

use serde_json::Value;

use super::{
    group::{Group, Standing, User, is_asked_for, is_reserved},
    is_explained, listeners, targets,
};
use crate::{
    Violation,
    history::{Exposure, Home, SERVICES},
    model::{Model, Service},
    play::ensure,
    scenery::{SHARED, TERRAFORM},
    view::{View, has_finalizer, id_of, ingress, is_public},
};

pub fn check(model: &Model, view: &View, certificates: &[Value]) -> Result<(), Violation> {
    for (slot, key) in SERVICES.into_iter().enumerate() {
        let Some(object) = view.service(key) else {
            continue;
        };
        match model.balanced().find(|(other, _)| *other == slot) {
            Some((_, service)) => has_one_balancer(model, view, slot, service, object)?,
            None => {
                ensure!(!has_finalizer(object), "Service not released", "{key}");
            }
        }
    }
    for balancer in view
        .balancers
        .iter()
        .filter(|one| one["id"] != model.scenery.other_clusters["id"])
    {
        let group = Group::of(model, view, balancer);
        has_a_reason_to_exist(&group)?;
        is_as_public_as_asked(&group)?;
        listeners::check(&group, certificates)?;
        targets::check(&group)?;
        group
            .users
            .iter()
            .try_for_each(|user| is_told(&group, user))?;
    }
    Ok(())
}

fn has_one_balancer(
    model: &Model,
    view: &View,
    slot: usize,
    service: &Service,
    object: &Value,
) -> Result<(), Violation> {
    let key = SERVICES[slot];
    let own: Vec<&Value> = view
        .balancers
        .iter()
        .filter(|one| is_asked_for(model, one, slot, service))
        .collect();
    let is_refused = match model.homes[slot] {
        Home::Own | Home::Terraform | Home::Bare => false,
        Home::Shared if service.is_renamed => false,
        Home::Shared => view
            .balancer_named(SHARED)
            .is_some_and(|shared| is_reserved(model, shared)),
        Home::OtherCluster | Home::OtherClass => true,
    };
    let is_frozen = service.wish.invalid || service.wish.exposure == Exposure::Restricted;
    ensure!(
        own.len() <= 1,
        "load balancer duplicated",
        "{key} has {}",
        own.len()
    );
    ensure!(
        own.len() == 1 || is_refused || is_frozen,
        "load balancer missing",
        "{key}"
    );
    let may_show_address = !is_refused || is_frozen || service.moved_from.is_some();
    ensure!(
        may_show_address || ingress(object).is_empty(),
        "wrong address",
        "{key}"
    );
    let has_its_name = own
        .iter()
        .all(|balancer| balancer["name"] == service.new_name());
    ensure!(
        has_its_name || !service.is_renamed || is_frozen,
        "load balancer not renamed",
        "{key}"
    );
    if own.is_empty() && model.homes[slot] != Home::OtherClass {
        is_explained(object, "has no load balancer")?;
    }
    Ok(())
}

fn has_a_reason_to_exist(group: &Group<'_>) -> Result<(), Violation> {
    let is_kept = group
        .model
        .keepable
        .iter()
        .any(|(name, _)| name == group.name());
    let has_reason = !group.users.is_empty() || group.is_adopted() || is_kept;
    ensure!(
        has_reason,
        "load balancer leaked",
        "{} {}",
        group.name(),
        group.balancer["labels"]
    );
    Ok(())
}

fn is_as_public_as_asked(group: &Group<'_>) -> Result<(), Violation> {
    let asks = |user: &User<'_>, exposure: Exposure| user.service.wish.exposure == exposure;
    let is_held = group
        .users
        .iter()
        .any(|user| matches!(user.standing, Standing::Invalid | Standing::Moving));
    if group.users.is_empty() || is_held {
        return Ok(());
    }
    if is_public(group.balancer) {
        let is_needed_by_elder = |asker: &User<'_>| {
            let mut others = group
                .users
                .iter()
                .filter(|other| !asks(other, Exposure::Private));
            others.any(|other| other.service.created <= asker.service.created)
        };
        let mut askers = group
            .users
            .iter()
            .filter(|user| asks(user, Exposure::Private));
        let may_stay_public = group.name() == TERRAFORM || askers.all(is_needed_by_elder);
        ensure!(
            may_stay_public,
            "load balancer stays public",
            "{}",
            group.name()
        );
    } else {
        let all_ask_for_public = group.users.iter().all(|user| asks(user, Exposure::Public));
        ensure!(
            !all_ask_for_public || group.is_adopted(),
            "load balancer stays private",
            "{}",
            group.name()
        );
    }
    Ok(())
}

/// Of its address, or of why it is not served as it asks.
fn is_told(group: &Group<'_>, user: &User<'_>) -> Result<(), Violation> {
    let User {
        object, service, ..
    } = *user;
    match user.standing {
        Standing::Moving if !group.leads_to(user) => return Ok(()),
        Standing::Served => {}
        standing => return is_explained(object, &format!("is {standing:?}")),
    }
    let is_right = if group.leads_to(user) {
        has_finalizer(object)
            && group.view.published_by(object).map(id_of) == Some(id_of(group.balancer))
    } else {
        ingress(object).is_empty() || service.moved_from.is_some()
    };
    ensure!(
        is_right,
        "wrong address",
        "{} shows {:?}",
        SERVICES[user.slot],
        ingress(object)
    );
    if group.view.ports_served(group.balancer, object).count() < service.wish.ports.len() {
        is_explained(object, "lacks a listener")?;
    }
    Ok(())
}
