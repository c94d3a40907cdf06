//! The phases that concern the load balancer as a whole.

use super::{Answer, Draft};
use crate::{
    controllers::load_balancers::{
        blocker::Blocker,
        wish::{Description, Interface, Place, Properties, Situation, Wish},
    },
    model::{
        hetzner::{Target, write::Change},
        ledger::Origin,
    },
    text::value::Value,
};

pub fn describe(mut draft: Draft<'_>, wanted: &Description) -> Answer {
    if *wanted != Description::of(draft.balancer) {
        draft.add(Change::Describe {
            name: wanted.name.clone(),
            labels: wanted.labels.clone(),
        });
    }
    draft.finish()
}

pub fn attach(mut draft: Draft<'_>, place: &Result<Option<Place>, Blocker>) -> Answer {
    let Place {
        network,
        ip,
        subnet,
    } = match place {
        Ok(Some(place)) => *place,
        Ok(None) => return Answer::Done,
        Err(blocker) => return Answer::Blocked(vec![blocker.clone()]),
    };
    let anywhere = Change::Attach {
        network,
        ip: None,
        subnet,
    };
    let exact = if ip.is_some() {
        Change::Attach {
            network,
            ip,
            subnet: None,
        }
    } else {
        anywhere.clone()
    };
    match &draft.balancer.attachment {
        Some(_) if draft.was_refused(&exact) => draft.block(Blocker::WouldStrand(exact)),
        Some(current) => draft.replace(Change::Detach(current.network), exact),
        None => {
            // One that serves is better off with another address than with none.
            let is_serving = !draft.balancer.listeners.is_empty();
            let falls_back = ip.is_some() && is_serving && !draft.is_possible(&exact);
            draft.add(exact);
            if falls_back {
                draft.add(anywhere);
            }
        }
    }
    draft.finish()
}

pub fn set_properties(
    mut draft: Draft<'_>,
    situation: &Situation<'_>,
    wanted: &Properties,
) -> Answer {
    let balancer = draft.balancer;
    let mut changes = Vec::new();
    for (ip, name) in &wanted.reverse_dns {
        if !balancer.has_reverse_dns(*ip, name) {
            changes.push(Change::ReverseDns(*ip, name.clone()));
        }
    }
    if let Some(algorithm) = wanted.algorithm
        && algorithm.show() != balancer.algorithm
    {
        changes.push(Change::Algorithm(algorithm));
    }
    if wanted.turns_public {
        changes.push(Change::PublicInterface(true));
    }
    if let Some(kind) = &wanted.kind
        && *kind != balancer.kind.name
    {
        changes.push(Change::Type(kind.clone()));
    }
    if situation.membership.origin == Origin::Adopted && !changes.is_empty() {
        return Answer::Blocked(vec![Blocker::UpToItsOwner(changes)]);
    }
    changes.into_iter().for_each(|change| draft.add(change));
    draft.finish()
}

/// Public targets need the interface, so they are switched first, as far as Hetzner lets them be.
pub fn turn_private(mut draft: Draft<'_>, wish: &Wish<'_>) -> Answer {
    if wish.interface != Interface::TurnsOff {
        return Answer::Done;
    }
    let awaits_switch = |target: Target| {
        let Target::Server { id, private: true } = target else {
            return false;
        };
        let is_still_public = draft
            .balancer
            .targets
            .contains(&Target::Server { id, private: false });
        is_still_public && !draft.was_refused(&Change::AddTarget(target))
    };
    if wish.targets.wanted.keys().copied().any(awaits_switch) {
        return Answer::Blocked(vec![Blocker::PublicTargetsRemain]);
    }
    draft.add(Change::PublicInterface(false));
    draft.finish()
}
