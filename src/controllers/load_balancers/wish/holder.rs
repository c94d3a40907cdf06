//! Whose each existing listener is.

use std::ops::RangeInclusive;

use super::Situation;
use crate::{
    controllers::services::request::Request,
    model::{hetzner::Listener, ledger::Origin},
};

/// Kubernetes's default.
pub const NODE_PORTS: RangeInclusive<u16> = 30_000..=32_767;

/// Who an existing listener belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder<'a> {
    Service(&'a str),
    /// On a load balancer that is all ours, and wanted by no Service.
    Nobody,
    Foreign,
}

/// `users` are the members, the leavers and the movers.
pub fn holder<'a>(
    cluster: &str,
    situation: &Situation<'a>,
    users: &[&'a Request<'a>],
    listener: &Listener,
) -> Holder<'a> {
    let record = situation.group.record;
    let origin = situation.membership.origin;
    let port = listener.listen_port;
    let node_port = |request: &Request<'_>| request.ports.get(&port).map(|own| own.node_port);

    // Where it leads outweighs the record, which HCCM may have outdated.
    if let Some(user) = users
        .iter()
        .find(|user| node_port(user) == Some(listener.destination_port))
    {
        return Holder::Service(user.uid());
    }
    let mut recorded = record.iter().flat_map(|record| &record.members);
    if let Some((uid, _)) = recorded.find(|(_, member)| member.ports.contains(&port)) {
        return Holder::Service(uid);
    }
    // HCCM rewrote every listener on a Service's ports, so those are the Service's.
    let is_open = origin == Origin::Created || origin == Origin::Inherited && record.is_none();
    // After a rebuild, only its port and its kind of destination tell that a listener was ours.
    let reclaims = |request: &Request<'_>| {
        request.takes_over_from(cluster) && NODE_PORTS.contains(&listener.destination_port)
    };
    match users
        .iter()
        .find(|user| node_port(user).is_some() && (is_open || reclaims(user)))
    {
        Some(user) => Holder::Service(user.uid()),
        None if origin == Origin::Created => Holder::Nobody,
        None => Holder::Foreign,
    }
}
