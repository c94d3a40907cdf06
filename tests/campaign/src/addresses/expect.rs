//! What must hold of Floating IPs once the faults are over.

use serde_json::Value;

use super::{
    NODES, RETAINING, SERVICES,
    generate::Name,
    model::{Model, Service, View, address_of, is_ipv6},
};
use crate::{
    Violation,
    model::node_name,
    play::ensure,
    view::{SERVICE_UID, condition, has_warning, id_of, ingress, list, stated_server},
};

pub fn converged(model: &Model, view: &View, ledger: &Value) -> Result<(), Violation> {
    for (slot, key) in SERVICES.into_iter().enumerate() {
        let object = view.service(slot);
        match (&model.services[slot], object) {
            (Some(service), Some(object)) if service.is_cluster_ip => {
                let finalizers = list(&object["metadata"]["finalizers"]);
                ensure!(finalizers.is_empty(), "finalizer left", "{object}");
            }
            (Some(service), Some(object)) => check_service(model, view, slot, service, object)?,
            (None, None) => {}
            _ => {
                return Err(Violation::new(
                    "Service stuck or lost",
                    format!("{key}: {object:?}"),
                ));
            }
        }
    }
    for ip in view.ips.iter().filter(|ip| !model.untouchable.contains(ip)) {
        let shows = |&slot: &usize| view.published(slot).contains(&address_of(ip));
        let users: Vec<usize> = model.served().map(|(slot, _)| slot).filter(shows).collect();
        if users.is_empty() {
            check_unused(model, view, ledger, ip)?;
        } else {
            check_holder(model, view, ip, &users)?;
        }
        check_labels(view, ip, !users.is_empty())?;
    }
    let keys = ledger.as_object().into_iter().flat_map(|all| all.keys());
    for id in keys.filter_map(|key| key.strip_prefix("hccmd/floating-ip.")?.parse().ok()) {
        ensure!(view.ip(id).is_some(), "record left", "{ledger}");
    }
    Ok(())
}

fn check_service(
    model: &Model,
    view: &View,
    slot: usize,
    service: &Service,
    object: &Value,
) -> Result<(), Violation> {
    let published = view.published(slot);
    for (address, entry) in published.iter().zip(ingress(object)) {
        let ip = view.ip_at(address);
        let is_allowed = |ip: &Value| {
            let is_own = ip["labels"][SERVICE_UID] == object["metadata"]["uid"];
            is_own || service.has_adopted && ip["id"] == model.terraform["id"]
        };
        let is_right = ip.is_some_and(is_allowed) && entry["ipMode"] == "VIP";
        ensure!(is_right, "wrong address", "{object} leads to {ip:?}");
    }
    let wish = service.wish;
    let ipv4 = published.iter().find(|one| !is_ipv6(one));
    let has_ipv6 = published.iter().any(|one| is_ipv6(one));
    let is_as_asked = has_ipv6 == wish.is_dual_stack
        && match wish.name {
            Name::None => ipv4.is_some(),
            Name::Terraform => ipv4 == Some(&address_of(&model.terraform)),
            Name::Held | Name::OtherClusters => false,
        };
    let is_with_stranger = view
        .ips
        .iter()
        .any(|ip| is_outside(model, view, ip) && !model.untouchable.contains(ip));
    let may_wait = matches!(wish.name, Name::Held | Name::OtherClusters)
        || wish.is_restricted && wish.is_dual_stack && ipv4.is_some()
        || is_with_stranger;
    ensure!(is_as_asked || may_wait, "Service not served", "{object}");
    ensure!(
        is_as_asked || has_warning(object),
        "stalled work is silent",
        "{object}"
    );
    Ok(())
}

/// It is on a server that hccmd cannot know to be the cluster's.
fn is_outside(model: &Model, view: &View, ip: &Value) -> bool {
    ip["server"].as_u64().is_some_and(|server| {
        let has_node = view
            .nodes
            .iter()
            .any(|node| stated_server(node) == Some(server));
        let is_forgotten = model.has_lost_ledger || model.forgotten.contains(&server);
        server == model.stranger || is_forgotten && !has_node
    })
}

fn check_holder(model: &Model, view: &View, ip: &Value, users: &[usize]) -> Result<(), Violation> {
    let serves = |node: usize, slot: usize| {
        let ready = view
            .node(&node_name(node))
            .and_then(|one| condition(one, "Ready"));
        let is_local = model.services[slot]
            .as_ref()
            .is_some_and(|one| one.wish.is_local);
        ready.is_some_and(|ready| ready["status"] == "True")
            && model.hosts[node].has_agent
            && (!is_local || model.pods[slot] >> node & 1 == 1)
    };
    let count = |node: usize| users.iter().filter(|&&slot| serves(node, slot)).count();
    let most = (0..NODES).map(count).max().unwrap_or_default();
    let server = ip["server"].as_u64();
    let holder = (0..NODES).find(|&node| server.is_some() && model.hosts[node].server == server);
    let is_best = holder.map_or(0, count) == most;
    ensure!(
        is_best || is_outside(model, view, ip),
        "wrong holder",
        "{ip} is on Node {holder:?}"
    );
    for &slot in users {
        let is_served = holder.is_some_and(|node| serves(node, slot));
        let is_told = view.service(slot).is_some_and(has_warning);
        ensure!(
            is_served || is_told,
            "stalled work is silent",
            "{}: {ip}",
            SERVICES[slot]
        );
    }
    Ok(())
}

fn check_unused(model: &Model, view: &View, ledger: &Value, ip: &Value) -> Result<(), Violation> {
    let is_adopted = model.is_scenery(ip);
    // Only the ledger tells of one whose Service has gone.
    let may_stay =
        is_outside(model, view, ip) || (is_adopted || model.may_keep) && model.has_lost_ledger;
    ensure!(
        ip["server"].is_null() || may_stay,
        "unused address assigned",
        "{ip}"
    );
    let labels = &ip["labels"];
    let is_maker = |(slot, _): (usize, &Service)| {
        view.service(slot)
            .is_some_and(|one| one["metadata"]["uid"] == labels[SERVICE_UID])
    };
    if model.served().any(is_maker) {
        return Ok(());
    }
    let record = &ledger[format!("hccmd/floating-ip.{}", id_of(ip))];
    ensure!(record.is_null(), "record left", "{record} of {ip}");
    let is_retained = SERVICES[RETAINING].ends_with(&format!(
        "/{}",
        crate::text(&labels["hccmd/retained-service"])
    ));
    let may_stay = is_adopted || is_retained || model.may_keep || may_stay;
    ensure!(may_stay, "address leaked", "{ip}");
    Ok(())
}

fn check_labels(view: &View, ip: &Value, is_used: bool) -> Result<(), Violation> {
    let key = format!("hccmd/floating-ip-{}", id_of(ip));
    for node in &view.nodes {
        let Some(server) = stated_server(node) else {
            continue;
        };
        let is_labelled = !node["metadata"]["labels"][&key].is_null();
        let holds = is_used && ip["server"] == server;
        ensure!(is_labelled == holds, "wrong Node label", "{node} and {ip}");
    }
    Ok(())
}
