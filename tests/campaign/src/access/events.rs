//! Carries out what happens in an access history.

use hetzner_simulator::{Effect, ServerSpec, Simulator};
use serde_json::{Value, json};

use super::{
    SERVICES,
    generate::{AccessEvent, Claim, Edit, Wish},
    model::{
        Host, Model, Request, STRANGERS_ADDRESS, View, floating_port, request_name, servers_of,
        source_range,
    },
};
use crate::{
    Fault, HetznerFault, Kind, Stage,
    history::Flavour,
    machines::registration,
    model::{Node, node_name},
    view::{id_of, is_terminating, pick, text},
};

pub async fn apply(stage: &mut impl Stage, model: &mut Model, view: &View, event: AccessEvent) {
    match event {
        AccessEvent::Join { slot, has_base } => join(stage, model, slot, has_base).await,
        AccessEvent::DeleteNode(slot) => {
            model.hosts[slot].has_node = false;
            model.hosts[slot].is_steady = false;
            stage.delete(Kind::Node, &node_name(slot)).await;
        }
        AccessEvent::DeleteServer(slot) => {
            if let Some(server) = std::mem::take(&mut model.hosts[slot]).server {
                stage.hetzner().delete_server(server);
                stage.set_ready(&node_name(slot), false).await;
            }
        }
        AccessEvent::ToggleBase(slot) => toggle_base(stage.hetzner(), model, slot),
        AccessEvent::Apply(slot, wish) => apply_service(stage, model, view, slot, wish).await,
        AccessEvent::Delete(slot) | AccessEvent::Force(slot) => {
            model.services[slot] = None;
            stage.delete(Kind::Service, SERVICES[slot]).await;
            if matches!(event, AccessEvent::Force(_)) {
                let patch = json!({"metadata": {"finalizers": null}});
                stage.patch(Kind::Service, SERVICES[slot], patch).await;
            }
        }
        // With neither labels nor record, nothing would prove that it is hccmd's.
        AccessEvent::ByHand(Edit::Unlabel) if !is_recorded(view, &stage.ledger().await) => {}
        AccessEvent::DeleteLedger if view.own_firewalls().iter().any(is_unlabelled) => {}
        AccessEvent::ByHand(edit) => {
            if let Some(firewall) = view.own_firewalls().first() {
                model.is_disturbed = true;
                edit_by_hand(stage.hetzner(), model, firewall, edit);
            }
        }
        AccessEvent::Hide { nth, times } => {
            model.is_disturbed = true;
            let hidden = pick(view.firewalls.iter(), nth).map_or(0, id_of);
            let fault = HetznerFault {
                method: "GET",
                path: "/firewalls",
                effect: Effect::HideFromList(hidden),
                skip: 0,
                times,
            };
            stage.inject(Fault::Hetzner(fault)).await;
        }
        AccessEvent::DeleteLedger => {
            model.has_lost_ledger = true;
            stage.delete_ledger().await;
        }
        AccessEvent::Ask(slot, claim) => ask(stage, model, slot, claim).await,
        AccessEvent::Rest => {}
    }
}

fn is_recorded(view: &View, ledger: &Value) -> bool {
    let record: Value = serde_json::from_str(text(&ledger["hccmd/firewall"])).unwrap_or_default();
    let mut own = view.own_firewalls().iter();
    own.any(|one| one["id"] == record["id"])
}

fn is_unlabelled(firewall: &Value) -> bool {
    firewall["labels"]["hccmd/firewall"].is_null()
}

fn private_ip(slot: usize) -> String {
    format!("10.0.0.{}", 100 + slot)
}

async fn join(stage: &mut impl Stage, model: &mut Model, slot: usize, has_base: bool) {
    let name = node_name(slot);
    if model.hosts[slot].server.is_none() {
        stage.delete(Kind::Node, &name).await;
        let spec = ServerSpec::new(&name).private_ip(model.network, &private_ip(slot));
        model.hosts[slot] = Host {
            server: Some(stage.hetzner().add_server(spec)),
            ..Host::default()
        };
        if has_base {
            toggle_base(stage.hetzner(), model, slot);
        }
    }
    if !std::mem::replace(&mut model.hosts[slot].has_node, true) {
        let node = registration(&name, &Node::new(Flavour::Plain, slot));
        stage.create(Kind::Node, node).await;
    }
}

