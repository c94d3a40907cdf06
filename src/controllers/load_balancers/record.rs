//! The ledger's entry for a load balancer.
//!
//! It claims what is wanted, and what was ours for as long as it exists. Written before each change,
//! it therefore covers everything of ours at whatever point we crash.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    binding::Group,
    listeners::{Holder, Ports},
    membership::Membership,
    moves::{self, Progress},
};
use crate::{
    controllers::services::request::Request,
    model::{
        hetzner::{
            Target, labels,
            write::{Change, Write},
        },
        ledger::{Member, Origin, Record, TargetKey},
    },
    plan::{Outcome, Planner, Source},
};

const ACTIONS_PERIOD: Duration = Duration::from_secs(60);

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
        let name = request
            .asked_name()
            .filter(|_| request.is_valid())
            .map(Into::into)
            .or_else(|| before?.name.clone());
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

/// Keeps the claims on listeners and targets that an action may yet add: one that outlasted our wait, or an
/// earlier process's. Returns whether there are any.
pub fn keep_outstanding(planner: &mut Planner<'_>, group: &Group<'_>, next: &mut Record) -> bool {
    let snapshot = planner.snapshot;
    let balancer = group.balancer;
    let Some(earlier) = group.record else {
        return false;
    };
    let has_just_made = |change: Change| {
        let last = snapshot
            .writes
            .last(&Write::ChangeLoadBalancer(balancer.id, change));
        last.is_some_and(|history| history.outcome == Outcome::Done)
    };

    let mut ports = Vec::new();
    for (uid, member) in &earlier.members {
        for &port in &member.ports {
            let is_claimed = next
                .members
                .values()
                .any(|member| member.ports.contains(&port));
            let is_seen = balancer.listeners.contains_key(&port)
                || has_just_made(Change::RemoveListener(port));
            if !is_claimed && !is_seen {
                ports.push((uid, member, port));
            }
        }
    }
    let is_seen = |key: TargetKey| {
        key.ways().any(|target| {
            balancer.targets.contains(&target) || has_just_made(Change::RemoveTarget(target))
        })
    };
    let targets = earlier.targets.difference(&next.targets).copied();
    let targets: Vec<TargetKey> = targets.filter(|&key| !is_seen(key)).collect();
    if ports.is_empty() && targets.is_empty() {
        return false;
    }

    let period = ACTIONS_PERIOD.min(snapshot.settings.drift_period.0);
    planner.keep_fresh(Source::LoadBalancerActions(balancer.id), period);
    if snapshot
        .inventory
        .idle_load_balancers
        .contains(&balancer.id)
    {
        return false;
    }
    for (uid, member, port) in ports {
        let departed = Member {
            ports: BTreeSet::new(),
            ..member.clone()
        };
        next.members
            .entry(uid.clone())
            .or_insert(departed)
            .ports
            .insert(port);
    }
    next.targets.extend(targets);
    true
}

/// The Service, as `namespace/name`, for whose sake the load balancer must outlive its members.
pub fn kept_for(group: &Group<'_>, membership: &Membership<'_>) -> Option<String> {
    let key = |request: &&Request<'_>| request.reference().key();
    let labels = &group.balancer.labels;
    let is_back = |service: &String| {
        membership
            .members
            .iter()
            .map(key)
            .any(|member| member == *service)
    };
    let is_present = |service: &String| {
        membership
            .users()
            .iter()
            .map(key)
            .any(|user| user == *service)
    };

    let recorded = group
        .record
        .and_then(|record| record.kept_for.clone())
        .filter(|service| !is_back(service));
    let labelled = labels::retained_by(labels).filter(|service| !is_present(service));
    // A Service that moves in may have mistyped its way here, and must not take it along when it leaves.
    let is_entered_by_move = group.record.is_none()
        && membership
            .members
            .iter()
            .any(|one| !one.service.ingress.is_empty());
    let earlier_wish =
        labels::kept_for(labels).filter(|service| is_entered_by_move && !is_back(service));
    let standing = if membership.is_handed_over {
        None
    } else {
        recorded.or(labelled).or(earlier_wish)
    };
    let asks_now = membership
        .leavers
        .iter()
        .find(|leaver| leaver.retains())
        .map(key);
    if !membership.members.is_empty() {
        return standing.or(asks_now);
    }

    let moved = membership.movers_at(Progress::Moved);
    let asked_and_moved = moved.iter().find(|mover| mover.retains()).map(key);
    // A Service whose finalizer was removed by force never said what it wanted.
    let is_abandoned = membership.leavers.is_empty() && membership.movers.is_empty();
    let last = || {
        let recorded = || {
            group
                .record?
                .members
                .values()
                .next()
                .map(|member| member.service.clone())
        };
        membership.leavers.first().map(key).or_else(recorded)
    };
    let unasked = if is_abandoned || membership.is_awaited {
        last()
    } else {
        None
    };
    standing.or(asks_now).or(asked_and_moved).or(unasked)
}

/// Whether a target on the load balancer is ours to change.
pub fn owns(
    group: &Group<'_>,
    origin: Origin,
    is_node: impl FnOnce() -> bool,
    target: Target,
) -> bool {
    // A record of another origin is from before HCCM last ran the load balancer.
    let record = group.record.filter(|record| record.origin == origin);
    let is_recorded = record.is_some_and(|record| record.targets.contains(&target.into()));
    match origin {
        Origin::Created => true,
        // HCCM removed every target that was not a Node, and added those that were, perhaps since our record.
        Origin::Inherited => is_recorded || is_node(),
        Origin::Adopted => is_recorded,
    }
}
