//! Gates and holds.

use super::*;

#[tokio::test]
async fn the_last_pod_is_held_until_its_successor_is_confirmed() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    let balancer = until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    let check = &listener(&balancer, 80)["health_check"];
    assert_eq!(
        [&check["interval"], &check["timeout"], &check["retries"]],
        [3, 2, 2]
    );
    start_pod(&cluster, "old", "web", 1, 8080, 3000).await;
    until_gate(&cluster, "old", "True", "").await;

    let id = balancer["id"].as_u64().unwrap();
    cluster.hetzner.set_target_health(id, n2, "unknown");
    cluster.kube.delete(&format!("{PODS}/old")).await;
    start_pod(&cluster, "successor", "web", 2, 9090, 3000).await;
    until_gate(
        &cluster,
        "successor",
        "False",
        "Node n2 is not healthy on listener 80",
    )
    .await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:9090"]);
    assert_eq!(
        endpoints(&cluster, "traffic").await,
        ["n1:8080~", "n2:9090"]
    );

    cluster.hetzner.set_target_health(id, n2, "healthy");
    until_gate(&cluster, "successor", "True", "").await;
    until_endpoints(&cluster, "check", &["n2:9090"]).await;
    assert_eq!(
        endpoints(&cluster, "traffic").await,
        ["n1:8080~", "n2:9090"]
    );
    assert_eq!(
        cluster.hetzner.writes().len(),
        1,
        "draining takes no write to Hetzner"
    );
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
    cluster
        .told(
            "web",
            "PreStopTooShort",
            "lifecycle: {preStop: {sleep: {seconds: 7}}}",
        )
        .await;
}

#[tokio::test]
async fn with_hetzner_down_slices_follow_and_gates_stay_shut_unless_they_time_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    daemon.stop().await;
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Html(503)).always());

    let daemon = quick(&cluster).spawn();
    start_pod(&cluster, "new", "web", 1, 8080, 30).await;
    until_endpoints(&cluster, "check", &["n1:8080"]).await;
    until_gate(&cluster, "new", "False", "Cannot read the load balancers").await;
    start_pod(&cluster, "unrelated", "other", 1, 8080, 30).await;
    until_gate(&cluster, "unrelated", "True", "").await;

    daemon.stop().await;
    let _daemon = quick(&cluster)
        .env("HCCMD_ZERO_DOWNTIME_GATE_TIMEOUT", "1")
        .spawn();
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
    let created = cluster
        .kube
        .list("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=hccmd/helper-role")
        .await;
    let version = |role: &str| {
        let slice = created
            .iter()
            .find(|slice| slice["metadata"]["labels"]["hccmd/helper-role"] == role)
            .unwrap();
        text(&slice["metadata"]["resourceVersion"])
            .parse::<u64>()
            .unwrap()
    };
    assert!(version("traffic") < version("check"));
}

#[tokio::test]
async fn pods_that_no_opted_in_service_selects_are_not_kept_in_memory() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    cluster.kube.add_service(opted_in("Local")).await;
    for n in 0..20 {
        let spec = json!({"containers": [{"name": "c", "image": "other"}]});
        cluster
            .kube
            .create(
                PODS,
                json!({"metadata": {"name": format!("other-{n}")}, "spec": spec}),
            )
            .await;
    }
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;
    assert!(
        daemon
            .http_get("/metrics")
            .await
            .1
            .contains("\nhccmd_watched_pods 1\n")
    );
}

/// Pods on `n1` and `n2`, both with an open gate.
async fn serve_two_pods(cluster: &Cluster) -> Value {
    let balancer = serve_one_pod(cluster).await;
    start_pod(cluster, "other", "web", 2, 8080, 3000).await;
    until_gate(cluster, "other", "True", "").await;
    balancer
}

async fn until_old_is_seen_terminating(cluster: &Cluster) {
    cluster.kube.delete(&format!("{PODS}/old")).await;
    until_endpoints(cluster, "traffic", &["n1:8080~", "n2:8080"]).await;
    cluster.quiet().await;
}

#[tokio::test]
async fn a_pod_on_a_lost_node_is_no_successor() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_two_pods(&cluster).await;

    cluster.kube.set_ready("n2", false).await;
    cluster.quiet().await;
    until_old_is_seen_terminating(&cluster).await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:8080"]);

    cluster.kube.set_ready("n2", true).await;
    until_endpoints(&cluster, "check", &["n2:8080"]).await;
}

#[tokio::test]
async fn a_pod_whose_node_fails_its_check_is_no_successor_while_kubernetes_thinks_it_well() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = serve_two_pods(&cluster).await;

    set_health(&cluster, &balancer, n2, "unhealthy");
    until_old_is_seen_terminating(&cluster).await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:8080"]);
    cluster.reread("/load_balancers").await;
    assert_eq!(endpoints(&cluster, "check").await, ["n1:8080", "n2:8080"]);

    set_health(&cluster, &balancer, n2, "healthy");
    until_endpoints(&cluster, "check", &["n2:8080"]).await;
}

/// The numbers of the Nodes that are no targets.
fn left_out(balancer: &Value, servers: &[u64]) -> Vec<u8> {
    let targets = server_targets(balancer);
    (1..)
        .zip(servers)
        .filter(|(_, server)| !targets.contains(server))
        .map(|(number, _)| number)
        .collect()
}

async fn the_only_pod_moves_past_the_limit<const N: usize>() {
    let (cluster, servers) = Cluster::with_nodes::<N>().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    let destination = left_out(&balancer, &servers)[0];
    let new_target = servers[usize::from(destination) - 1];
    // It stays unconfirmed, so the old pod is held for as long as the test looks.
    cluster
        .hetzner
        .configure(|options| options.health_delay = std::time::Duration::from_secs(3600));
    set_health(&cluster, &balancer, servers[0], "healthy");

    scale_down(&cluster, "n1").await;
    cluster.kube.delete(&format!("{PODS}/old")).await;
    start_pod(&cluster, "successor", "web", destination, 8080, 3000).await;
    let now = cluster
        .until(&balancer, "its Node is a target", |now| {
            server_targets(now).contains(&new_target)
        })
        .await;
    assert!(server_targets(&now).contains(&servers[0]));
    assert!(
        endpoints(&cluster, "check")
            .await
            .contains(&"n1:8080".into())
    );

    set_health(&cluster, &balancer, new_target, "healthy");
    until_gate(&cluster, "successor", "True", "").await;
    let is_done =
        |now: &Value| server_targets(now).len() == 25 && !server_targets(now).contains(&servers[0]);
    assert!(
        server_targets(&cluster.until(&balancer, "n1 is replaced", is_done).await)
            .contains(&new_target)
    );
}

#[tokio::test]
async fn at_the_limit_a_successors_node_becomes_a_target_while_the_old_pod_is_held() {
    the_only_pod_moves_past_the_limit::<30>().await;
}

#[tokio::test]
async fn a_successors_node_becomes_a_target_when_only_the_leaving_node_is_one_too_many() {
    the_only_pod_moves_past_the_limit::<26>().await;
}

#[tokio::test]
async fn a_gate_opens_where_other_pods_leave_no_room_for_its_node() {
    let (cluster, servers) = Cluster::with_nodes::<26>().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    let last = left_out(&balancer, &servers)[0];
    for node in (2..=26).filter(|&node| node != last).chain([last]) {
        start_pod(&cluster, &format!("pod-{node}"), "web", node, 8080, 30).await;
    }
    until_gate(&cluster, &format!("pod-{last}"), "True", "").await;
    assert_eq!(
        server_targets(&cluster.current(&balancer)),
        server_targets(&balancer)
    );
}
