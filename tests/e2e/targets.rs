//! Which Nodes a load balancer sends traffic to.

use std::time::Duration;

use crate::support::*;

async fn label(cluster: &Cluster, node: &str, key: &str, value: Option<&str>) {
    cluster
        .kube
        .patch_node(node, json!({"metadata": {"labels": {key: value}}}))
        .await;
}

#[tokio::test]
async fn targets_follow_labels_and_taints() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;

    label(
        &cluster,
        "n1",
        "node.kubernetes.io/exclude-from-external-load-balancers",
        Some(""),
    )
    .await;
    cluster.until_targets(&balancer, &[n2, n3]).await;
    let leaving = json!([{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]);
    cluster
        .kube
        .patch_node("n2", json!({"spec": {"taints": leaving}}))
        .await;
    cluster.until_targets(&balancer, &[n3]).await;

    cluster
        .kube
        .annotate("web", "node-selector", Some("role = edge"))
        .await;
    let message = cluster
        .told(
            "web",
            "UnAvailableLoadBalancer",
            "1 not matching the node-selector `role in (edge)`",
        )
        .await;
    assert!(
        message.contains("1 tainted ToBeDeletedByClusterAutoscaler")
            && message.contains("1 labelled node.kubernetes.io/exclude")
    );
    label(&cluster, "n1", "role", Some("edge")).await;
    label(
        &cluster,
        "n1",
        "node.kubernetes.io/exclude-from-external-load-balancers",
        Some("false"),
    )
    .await;
    cluster.until_targets(&balancer, &[n1]).await;
}

#[tokio::test]
async fn one_rejected_target_blocks_no_other() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    let refusal = Effect::Error(422, "resolve_cloud_public_targets_error");
    cluster.hetzner.inject(
        Fault::on("POST", "/load_balancers*", refusal)
            .body_contains(&format!("\"id\":{n1}"))
            .always(),
    );
    let _daemon = cluster.hccmd().spawn();

    assert_eq!(server_targets(&cluster.serve(web()).await), [n2, n3]);
    cluster
        .told(
            "web",
            "SyncLoadBalancerFailed",
            &format!("Cannot add target server {n1}"),
        )
        .await;
}

/// Gives the Service one pod, on a Node that is no target. Returns that Node's server.
async fn run_pod_beside_the_targets(cluster: &Cluster, servers: &[u64], chosen: &[u64]) -> u64 {
    let left_out = servers
        .iter()
        .position(|server| !chosen.contains(server))
        .unwrap();
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
        "metadata": {"name": "web-1", "labels": {"kubernetes.io/service-name": "web"}},
        "endpoints": [{"addresses": ["10.244.0.5"], "nodeName": format!("n{}", left_out + 1)}],
    });
    cluster
        .kube
        .create(
            "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
            slice,
        )
        .await;
    servers[left_out]
}

#[tokio::test]
async fn past_the_limit_with_policy_cluster_no_target_follows_a_pod() {
    let (cluster, servers) = Cluster::with_nodes::<27>().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.told("web", "MaxTargetsReached", "only 25").await;
    let chosen = server_targets(&balancer);

    run_pod_beside_the_targets(&cluster, &servers, &chosen).await;
    cluster.assert_converged(daemon, cluster.hccmd()).await;
    assert_eq!(server_targets(&cluster.current(&balancer)), chosen);
}

#[tokio::test]
async fn past_the_limit_with_policy_local_nodes_with_endpoints_come_first() {
    let (cluster, servers) = Cluster::with_nodes::<27>().await;
    let daemon = cluster.hccmd().spawn();
    let local = web().spec(json!({"externalTrafficPolicy": "Local"}));
    let balancer = cluster.serve(local).await;
    cluster.told("web", "MaxTargetsReached", "only 25").await;
    let chosen = server_targets(&balancer);

    let host = run_pod_beside_the_targets(&cluster, &servers, &chosen).await;
    let now = cluster
        .until(&balancer, "the pod's Node is a target", |now| {
            server_targets(now).contains(&host)
        })
        .await;
    assert_eq!(
        server_targets(&now)
            .iter()
            .filter(|server| chosen.contains(server))
            .count(),
        24
    );
    cluster.assert_converged(daemon, cluster.hccmd()).await;
    assert_eq!(
        cluster.current(&balancer)["load_balancer_type"]["name"],
        "lb11",
        "a larger type costs money"
    );

    let raised = || {
        cluster
            .hccmd()
            .config("[load_balancers]\nmax_type = 'lb31'\ntype = 'lb11'")
    };
    let daemon = raised().spawn();
    assert_eq!(
        cluster.until_targets(&balancer, &servers).await["load_balancer_type"]["name"],
        "lb21"
    );
    cluster.assert_converged(daemon, raised()).await;
}

