//! Watches and lists that are refused.

use rig::{Gateway, Verb};

use super::{pods::*, until_ready, until_unready};
use crate::support::*;

const READING: &[Verb] = &[Verb::List, Verb::Watch];

fn through(gateway: &Gateway, cluster: &Cluster) -> Launch {
    cluster.hccmd().env("KUBECONFIG", gateway.kubeconfig())
}

#[tokio::test]
async fn after_a_refused_watch_traffic_follows_the_pods_again() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let daemon = draining(through(&gateway, &cluster)).spawn();
    cluster.kube.add_service(drained_service()).await;
    start_web_pod(&cluster, "web-0", 100).await;
    until_helper_pods(&cluster, "traffic", &["web-0"]).await;

    for (round, code) in (1..).zip([403, 401, 429, 500]) {
        gateway.refuse(READING, "pods", code);
        until_unready(&daemon, "waiting to list pods").await;
        let successor = format!("web-{round}");
        kill_web_pod(&cluster, &format!("web-{}", round - 1)).await;
        start_web_pod(&cluster, &successor, round).await;
        gateway.behave();
        until_helper_pods(&cluster, "traffic", &[&successor]).await;
        until_ready(&daemon).await;
    }
}

#[tokio::test]
async fn while_only_watching_is_refused_it_says_so_and_works_from_lists() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let daemon = through(&gateway, &cluster).spawn();
    cluster.initialised("n1").await;

    gateway.refuse(&[Verb::Watch], "nodes", 401);
    until_unready(&daemon, "waiting to watch Nodes").await;
    cluster.join(2).await;
    cluster.initialised("n2").await;
    assert_eq!(daemon.http_get("/readyz").await.0, 503);
    gateway.behave();
    until_ready(&daemon).await;
}

#[tokio::test]
async fn nothing_is_changed_on_the_word_of_services_that_cannot_be_listed() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let daemon = through(&gateway, &cluster).hurried().spawn();
    let balancer = cluster.serve(web().port(80).port(22)).await;
    cluster.quiet().await;

    gateway.refuse(READING, "services", 403);
    until_unready(&daemon, "waiting to list Services").await;
    cluster
        .kube
        .patch_service(
            "web",
            json!({"spec": {"ports": [{"port": 80, "name": "tcp-80"}]}}),
        )
        .await;
    cluster.act(&balancer, "delete_service", json!({"listen_port": 22}));
    cluster.clear_requests();
    for _ in 0..3 {
        cluster.quiet().await;
    }
    cluster.assert_no_hetzner_write();

    gateway.behave();
    until_ready(&daemon).await;
    cluster.reread("/load_balancers").await;
    assert_eq!(ports(&cluster.current(&balancer)), [80]);
}

#[tokio::test]
async fn a_refusal_is_no_proof_that_hccm_has_stopped() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let pod = start_hccm(&cluster, "kube-system", hccm_spec()).await;
    gateway.refuse(READING, "pods", 403);
    gateway.refuse(READING, "nodes", 403);
    let daemon = through(&gateway, &cluster).spawn();
    until_unready(&daemon, "waiting for the API server").await;
    gateway.behave();
    until_unready(&daemon, "pod kube-system/hccm is running").await;

    gateway.refuse(READING, "pods", 403);
    until_unready(&daemon, "was running when pods could last be listed").await;
    assert_eq!(cluster.kube.get(LEASE).await, None);

    cluster.kube.delete(&pod).await;
    gateway.behave();
    cluster.initialised("n1").await;
}

#[tokio::test]
async fn without_any_right_to_pods_it_works_and_is_ready() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    for plural in ["pods", "endpointslices", "leases"] {
        gateway.refuse(READING, plural, 403);
    }
    let daemon = through(&gateway, &cluster).spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    assert_eq!(daemon.http_get("/readyz").await, (200, "leading\n".into()));
}

#[tokio::test]
async fn a_watch_that_ran_its_time_is_resumed_without_a_new_list() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let gateway = cluster.api_gateway().await;
    let _daemon = through(&gateway, &cluster).spawn();
    let nodes = "/api/v1/nodes";
    eventually("Nodes are watched again", async || {
        gateway.count(nodes, "watch=true") == 2
    })
    .await;
    cluster.join(2).await;
    cluster.initialised("n2").await;
    assert_eq!(gateway.count(nodes, "limit=200"), 1);
    assert_eq!(cluster.forbidden(), [""; 0]);
}
