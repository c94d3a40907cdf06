//! Why a new load balancer cannot have an address.

use std::{net::IpAddr, time::Instant};

use super::{
    Chosen,
    asked::{Asked, Family},
};
use crate::{
    config::annotations::{Annotations, HCCM_PREFIX},
    controllers::{load_balancers::blocker::Blocker, services::request::Request},
    model::hetzner::{LoadBalancer, LoadBalancerId, PrimaryIp},
    plan::{Remarks, Snapshot, Source, Wait},
};

/// Each follows the name and value of what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("is not an address. Remove it; public-net-ipv4 takes a Primary IP's name")]
    NoAddress,
    #[error(
        "is a private address. To have it in the network, set the annotation \
         {HCCM_PREFIX}private-ipv4={0}"
    )]
    Private(IpAddr),
    #[error("cannot be given: the project has no Primary IP like that. Make one, or ask for none")]
    Missing,
    #[error(
        "is assigned to load balancer {0:?}, and is taken once that is gone. To use that load \
         balancer, set the annotation {HCCM_PREFIX}name={0}"
    )]
    OfLoadBalancer(String),
    #[error(
        "is assigned to {kind} {id}, and is taken once it is free. Unassign it, or name another"
    )]
    Assigned { kind: String, id: i64 },
    #[error("is blocked by Hetzner. Ask their support, or name another")]
    Blocked,
    #[error("is not an {0} address. Use the other annotation")]
    OtherFamily(&'static str),
    #[error("is not the one that is asked for beside it. Remove one of the two")]
    Contradicted,
    #[error("is in {is}, and the load balancer is to be in {wanted}. Make them agree")]
    Elsewhere { is: String, wanted: String },
    #[error("needs the public interface. Remove it, or set disable-public-network=false")]
    NoPublicInterface,
}

/// An older load balancer's address is no Primary IP.
pub fn why_not_found(
    snapshot: &Snapshot,
    asked: &Asked<'_>,
    since: Instant,
    remarks: &mut Remarks,
) -> Result<Unusable, Blocker> {
    let Some(address) = asked.address() else {
        return Ok(Unusable::Missing);
    };
    if matches!(address, IpAddr::V4(ip) if ip.is_private()) {
        return Ok(Unusable::Private(address));
    }
    let all = Source::all::<LoadBalancer>();
    if let Some(wait) = snapshot.wait_for_read(all.clone(), since) {
        remarks.wait(wait);
        return Err(Blocker::Unread);
    }
    remarks.wait(Wait::Reliance(all));
    let mut balancers = snapshot.inventory.load_balancers.iter();
    let holder = balancers.find(|balancer| balancer.has_address(address));
    Ok(holder.map_or(Unusable::Missing, |holder| {
        Unusable::OfLoadBalancer(holder.name.clone())
    }))
}

/// `chosen` has those that were asked for before it.
pub fn why_not(
    snapshot: &Snapshot,
    asked: &Asked<'_>,
    ip: &PrimaryIp,
    chosen: &Chosen,
    wanted: &Annotations,
    members: &[&Request<'_>],
    remarks: &mut Remarks,
) -> Option<Unusable> {
    let family = Family::of(ip.range.addr());
    let (rival, other_family) = match family {
        Family::V4 => (chosen.ipv4, "IPv6"),
        Family::V6 => (chosen.ipv6, "IPv4"),
    };
    if asked.family.is_some_and(|asked| asked != family) {
        Some(Unusable::OtherFamily(other_family))
    } else if rival.is_some_and(|rival| rival != ip.id) {
        Some(Unusable::Contradicted)
    } else if let Some(id) = ip.assignee_id {
        Some(holder_of(snapshot, ip, id, remarks))
    } else if ip.blocked {
        Some(Unusable::Blocked)
    } else if wanted.disable_public_network == Some(true) {
        Some(Unusable::NoPublicInterface)
    } else {
        other_place(ip, chosen, wanted, members).map(|place| Unusable::Elsewhere {
            is: ip.location.name.clone(),
            wanted: place.into(),
        })
    }
}

fn holder_of(snapshot: &Snapshot, ip: &PrimaryIp, id: i64, remarks: &mut Remarks) -> Unusable {
    if ip.assignee_type != "server" {
        let id = LoadBalancerId(id);
        let period = snapshot.settings.refresh_period.0;
        remarks.wait(snapshot.next_refresh_within(Source::item::<LoadBalancer>(id), period));
        if let Some(balancer) = snapshot.inventory.load_balancers.get(id) {
            return Unusable::OfLoadBalancer(balancer.name.clone());
        }
    }
    Unusable::Assigned {
        kind: ip.assignee_type.replace('_', " "),
        id,
    }
}

/// The cluster's default place yields to a Primary IP; a Service's own does not.
fn other_place<'a>(
    ip: &PrimaryIp,
    chosen: &'a Chosen,
    wanted: &'a Annotations,
    members: &[&Request<'_>],
) -> Option<&'a str> {
    let is_given = |name: &str| members.iter().any(|member| member.gives(name));
    let mut places = Vec::new();
    places.extend(
        chosen
            .location
            .iter()
            .map(|other| (&other.name, &ip.location.name)),
    );
    if is_given("location")
        && let Some(location) = &wanted.location
    {
        places.push((&location.0, &ip.location.name));
    } else if is_given("network-zone")
        && let Some(zone) = &wanted.network_zone
    {
        places.push((&zone.0, &ip.location.network_zone));
    }
    let differing = places.into_iter().find(|(wanted, is)| wanted != is);
    differing.map(|(wanted, _)| wanted.as_str())
}
