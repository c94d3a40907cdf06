//! What applies to a load balancer as a whole.

use std::net::IpAddr;

use super::{
    Situation,
    sizing::{self, Need},
};
use crate::{
    config::annotations::{Algorithm, Annotations, Scope},
    controllers::{load_balancers::blocker::warn_all, services::request::Request},
    model::{Reason, ledger::Origin},
    plan::{Remarks, Snapshot},
};

/// Each setting comes from the oldest Service that gives it. The others are told.
pub fn merge(snapshot: &Snapshot, members: &[&Request<'_>], remarks: &mut Remarks) -> Annotations {
    let mut merged = snapshot.settings.service_defaults.clone();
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
            let key = row.about.key();
            let value = (row.show)(&merged);
            let message = format!(
                "{key} has no effect: the older {} shares the load balancer and sets {value:?}",
                winner.reference()
            );
            remarks.warn(loser.reference(), Reason::SettingConflict, message);
        }
    }
    merged
}

/// What is changed in place, each by one action.
#[derive(Default)]
pub struct Properties {
    pub reverse_dns: Vec<(IpAddr, String)>,
    pub algorithm: Option<Algorithm>,
    pub turns_public: bool,
    pub kind: Option<String>,
}

impl Properties {
    pub(super) fn of(
        snapshot: &Snapshot,
        situation: &Situation<'_>,
        wanted: &Annotations,
        need: Need,
        remarks: &mut Remarks,
    ) -> Self {
        let balancer = situation.balancer();
        let mut reverse_dns = Vec::new();
        for (address, name) in [
            (&balancer.ipv4, &wanted.ipv4_rdns),
            (&balancer.ipv6, &wanted.ipv6_rdns),
        ] {
            if let Some(ip) = address.ip
                && let Some(name) = name
            {
                reverse_dns.push((ip, name.0.clone()));
            }
        }
        let kind = if situation.membership.origin == Origin::Adopted {
            wanted.kind.as_ref().map(|name| name.0.clone())
        } else {
            sizing::change(
                snapshot,
                &balancer.kind,
                wanted.kind.as_ref(),
                need,
                remarks,
            )
        };
        Self {
            reverse_dns,
            algorithm: wanted.algorithm,
            turns_public: false,
            kind,
        }
    }
}

/// Says what is amiss and cannot be mended in place.
pub fn remark(situation: &Situation<'_>, wanted: &Annotations, remarks: &mut Remarks) {
    let balancer = situation.balancer();
    let users = situation.membership.users();
    // A changed default is meant for new load balancers only.
    let is_given = |name: &str| {
        situation
            .membership
            .members
            .iter()
            .any(|member| member.gives(name))
    };
    let (annotation, asked, present) = match &wanted.location {
        Some(_) => ("location", &wanted.location, &balancer.location.name),
        None => (
            "network-zone",
            &wanted.network_zone,
            &balancer.location.network_zone,
        ),
    };
    if let Some(place) = asked
        && place.0 != *present
        && is_given(annotation)
    {
        let message = format!(
            "The load balancer stays in {}: Hetzner cannot move one to {}. Recreating the Service \
             makes a new one, with new addresses",
            balancer.location.name, place.0
        );
        warn_all(remarks, &users, Reason::LocationNotChanged, &message);
    }
    if let Some(deprecation) = &balancer.kind.deprecation {
        let end = deprecation
            .unavailable_after
            .as_deref()
            .unwrap_or("a date to be announced");
        let message = format!(
            "Hetzner retires type {} after {end}. Set another type",
            balancer.kind.name
        );
        warn_all(
            remarks,
            &users,
            Reason::LoadBalancerTypeDeprecated,
            &message,
        );
    }
}
