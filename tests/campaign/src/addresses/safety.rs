//! What must hold of Floating IPs after every change.

use super::{
    RETAINING, SERVICES,
    model::{Model, View, is_ipv6},
};
use crate::{HetznerWrite, Violation, play::ensure, view::id_of};

pub fn check(model: &mut Model, view: &View, writes: &[HetznerWrite]) -> Result<(), Violation> {
    check_others(model, view)?;
    for write in writes.iter().filter(|one| one.path.ends_with("/assign")) {
        let server = write.body["server"].as_u64().unwrap_or_default();
        ensure!(
            model.servers_had.contains(&server),
            "a stranger gets traffic",
            "{write:?}"
        );
    }
    for &id in &model.retained {
        ensure!(view.ip(id).is_some(), "kept address deleted", "{id}");
    }
    (0..SERVICES.len()).try_for_each(|slot| check_service(model, view, slot))
}

fn check_others(model: &Model, view: &View) -> Result<(), Violation> {
    for ip in &model.untouchable {
        let now = view.ip(id_of(ip));
        ensure!(
            now == Some(ip),
            "foreign address changed",
            "{ip} is {now:?}"
        );
    }
    let now = view.ip(id_of(&model.terraform));
    let is_intact = now.is_some_and(|now| now["labels"] == model.terraform["labels"]);
    ensure!(
        is_intact,
        "foreign address changed",
        "Terraform's is {now:?}"
    );
    for &id in &model.lent {
        let now = view.ip(id);
        let is_left = now.is_some_and(|ip| ip["server"] == model.stranger);
        ensure!(is_left, "address taken from a stranger", "{id} is {now:?}");
    }
    Ok(())
}

fn check_service(model: &mut Model, view: &View, slot: usize) -> Result<(), Violation> {
    let key = SERVICES[slot];
    let control_plane = model.hosts[0].server;
    let Some(service) = &mut model.services[slot] else {
        return Ok(());
    };
    let published = view.published(slot);
    let is_open = service.wish.is_restricted && published.iter().any(|one| is_ipv6(one));
    ensure!(
        !is_open,
        "something private is reachable",
        "{key} has {published:?}"
    );
    if service.is_changing || service.is_cluster_ip {
        return Ok(());
    }
    // With no record to read it by, a list that misses an address withdraws it until the next.
    let may_be_withdrawn = model.has_lost_ledger && model.has_hidden;
    for (&family, address) in &service.addresses {
        let has_other = published.iter().any(|one| is_ipv6(one) == family);
        ensure!(
            published.contains(address) || may_be_withdrawn && !has_other,
            "address lost",
            "{key} had {address}, and has {published:?}"
        );
    }
    for address in published {
        let Some(ip) = view.ip_at(&address) else {
            continue;
        };
        let id = id_of(ip);
        let is_shared = ip["id"] == model.terraform["id"];
        if slot == RETAINING && !is_shared {
            model.retained.insert(id);
        }
        if ip["server"].as_u64() != control_plane {
            let has_left = service.on_control_plane.contains(&id);
            ensure!(!has_left, "a working holder is displaced", "{key}: {ip}");
        } else if !service.wish.is_local && !is_shared {
            service.on_control_plane.insert(id);
        }
        service.addresses.insert(is_ipv6(&address), address);
    }
    Ok(())
}
