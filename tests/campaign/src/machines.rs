//! Carries out what happens to servers and Nodes.

use hetzner_simulator::{RobotSpec, ServerSpec, Simulator};
use serde_json::{Value, json};

use crate::{
    History, Kind, Stage,
    history::{Flavour, Joining, MACHINES, MachineEvent, POD_RANGES},
    model::{Model, Node, Server, node_name, pod_range},
    scenery::CONTROL_PLANE_LABEL,
};

pub const CLOUD_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// Makes the control plane, and the crowd.
pub async fn set_up(stage: &mut impl Stage, model: &mut Model, history: &History) {
    for slot in [0].into_iter().chain(MACHINES..model.machines.len()) {
        let flavour = if slot == 0 {
            history.control_plane
        } else {
            Flavour::Plain
        };
        join(
            stage,
            model,
            slot,
            Joining {
                flavour,
                range: 0,
                second_address: false,
            },
        )
        .await;
    }
}

pub async fn apply(stage: &mut impl Stage, model: &mut Model, slot: usize, event: MachineEvent) {
    let name = node_name(slot);
    let machine = &mut model.machines[slot];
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
                if machine.is_robot {
                    stage
                        .hetzner()
                        .set_robot_power(server.id, if on { "running" } else { "shut off" });
                } else {
                    stage
                        .hetzner()
                        .set_server_status(server.id, if on { "running" } else { "off" });
                }
                set_ready(stage, model, slot, on).await;
            }
        }
        MachineEvent::InPool(inside) => {
            if let Some(node) = &mut machine.node {
                node.in_pool = inside;
            }
            stage.patch(Kind::Node, &name, label("pool", inside)).await;
        }
        MachineEvent::Excluded(excluded) => {
            if let Some(node) = &mut machine.node {
                node.is_excluded = excluded;
            }
            stage
                .patch(Kind::Node, &name, label(EXCLUDED, excluded))
                .await;
        }
    }
    model.machines[slot].note_if_deletable();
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
    let machine = &mut model.machines[slot];
    match machine.server.take() {
        Some(server) if machine.is_robot => stage.hetzner().delete_robot_server(server.id),
        Some(server) => stage.hetzner().delete_server(server.id),
        None => {}
    }
}

async fn join(stage: &mut impl Stage, model: &mut Model, slot: usize, joining: Joining) {
    let flavour = joining.flavour;
    if model.machines[slot].server.is_none() && flavour != Flavour::Foreign {
        add_server(stage.hetzner(), model, slot, joining);
    }
    if model.machines[slot].node.is_some() {
        return;
    }
    let range = if slot < MACHINES {
        free_range(model, joining.range)
    } else {
        POD_RANGES + slot
    };
    let machine = &mut model.machines[slot];
    let server = machine.server.as_ref();
    let private_ip = server.map(|server| server.private_ip.clone());
    let is_on_vswitch = machine.is_robot && flavour != Flavour::Foreign;
    let reports_public_ip = machine.is_robot && flavour == Flavour::K3s;
    let node = Node {
        own_ip: match flavour {
            _ if is_on_vswitch => private_ip,
            Flavour::Vpn | Flavour::Foreign => Some(format!("100.64.0.{slot}")),
            Flavour::K3s => private_ip,
            Flavour::Plain | Flavour::PrivateOnly => None,
        },
        own_public_ip: if reports_public_ip {
            server.and_then(|own| own.public_ip.clone())
        } else {
            None
        },
        first_namesake: machine.servers_had.len() - usize::from(server.is_some()),
        ..Node::new(flavour, range)
    };
    stage
        .create(Kind::Node, registration(&node_name(slot), &node))
        .await;
    machine.node = Some(node);
}

fn free_range(model: &Model, first: usize) -> usize {
    let is_free = |range: &usize| {
        model
            .machines
            .iter()
            .filter_map(|machine| machine.node.as_ref())
            .all(|node| node.range != *range)
    };
    let mut ranges = (0..POD_RANGES).map(|step| (first + step) % POD_RANGES);
    ranges
        .find(is_free)
        .expect("there are more ranges than machines")
}

fn add_server(hetzner: &Simulator, model: &mut Model, slot: usize, joining: Joining) {
    model.strangers.evict_squatter(hetzner, slot);
    let machine = &mut model.machines[slot];
    let host = 100 + slot + 50 * usize::from(joining.second_address);
    let private_ip = format!("10.0.{}.{host}", u8::from(machine.is_robot));
    let id = if machine.is_robot {
        hetzner.add_robot_server(RobotSpec::new(node_name(slot)))
    } else {
        let mut spec =
            ServerSpec::new(node_name(slot)).private_ip(model.scenery.network, &private_ip);
        if joining.flavour == Flavour::PrivateOnly {
            spec = spec.no_ipv4().no_ipv6();
        }
        if slot == 0 {
            spec = spec.label(CONTROL_PLANE_LABEL, "true");
        }
        hetzner.add_server(spec)
    };
    let public_ip = if machine.is_robot {
        hetzner.robot_server(id)["server_ip"].take()
    } else {
        hetzner.server(id)["public_net"]["ipv4"]["ip"].take()
    };
    machine.servers_had.push(id);
    model.own_gateways.insert(private_ip.clone());
    machine.last_private_ip = Some(private_ip.clone());
    let public_ip = public_ip.as_str().map(Into::into);
    let server = Server {
        id,
        private_ip,
        public_ip,
        is_off: false,
        is_calm: machine.node.is_none(),
    };
    model
        .own_targets
        .extend([false, true].map(|private| machine.target(&server, private)));
    machine.server = Some(server);
}

pub fn registration(name: &str, node: &Node) -> Value {
    let range = pod_range(node.range);
    let mut addresses = vec![json!({"type": "Hostname", "address": name})];
    if let Some(ip) = &node.own_ip {
        addresses.push(json!({"type": "InternalIP", "address": ip}));
    }
    if let Some(ip) = &node.own_public_ip {
        addresses.push(json!({"type": "ExternalIP", "address": ip}));
    }
    let mut object = json!({
        "metadata": {"name": name},
        "spec": {
            "podCIDR": range, "podCIDRs": [range],
            "taints": [{"key": CLOUD_TAINT, "value": "true", "effect": "NoSchedule"}],
        },
        "status": {"addresses": addresses, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    match (node.flavour, &node.own_ip) {
        (Flavour::K3s, _) => {
            object["spec"]["providerID"] = json!(format!("k3s://{name}"));
            object["spec"]["taints"] = json!([]);
        }
        (Flavour::Foreign, _) => object["metadata"]["labels"] = json!({"hccmd/foreign": "true"}),
        (_, Some(ip)) => {
            object["metadata"]["annotations"] = json!({"alpha.kubernetes.io/provided-node-ip": ip})
        }
        (_, None) => {}
    }
    object
}
