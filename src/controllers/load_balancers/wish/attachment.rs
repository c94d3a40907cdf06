//! The load balancer's place in a private network.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::{Situation, targets::Reach};
use crate::{
    controllers::{
        fleet::{Fleet, members, network::ClusterNetwork},
        load_balancers::blocker::Blocker,
    },
    model::{
        hetzner::{LoadBalancerId, Network, NetworkId},
        ledger::Origin,
    },
    plan::{Remarks, Snapshot, Source},
};

#[derive(Clone, Copy)]
pub struct Place {
    pub network: NetworkId,
    pub ip: Option<Ipv4Addr>,
    /// Where to take an address from, if `ip` gives none or is refused.
    pub subnet: Option<Ipv4Net>,
}

/// `None` where it may stay as it is.
pub fn place(
    snapshot: &Snapshot,
    situation: &Situation<'_>,
    reach: &Reach<'_>,
    remarks: &mut Remarks,
) -> Result<Option<Place>, Blocker> {
    let fleet = situation.fleet;
    let balancer = situation.balancer();
    let origin = situation.membership.origin;
    let holds_a_node = |network: NetworkId| {
        fleet
            .servers()
            .any(|server| server.ip_in(network).is_some())
    };
    let network = match (&balancer.attachment, &fleet.network) {
        (Some(_), _) if origin == Origin::Adopted => None,
        // Only a network that is named and holds the Nodes is worth leaving another for.
        (Some(_), ClusterNetwork::Named(named)) if holds_a_node(named.id) => Some(named.id),
        (Some(current), _) => Some(current.network),
        (None, _) => network_for(fleet, reach, origin)?,
    };
    let Some(network) = network else {
        return Ok(None);
    };
    let ip = reach.wanted.private_ipv4;
    let is_there = balancer
        .attachment
        .as_ref()
        .is_some_and(|current| current.network == network && ip.is_none_or(|ip| ip == current.ip));
    if is_there {
        return Ok(None);
    }
    if let Some(ip) = ip {
        check_address(snapshot, network, ip, Some(balancer.id), remarks)?;
    }
    Ok(Some(Place {
        network,
        ip,
        subnet: reach.wanted.private_subnet,
    }))
}

/// A named network is always attached, as HCCM does. A discovered one only where it is needed.
pub fn network_for(
    fleet: &Fleet<'_>,
    reach: &Reach<'_>,
    origin: Origin,
) -> Result<Option<NetworkId>, Blocker> {
    let is_named = matches!(
        fleet.network,
        ClusterNetwork::Named(_) | ClusterNetwork::Missing(_)
    );
    let is_wanted = is_named && origin != Origin::Adopted
        || reach.wanted.private_ipv4.is_some()
        || reach.needs_network(fleet);
    match &fleet.network {
        ClusterNetwork::Pending => Err(Blocker::Unread),
        _ if !is_wanted => Ok(None),
        ClusterNetwork::Missing(cause) | ClusterNetwork::Undecided(cause) => {
            Err(Blocker::NoNetwork {
                cause: cause.clone(),
            })
        }
        network => Ok(network.id()),
    }
}

/// Checks a fixed address as far as we can see, because attaching comes after detaching.
pub fn check_address(
    snapshot: &Snapshot,
    network: NetworkId,
    ip: Ipv4Addr,
    own: Option<LoadBalancerId>,
    remarks: &mut Remarks,
) -> Result<(), Blocker> {
    remarks.wait(snapshot.next_refresh(Source::item::<Network>(network)));
    let networks = &snapshot.inventory.networks;
    let known = networks.get(network).ok_or(Blocker::Unread)?;
    if let Some(holder) = members::holder_of(snapshot, network, ip, own) {
        remarks.wait(snapshot.next_refresh(holder.source));
        return Err(Blocker::AddressTaken {
            ip,
            holder: holder.name.into(),
        });
    }
    if !known.in_cloud_subnet(ip) {
        return Err(Blocker::AddressOutsideSubnets {
            ip,
            network: known.name.clone(),
        });
    }
    let mut waits = members::wait_for_members(snapshot, known);
    if waits.is_empty() {
        return Ok(());
    }
    remarks.waits.append(&mut waits);
    Err(Blocker::Unread)
}
