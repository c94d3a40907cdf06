//! What applies to a load balancer as a whole.

use super::{
    binding::Group,
    editor::Editor,
    membership::Membership,
    record,
    sizing::{self, Need},
};
use crate::{
    Labels,
    config::annotations::{Annotations, Scope},
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{labels, write::Change},
        ledger::Origin,
    },
    plan::Planner,
    text::{join, value::Value},
};

/// Each setting comes from the oldest Service that gives it. The others are told.
pub fn merge(planner: &mut Planner<'_>, members: &[&Request<'_>]) -> Annotations {
    let mut merged = planner.snapshot.settings.service_defaults.clone();
    for row in Annotations::TABLE
        .iter()
        .filter(|row| row.about.scope == Scope::LoadBalancer)
    {
        let mut givers = members
            .iter()
            .filter(|member| member.gives(row.about.name) && !member.is_invalid_in(row.about.name));
        let Some(winner) = givers.next() else {
            continue;
        };
        (row.copy)(&mut merged, &winner.annotations);
        for loser in givers.filter(|other| (row.show)(&other.annotations) != (row.show)(&merged)) {
            let (key, value) = (row.about.key(), (row.show)(&merged));
            let message = format!(
                "{key} has no effect: the older {} shares the load balancer and sets {value:?}",
                winner.reference()
            );
            loser.warn(planner, Reason::SettingConflict, message);
        }
    }
    merged
}

/// The name and labels. A label that someone has stripped is not put back: that would start a fight.
pub fn describe(editor: &mut Editor<'_, '_>, group: &Group<'_>, membership: &Membership<'_>) {
    let (balancer, cluster) = (editor.balancer, editor.planner.cluster.clone());
    let holder = membership
        .members
        .iter()
        .find(|member| labels::has(&balancer.labels, labels::SERVICE_UID, member.uid()));
    let Some(lead) = holder
        .or(membership.members.first())
        .filter(|_| membership.origin != Origin::Adopted)
    else {
        return;
    };

    let mut wanted = balancer.labels.clone();
    let has_left = |uid: &String| {
        group
            .record
            .is_some_and(|record| record.members.contains_key(uid))
            || membership.leavers.iter().any(|one| one.uid() == uid)
    };
    let is_orphaned = holder.is_none()
        && wanted
            .get(labels::SERVICE_UID)
            .is_some_and(|uid| membership.origin == Origin::Created || has_left(uid));
    if is_orphaned || membership.is_taken_over || labels::kept_for(&wanted).is_some() {
        wanted.retain(|key, _| key != labels::NAMESPACE && key != labels::SERVICE);
        labels::own(&mut wanted, &cluster, lead.uid());
        if membership.origin != Origin::Created {
            wanted.remove(labels::CLUSTER);
        }
    }
    if membership.origin == Origin::Created {
        let is_rewritten = wanted != balancer.labels;
        mark_retained(&mut wanted, &cluster, group, membership, is_rewritten);
    }
    let mut name = lead
        .asked_name()
        .filter(|_| lead.is_valid())
        .unwrap_or(&balancer.name);
    if editor
        .planner
        .snapshot
        .inventory
        .load_balancers
        .iter()
        .any(|other| other.name == name && other.id != balancer.id)
    {
        let message = format!(
            "Load balancer {:?} keeps its name, because another is called {name:?}. To move to that one and give up these \
             addresses, recreate the Service",
            balancer.name
        );
        lead.warn(editor.planner, Reason::NameTaken, message);
        name = &balancer.name;
    }
    if name != balancer.name || wanted != balancer.labels {
        editor.change(Change::Describe {
            name: name.into(),
            labels: wanted,
        });
    }
}

