//! Who has which address in a private network, Node or not.

use std::{net::Ipv4Addr, time::Instant};

use crate::{
    model::hetzner::{
        Attachment, Item, Listing, LoadBalancer, LoadBalancerId, Network, NetworkId, Server,
    },
    plan::{Snapshot, Source, Wait},
};

/// The reads that show each server and load balancer in the network, as of when it was read.
pub fn wait_for_members(snapshot: &Snapshot, network: &Network) -> Vec<Wait> {
    let own = Source::item::<Network>(network.id);
    let Some(seen) = snapshot.read_time(&own) else {
        return vec![snapshot.read_now(own)];
    };
    let inventory = &snapshot.inventory;
    let servers = network.servers.iter();
    let servers = servers.filter_map(|&id| wait_for_member(snapshot, &inventory.servers, id, seen));
    let balancers = network.load_balancers.iter();
    let balancers =
        balancers.filter_map(|&id| wait_for_member(snapshot, &inventory.load_balancers, id, seen));
    servers.chain(balancers).collect()
}

fn wait_for_member<T: Item>(
    snapshot: &Snapshot,
    listing: &Listing<T>,
    id: T::Id,
    since: Instant,
) -> Option<Wait> {
    let wait = snapshot.wait_for_read(Source::item::<T>(id), since);
    wait.or_else(|| listing.is_unknown(id).then(|| snapshot.look_for::<T>(id)))
}

/// A server or load balancer that has an address in a network.
pub struct AddressHolder<'a> {
    pub name: &'a str,
    /// What would show that it has given the address up.
    pub source: Source,
}

/// Only among those that have been read. `except` is left out.
pub fn holder_of(
    snapshot: &Snapshot,
    network: NetworkId,
    ip: Ipv4Addr,
    except: Option<LoadBalancerId>,
) -> Option<AddressHolder<'_>> {
    let inventory = &snapshot.inventory;
    let holds = |attachment: &Attachment| attachment.network == network && attachment.holds(ip);
    let mut servers = inventory.servers.iter();
    if let Some(server) = servers.find(|server| server.attachments.iter().any(holds)) {
        return Some(AddressHolder {
            name: &server.name,
            source: Source::item::<Server>(server.id),
        });
    }
    let mut balancers = inventory.load_balancers.iter();
    let balancer =
        balancers.find(|other| Some(other.id) != except && other.attachment.iter().any(holds))?;
    Some(AddressHolder {
        name: &balancer.name,
        source: Source::item::<LoadBalancer>(balancer.id),
    })
}
