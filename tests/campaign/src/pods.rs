//! Plays the kubelet and the EndpointSlice controller, and deletes helpers by hand.

use serde_json::{Value, json};

use crate::{
    Kind, Stage,
    history::{MACHINES, PodEvent, SERVICES},
    model::{Model, node_name},
    view::{HELPER_OF, SLICE_OF, View, is_terminating, key_of, pick, text},
};

pub const GATE: &str = "hccmd/load-balancer-ready";

fn namespace_and_name(slot: usize) -> (&'static str, &'static str) {
    SERVICES[slot].split_once('/').unwrap_or_default()
}

/// Those that the Service in this slot selects.
pub fn of(pods: &[Value], slot: usize) -> impl Iterator<Item = &Value> + Clone {
    let (namespace, name) = namespace_and_name(slot);
    pods.iter().filter(move |pod| {
        pod["metadata"]["namespace"] == namespace && pod["metadata"]["labels"]["app"] == name
    })
}

pub fn node_of(pod: &Value) -> &str {
    text(&pod["spec"]["nodeName"])
}

pub async fn apply(
    stage: &mut impl Stage,
    model: &mut Model,
    view: &View,
    slot: usize,
    event: PodEvent,
) {
    let nth_pod = |nth: usize| pick(of(&view.pods, slot), nth).map(key_of);
    let uid = model.services[slot]
        .as_ref()
        .map(|service| service.uid.clone())
        .unwrap_or_default();
    let nth_helper = |all: &[Value], nth: usize| {
        pick(
            all.iter()
                .filter(|one| one["metadata"]["labels"][HELPER_OF] == uid),
            nth,
        )
        .map(key_of)
    };
    match event {
        PodEvent::Start(nth) => {
            let machines = (0..MACHINES).filter(|&machine| model.machines[machine].node.is_some());
            let Some(machine) = pick(machines, nth) else {
                return;
            };
            model.pods_started += 1;
            stage
                .create(Kind::Pod, manifest(slot, machine, model.pods_started))
                .await;
        }
        PodEvent::Terminate(nth) => {
            let Some(key) = nth_pod(nth) else { return };
            stage.delete(Kind::Pod, &key).await;
        }
        PodEvent::Remove(nth) => {
            let Some(key) = nth_pod(nth) else { return };
            stage.remove_pod(&key).await;
        }
        PodEvent::DeleteHelper(nth) => {
            let Some(key) = nth_helper(&view.services, nth) else {
                return;
            };
            return stage.delete(Kind::Service, &key).await;
        }
        PodEvent::DeleteSlice(nth) => {
            let Some(key) = nth_helper(&view.slices, nth) else {
                return;
            };
            return stage.delete(Kind::Slice, &key).await;
        }
    }
    publish_endpoints(stage, view, slot).await;
}

/// Removes the pods that would not last: those that are terminating, or whose Node is gone or not
/// Ready.
pub async fn evict(stage: &mut impl Stage, model: &Model, view: &View) {
    let has_working_node = |pod: &Value| {
        let machine = (0..MACHINES).find(|&machine| node_name(machine) == node_of(pod));
        machine
            .and_then(|machine| model.machines[machine].node.as_ref())
            .is_some_and(|node| node.is_ready)
    };
    for slot in 0..SERVICES.len() {
        let doomed =
            of(&view.pods, slot).filter(|pod| is_terminating(pod) || !has_working_node(pod));
        let keys: Vec<String> = doomed.map(key_of).collect();
        for key in &keys {
            stage.remove_pod(key).await;
        }
        if !keys.is_empty() {
            publish_endpoints(stage, view, slot).await;
        }
    }
}

/// The Service's own slice, as Kubernetes keeps it.
async fn publish_endpoints(stage: &mut impl Stage, view: &View, slot: usize) {
    let (namespace, name) = namespace_and_name(slot);
    let pods = stage.list(Kind::Pod).await;
    let endpoint =
        |pod: &Value| json!({"addresses": [pod["status"]["podIP"]], "nodeName": node_of(pod)});
    let slice = json!({
        "metadata": {"namespace": namespace, "name": name, "labels": {SLICE_OF: name}},
        "addressType": "IPv4",
        "endpoints": of(&pods, slot).map(endpoint).collect::<Vec<Value>>(),
    });
    if view
        .slices
        .iter()
        .any(|existing| key_of(existing) == SERVICES[slot])
    {
        stage.patch(Kind::Slice, SERVICES[slot], slice).await;
    } else {
        stage.create(Kind::Slice, slice).await;
    }
}

fn manifest(slot: usize, machine: usize, number: usize) -> Value {
    let (namespace, name) = namespace_and_name(slot);
    let ip = format!("10.244.{machine}.{number}");
    let container = json!({"name": "web", "image": "web", "lifecycle": {"preStop": {"sleep": {"seconds": 30}}}});
    json!({
        "metadata": {"namespace": namespace, "name": format!("{name}-{number}"), "labels": {"app": name}},
        "spec": {
            "nodeName": node_name(machine), "containers": [container], "terminationGracePeriodSeconds": 60,
            "readinessGates": [{"conditionType": GATE}],
        },
        "status": {
            "phase": "Running", "podIP": ip, "podIPs": [{"ip": ip}],
            "conditions": [{"type": "ContainersReady", "status": "True"}],
        },
    })
}
