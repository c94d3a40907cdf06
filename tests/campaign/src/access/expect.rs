//! What must hold of the firewall and of certificate requests once the faults are over.

use serde_json::Value;

use super::{
    SERVICES,
    generate::Wish,
    model::{Model, View, needs_of, public_targets},
};
use crate::{
    Violation,
    play::ensure,
    view::{SERVICE_UID, ingress},
};

pub fn converged(model: &Model, view: &View) -> Result<(), Violation> {
    for (slot, key) in SERVICES.into_iter().enumerate() {
        match (model.services[slot], view.service(slot)) {
            (Some(wish), Some(service)) => check_service(model, view, wish, service)?,
            (None, None) => {}
            (_, object) => {
                return Err(Violation::new(
                    "Service stuck or lost",
                    format!("{key}: {object:?}"),
                ));
            }
        }
    }
    check_firewall(model, view)?;
    for (number, request) in model.requests.iter().enumerate() {
        let host = model.hosts[request.slot];
        let is_due = request.is_honest && host.has_node && host.server == Some(request.server);
        ensure!(
            !is_due || view.verdicts(number) == ["Approved"],
            "request not approved",
            "{number}"
        );
    }
    Ok(())
}

fn check_service(model: &Model, view: &View, wish: Wish, service: &Value) -> Result<(), Violation> {
    ensure!(!ingress(service).is_empty(), "not served", "{service}");
    if matches!(wish, Wish::Floating { .. }) {
        return Ok(());
    }
    let public = model.servers(|host| host.has_node && wish == Wish::PublicTargets);
    let serves = |balancer: &Value| {
        balancer["labels"][SERVICE_UID] == service["metadata"]["uid"]
            && balancer["services"][0]["destination_port"]
                == service["spec"]["ports"][0]["nodePort"]
            && public_targets(balancer) == public
    };
    ensure!(
        view.balancers.iter().any(serves),
        "not served",
        "{service} by {:?}",
        view.balancers
    );
    Ok(())
}

fn check_firewall(model: &Model, view: &View) -> Result<(), Violation> {
    let own = view.own_firewalls();
    let is_labelled = |one: &Value| one["labels"]["hccmd/firewall"] == "services";
    ensure!(own.iter().any(is_labelled), "firewall missing", "{own:?}");
    let wanted = model.servers(|host| host.has_node && host.has_base);
    ensure!(
        view.covered() == wanted,
        "wrong servers covered",
        "{wanted:?} should have {own:?}"
    );

    let mut needed = model.floating_openings();
    let mut allowed = needed.clone();
    for balancer in &view.balancers {
        allowed.extend(needs_of(balancer));
        if view.is_used(balancer) {
            needed.extend(needs_of(balancer));
        }
    }
    let openings = view.openings();
    ensure!(
        needed.is_subset(&openings),
        "a port stays shut",
        "{needed:?} in {openings:?}"
    );
    ensure!(
        openings.is_subset(&allowed),
        "a port is left open",
        "{openings:?} of {allowed:?}"
    );
    Ok(())
}
