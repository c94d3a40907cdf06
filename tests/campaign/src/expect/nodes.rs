//! Nodes and their routes.

use serde_json::Value;

use crate::{
    Violation,
    history::Flavour,
    machines::CLOUD_TAINT,
    model::{Model, Node, Server, node_name, pod_range},
    play::ensure,
    view::{View, has_taint, list, network_unavailable, stated_server, text},
};

const SHUTDOWN_TAINT: &str = "node.cloudprovider.kubernetes.io/shutdown";

pub fn check(model: &Model, view: &View) -> Result<(), Violation> {
    let mut routes = model.foreign_routes.clone();
    for (slot, machine) in model.machines.iter().enumerate() {
        let (Some(node), Some(object)) = (&machine.node, view.node(&node_name(slot))) else { continue };
        let Some(server) = machine.server_of(object) else {
            ensure!(node.is_ready || stated_server(object).is_none(), "dead Node stays", "{object}");
            let is_held_up = node.flavour == Flavour::Foreign && has_taint(object, CLOUD_TAINT);
            ensure!(!is_held_up, "foreign Node stays tainted", "{object}");
            continue;
        };
        describes(object, node, server)?;
        let is_blocked = model.foreign_routes.iter().any(|(destination, _)| covers(destination, node.range));
        ensure!(network_unavailable(object) == Some(is_blocked), "wrong network condition", "{object}");
        if !is_blocked {
            routes.insert((pod_range(node.range), server.private_ip.clone()));
        }
    }
    ensure!(routes.iter().eq(&view.routes), "wrong routes", "{:?}, not {routes:?}", view.routes);
    Ok(())
}

fn covers(destination: &str, range: usize) -> bool {
    destination == pod_range(range) || destination == format!("10.244.{}.0/23", range & !1)
}

fn describes(object: &Value, node: &Node, server: &Server) -> Result<(), Violation> {
    let is_shut_down = server.is_off && !node.is_ready;
    ensure!(has_taint(object, SHUTDOWN_TAINT) == is_shut_down, "wrong shutdown taint", "{object}");
    if node.asks() {
        let is_initialised = !has_taint(object, CLOUD_TAINT) && stated_server(object) == Some(server.id);
        ensure!(is_initialised, "Node not initialised", "{object}");
        let addresses = |kind: &str| -> Vec<&str> {
            let of_kind = list(&object["status"]["addresses"]).iter().filter(|one| one["type"] == kind);
            of_kind.map(|one| text(&one["address"])).collect()
        };
        let is_right = addresses("InternalIP") == [node.own_ip.as_ref().unwrap_or(&server.private_ip)]
            && addresses("ExternalIP").len() == usize::from(server.has_ipv4);
        ensure!(is_right, "wrong Node addresses", "{object}");
    }
    Ok(())
}
