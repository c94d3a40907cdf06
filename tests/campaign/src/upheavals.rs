//! Restores, and what happens to the ledger.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    Kind, Stage, Violation,
    history::{ORIGINALS, SERVICES, Upheaval},
    model::{Model, Node, Service},
    play::{ensure, observe, settle},
    services,
    view::{HELPER_OF, View, id_of, pick, targets, text},
};

/// The part of the model that lives in etcd.
pub struct Backup {
    nodes: Vec<Option<Node>>,
    services: [Option<Service>; SERVICES.len()],
    outsiders: BTreeSet<String>,
}

pub fn entries(ledger: &Value) -> impl Iterator<Item = (&str, &str)> + Clone {
    ledger
        .as_object()
        .into_iter()
        .flat_map(|all| all.iter())
        .map(|(key, value)| (key.as_str(), text(value)))
}

fn json_entries(ledger: &Value) -> impl Iterator<Item = (&str, &str)> + Clone {
    entries(ledger).filter(|(_, value)| value.starts_with(['{', '[']))
}

pub async fn apply(
    stage: &mut impl Stage,
    model: &mut Model,
    view: &View,
    upheaval: Upheaval,
) -> Result<(), Violation> {
    // Under an obstacle the leader may be unable to mend anything.
    if model.obstacle.is_some() {
        return Ok(());
    }
    match upheaval {
        Upheaval::BackUpEtcd => {
            stage.back_up_etcd().await;
            model.backup = Some(Backup {
                nodes: model
                    .machines
                    .iter()
                    .map(|machine| machine.node.clone())
                    .collect(),
                services: model.services.clone(),
                outsiders: model.strangers.outsiders.clone(),
            });
        }
        Upheaval::RestoreEtcd => {
            let Some(backup) = model.backup.take() else {
                return Ok(());
            };
            rely_on_leader(stage, model).await;
            let view = observe(stage, model).await?.view;
            stage.restore_etcd().await;
            go_back(model, &view, backup);
        }
        Upheaval::CopyNamespace => copy_namespace(stage, model, view).await,
        Upheaval::DeleteLedger => {
            rely_on_leader(stage, model).await;
            stage.delete_ledger().await;
        }
        Upheaval::DamageLedger(nth) => {
            rely_on_leader(stage, model).await;
            let ledger = stage.ledger().await;
            if let Some((key, value)) = pick(json_entries(&ledger), nth) {
                stage
                    .annotate_ledger(key, Some(&value[..value.len() / 2]))
                    .await;
            }
        }
        Upheaval::DeleteLedgerAndRestart => lose_ledger(stage, model).await?,
    }
    Ok(())
}

async fn rely_on_leader(stage: &mut impl Stage, model: &mut Model) {
    stage.clear_faults().await;
    stage.await_leader().await;
    model.awaits_mending = true;
}

/// Comes before whatever may end the leader.
pub async fn await_mending(stage: &mut impl Stage, model: &mut Model) -> Result<(), Violation> {
    if !std::mem::take(&mut model.awaits_mending) {
        return Ok(());
    }
    stage.clear_faults().await;
    stage.outlast_ledger_poll().await;
    for (key, value) in json_entries(&stage.ledger().await) {
        ensure!(
            serde_json::from_str::<Value>(value).is_ok(),
            "ledger stays damaged",
            "{key}={value}"
        );
    }
    Ok(())
}

async fn lose_ledger(stage: &mut impl Stage, model: &mut Model) -> Result<(), Violation> {
    let view = settle(stage, model).await?;
    for balancer in view
        .balancers
        .iter()
        .filter(|balancer| model.scenery.owns(balancer))
    {
        model.unclaimed_targets.extend(
            targets(balancer)
                .into_iter()
                .map(|target| (id_of(balancer), target)),
        );
    }
    // The count of deletions is in the ledger, and so is the way back from a move.
    model.deletions_left = None;
    if model.balanced().any(|(_, service)| service.is_renamed) {
        return Ok(());
    }
    stage.delete_ledger().await;
    stage.start().await;
    settle(stage, model).await.map(drop)
}

/// Hetzner's side stays as it is.
fn go_back(model: &mut Model, view: &View, backup: Backup) {
    model.strangers.outsiders = backup.outsiders;
    for (machine, node) in model.machines.iter_mut().zip(backup.nodes) {
        machine.node = node;
        if let Some(server) = &mut machine.server {
            server.is_calm = false;
        }
        machine.note_if_deletable();
    }
    for (slot, restored) in backup.services.into_iter().enumerate() {
        services::go_back(model, view, slot, restored);
    }
}

async fn copy_namespace(stage: &mut impl Stage, model: &mut Model, view: &View) {
    for (copy, key) in SERVICES.into_iter().enumerate().skip(ORIGINALS) {
        let Some(original) = model.services[copy - ORIGINALS].clone() else {
            continue;
        };
        let is_its_helper =
            |object: &Value| object["metadata"]["labels"][HELPER_OF] == original.uid;
        let namespace = key.split('/').next().unwrap_or_default();
        let helpers = view
            .services
            .iter()
            .filter(|object| is_its_helper(object))
            .map(|one| (Kind::Service, one));
        let slices = view
            .slices
            .iter()
            .filter(|object| is_its_helper(object))
            .map(|one| (Kind::Slice, one));
        for (kind, object) in helpers.chain(slices) {
            stage.create(kind, copied(object, namespace)).await;
        }
        if view.service(key).is_none() {
            services::create(stage, model, copy, original.wish).await;
        }
    }
}

/// As backup tools do it: names and labels stay, and owners, UIDs, addresses and NodePorts do not.
fn copied(object: &Value, namespace: &str) -> Value {
    let metadata = &object["metadata"];
    let mut copy = object.clone();
    copy["metadata"] =
        json!({"namespace": namespace, "name": metadata["name"], "labels": metadata["labels"]});
    if let Some(spec) = copy.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|field, _| !field.starts_with("clusterIP"));
        if let Some(ports) = spec["ports"].as_array_mut() {
            for port in ports {
                port["nodePort"] = json!(0);
            }
        }
    }
    copy
}
