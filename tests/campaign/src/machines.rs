//! Carries out what happens to servers and Nodes.

use hetzner_simulator::ServerSpec;
use serde_json::{Value, json};

use crate::{
    Kind, Stage,
    history::{Flavour, Joining, MachineEvent, POD_RANGES},
    model::{Model, Node, Server, node_name, pod_range},
    scenery::CONTROL_PLANE_LABEL,
};

pub const CLOUD_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

pub async fn apply(stage: &mut impl Stage, model: &mut Model, slot: usize, event: MachineEvent) {
    let (name, machine) = (node_name(slot), &mut model.machines[slot]);
    if let Some(server) = &mut machine.server {
        server.is_calm &= matches!(event, MachineEvent::Ready(_) | MachineEvent::Power(_));
    }
    match event {
        MachineEvent::Join(joining) => join(stage, model, slot, joining).await,
        MachineEvent::Replace { server, joining } => {
            delete_node(stage, model, slot).await;
            if server {
                delete_server(stage, model, slot);
            }
            join(stage, model, slot, joining).await;
        }
        MachineEvent::DeleteServer { stays_ready } => {
            delete_server(stage, model, slot);
            if !stays_ready {
                set_ready(stage, model, slot, false).await;
            }
        }
        MachineEvent::DeleteNode => delete_node(stage, model, slot).await,
        MachineEvent::Ready(ready) => set_ready(stage, model, slot, ready).await,
        MachineEvent::Power(on) => {
            if let Some(server) = &mut machine.server {
                server.is_off = !on;
                stage.hetzner().set_server_status(server.id, if on { "running" } else { "off" });
                set_ready(stage, model, slot, on).await;
            }
        }
        MachineEvent::InPool(inside) => {
            machine.node.iter_mut().for_each(|node| node.in_pool = inside);
            stage.patch(Kind::Node, &name, label("pool", inside)).await;
        }
        MachineEvent::Excluded(excluded) => {
            machine.node.iter_mut().for_each(|node| node.is_excluded = excluded);
            stage.patch(Kind::Node, &name, label(EXCLUDED, excluded)).await;
        }
    }
    let machine = &mut model.machines[slot];
    if let Some(node) = &mut machine.node {
        let own = node.stated.or(node.namesakes.first().copied());
        let is_orphan = machine.server.as_ref().is_none_or(|server| Some(server.id) != own);
        node.may_be_deleted |= node.asks() && is_orphan && !node.is_ready;
    }
}

fn label(key: &str, is_set: bool) -> Value {
    json!({"metadata": {"labels": {key: is_set.then_some("true")}}})
}

async fn set_ready(stage: &mut impl Stage, model: &mut Model, slot: usize, ready: bool) {
    if let Some(node) = &mut model.machines[slot].node {
        node.is_ready = ready;
        stage.set_ready(&node_name(slot), ready).await;
    }
}

async fn delete_node(stage: &mut impl Stage, model: &mut Model, slot: usize) {
    if model.machines[slot].node.take().is_some() {
        stage.delete(Kind::Node, &node_name(slot)).await;
    }
}

fn delete_server(stage: &impl Stage, model: &mut Model, slot: usize) {
    if let Some(server) = model.machines[slot].server.take() {
        stage.hetzner().delete_server(server.id);
    }
}

async fn join(stage: &mut impl Stage, model: &mut Model, slot: usize, joining: Joining) {
    let is_free = |range: &usize| {
        model.machines.iter().filter_map(|machine| machine.node.as_ref()).all(|node| node.range != *range)
    };
    let range = (0..POD_RANGES).map(|step| (joining.range + step) % POD_RANGES).find(is_free);
    let (name, flavour, machine) = (node_name(slot), joining.flavour, &mut model.machines[slot]);

    if machine.server.is_none() && flavour != Flavour::Foreign {
        let private_ip = format!("10.0.0.{}", 100 + slot + 50 * usize::from(joining.second_address));
        let mut spec = ServerSpec::new(&name).private_ip(model.scenery.network, &private_ip);
        let has_ipv4 = flavour != Flavour::PrivateOnly;
        if !has_ipv4 {
            spec = spec.no_ipv4().no_ipv6();
        }
        if slot == 0 {
            spec = spec.label(CONTROL_PLANE_LABEL, "true");
        }
        let id = stage.hetzner().add_server(spec);
        let is_calm = machine.node.is_none();
        let has_predecessor = std::mem::replace(&mut machine.has_had_server, true);
        machine.server = Some(Server { id, private_ip, has_ipv4, is_off: false, has_predecessor, is_calm });
        machine.node.iter_mut().for_each(|node| node.namesakes.push(id));
    }
    if machine.node.is_none() {
        let node = Node {
            flavour,
            range: range.expect("there are more ranges than machines"),
            own_ip: match flavour {
                Flavour::Vpn | Flavour::Foreign => Some(format!("100.64.0.{slot}")),
                Flavour::K3s => machine.server.as_ref().map(|server| server.private_ip.clone()),
                Flavour::Plain | Flavour::PrivateOnly => None,
            },
            namesakes: machine.server.iter().map(|server| server.id).collect(),
            stated: None,
            is_ready: true,
            in_pool: false,
            is_excluded: false,
            may_be_deleted: false,
        };
        stage.create(Kind::Node, registration(&name, &node)).await;
        machine.node = Some(node);
    }
}

fn registration(name: &str, node: &Node) -> Value {
    let range = pod_range(node.range);
    let mut addresses = vec![json!({"type": "Hostname", "address": name})];
    addresses.extend(node.own_ip.iter().map(|ip| json!({"type": "InternalIP", "address": ip})));
    let mut object = json!({
        "metadata": {"name": name},
        "spec": {
            "podCIDR": range, "podCIDRs": [range],
            "taints": [{"key": CLOUD_TAINT, "value": "true", "effect": "NoSchedule"}],
        },
        "status": {"addresses": addresses, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    match node.flavour {
        Flavour::Vpn => {
            object["metadata"]["annotations"] = json!({"alpha.kubernetes.io/provided-node-ip": node.own_ip});
        }
        Flavour::K3s => {
            object["spec"]["providerID"] = json!(format!("k3s://{name}"));
            object["spec"]["taints"] = json!([]);
        }
        Flavour::Foreign => object["metadata"]["labels"] = json!({"hccmd/foreign": "true"}),
        Flavour::Plain | Flavour::PrivateOnly => {}
    }
    object
}
