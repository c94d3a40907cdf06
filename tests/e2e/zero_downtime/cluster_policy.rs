//! Policy Cluster, where any Node can serve.

use super::*;

async fn until_check(cluster: &Cluster, policy: &str, wanted: &[&str]) {
    eventually(
        &format!("the check has policy {policy} and {wanted:?}"),
        async || {
            let helper = cluster
                .kube
                .service("web-hccmd-check")
                .await
                .unwrap_or_default();
            helper["spec"]["externalTrafficPolicy"] == policy
                && endpoints(cluster, "check").await == wanted
        },
    )
    .await;
}

fn launch(cluster: &Cluster, detection_time: &str) -> Launch {
    cluster
        .routed()
        .env("HCCMD_ZERO_DOWNTIME_DETECTION_TIME", detection_time)
}

#[tokio::test]
async fn the_check_ends_at_pods_and_a_leaving_node_is_drained_first() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.health_delay = std::time::Duration::from_secs(3600));
    let daemon = launch(&cluster, "300").spawn();
    cluster.kube.add_service(opted_in("Cluster")).await;
    let balancer = until_wired(&cluster, "web", "web-hccmd-check").await;
    for node in [1, 2] {
        start_pod(&cluster, &format!("web-{node}"), "web", node, 8080, 0).await;
        until_gate(&cluster, &format!("web-{node}"), "True", "").await;
    }
    until_check(&cluster, "Cluster", &["n1:8080", "n2:8080"]).await;

    // Unseen by hccmd, whose last list shows no healthy target.
    cluster.quiet().await;
    set_health(&cluster, &balancer, n1, "healthy");
    scale_down(&cluster, "n2").await;
    until_check(&cluster, "Local", &["n1:8080"]).await;
    cluster.quiet().await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1, n2, n3]);

    daemon.stop().await;
    let daemon = launch(&cluster, "1").spawn();
    cluster.until_targets(&balancer, &[n1, n3]).await;
    until_check(&cluster, "Cluster", &["n1:8080", "n2:8080"]).await;
    assert_eq!(cluster.count("POST", "update_service"), 0);
    cluster
        .assert_converged(daemon, launch(&cluster, "1"))
        .await;
}

#[tokio::test]
async fn a_node_is_not_drained_if_no_other_would_pass() {
    let (cluster, [n1, _]) = Cluster::with_nodes().await;
    let _daemon = launch(&cluster, "300").spawn();
    cluster.kube.add_service(opted_in("Cluster")).await;
    let balancer = until_wired(&cluster, "web", "web-hccmd-check").await;
    start_pod(&cluster, "web", "web", 2, 8080, 0).await;
    until_check(&cluster, "Cluster", &["n2:8080"]).await;
    let helper = cluster.kube.service("web-hccmd-check").await;

    scale_down(&cluster, "n2").await;
    cluster.until_targets(&balancer, &[n1]).await;
    assert_eq!(cluster.kube.service("web-hccmd-check").await, helper);
}

/// Turns the check into one of each Node's kubelet, as it can be found in a cluster.
async fn point_at_kubelets(cluster: &Cluster) {
    let local = json!({"spec": {"externalTrafficPolicy": "Local"}});
    cluster.kube.patch_service("web-hccmd-check", local).await;
    let mut slice = cluster.kube.list(&slices_of("check")).await.remove(0);
    cluster
        .kube
        .delete(&format!("{SLICES}/{}", text(&slice["metadata"]["name"])))
        .await;
    let metadata = &slice["metadata"];
    slice["metadata"] = json!({
        "name": "web-hccmd-check-d8701f91-0", "labels": metadata["labels"], "ownerReferences": metadata["ownerReferences"],
    });
    slice["ports"] = json!([{"name": "port-80", "port": 10_250}]);
    let kubelet =
        |n: u8| json!({"addresses": [format!("10.0.0.1{n}")], "nodeName": format!("n{n}")});
    slice["endpoints"] = json!([kubelet(1), kubelet(2)]);
    cluster.kube.create(SLICES, slice).await;
}

#[tokio::test]
async fn a_check_of_the_kubelets_is_kept_until_a_firewall_shuts_it() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let daemon = launch(&cluster, "1").spawn();
    cluster.kube.add_service(opted_in("Cluster")).await;
    let balancer = until_wired(&cluster, "web", "web-hccmd-check").await;
    start_pod(&cluster, "web", "web", 1, 8080, 0).await;
    until_gate(&cluster, "web", "True", "").await;
    cluster.quiet().await;
    daemon.stop().await;
    point_at_kubelets(&cluster).await;
    cluster.clear_requests();

    let _daemon = launch(&cluster, "1").hurried().spawn();
    cluster.reread("/load_balancers").await;
    cluster.quiet().await;
    assert_eq!(cluster.kube_writes(), []);

    set_health(&cluster, &balancer, n2, "unhealthy");
    until_check(&cluster, "Cluster", &["n1:8080"]).await;
    cluster.assert_no_hetzner_write();
}
