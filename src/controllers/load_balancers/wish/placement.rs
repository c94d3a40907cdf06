//! Where a new load balancer goes.

use std::collections::BTreeMap;

use crate::{
    config::annotations::Annotations,
    controllers::{fleet::Fleet, load_balancers::blocker::Blocker},
    model::hetzner::{Location, write::Placement},
    plan::{Remarks, Snapshot, Source},
};

pub fn choose(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    wanted: &Annotations,
    remarks: &mut Remarks,
) -> Result<Placement, Blocker> {
    if let Some(location) = &wanted.location {
        return Ok(Placement::Location(location.0.clone()));
    }
    if let Some(zone) = &wanted.network_zone {
        return Ok(Placement::NetworkZone(zone.0.clone()));
    }
    remarks.wait(snapshot.next_refresh(Source::Metadata));
    if !snapshot.was_read(&Source::Metadata) {
        return Err(Blocker::Unread);
    }
    let mut counts = BTreeMap::<&String, usize>::new();
    for server in fleet.servers() {
        *counts.entry(&server.location.name).or_default() += 1;
    }
    let commonest = counts
        .into_iter()
        .rev()
        .max_by_key(|&(_, count)| count)
        .map(|(name, _)| name);
    let location = snapshot.host.location.as_ref().or(commonest);
    location
        .cloned()
        .map(Placement::Location)
        .ok_or(Blocker::NoLocation)
}

/// `None` where Hetzner cannot tell. It then refuses the name, or the targets that are too far.
pub fn zone_of<'a>(
    snapshot: &'a Snapshot,
    fleet: &Fleet<'a>,
    placement: &'a Placement,
    remarks: &mut Remarks,
) -> Result<Option<&'a str>, Blocker> {
    let name = match placement {
        Placement::NetworkZone(zone) => return Ok(Some(zone)),
        Placement::Location(name) => name,
    };
    let mut of_servers = fleet.servers().map(|server| &server.location);
    if let Some(location) = of_servers.find(|location| location.name == *name) {
        return Ok(location.zone());
    }
    let all = Source::all::<Location>();
    remarks.wait(snapshot.next_refresh(all.clone()));
    if !snapshot.was_tried(&all) {
        return Err(Blocker::Unread);
    }
    let mut listed = snapshot.inventory.locations.iter();
    let location = listed.find(|location| location.name == *name);
    Ok(location.and_then(|location| location.zone()))
}
