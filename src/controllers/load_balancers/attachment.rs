//! The load balancer's place in a private network.

use std::net::Ipv4Addr;

use super::{editor::Editor, targets::Reach};
use crate::{
    config::annotations::Annotations,
    controllers::fleet::{Fleet, network::ClusterNetwork},
    model::{
        Reason,
        hetzner::{Attachment, LoadBalancerId, NetworkId, write::Change},
        ledger::Origin,
    },
    plan::{Planner, Source},
};

/// Why there is no network to attach to: `None` while that is still being found out.
pub type Unavailable = Option<String>;

/// A named network is always attached, as HCCM does. A discovered one only where it is needed.
pub fn network_for(
    fleet: &Fleet<'_>,
    reach: &Reach<'_>,
    origin: Origin,
) -> Result<Option<NetworkId>, Unavailable> {
    let is_needed = || reach.wanted.private_ipv4.is_some() || reach.needs_network(fleet);
    let is_named = matches!(
        fleet.network,
        ClusterNetwork::Named(_) | ClusterNetwork::Missing(_)
    );
    match &fleet.network {
        ClusterNetwork::Pending => Err(None),
        _ if !(is_named && origin != Origin::Adopted || is_needed()) => Ok(None),
        ClusterNetwork::Missing(cause) | ClusterNetwork::Undecided(cause) => {
            Err(Some(format!("It needs a network. {cause}")))
        }
        network => Ok(network.id()),
    }
}

/// Checks a fixed address as far as we can see, because attaching comes after detaching.
pub fn check_address(
    planner: &mut Planner<'_>,
    network: NetworkId,
    ip: Ipv4Addr,
    own: Option<LoadBalancerId>,
) -> Result<(), Unavailable> {
    let snapshot = planner.snapshot;
    let inventory = &snapshot.inventory;
    planner.keep_fresh(Source::Networks, snapshot.settings.refresh_period.0);
    let known = inventory.networks.get(network).ok_or(None)?;
    let holds = |attachment: &Attachment| attachment.network == network && attachment.holds(ip);
    let server = inventory
        .servers
        .iter()
        .find(|server| server.attachments.iter().any(holds))
        .map(|server| &server.name);
    let others = inventory
        .load_balancers
        .iter()
        .filter(|other| Some(other.id) != own);
    let balancer = others
        .into_iter()
        .find(|other| other.attachment.iter().any(holds))
        .map(|other| &other.name);
    match server.or(balancer) {
        Some(holder) => Err(Some(format!(
            "The private-ipv4 {ip} is taken by {holder:?}"
        ))),
        None if !known.in_cloud_subnet(ip) => Err(Some(format!(
            "The private-ipv4 {ip} is in no Cloud subnet of network {:?}",
            known.name
        ))),
        None => Ok(()),
    }
}

pub fn edit(editor: &mut Editor<'_, '_>, fleet: &Fleet<'_>, reach: &Reach<'_>, origin: Origin) {
    if let Err(Some(cause)) = attach(editor, fleet, reach, origin) {
        editor.warn(Reason::SyncLoadBalancerFailed, cause);
    }
}

fn attach(
    editor: &mut Editor<'_, '_>,
    fleet: &Fleet<'_>,
    reach: &Reach<'_>,
    origin: Origin,
) -> Result<(), Unavailable> {
    let (balancer, wanted): (_, &Annotations) = (editor.balancer, reach.wanted);
    let network = match (&balancer.attachment, &fleet.network) {
        (Some(_), _) if origin == Origin::Adopted => return Ok(()),
        // Only a network that is named and holds the Nodes is worth leaving another for.
        (Some(_), ClusterNetwork::Named(named))
            if fleet
                .servers()
                .any(|server| server.ip_in(named.id).is_some()) =>
        {
            named.id
        }
        (Some(current), _) => current.network,
        (None, _) => match network_for(fleet, reach, origin)? {
            Some(network) => network,
            None => return Ok(()),
        },
    };
    let ip = wanted.private_ipv4;
    if balancer
        .attachment
        .as_ref()
        .is_some_and(|current| current.network == network && ip.is_none_or(|ip| ip == current.ip))
    {
        return Ok(());
    }
    if let Some(ip) = ip {
        check_address(editor.planner, network, ip, Some(balancer.id))?;
    }
    let subnet = wanted.private_subnet.filter(|_| ip.is_none());
    let exact = Change::Attach {
        network,
        ip,
        subnet,
    };
    match &balancer.attachment {
        // Detaching for an attachment that has already been refused would only cut traffic again.
        Some(_) if editor.was_refused(&exact) => {
            return Err(Some(format!(
                "Hetzner refused to {exact}, so the load balancer stays where it is"
            )));
        }
        Some(current) => {
            if editor.can(&exact) && editor.change(Change::Detach(current.network)) {
                editor.change(exact);
            }
        }
        None => {
            if !editor.change(exact) && ip.is_some() && !balancer.listeners.is_empty() {
                editor.change(Change::Attach {
                    network,
                    ip: None,
                    subnet: wanted.private_subnet,
                });
            }
        }
    }
    Ok(())
}
