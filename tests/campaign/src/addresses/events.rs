//! Carries out what happens in an address history, and stands in for the agents.

use std::collections::{BTreeMap, BTreeSet};

use hetzner_simulator::{Effect, ServerSpec};
use serde_json::{Value, json};

use super::{
    NODES, RETAINING, SERVICES,
    generate::{AddressEvent, Name, Wish},
    model::{HELD, Model, Service, View, address_of},
};
use crate::{
    Fault, HetznerFault, Kind, Stage,
    history::Flavour,
    key_of,
    machines::registration,
    model::{Node, node_name},
    view::{SLICE_OF, id_of, pick, text},
};

pub async fn apply(stage: &mut impl Stage, model: &mut Model, view: &View, event: AddressEvent) {
    let usable: Vec<&Value> = view
        .ips
        .iter()
        .filter(|ip| !model.untouchable.contains(ip))
        .collect();
    let nth_ip = |nth: usize| *pick(usable.iter(), nth).expect("Terraform's is never deleted");
    match event {
        AddressEvent::Join(slot) => join(stage, model, view, slot).await,
        AddressEvent::DeleteNode(slot) => delete_node(stage, model, slot).await,
        AddressEvent::DeleteServer(slot) => {
            if let Some(server) = model.hosts[slot].server.take() {
                stage.hetzner().delete_server(server);
                stage.set_ready(&node_name(slot), false).await;
            }
        }
        AddressEvent::Ready(slot, is_ready) => {
            let has_server = model.hosts[slot].server.is_some();
            stage
                .set_ready(&node_name(slot), is_ready && has_server)
                .await;
        }
        AddressEvent::Agent(slot, runs) => model.hosts[slot].has_agent = runs,
        AddressEvent::Create(slot, wish) => {
            if view.service(slot).is_none() {
                let mut service = manifest(slot, wish, false);
                // A null removes an annotation in a patch, but is an empty one in a new object.
                if let Some(annotations) = service["metadata"]["annotations"].as_object_mut() {
                    annotations.retain(|_, value| !value.is_null());
                }
                stage.create(Kind::Service, service).await;
                model.services[slot] = Some(Service {
                    wish,
                    is_cluster_ip: false,
                    has_adopted: wish.name == Name::Terraform,
                    addresses: BTreeMap::new(),
                    is_changing: false,
                    on_control_plane: BTreeSet::new(),
                });
            }
        }
        AddressEvent::Name(slot, name) => {
            model.may_keep = true;
            change(stage, model, slot, |service| {
                service.wish.name = name;
                service.has_adopted |= name == Name::Terraform;
            })
            .await;
        }
        AddressEvent::ToggleType(slot) => {
            change(stage, model, slot, |service| service.is_cluster_ip ^= true).await;
        }
        AddressEvent::Pods(slot, nodes) => set_pods(stage, model, slot, nodes).await,
        AddressEvent::Delete(slot) | AddressEvent::Force(slot) => {
            model.services[slot] = None;
            stage.delete(Kind::Service, SERVICES[slot]).await;
            if matches!(event, AddressEvent::Force(_)) {
                model.may_keep = true;
                let patch = json!({"metadata": {"finalizers": null}});
                stage.patch(Kind::Service, SERVICES[slot], patch).await;
            }
        }
        AddressEvent::UnassignByHand { nth } => assign_by_hand(stage, model, nth_ip(nth), None),
        AddressEvent::ToggleLent { nth } => {
            let ip = nth_ip(nth);
            let server = (!model.lent.contains(&id_of(ip))).then_some(model.stranger);
            assign_by_hand(stage, model, ip, server);
        }
        AddressEvent::DeleteByHand { nth } => delete_by_hand(stage, model, nth_ip(nth)),
        AddressEvent::Hide { nth, times } => {
            model.has_hidden = true;
            let effect = Effect::HideFromList(id_of(nth_ip(nth)));
            let (method, path, skip) = ("GET", "/floating_ips", 0);
            let fault = HetznerFault {
                method,
                path,
                effect,
                skip,
                times,
            };
            stage.inject(Fault::Hetzner(fault)).await;
        }
        AddressEvent::DeleteLedger => {
            model.has_lost_ledger = true;
            stage.delete_ledger().await;
        }
    }
}

/// Each running agent reports what the Services have published. Returns the writes.
pub async fn run_agents(stage: &mut impl Stage, model: &Model, view: &View) -> Vec<String> {
    let mut writes = Vec::new();
    let published = (0..SERVICES.len()).flat_map(|slot| view.published(slot));
    let held = Vec::from_iter(BTreeSet::from_iter(published)).join(",");
    for (slot, host) in model.hosts.iter().enumerate() {
        let name = node_name(slot);
        let report = json!((host.has_agent && !held.is_empty()).then_some(&held));
        let node = view.node(&name);
        if node.is_some_and(|node| node["metadata"]["annotations"][HELD] != report) {
            let patch = json!({"metadata": {"annotations": {HELD: report}}});
            stage.patch(Kind::Node, &name, patch).await;
            writes.push(format!("the agent of {name}"));
        }
    }
    writes
}

pub async fn join(stage: &mut impl Stage, model: &mut Model, view: &View, slot: usize) {
    let name = node_name(slot);
    if model.hosts[slot].server.is_none() {
        stage.delete(Kind::Node, &name).await;
        let private_ip = format!("10.0.0.{}", 100 + slot);
        let spec = ServerSpec::new(&name).private_ip(model.network, &private_ip);
        let server = stage.hetzner().add_server(spec);
        model.hosts[slot].server = Some(server);
        model.servers_had.insert(server);
    } else if view.node(&name).is_some() {
        return;
    }
    let node = registration(&name, &Node::new(Flavour::Plain, slot));
    stage.create(Kind::Node, node).await;
}

