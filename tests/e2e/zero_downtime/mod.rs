//! Helpers, holds and gates, with pods that the test plays. `tests/rollout` proves them under real
//! traffic.

mod cluster_policy;
mod copies;
mod fights;
mod recreation;
mod refusals;
mod rollouts;
mod switching;

use crate::support::*;

const PODS: &str = "/api/v1/namespaces/default/pods";
const SERVICES: &str = "/api/v1/namespaces/default/services";
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";
const UNAVAILABLE: &str = "ZeroDowntimeUnavailable";
const GATE: &str = "hccmd/load-balancer-ready";

fn quick(cluster: &Cluster) -> Launch {
    cluster
        .hccmd()
        .config("[zero_downtime]\ndetection_time = 1\nreport_lag = 0")
}

fn selecting(policy: &str) -> ServiceSpec {
    let ports = json!([{"name": "web", "port": 80, "targetPort": "http"}]);
    web().spec(json!({"selector": {"app": "web"}, "externalTrafficPolicy": policy, "ports": ports}))
}

fn opted_in(policy: &str) -> ServiceSpec {
    selecting(policy).annotation("hccmd/zero-downtime", "true")
}

/// A running pod on Node `n<node>`, behind our gate.
async fn start_pod(cluster: &Cluster, name: &str, app: &str, node: u8, port: u16, sleep: u32) {
    let container = json!({
        "name": "c", "image": "web", "ports": [{"name": "http", "containerPort": port}],
        "lifecycle": {"preStop": {"exec": {"command": ["/bin/sh", "-c", format!("sleep {sleep}; exit")]}}},
    });
    let spec = json!({
        "nodeName": format!("n{node}"), "containers": [container], "terminationGracePeriodSeconds": 3600,
        "readinessGates": [{"conditionType": GATE}],
    });
    cluster
        .kube
        .create(
            PODS,
            json!({"metadata": {"name": name, "labels": {"app": app}}, "spec": spec}),
        )
        .await;
    let ips =
        json!([{"ip": format!("fd00::{node}")}, {"ip": format!("10.244.{node}.{}", name.len())}]);
    let ready = json!([{"type": "ContainersReady", "status": "True"}]);
    let status =
        json!({"phase": "Running", "podIP": ips[0]["ip"], "podIPs": ips, "conditions": ready});
    cluster
        .kube
        .patch(&format!("{PODS}/{name}/status"), json!({"status": status}))
        .await;
}

async fn until_gate(cluster: &Cluster, pod: &str, status: &str, words: &str) {
    eventually(
        &format!("the gate of {pod} is {status} {words}"),
        async || {
            let pod = cluster.kube.get(&format!("{PODS}/{pod}")).await.unwrap();
            let is_so = |one: &Value| {
                one["type"] == GATE
                    && one["status"] == status
                    && text(&one["message"]).contains(words)
            };
            list(&pod["status"]["conditions"]).iter().any(is_so)
        },
    )
    .await;
}

fn slices_of(role: &str) -> String {
    format!("{SLICES}?labelSelector=kubernetes.io/service-name=web-hccmd-{role}")
}

/// Each endpoint as `node:port`, with `~` if it is terminating.
async fn endpoints(cluster: &Cluster, role: &str) -> Vec<String> {
    let path = slices_of(role);
    let mut all = Vec::new();
    for slice in cluster.kube.list(&path).await {
        let mark = |one: &Value| {
            if one["conditions"]["terminating"] == true {
                "~"
            } else {
                ""
            }
        };
        all.extend(list(&slice["endpoints"]).iter().map(|one| {
            format!(
                "{}:{}{}",
                text(&one["nodeName"]),
                slice["ports"][0]["port"],
                mark(one)
            )
        }));
    }
    all.sort();
    all
}

async fn until_endpoints(cluster: &Cluster, role: &str, wanted: &[&str]) {
    eventually(&format!("{role} has {wanted:?}"), async || {
        endpoints(cluster, role).await == wanted
    })
    .await;
}

async fn node_port(cluster: &Cluster, service: &str) -> Value {
    eventually(service, async || cluster.kube.service(service).await).await["spec"]["ports"][0]["nodePort"]
        .clone()
}

async fn until_wired(cluster: &Cluster, traffic: &str, check: &str) -> Value {
    let wanted = [
        node_port(cluster, traffic).await,
        node_port(cluster, check).await,
    ];
    let is_wired = |now: &Value| {
        [
            &listener(now, 80)["destination_port"],
            &listener(now, 80)["health_check"]["port"],
        ] == wanted.each_ref()
    };
    eventually("the listener is repointed", async || {
        cluster.hetzner.load_balancers().into_iter().find(is_wired)
    })
    .await
}

async fn until_on_helpers(cluster: &Cluster) -> Value {
    until_wired(cluster, "web-hccmd-traffic", "web-hccmd-check").await
}

/// `web` with policy Local, served through its helpers by the pod `old` on `n1`.
async fn serve_one_pod(cluster: &Cluster) -> Value {
    cluster.kube.add_service(opted_in("Local")).await;
    until_on_helpers(cluster).await;
    start_pod(cluster, "old", "web", 1, 8080, 3000).await;
    until_gate(cluster, "old", "True", "").await;
    cluster.quiet().await;
    until_on_helpers(cluster).await
}

async fn scale_down(cluster: &Cluster, node: &str) {
    let taints = json!([{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]);
    cluster
        .kube
        .patch_node(node, json!({"spec": {"taints": taints}}))
        .await;
}

fn set_health(cluster: &Cluster, balancer: &Value, server: u64, status: &str) {
    cluster
        .hetzner
        .set_target_health(balancer["id"].as_u64().unwrap(), server, status);
}
