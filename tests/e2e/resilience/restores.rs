//! The datastore goes back to a backup, and resource versions with it.

use rig::Datastore;

use super::{pods::*, until_ready, until_unready};
use crate::support::*;

/// So that the lead outlasts the restore: losing it would start every watch afresh.
const LONG_LEASE: &str =
    "[leader_election]\nlease_duration = 600\nrenew_deadline = 500\nretry_period = 2";

async fn spend_versions(cluster: &Cluster, count: u32) {
    for number in 0..count {
        let count = json!({"metadata": {"annotations": {"count": number.to_string()}}});
        cluster.kube.patch("/api/v1/nodes/n1", count.clone()).await;
        cluster
            .kube
            .patch("/api/v1/namespaces/default/services/web", count.clone())
            .await;
        cluster.kube.patch(&format!("{WEB_PODS}/old"), count).await;
    }
}

/// A served cluster that has a backup, and has moved on from it.
async fn past_a_backup() -> (Cluster, Daemon) {
    let cluster = Cluster::of(World::private(HCCMD).await);
    cluster.join(1).await;
    let daemon = cluster.hccmd().config(LONG_LEASE).spawn();
    cluster.kube.add_service(drained_service()).await;
    start_web_pod(&cluster, "old", 1).await;
    until_helper_pods(&cluster, "check", &["old"]).await;
    cluster.quiet().await;
    cluster.back_up_etcd();
    spend_versions(&cluster, 100).await;
    cluster.quiet().await;
    (cluster, daemon)
}

/// Changes a Node, a Service and a pod that hccmd knows at later versions. Returns the new server.
async fn change_everything(cluster: &Cluster) -> u64 {
    let excluded = json!({"node.kubernetes.io/exclude-from-external-load-balancers": "true"});
    let n2 = cluster.join(2).await;
    cluster
        .kube
        .patch_node("n1", json!({"metadata": {"labels": excluded}}))
        .await;
    cluster
        .kube
        .annotate("web", "algorithm-type", Some("least_connections"))
        .await;
    start_web_pod(cluster, "new", 2).await;
    n2
}

async fn until_everything_is_followed(cluster: &Cluster, n2: u64) {
    let balancer = &cluster.hetzner.load_balancers()[0];
    cluster.initialised("n2").await;
    cluster
        .until(balancer, "the new algorithm", |now| {
            now["algorithm"]["type"] == "least_connections"
        })
        .await;
    until_helper_pods(cluster, "traffic", &["new", "old"]).await;
    cluster.until_targets(balancer, &[n2]).await;
}

#[tokio::test]
async fn every_watch_recovers_from_a_restore() {
    let (cluster, daemon) = past_a_backup().await;
    cluster.stop_api_server();
    cluster.restore_etcd();
    cluster.start_api_server().await;
    let n2 = change_everything(&cluster).await;
    until_everything_is_followed(&cluster, n2).await;
    until_ready(&daemon).await;

    start_hccm(&cluster, "kube-system", hccm_spec()).await;
    until_unready(&daemon, "waiting for HCCM to stop").await;
}

#[tokio::test]
async fn a_restore_is_noticed_although_its_versions_have_overtaken_ours() {
    let (cluster, daemon) = past_a_backup().await;
    daemon.signal(Signal::SIGSTOP);
    cluster.stop_api_server();
    cluster.restore_etcd();
    cluster.start_api_server().await;
    let n2 = change_everything(&cluster).await;
    for number in 0..500 {
        let count = json!({"metadata": {"annotations": {"count": number.to_string()}}});
        cluster
            .kube
            .patch("/api/v1/namespaces/default", count)
            .await;
    }
    daemon.signal(Signal::SIGCONT);
    until_everything_is_followed(&cluster, n2).await;
}

#[tokio::test]
async fn a_restore_under_a_running_api_server_is_worked_around_and_a_stale_cache_is_reported() {
    let (cluster, daemon) = past_a_backup().await;
    cluster.restore_etcd();
    eventually("etcd is back", async || {
        cluster
            .kube
            .status_of("GET", "/api/v1/nodes/n1", None)
            .await
            == 200
    })
    .await;
    cluster.join(2).await;
    cluster.initialised("n2").await;

    match cluster.datastore() {
        Datastore::Etcd => {
            until_unready(&daemon, "etcd was restored under a running API server").await;
            cluster.stop_api_server();
            cluster.start_api_server().await;
        }
        // The API server refills its cache by itself, so hccmd must not ask for a restart.
        Datastore::Kine => {
            let cached = cluster
                .kube
                .get("/api/v1/nodes/n1?resourceVersion=0")
                .await
                .unwrap();
            assert_eq!(cached["metadata"]["annotations"]["count"], Value::Null);
        }
    }
    until_ready(&daemon).await;
}
