//! Which Nodes a load balancer sends traffic to.

use std::time::Duration;

use crate::support::*;

async fn label(cluster: &Cluster, node: &str, key: &str, value: Option<&str>) {
    cluster.kube.patch_node(node, json!({"metadata": {"labels": {key: value}}})).await;
}

#[tokio::test]
async fn targets_follow_labels_and_taints() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;

    label(&cluster, "n1", "node.kubernetes.io/exclude-from-external-load-balancers", Some("")).await;
    cluster.until_targets(&balancer, &[n2, n3]).await;
    let leaving = json!([{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]);
    cluster.kube.patch_node("n2", json!({"spec": {"taints": leaving}})).await;
    cluster.until_targets(&balancer, &[n3]).await;

    cluster.kube.annotate("web", "node-selector", Some("role = edge")).await;
    let message = cluster
        .told("web", "UnAvailableLoadBalancer", "1 not matching the node-selector `role in (edge)`")
        .await;
    assert!(
        message.contains("1 tainted ToBeDeletedByClusterAutoscaler")
            && message.contains("1 labelled node.kubernetes.io/exclude")
    );
    label(&cluster, "n1", "role", Some("edge")).await;
    label(&cluster, "n1", "node.kubernetes.io/exclude-from-external-load-balancers", Some("false")).await;
    cluster.until_targets(&balancer, &[n1]).await;
}

#[tokio::test]
async fn one_rejected_target_blocks_no_other() {
    let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
    let refusal = Effect::Error(422, "resolve_cloud_public_targets_error");
    cluster.hetzner.inject(
        Fault::on("POST", "/load_balancers*", refusal).body_contains(&format!("\"id\":{n1}")).always(),
    );
    let _daemon = cluster.hccmd().spawn();

    assert_eq!(server_targets(&cluster.serve(web()).await), [n2, n3]);
    cluster.told("web", "SyncLoadBalancerFailed", &format!("Cannot add target server {n1}")).await;
}

#[tokio::test]
async fn past_the_limit_the_choice_is_stable_and_prefers_nodes_with_endpoints() {
    let (cluster, servers) = Cluster::with_nodes::<27>().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.told("web", "MaxTargetsReached", "only 25").await;
    let chosen = server_targets(&balancer);
    let left_out = servers.iter().position(|server| !chosen.contains(server)).unwrap();

    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
        "metadata": {"name": "web-1", "labels": {"kubernetes.io/service-name": "web"}},
        "endpoints": [{"addresses": ["10.244.0.5"], "nodeName": format!("n{}", left_out + 1)}],
    });
    cluster.kube.create("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", slice).await;
    let now = cluster
        .until(&balancer, "the pod's Node is a target", |now| {
            server_targets(now).contains(&servers[left_out])
        })
        .await;
    assert_eq!(server_targets(&now).iter().filter(|server| chosen.contains(server)).count(), 24);
    cluster.assert_converged(daemon, cluster.hccmd()).await;
    assert_eq!(cluster.current(&balancer)["load_balancer_type"]["name"], "lb11", "a larger type costs money");

    let raised = || cluster.hccmd().config("[load_balancers]\nmax_type = 'lb31'\ntype = 'lb11'");
    let daemon = raised().spawn();
    assert_eq!(cluster.until_targets(&balancer, &servers).await["load_balancer_type"]["name"], "lb21");
    cluster.assert_converged(daemon, raised()).await;
}

#[tokio::test]
async fn switching_to_private_targets_goes_one_at_a_time_and_stops_if_they_fail() {
    let (cluster, servers) = Cluster::with_nodes::<3>().await;
    let _daemon = cluster.routed().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    let id = balancer["id"].as_u64().unwrap();
    servers.iter().for_each(|&server| cluster.hetzner.set_target_health(id, server, "healthy"));
    cluster.hetzner.configure(|options| options.health_delay = Duration::from_secs(3600));

    cluster.kube.annotate("web", "use-private-ip", Some("true")).await;
    cluster.until(&balancer, "one is switched", |now| private_targets(now) == 1).await;
    cluster.hetzner.set_target_health(id, servers[0], "unhealthy");
    cluster.told("web", "TargetSwitchPaused", "no switched target passes").await;
    assert_eq!(cluster.count("POST", "remove_target"), 1);

    cluster.hetzner.configure(|options| options.health_delay = Duration::ZERO);
    cluster.hetzner.set_target_health(id, servers[0], "healthy");
    let all_private = |now: &Value| {
        assert!(server_targets(now).len() >= 2, "never more than one is out");
        private_targets(now) == 3
    };
    cluster.until(&balancer, "all are switched", all_private).await;
}