fn toggle_base(hetzner: &Simulator, model: &mut Model, slot: usize) {
    let host = &mut model.hosts[slot];
    let Some(server) = host.server else { return };
    host.has_base ^= true;
    host.is_steady = false;
    let action = if host.has_base {
        "apply_to"
    } else {
        "remove_from"
    };
    hetzner
        .move_firewall(id_of(&model.base), action, server)
        .expect("the model knows where it is");
    model.coverable.insert(server);
}

async fn apply_service(
    stage: &mut impl Stage,
    model: &mut Model,
    view: &View,
    slot: usize,
    wish: Wish,
) {
    let is_floating = |wish: Wish| matches!(wish, Wish::Floating { .. });
    match (view.service(slot), model.services[slot]) {
        (None, _) => drop(stage.create(Kind::Service, manifest(slot, wish)).await),
        (Some(object), Some(old))
            if !is_terminating(object) && is_floating(old) == is_floating(wish) =>
        {
            stage
                .patch(Kind::Service, SERVICES[slot], manifest(slot, wish))
                .await;
        }
        _ => return,
    }
    model.services[slot] = Some(wish);
    let openings = model.floating_openings();
    model.asked.extend(openings);
}

fn manifest(slot: usize, wish: Wish) -> Value {
    let (namespace, name) = SERVICES[slot].split_once('/').unwrap_or_default();
    let is_private = (wish == Wish::PrivateTargets).to_string();
    let mut service = json!({"metadata": {"namespace": namespace, "name": name}});
    if let Wish::Floating { range } = wish {
        let port = |name: &str, port: usize| json!({"name": name, "protocol": "TCP", "port": port});
        service["spec"] = json!({
            "type": "LoadBalancer", "loadBalancerClass": "hccmd/floating-ip",
            "allocateLoadBalancerNodePorts": false, "ipFamilies": ["IPv4"],
            "loadBalancerSourceRanges": range.map(|number| [source_range(number)]),
            "ports": [port("game", floating_port(slot)), port("git", 22)],
        });
    } else {
        service["metadata"]["annotations"] =
            json!({"load-balancer.hetzner.cloud/use-private-ip": is_private});
        // Kubernetes keeps the NodePort of a port that keeps its name.
        let port = json!({"name": format!("{wish:?}").to_lowercase(), "protocol": "TCP", "port": 80, "nodePort": 0});
        service["spec"] = json!({"type": "LoadBalancer", "ports": [port]});
    }
    service
}

/// Against the daemon, any of these may be refused, since the firewall has changed meanwhile.
fn edit_by_hand(hetzner: &Simulator, model: &Model, firewall: &Value, edit: Edit) {
    let id = id_of(firewall);
    let path = format!("/firewalls/{id}");
    let set_rules = |rules: Value| {
        drop(hetzner.call(
            "POST",
            &format!("{path}/actions/set_rules"),
            json!({"rules": rules}),
        ));
    };
    let take_off = || {
        for server in servers_of(firewall) {
            drop(hetzner.move_firewall(id, "remove_from", server));
        }
    };
    match edit {
        Edit::OpenAll => set_rules(
            json!([{"direction": "in", "protocol": "tcp", "port": "any", "source_ips": ["0.0.0.0/0"]}]),
        ),
        Edit::Clear => set_rules(json!([])),
        Edit::TakeOff => take_off(),
        Edit::PutOnStranger => drop(hetzner.move_firewall(id, "apply_to", model.stranger)),
        Edit::Unlabel => drop(hetzner.call("PUT", &path, json!({"labels": {}}))),
        Edit::Delete => {
            take_off();
            drop(hetzner.call("DELETE", &path, Value::Null));
        }
    }
}

async fn ask(stage: &mut impl Stage, model: &mut Model, slot: usize, claim: Claim) {
    let Some(server) = model.hosts[slot].server else {
        return;
    };
    let node = node_name(slot);
    let mut names = vec![node.clone(), private_ip(slot)];
    let mut asker = node.clone();
    match claim {
        Claim::OwnPublicAddress => {
            names.push(text(&stage.hetzner().server(server)["public_net"]["ipv4"]["ip"]).into())
        }
        Claim::NeighboursAddress => names.push(private_ip(0)),
        Claim::StrangersAddress => names.push(STRANGERS_ADDRESS.into()),
        Claim::NeighboursName => names.push(node_name(0)),
        Claim::Impersonation => asker = node_name(0),
    }
    stage
        .ask(&request_name(model.requests.len()), &asker, &node, &names)
        .await;
    let is_honest = claim == Claim::OwnPublicAddress;
    model.requests.push(Request {
        slot,
        server,
        is_honest,
    });
}
