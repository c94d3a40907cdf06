//! Helpers, holds and gates, with pods that the test plays. `tests/rollout` proves them under real traffic.

use crate::support::*;

const PODS: &str = "/api/v1/namespaces/default/pods";
const GATE: &str = "hccmd/load-balancer-ready";

fn quick(cluster: &Cluster) -> Launch {
    cluster.hccmd().config("[zero_downtime]\ndetection_time = 1\nreport_lag = 0")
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
        .create(PODS, json!({"metadata": {"name": name, "labels": {"app": app}}, "spec": spec}))
        .await;
    let ips = json!([{"ip": format!("fd00::{node}")}, {"ip": format!("10.244.{node}.{}", name.len())}]);
    let ready = json!([{"type": "ContainersReady", "status": "True"}]);
    let status = json!({"phase": "Running", "podIP": ips[0]["ip"], "podIPs": ips, "conditions": ready});
    cluster.kube.patch(&format!("{PODS}/{name}/status"), json!({"status": status})).await;
}

async fn until_gate(cluster: &Cluster, pod: &str, status: &str, words: &str) {
    eventually(&format!("the gate of {pod} is {status} {words}"), async || {
        let pod = cluster.kube.get(&format!("{PODS}/{pod}")).await.unwrap();
        let is_so = |one: &Value| {
            one["type"] == GATE && one["status"] == status && text(&one["message"]).contains(words)
        };
        list(&pod["status"]["conditions"]).iter().any(is_so)
    })
    .await;
}

/// Each endpoint as `node:port`, with `~` if it is terminating.
async fn endpoints(cluster: &Cluster, role: &str) -> Vec<String> {
    let path = format!(
        "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name=web-hccmd-{role}"
    );
    let mut all = Vec::new();
    for slice in cluster.kube.list(&path).await {
        let mark = |one: &Value| if one["conditions"]["terminating"] == true { "~" } else { "" };
        all.extend(
            list(&slice["endpoints"])
                .iter()
                .map(|one| format!("{}:{}{}", text(&one["nodeName"]), slice["ports"][0]["port"], mark(one))),
        );
    }
    all.sort();
    all
}

async fn until_endpoints(cluster: &Cluster, role: &str, wanted: &[&str]) {
    eventually(&format!("{role} has {wanted:?}"), async || endpoints(cluster, role).await == wanted).await;
}

async fn node_port(cluster: &Cluster, service: &str) -> Value {
    eventually(service, async || cluster.kube.service(service).await).await["spec"]["ports"][0]["nodePort"]
        .clone()
}

async fn until_wired(cluster: &Cluster, traffic: &str, check: &str) -> Value {
    let wanted = [node_port(cluster, traffic).await, node_port(cluster, check).await];
    let is_wired = |now: &Value| {
        [&listener(now, 80)["destination_port"], &listener(now, 80)["health_check"]["port"]]
            == wanted.each_ref()
    };
    eventually("the listener is repointed", async || {
        cluster.hetzner.load_balancers().into_iter().find(is_wired)
    })
    .await
}

#[tokio::test]
async fn the_last_pod_is_held_until_its_successor_is_confirmed() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    let balancer = until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    let check = &listener(&balancer, 80)["health_check"];
    assert_eq!([&check["interval"], &check["timeout"], &check["retries"]], [3, 2, 2]);
    start_pod(&cluster, "old", "web", 1, 8080, 3000).await;
    until_gate(&cluster, "old", "True", "").await;

    let id = balancer["id"].as_u64().unwrap();
    cluster.hetzner.set_target_health(id, n2, "unknown");
    cluster.kube.delete(&format!("{PODS}/old")).await;
    start_pod(&cluster, "successor", "web", 2, 9090, 3000).await;
    until_gate(&cluster, "successor", "False", "Node n2 is not healthy on listener 80").await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:9090"]);
    assert_eq!(endpoints(&cluster, "traffic").await, ["n1:8080~", "n2:9090"]);

    cluster.hetzner.set_target_health(id, n2, "healthy");
    until_gate(&cluster, "successor", "True", "").await;
    until_endpoints(&cluster, "check", &["n2:9090"]).await;
    assert_eq!(endpoints(&cluster, "traffic").await, ["n1:8080~", "n2:9090"]);
    assert_eq!(cluster.hetzner.writes().len(), 1, "draining takes no write to Hetzner");
    cluster.assert_converged(daemon, quick(&cluster)).await;
}

#[tokio::test]
async fn a_hold_ends_before_the_pod_does_and_a_short_sleep_is_pointed_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    start_pod(&cluster, "only", "web", 1, 8080, 4).await;
    until_gate(&cluster, "only", "True", "").await;
    cluster.kube.delete(&format!("{PODS}/only")).await;
    until_endpoints(&cluster, "check", &[]).await;
    assert_eq!(endpoints(&cluster, "traffic").await, ["n1:8080~"]);

    start_pod(&cluster, "hasty", "web", 1, 8080, 1).await;
    cluster.told("web", "PreStopTooShort", "lifecycle: {preStop: {sleep: {seconds: 7}}}").await;
}

