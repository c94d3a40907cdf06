//! Nodes and their routes.

use serde_json::Value;

use super::is_explained;
use crate::{
    Violation,
    history::Flavour,
    machines::CLOUD_TAINT,
    model::{Machine, Model, Node, Server, node_name, pod_range},
    play::ensure,
    scenery::MAX_ROUTES,
    view::{View, addresses, has_taint, network_unavailable, stated_server},
};

const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";

pub fn check(model: &Model, view: &View, ledger: &Value) -> Result<(), Violation> {
    for (destination, gateway) in &view.routes {
        ensure!(
            !model.strangers.squats_at(gateway),
            "a stranger gets traffic",
            "for {destination}, at {gateway}"
        );
    }
    for object in model
        .strangers
        .outsiders
        .iter()
        .filter_map(|name| view.node(name))
    {
        if has_taint(object, CLOUD_TAINT) {
            is_explained(object, "stays tainted")?;
        }
    }
    let mut routes = model.foreign_routes.clone();
    for (slot, machine) in model.machines.iter().enumerate() {
        let (Some(node), Some(object)) = (&machine.node, view.node(&node_name(slot))) else {
            continue;
        };
        let Some(server) = machine.server_of(object) else {
            may_stay_without_server(model, machine, node, object, ledger)?;
            continue;
        };
        if machine.is_rebuilt(object) {
            is_explained(object, "states a server that is gone")?;
        } else {
            describes(object, node, server)?;
        }
        if machine.is_robot {
            ensure!(
                network_unavailable(object) != Some(true),
                "wrong network condition",
                "{object}"
            );
            continue;
        }
        let route = (pod_range(node.range), server.private_ip.clone());
        let lacks_room = view.routes.len() == MAX_ROUTES && !view.routes.contains(&route);
        let is_blocked = lacks_room
            || model
                .foreign_routes
                .iter()
                .any(|(destination, _)| covers(destination, node.range));
        ensure!(
            network_unavailable(object) == Some(is_blocked),
            "wrong network condition",
            "{object}"
        );
        if is_blocked {
            is_explained(object, "has no route")?;
        } else {
            routes.insert(route);
        }
    }
    let differences: Vec<&(String, String)> = (routes.iter().chain(&view.routes))
        .filter(|route| !routes.contains(route) || !view.routes.contains(route))
        .collect();
    ensure!(
        differences.is_empty(),
        "wrong routes",
        "{differences:?} are missing or left over"
    );
    Ok(())
}

fn may_stay_without_server(
    model: &Model,
    machine: &Machine,
    node: &Node,
    object: &Value,
    ledger: &Value,
) -> Result<(), Violation> {
    let is_tainted = has_taint(object, CLOUD_TAINT);
    ensure!(
        node.flavour != Flavour::Foreign || !is_tainted,
        "foreign Node stays tainted",
        "{object}"
    );
    if stated_server(object).is_some() {
        // A deletion counts from when it is tried, which only the ledger shows.
        let is_limit_reached = model.limits_deletions && !ledger["hccmd/node-deletions"].is_null();
        let lacks_proof = machine.is_robot && !model.is_robot_account_proven();
        ensure!(
            node.is_ready || is_limit_reached || lacks_proof,
            "dead Node stays",
            "{object}"
        );
    }
    if node.asks() {
        is_explained(object, "has no server")
    } else {
        Ok(())
    }
}

fn covers(destination: &str, range: usize) -> bool {
    destination == pod_range(range) || destination == format!("10.244.{}.0/23", range & !1)
}

fn describes(object: &Value, node: &Node, server: &Server) -> Result<(), Violation> {
    let is_shut_down = server.is_off && !node.is_ready;
    ensure!(
        has_taint(object, SHUTDOWN_TAINT) == is_shut_down,
        "wrong shutdown taint",
        "{object}"
    );
    if node.asks() {
        let is_initialised =
            !has_taint(object, CLOUD_TAINT) && stated_server(object) == Some(server.id);
        ensure!(is_initialised, "Node not initialised", "{object}");
        let is_right = addresses(object, "InternalIP")
            == [node.own_ip.as_ref().unwrap_or(&server.private_ip)]
            && addresses(object, "ExternalIP") == server.public_ip.as_slice();
        ensure!(is_right, "wrong Node addresses", "{object}");
    }
    Ok(())
}