/// Labels it with a Service that wants it to stay. A switch from HCCM, or an upgrade, writes nothing, so a
/// missing label waits for the next change to one of its Services.
fn mark_retained(
    labels: &mut Labels,
    cluster: &str,
    group: &Group<'_>,
    membership: &Membership<'_>,
    is_rewritten: bool,
) {
    let current = labels::retained_by(labels);
    let retainers = membership.members.iter().filter(|member| member.retains());
    let retainers: Vec<String> = retainers.map(|member| member.reference().key()).collect();
    let still_retains = current
        .clone()
        .filter(|service| retainers.contains(service));
    let wanted = record::kept_for(group, membership)
        .or(still_retains)
        .or(retainers.into_iter().next());

    let has_changed =
        |user: &&Request<'_>| user.is_leaving() || user.service.changed > user.service.first_seen;
    let is_stripped = !labels.contains_key(labels::SERVICE_UID);
    let may_add = !is_stripped && (is_rewritten || membership.users().iter().any(has_changed));
    if wanted != current && (current.is_some() || may_add) {
        labels::set_retained_by(labels, wanted.as_deref());
        labels.insert(labels::CLUSTER.into(), cluster.into());
    }
}

pub fn edit(
    editor: &mut Editor<'_, '_>,
    wanted: &Annotations,
    origin: Origin,
    need: Need,
    turns_public: bool,
) {
    let balancer = editor.balancer;
    let mut changes = Vec::new();
    for (address, name) in [
        (&balancer.ipv4, &wanted.ipv4_rdns),
        (&balancer.ipv6, &wanted.ipv6_rdns),
    ] {
        let is_set = |name: &str| {
            address
                .dns_ptr
                .as_ref()
                .is_some_and(|current| current.trim_end_matches('.').eq_ignore_ascii_case(name))
        };
        changes.extend(
            address
                .ip
                .zip(name.as_ref().filter(|name| !is_set(&name.0)))
                .map(|(ip, name)| Change::ReverseDns(ip, name.0.clone())),
        );
    }
    changes.extend(
        wanted
            .algorithm
            .filter(|algorithm| algorithm.show() != balancer.algorithm)
            .map(Change::Algorithm),
    );
    if turns_public {
        changes.push(Change::PublicInterface(true));
    }

    if origin == Origin::Adopted {
        changes.extend(
            wanted
                .kind
                .as_ref()
                .filter(|name| name.0 != balancer.kind.name)
                .map(|name| Change::Type(name.0.clone())),
        );
        if !changes.is_empty() {
            editor.warn(
                Reason::SettingNotApplied,
                format!(
                    "The load balancer is adopted, so it is up to its owner to {}",
                    join(changes)
                ),
            );
        }
        return;
    }
    changes.extend(
        sizing::change(editor.planner, &balancer.kind, wanted.kind.as_ref(), need)
            .map(Change::Type),
    );
    for change in changes {
        editor.change(change);
    }
}

/// Says what is amiss and cannot be mended in place.
pub fn remark(editor: &mut Editor<'_, '_>, wanted: &Annotations, members: &[&Request<'_>]) {
    let balancer = editor.balancer;
    // A changed default is meant for new load balancers only.
    let is_given = |name: &str| members.iter().any(|member| member.gives(name));
    let elsewhere = match (&wanted.location, &wanted.network_zone) {
        (Some(location), _) => {
            Some(location).filter(|name| is_given("location") && name.0 != balancer.location.name)
        }
        (None, zone) => zone
            .as_ref()
            .filter(|name| is_given("network-zone") && name.0 != balancer.location.network_zone),
    };
    if let Some(place) = elsewhere {
        let message = format!(
            "The load balancer stays in {}: Hetzner cannot move one to {}. Recreating the Service makes a new one, with new addresses",
            balancer.location.name, place.0
        );
        editor.warn(Reason::LocationNotChanged, message);
    }
    if let Some(deprecation) = &balancer.kind.deprecation {
        let end = deprecation
            .unavailable_after
            .as_deref()
            .unwrap_or("a date to be announced");
        editor.warn(
            Reason::LoadBalancerTypeDeprecated,
            format!(
                "Hetzner retires type {} after {end}. Set another type",
                balancer.kind.name
            ),
        );
    }
}
