//! The ledger's entry for a load balancer.
//!
//! It claims what is wanted, and what was ours for as long as it exists. Written before each
//! change, it therefore covers everything of ours at whatever point we crash.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    binding::Group,
    membership::Membership,
    moves::{self, Progress},
    wish::{Holder, Ports},
};
use crate::{
    controllers::services::request::Request,
    model::{
        hetzner::labels,
        ledger::{Member, Origin, Record, TargetKey},
    },
    plan::Planner,
};

pub fn next(
    planner: &Planner<'_>,
    group: &Group<'_>,
    membership: &Membership<'_>,
    ports: &Ports<'_>,
    targets: BTreeSet<TargetKey>,
) -> Record {
    let earlier = |uid: &str| group.record.and_then(|record| record.members.get(uid));
    let mut members = BTreeMap::new();
    for request in membership.members.iter().chain(&membership.leavers) {
        let before = earlier(request.uid());
        let asked = if request.is_valid() {
            request.asked_name()
        } else {
            None
        };
        let name = asked.map(Into::into).or_else(|| before?.name.clone());
        let asks = |port: &u16| {
            request
                .ports
                .get(port)
                .and_then(|port| port.annotations.proxy_protocol)
        };
        let is_on = |port: &u16| {
            group
                .balancer
                .listeners
                .get(port)
                .is_some_and(|listener| listener.proxyprotocol)
        };
        let still_on = before
            .into_iter()
            .flat_map(|member| &member.proxied)
            .copied()
            .filter(is_on);
        let proxied = request
            .ports
            .keys()
            .copied()
            .filter(|port| request.is_valid() && asks(port) == Some(true))
            .chain(still_on)
            .collect();
        let came_from = match before {
            Some(member) => member.came_from,
            None => moves::origin_of(planner.snapshot, request, group.balancer.id),
        };
        members.insert(
            request.uid().to_owned(),
            Member {
                service: request.reference().key(),
                name,
                ports: BTreeSet::new(),
                proxied,
                came_from,
            },
        );
    }
    let departed = |uid: &str| Member {
        ports: BTreeSet::new(),
        ..earlier(uid).cloned().unwrap_or_default()
    };
    let is_left_empty = membership.members.is_empty()
        && membership.leavers.is_empty()
        && membership.movers_at(Progress::Lingers).is_empty();
    // The last to move out stays listed, as the reason for what becomes of the load balancer.
    for (mover, progress) in &membership.movers {
        if *progress == Progress::Lingers || is_left_empty {
            members.insert(mover.uid().to_owned(), departed(mover.uid()));
        }
    }
    let held = ports
        .holders
        .iter()
        .filter_map(|(&port, holder)| match holder {
            Holder::Service(uid) => Some((port, *uid)),
            _ => None,
        });
    let coming = ports
        .wanted
        .iter()
        .filter(|(port, wanted)| wanted.listener.is_some() && !ports.holders.contains_key(port));
    for (port, uid) in held.chain(coming.map(|(&port, wanted)| (port, wanted.owner.uid()))) {
        members
            .entry(uid.to_owned())
            .or_insert_with(|| departed(uid))
            .ports
            .insert(port);
    }
    Record {
        cluster: planner.cluster.clone(),
        origin: membership.origin,
        namespace: membership.namespace.clone(),
        members,
        targets: if membership.origin == Origin::Created {
            BTreeSet::new()
        } else {
            targets
        },
        kept_for: kept_for(group, membership),
    }
}

/// The Service, as `namespace/name`, for whose sake the load balancer must outlive its members.
pub fn kept_for(group: &Group<'_>, membership: &Membership<'_>) -> Option<String> {
    let standing = if membership.is_handed_over {
        None
    } else {
        standing_wish(group, membership)
    };
    let asked = standing.or(first_retainer(&membership.leavers));
    if !membership.members.is_empty() {
        return asked;
    }
    let asked = asked.or(first_retainer(&membership.movers_at(Progress::Moved)));
    // A Service whose finalizer was removed by force never said what it wanted.
    let is_abandoned = membership.leavers.is_empty() && membership.movers.is_empty();
    if asked.is_some() || !(is_abandoned || membership.is_awaited) {
        return asked;
    }
    match membership.leavers.first() {
        Some(leaver) => Some(leaver.reference().key()),
        None => Some(group.record?.members.values().next()?.service.clone()),
    }
}

/// That of a Service which has gone, by the record or the labels.
fn standing_wish(group: &Group<'_>, membership: &Membership<'_>) -> Option<String> {
    let labels = &group.balancer.labels;
    let is_among = |requests: &[&Request<'_>], service: &str| {
        requests
            .iter()
            .any(|request| request.reference().key() == service)
    };
    let is_away = |service: &String| !is_among(&membership.members, service);

    let recorded = group
        .record
        .and_then(|record| record.kept_for.clone())
        .filter(is_away);
    let labelled =
        labels::retained_by(labels).filter(|service| !is_among(&membership.users(), service));
    // A Service that moves in may have mistyped its way here, and must not take it along when it
    // leaves.
    let is_entered_by_move = group.record.is_none()
        && membership
            .members
            .iter()
            .any(|one| !one.service.ingress.is_empty());
    let earlier = if is_entered_by_move {
        labels::kept_for(labels).filter(is_away)
    } else {
        None
    };
    recorded.or(labelled).or(earlier)
}

fn first_retainer(requests: &[&Request<'_>]) -> Option<String> {
    Some(
        requests
            .iter()
            .find(|request| request.retains())?
            .reference()
            .key(),
    )
}
