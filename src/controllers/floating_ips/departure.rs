//! Who has left a Floating IP, and what becomes of it then.

use super::{
    admission::{Facts, Holding},
    binding::Group,
};
use crate::{
    Labels,
    controllers::services::request::Request,
    model::{
        hetzner::{
            labels,
            write::{FloatingChange, Write},
        },
        kubernetes::{ObjectRef, Uid},
    },
};

pub struct Departure {
    pub service: ObjectRef,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// It is being deleted, or has another type.
    Leaves { retains: bool },
    /// Its finalizer was removed by force, or a restore undid it. Nobody agreed to lose the address.
    Vanished,
    /// It has another address now, or none.
    MovedOn,
}

pub fn departures(facts: &Facts<'_>, group: &Group<'_>) -> Vec<Departure> {
    let record = facts.record(group.ip);
    let mut former = record.map(|one| one.members.clone()).unwrap_or_default();
    if let Some(maker) = facts.maker(group.ip) {
        former.insert(maker.uid().into(), maker.reference().key());
    }
    former.retain(|uid, _| !group.has(uid));
    let departure = |(uid, key): (String, String)| {
        let manner = match facts.requests.iter().find(|request| request.uid() == uid) {
            Some(request) if request.is_leaving() => Manner::Leaves {
                retains: request.retains(),
            },
            Some(_) => Manner::MovedOn,
            None => Manner::Vanished,
        };
        let (namespace, name) = key.split_once('/').unwrap_or_default();
        let service = ObjectRef {
            namespace: Some(namespace.into()),
            name: name.into(),
            uid: Uid(uid),
        };
        Departure { service, manner }
    };
    former.into_iter().map(departure).collect()
}

/// The Service, as `namespace/name`, for whose sake it outlives its users. Only that Service can
/// take its wish back.
pub fn retainer(group: &Group<'_>, departures: &[Departure]) -> Option<String> {
    let mut wishes: Vec<(String, bool)> = Vec::new();
    for member in &group.members {
        wishes.push((member.request.reference().key(), member.request.retains()));
    }
    for Departure { service, manner } in departures {
        match *manner {
            Manner::Leaves { retains } => wishes.push((service.key(), retains)),
            Manner::Vanished if group.members.is_empty() => wishes.push((service.key(), true)),
            Manner::Vanished | Manner::MovedOn => {}
        }
    }
    let is_upheld = |key: &String| {
        let own = wishes.iter().find(|(other, _)| other == key);
        own.is_none_or(|&(_, retains)| retains)
    };
    let earlier = labels::retained_by(&group.ip.labels).filter(is_upheld);
    let first = wishes.iter().find(|(_, retains)| *retains);
    earlier.or(first.map(|(key, _)| key.clone()))
}

/// The writes for one that no Service has any more.
pub fn release(facts: &Facts<'_>, group: &Group<'_>, departures: &[Departure]) -> Vec<Write> {
    let ip = group.ip;
    let mut writes = Vec::new();
    let is_ours_to_unassign =
        matches!(facts.holding(ip), Holding::Ours(_)) && !facts.is_api_endpoint(ip);
    let keeper = retainer(group, departures).or_else(|| {
        let last = departures.first().map(|one| one.service.key());
        last.filter(|_| must_stay(facts, group, departures))
    });
    if facts.is_made_here(ip)
        && let Some(keeper) = &keeper
    {
        let labels = kept(&ip.labels, keeper);
        if labels != ip.labels {
            writes.push(Write::ChangeFloatingIp(
                ip.id,
                FloatingChange::Label(labels),
            ));
        }
    }
    if is_ours_to_unassign {
        writes.push(Write::ChangeFloatingIp(ip.id, FloatingChange::Unassign));
    }
    if facts.is_made_here(ip) && keeper.is_none() {
        writes.push(Write::DeleteFloatingIp(ip.id));
    }
    writes
}

fn must_stay(facts: &Facts<'_>, group: &Group<'_>, departures: &[Departure]) -> bool {
    let ip = group.ip;
    let is_awaited = |request: &Request<'_>| facts.is_named_by(ip, request);
    ip.protection.delete
        || matches!(facts.holding(ip), Holding::Outside(_))
        || facts.is_api_endpoint(ip)
        || facts.requests.iter().any(is_awaited)
        || departures.iter().any(|one| one.manner == Manner::MovedOn)
}

fn kept(labels: &Labels, keeper: &str) -> Labels {
    let mut labels = labels.clone();
    labels.remove(labels::SERVICE_UID);
    labels::set_retained_by(&mut labels, Some(keeper));
    labels
}
