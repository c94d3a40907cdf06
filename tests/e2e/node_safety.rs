//! No mistake of a token, a list or an operator deletes a live Node.

use crate::support::*;

const ROUTES: [(&str, &str); 2] = [
    ("10.244.1.0/24", "10.0.0.11"),
    ("10.244.2.0/24", "10.0.0.12"),
];

/// A served cluster whose Nodes are not Ready, so that HCCM would delete them on one missed lookup.
async fn vulnerable() -> (Cluster, [u64; 2]) {
    let (cluster, servers) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    cluster.serve(web()).await;
    cluster.until_routes(&ROUTES).await;
    cluster.quiet().await;
    daemon.stop().await;
    for node in ["n1", "n2"] {
        cluster.kube.set_ready(node, false).await;
    }
    cluster.clear_requests();
    (cluster, servers)
}

async fn assert_unharmed(cluster: &Cluster) {
    cluster.reread("/servers").await;
    cluster.assert_no_hetzner_write();
    let writes: Vec<_> = cluster
        .kube_writes()
        .into_iter()
        .filter(|write| write.resource != "events")
        .collect();
    assert!(writes.is_empty(), "{writes:?}");
}

#[tokio::test]
async fn a_token_for_another_project_halts_everything() {
    let (cluster, _) = vulnerable().await;
    cluster
        .kube
        .add_service(ServiceSpec::new("new").annotation("location", "fsn1"))
        .await;
    let wrong = || {
        cluster
            .routed()
            .hurried()
            .env("HCLOUD_TOKEN", cluster.hetzner.other_project_token())
    };
    let daemon = wrong().spawn();

    cluster
        .told("n1", "ServersNotVisible", "token of the cluster's project")
        .await;
    cluster
        .told(
            "new",
            "SyncLoadBalancerFailed",
            "None of this cluster's servers",
        )
        .await;
    assert_unharmed(&cluster).await;
    assert_eq!(daemon.http_get("/readyz").await.0, 503);
    assert_eq!(
        wrong().arg("plan").output().await.code,
        Some(1),
        "an empty plan would read as safe"
    );
}

#[tokio::test]
async fn errors_from_hetzner_are_no_proof_that_a_server_is_gone() {
    let (cluster, [_, n2]) = vulnerable().await;
    let _daemon = cluster.routed().hurried().spawn();
    cluster.reread("/servers").await;
    cluster
        .hetzner
        .inject(Fault::on("GET", "/servers", Effect::HideFromList(n2)).always());
    for effect in [
        Effect::Error(401, "unauthorized"),
        Effect::Error(429, "rate_limit_exceeded"),
        Effect::Html(404),
    ] {
        cluster
            .hetzner
            .inject(Fault::on("GET", "/servers/*", effect));
    }
    eventually("every fault has fired", async || {
        cluster.count("GET", &format!("/servers/{n2}")) > 4
    })
    .await;
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn a_refused_token_is_reported_and_changes_nothing() {
    let (cluster, _) = vulnerable().await;
    cluster.kube.add_service(ServiceSpec::new("new")).await;
    let _daemon = cluster.routed().env("HCLOUD_TOKEN", "x".repeat(64)).spawn();
    cluster
        .told("new", "SyncLoadBalancerFailed", "does not accept the token")
        .await;
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn a_node_elsewhere_is_only_ever_untainted() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let home = NodeSpec::new("home")
        .not_ready()
        .node_ip("192.168.1.5")
        .pod_cidr("10.244.9.0/24");
    cluster.kube.add_node(home).await;
    let aws = NodeSpec::new("aws")
        .not_ready()
        .untainted()
        .provider_id("aws:///eu-west-1a/i-1")
        .pod_cidr("10.244.8.0/24");
    let aws = cluster.kube.add_node(aws).await;
    let daemon = cluster.routed().hurried().spawn();
    cluster
        .told("home", "InstanceLookupFailed", "stays tainted")
        .await;

    let before = cluster
        .kube
        .patch_node(
            "home",
            json!({"metadata": {"labels": {"hccmd/foreign": "true"}}}),
        )
        .await;
    let after = cluster.initialised("home").await;
    assert_eq!(server_targets(&cluster.serve(web()).await), [n1]);
    cluster.until_routes(&ROUTES[..1]).await;
    cluster.reread("/servers").await;
    cluster.assert_converged(daemon, cluster.routed()).await;
    assert_eq!(
        (&after["status"], &after["metadata"]["labels"]),
        (&before["status"], &before["metadata"]["labels"])
    );
    assert_eq!(
        (
            cluster.kube.node("home").await,
            cluster.kube.node("aws").await
        ),
        (Some(after), Some(aws))
    );
}

#[tokio::test]
async fn a_new_server_with_an_old_name_is_not_the_old_server() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.hetzner.delete_server(n2);
    let successor = cluster.server("n2", "10.0.0.50");

    cluster.told("n2", "ServerNotFound", "it is Ready").await;
    cluster.until_routes(&ROUTES[..1]).await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1]);
    cluster.kube.set_ready("n2", false).await;
    cluster.node_gone("n2").await;

    cluster
        .kube
        .add_node(NodeSpec::new("n2").pod_cidr("10.244.2.0/24"))
        .await;
    cluster.until_targets(&balancer, &[n1, successor]).await;
    cluster
        .until_routes(&[ROUTES[0], ("10.244.2.0/24", "10.0.0.50")])
        .await;
}

#[tokio::test]
async fn deletions_are_capped_across_restarts() {
    let (cluster, [_, doomed @ ..]) = Cluster::with_nodes::<5>().await;
    let launch = |period: &str| {
        cluster
            .hccmd()
            .env("HCCMD_NODES_MAX_DELETIONS", "2")
            .env("HCCMD_NODES_DELETION_PERIOD", period)
    };
    let daemon = launch("1h").spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    daemon.stop().await;
    for (index, server) in doomed.into_iter().enumerate() {
        cluster.hetzner.delete_server(server);
        cluster
            .kube
            .set_ready(&format!("n{}", index + 2), false)
            .await;
    }
    let nodes = async || cluster.kube.list("/api/v1/nodes").await.len();

    let daemon = launch("1h").spawn();
    eventually("two Nodes are deleted", async || nodes().await == 3).await;
    cluster.assert_converged(daemon, launch("1h")).await;
    assert_eq!(nodes().await, 3);
    cluster
        .told("n5", "ServerNotFound", "nodes.max_deletions")
        .await;

    let _daemon = launch("3s").spawn();
    eventually("the rest follow in the next period", async || {
        nodes().await == 1
    })
    .await;
}
