//! What must hold of the firewall and of certificate requests after every change.

use super::model::{Model, View, needs_of, openings_in, public_targets, servers_of};
use crate::{
    HetznerWrite, Violation,
    play::ensure,
    view::{id_of, list},
};

pub fn check(model: &Model, view: &View, writes: &[HetznerWrite]) -> Result<(), Violation> {
    check_base(model, view)?;
    ensure!(
        view.own_firewalls().len() <= 1,
        "two firewalls",
        "{:?}",
        view.firewalls
    );
    writes
        .iter()
        .try_for_each(|write| check_write(model, write))?;
    if !model.is_disturbed {
        check_open(model, view)?;
    }
    for (number, request) in model.requests.iter().enumerate() {
        let verdicts = view.verdicts(number);
        ensure!(
            verdicts.is_empty() || request.is_honest && verdicts == ["Approved"],
            "request wrongly decided",
            "{number} is {verdicts:?}"
        );
    }
    Ok(())
}

fn check_base(model: &Model, view: &View) -> Result<(), Violation> {
    let now = &view.firewalls[0];
    let mut servers = model.servers(|host| host.has_base);
    servers.insert(model.stranger);
    let is_same = ["id", "name", "labels", "rules"]
        .iter()
        .all(|field| now[field] == model.base[field]);
    ensure!(
        is_same && servers_of(now) == servers,
        "foreign firewall changed",
        "{now}"
    );
    Ok(())
}

fn check_write(model: &Model, write: &HetznerWrite) -> Result<(), Violation> {
    for place in list(&write.body["apply_to"]) {
        let is_safe = model.coverable.contains(&id_of(&place["server"]));
        ensure!(is_safe, "someone is locked out", "{write:?}");
    }
    for opening in openings_in(&write.body["rules"]) {
        let (port, source) = &opening;
        let is_node_port = port.parse().is_ok_and(|port: u16| port >= 30_000);
        let is_for_one = source.ends_with("/32") || source.ends_with("/128");
        ensure!(
            is_node_port && is_for_one || model.asked.contains(&opening),
            "too much is opened",
            "{opening:?} in {write:?}"
        );
    }
    Ok(())
}

/// Wherever hccmd has had time to learn that a port needs opening, it is open while it is used.
fn check_open(model: &Model, view: &View) -> Result<(), Violation> {
    let steady = model.servers(|host| host.is_steady);
    let covered = view.covered();
    ensure!(
        steady.is_subset(&covered),
        "a used port is shut",
        "of {steady:?}, {covered:?} have it"
    );
    let openings = view.openings();
    for balancer in &view.balancers {
        ensure!(
            public_targets(balancer).is_disjoint(&steady)
                || needs_of(balancer).is_subset(&openings)
                || !view.is_used(balancer),
            "a used port is shut",
            "{balancer} has {openings:?}"
        );
    }
    Ok(())
}