async fn delete_node(stage: &mut impl Stage, model: &mut Model, slot: usize) {
    let Some(server) = model.hosts[slot].server else {
        return;
    };
    let ledger = stage.ledger().await;
    let is_recorded = |ip: &Value| {
        let record = text(&ledger[format!("hccmd/floating-ip.{}", id_of(ip))]);
        let record: Value = serde_json::from_str(record).unwrap_or_default();
        record["holders"] == json!([server])
    };
    let ips = stage.hetzner().floating_ips();
    let held: Vec<&Value> = ips.iter().filter(|ip| ip["server"] == server).collect();
    if !held.into_iter().all(is_recorded) {
        model.forgotten.insert(server);
    }
    stage.delete(Kind::Node, &node_name(slot)).await;
}

async fn change(
    stage: &mut impl Stage,
    model: &mut Model,
    slot: usize,
    edit: impl FnOnce(&mut Service),
) {
    let Some(service) = &mut model.services[slot] else {
        return;
    };
    edit(service);
    service.is_changing = true;
    let patch = manifest(slot, service.wish, service.is_cluster_ip);
    stage.patch(Kind::Service, SERVICES[slot], patch).await;
}

fn assign_by_hand(stage: &impl Stage, model: &mut Model, ip: &Value, server: Option<u64>) {
    let id = id_of(ip);
    // Against the daemon, it may have gone since it was seen.
    if !stage
        .hetzner()
        .floating_ips()
        .iter()
        .any(|one| id_of(one) == id)
    {
        return;
    }
    stage.hetzner().assign_floating_ip(id, server);
    let was_lent = model.lent.contains(&id);
    if server.is_some() {
        model.may_keep = true;
        model.lent.insert(id);
    } else {
        model.lent.remove(&id);
    }
    for service in model.services.iter_mut().flatten() {
        service.on_control_plane.remove(&id);
    }
    // Whoever has named it while it was lent out can now have it.
    if was_lent && server.is_none() && ip["id"] == model.terraform["id"] {
        for service in model.services.iter_mut().flatten() {
            let has_it = service.addresses.values().any(|one| *one == address_of(ip));
            service.is_changing |= service.wish.name == Name::Terraform && !has_it;
        }
    }
}

fn delete_by_hand(stage: &impl Stage, model: &mut Model, ip: &Value) {
    if model.is_scenery(ip) {
        return;
    }
    assign_by_hand(stage, model, ip, None);
    // A refusal leaves it unassigned, which is a change by hand too.
    let path = format!("/floating_ips/{}", id_of(ip));
    let _ = stage.hetzner().call("DELETE", &path, Value::Null);
    model.retained.remove(&id_of(ip));
    for service in model.services.iter_mut().flatten() {
        service.is_changing |= service.addresses.values().any(|one| *one == address_of(ip));
    }
}

async fn set_pods(stage: &mut impl Stage, model: &mut Model, slot: usize, nodes: u8) {
    model.pods[slot] = nodes;
    let (namespace, name) = SERVICES[slot].split_once('/').unwrap_or_default();
    let slices = stage.list(Kind::Slice).await;
    for (family, prefix) in [("IPv4", "10.244.0."), ("IPv6", "fd00:10::")] {
        let endpoint = |node: usize| {
            let addresses = [format!("{prefix}{}", node + 1)];
            json!({"addresses": addresses, "nodeName": node_name(node), "conditions": {"ready": true}})
        };
        let chosen = (0..NODES).filter(|node| nodes >> node & 1 == 1);
        let slice = json!({
            "metadata": {
                "namespace": namespace, "name": format!("{name}-{}", family.to_lowercase()),
                "labels": {SLICE_OF: name},
            },
            "addressType": family, "endpoints": chosen.map(endpoint).collect::<Value>(),
        });
        let key = key_of(&slice);
        if slices.iter().any(|one| key_of(one) == key) {
            stage.patch(Kind::Slice, &key, slice).await;
        } else {
            stage.create(Kind::Slice, slice).await;
        }
    }
}

fn manifest(slot: usize, wish: Wish, is_cluster_ip: bool) -> Value {
    let (namespace, name) = SERVICES[slot].split_once('/').unwrap_or_default();
    let families = &["IPv4", "IPv6"][..1 + usize::from(wish.is_dual_stack)];
    let is_served = !is_cluster_ip;
    let annotations = json!({
        "hccmd/floating-ip": wish.name.text(),
        "hccmd/retain": (slot == RETAINING).then_some("true"),
    });
    json!({
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "spec": {
            "type": if is_served { "LoadBalancer" } else { "ClusterIP" },
            "loadBalancerClass": is_served.then_some("hccmd/floating-ip"),
            "allocateLoadBalancerNodePorts": is_served.then_some(false),
            "loadBalancerSourceRanges": (is_served && wish.is_restricted).then_some(["192.0.2.0/24"]),
            "externalTrafficPolicy": is_served.then_some(if wish.is_local { "Local" } else { "Cluster" }),
            "ipFamilies": families,
            "ipFamilyPolicy": if wish.is_dual_stack { "RequireDualStack" } else { "SingleStack" },
            "ports": [{"name": "game", "protocol": "UDP", "port": 7000 + slot}],
        },
    })
}