#[tokio::test]
async fn with_hetzner_down_slices_follow_and_gates_stay_shut_unless_they_time_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    daemon.stop().await;
    cluster.hetzner.inject(Fault::on("*", "*", Effect::Html(503)).always());

    let daemon = quick(&cluster).spawn();
    start_pod(&cluster, "new", "web", 1, 8080, 30).await;
    until_endpoints(&cluster, "check", &["n1:8080"]).await;
    until_gate(&cluster, "new", "False", "Cannot read the load balancers").await;
    start_pod(&cluster, "unrelated", "other", 1, 8080, 30).await;
    until_gate(&cluster, "unrelated", "True", "").await;

    daemon.stop().await;
    let _daemon = quick(&cluster).env("HCCMD_ZERO_DOWNTIME_GATE_TIMEOUT", "1").spawn();
    until_gate(&cluster, "new", "True", "").await;
}

#[tokio::test]
async fn a_pod_enters_the_check_only_after_it_can_take_traffic() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    cluster.quiet().await;
    cluster.clear_requests();
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;
    let created =
        cluster.kube.list("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=hccmd/helper-role").await;
    let version = |role: &str| {
        let slice =
            created.iter().find(|slice| slice["metadata"]["labels"]["hccmd/helper-role"] == role).unwrap();
        text(&slice["metadata"]["resourceVersion"]).parse::<u64>().unwrap()
    };
    assert!(version("traffic") < version("check"));
}

#[tokio::test]
async fn it_turns_on_and_off_and_leaves_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.serve(selecting("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    let helpers = async || cluster.kube.list("/api/v1/services?labelSelector=hccmd/helper-of").await.len();

    cluster.kube.annotate("web", "hccmd/zero-downtime", Some("on")).await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080"], "filled before the listener moves");

    cluster.hetzner.inject(Fault::on("POST", "*/update_service", Effect::Error(503, "unavailable")).always());
    cluster.kube.annotate("web", "hccmd/zero-downtime", None).await;
    cluster.told("web", "SyncLoadBalancerFailed", "Cannot update listener").await;
    start_pod(&cluster, "another", "web", 1, 8080, 30).await;
    until_endpoints(&cluster, "traffic", &["n1:8080", "n1:8080"]).await;
    cluster.hetzner.clear_faults();
    until_wired(&cluster, "web", "web").await;
    eventually("the helpers go", async || {
        helpers().await == 0 && endpoints(&cluster, "check").await.is_empty()
    })
    .await;

    cluster.kube.annotate("web", "hccmd/zero-downtime", Some("true")).await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    cluster.remove_service("web").await;
    eventually("the helpers go with the Service", async || helpers().await == 0).await;
    assert_eq!(cluster.forbidden(), [""; 0]);
}

#[tokio::test]
async fn with_policy_cluster_gates_open_at_once_and_a_leaving_node_is_drained_first() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let launch = |seconds: &str| cluster.routed().env("HCCMD_ZERO_DOWNTIME_DETECTION_TIME", seconds);
    let daemon = launch("300").spawn();
    cluster.kube.add_service(opted_in("Cluster")).await;
    let balancer = until_wired(&cluster, "web", "web-hccmd-check").await;
    start_pod(&cluster, "web", "web", 1, 8080, 0).await;
    until_gate(&cluster, "web", "True", "").await;
    until_endpoints(&cluster, "check", &["n1:10250", "n2:10250"]).await;

    let leaving = json!([{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]);
    cluster.kube.patch_node("n2", json!({"spec": {"taints": leaving}})).await;
    until_endpoints(&cluster, "check", &["n1:10250"]).await;
    cluster.quiet().await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1, n2]);
    daemon.stop().await;
    let _daemon = launch("1").spawn();
    cluster.until_targets(&balancer, &[n1]).await;
}

#[tokio::test]
async fn on_a_shared_load_balancer_every_own_port_is_rewired_and_no_other() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let shared = cluster.serve(ServiceSpec::new("ssh").port(22).annotation("name", "edge")).await;
    let ports = json!([{"name": "a", "port": 80, "targetPort": "http"}, {"name": "b", "port": 443, "targetPort": 8443}]);
    cluster
        .kube
        .add_service(opted_in("Local").annotation("name", "edge").spec(json!({"ports": ports})))
        .await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;

    let (now, helper) = (cluster.current(&shared), cluster.kube.service("web-hccmd-traffic").await.unwrap());
    let wired = [80, 443].map(|port| listener(&now, port)["destination_port"].clone());
    assert_eq!(wired, [0, 1].map(|index| helper["spec"]["ports"][index]["nodePort"].clone()));
    assert_eq!(listener(&now, 22), listener(&shared, 22));
}

#[tokio::test]
async fn other_pods_are_not_kept() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    for n in 0..20 {
        let spec = json!({"containers": [{"name": "c", "image": "other"}]});
        cluster.kube.create(PODS, json!({"metadata": {"name": format!("other-{n}")}, "spec": spec})).await;
    }
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;
    assert!(daemon.http_get("/metrics").await.1.contains("\nhccmd_watched_pods 1\n"));
}

#[tokio::test]
async fn a_users_service_with_a_helpers_name_is_left_alone() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let theirs = cluster
        .kube
        .add_service(ServiceSpec::new("web-hccmd-check").spec(json!({"type": "ClusterIP"})))
        .await;
    let _daemon = quick(&cluster).spawn();
    cluster.serve(opted_in("Local")).await;
    cluster.told("web", "ZeroDowntimeUnavailable", "already exists").await;
    assert_eq!(cluster.kube.service("web-hccmd-check").await, Some(theirs));
}
