//! The ledger's entry for a load balancer.
//!
//! It claims what is wanted, and what was ours for as long as it exists. Written before each change,
//! it therefore covers everything of ours at whatever point we crash.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    binding::Group,
    listeners::{Holder, Ports},
    membership::Membership,
};
use crate::{
    cluster::ledger::{Member, Origin, Record, TargetKey},
    hetzner::model::Target,
};

pub fn next(
    cluster: &str,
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
        let asks = |port: &u16| request.ports.get(port).and_then(|port| port.annotations.proxy_protocol);
        let is_on =
            |port: &u16| group.balancer.listeners.get(port).is_some_and(|listener| listener.proxyprotocol);
        let still_on = before.into_iter().flat_map(|member| &member.proxied).copied().filter(is_on);
        let proxied = request
            .ports
            .keys()
            .copied()
            .filter(|port| request.is_valid() && asks(port) == Some(true))
            .chain(still_on)
            .collect();
        members.insert(
            request.uid().to_owned(),
            Member { service: request.reference().key(), name, ports: BTreeSet::new(), proxied, came_from: None },
        );
    }
    let held = ports.holders.iter().filter_map(|(&port, holder)| match holder {
        Holder::Service(uid) => Some((port, *uid)),
        _ => None,
    });
    let coming = ports
        .wanted
        .iter()
        .filter(|(port, wanted)| wanted.listener.is_some() && !ports.holders.contains_key(port));
    for (port, uid) in held.chain(coming.map(|(&port, wanted)| (port, wanted.owner.uid()))) {
        let departed = || Member { ports: BTreeSet::new(), ..earlier(uid).cloned().unwrap_or_default() };
        members.entry(uid.to_owned()).or_insert_with(departed).ports.insert(port);
    }

    let is_back =
        |service: &String| membership.members.iter().any(|member| member.reference().key() == *service);
    let asks_now =
        membership.leavers.iter().find(|leaver| leaver.retains()).map(|leaver| leaver.reference().key());
    let kept_for = group
        .record
        .and_then(|record| record.kept_for.clone())
        .filter(|service| !is_back(service))
        .or(asks_now);
    // A Service whose finalizer was removed by force never said what it wanted.
    let vanished = || group.record?.members.values().next().map(|member| member.service.clone());
    let is_abandoned = membership.members.is_empty() && membership.leavers.is_empty();
    Record {
        cluster: cluster.into(),
        origin: membership.origin,
        namespace: membership.namespace.clone(),
        members,
        targets: if membership.origin == Origin::Created { BTreeSet::new() } else { targets },
        kept_for: kept_for.or_else(|| vanished().filter(|_| is_abandoned)),
    }
}

/// Whether a target on the load balancer is ours to change.
pub fn owns(group: &Group<'_>, origin: Origin, is_node: impl FnOnce() -> bool, target: Target) -> bool {
    match (origin, group.record) {
        (Origin::Created, _) => true,
        (_, Some(record)) => record.targets.contains(&target.into()),
        // HCCM removed every target that was not a Node, and added those that were.
        (Origin::Inherited, None) => is_node(),
        (Origin::Adopted, None) => false,
    }
}