#[tokio::test]
async fn switching_to_private_targets_goes_one_at_a_time_and_stops_if_they_fail() {
    let (cluster, servers) = Cluster::with_nodes::<3>().await;
    let _daemon = cluster.routed().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    let id = balancer["id"].as_u64().unwrap();
    servers
        .iter()
        .for_each(|&server| cluster.hetzner.set_target_health(id, server, "healthy"));
    cluster
        .hetzner
        .configure(|options| options.health_delay = Duration::from_secs(3600));

    cluster
        .kube
        .annotate("web", "use-private-ip", Some("true"))
        .await;
    cluster
        .until(&balancer, "one is switched", |now| {
            private_targets(now) == 1
        })
        .await;
    cluster
        .hetzner
        .set_target_health(id, servers[0], "unhealthy");
    cluster
        .told("web", "TargetSwitchPaused", "no switched target passes")
        .await;
    assert_eq!(cluster.count("POST", "remove_target"), 1);

    cluster
        .hetzner
        .configure(|options| options.health_delay = Duration::ZERO);
    cluster.hetzner.set_target_health(id, servers[0], "healthy");
    let all_private = |now: &Value| {
        assert!(server_targets(now).len() >= 2, "never more than one is out");
        private_targets(now) == 3
    };
    cluster
        .until(&balancer, "all are switched", all_private)
        .await;
}

#[tokio::test]
async fn old_targets_serve_on_while_the_new_ones_are_refused() {
    let (cluster, [n1, n2, n3, n4]) = Cluster::with_nodes().await;
    for (node, pool) in [("n1", "old"), ("n2", "old"), ("n3", "new"), ("n4", "new")] {
        label(&cluster, node, "pool", Some(pool)).await;
    }
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster
        .serve(web().annotation("node-selector", "pool=old"))
        .await;
    cluster
        .hetzner
        .inject(Fault::on("POST", "*/add_target", Effect::Error(503, "unavailable")).always());

    cluster
        .kube
        .annotate("web", "node-selector", Some("pool=new"))
        .await;
    for server in [n3, n4] {
        cluster
            .told(
                "web",
                "SyncLoadBalancerFailed",
                &format!("Cannot add target server {server}"),
            )
            .await;
    }
    cluster.quiet().await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1, n2]);

    cluster.hetzner.clear_faults();
    cluster.until_targets(&balancer, &[n3, n4]).await;
}

#[tokio::test]
async fn one_refused_target_does_not_keep_a_leaving_node() {
    let (cluster, [n1, n2, _]) = Cluster::with_nodes().await;
    let refusal = Effect::Error(422, "resolve_cloud_public_targets_error");
    cluster.hetzner.inject(
        Fault::on("POST", "/load_balancers*", refusal)
            .body_contains(&format!("\"id\":{n1}"))
            .always(),
    );
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;

    label(
        &cluster,
        "n3",
        "node.kubernetes.io/exclude-from-external-load-balancers",
        Some(""),
    )
    .await;
    cluster.until_targets(&balancer, &[n2]).await;
}

#[tokio::test]
async fn a_removal_that_cannot_be_confirmed_is_told_of() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    let path = format!("/load_balancers/{}", balancer["id"]);
    cluster
        .hetzner
        .inject(Fault::on("GET", &path, Effect::Error(503, "unavailable")).always());

    label(
        &cluster,
        "n2",
        "node.kubernetes.io/exclude-from-external-load-balancers",
        Some(""),
    )
    .await;
    cluster
        .told(
            "web",
            "SyncLoadBalancerFailed",
            "Cannot confirm the state of load balancer",
        )
        .await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1, n2]);
    cluster.hetzner.clear_faults();
    cluster.until_targets(&balancer, &[n1]).await;
}
