//! Only an HCCM that can be acting on this cluster is yielded to.

use super::{pods::*, until_ready, until_unready};
use crate::support::*;

const YIELDING: &str = "waiting for HCCM to stop";

fn on_node(node: &str, grace_seconds: u32) -> Value {
    let mut spec = hccm_spec();
    spec["nodeName"] = json!(node);
    spec["terminationGracePeriodSeconds"] = json!(grace_seconds);
    spec
}

fn with_token() -> Value {
    let mut spec = hccm_spec();
    spec["serviceAccountName"] = json!("default");
    spec["volumes"] = json!([{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}]);
    spec["containers"][0]["volumeMounts"] =
        json!([{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]);
    spec
}

async fn set_kubelet(cluster: &Cluster, node: &str, status: &str, since: &str) {
    let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": since});
    cluster
        .kube
        .patch_node(node, json!({"status": {"conditions": [ready]}}))
        .await;
}

#[tokio::test]
async fn the_hccm_of_a_hosted_control_plane_is_no_rival() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let mut by_flag = with_token();
    by_flag["containers"][0]["args"] = json!(["--kubeconfig=/etc/guest/kubeconfig"]);
    start_hccm(&cluster, "tenant-a", by_flag).await;
    let daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;

    let mut tokenless = hccm_spec();
    tokenless["automountServiceAccountToken"] = json!(false);
    start_hccm(&cluster, "tenant-b", tokenless).await;
    cluster.join(2).await;
    cluster.initialised("n2").await;
    assert!(
        cluster
            .hccmd()
            .arg("doctor")
            .output()
            .await
            .stdout
            .contains("HCCM is not running")
    );

    start_hccm(&cluster, "hetzner", with_token()).await;
    until_unready(&daemon, "pod hetzner/hccm is running").await;
    assert!(!daemon.log().contains("tenant"));
}

#[tokio::test]
async fn a_terminating_hccm_is_a_rival_until_its_node_dies() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    cluster.initialised("n2").await;
    let pod = start_hccm(&cluster, "kube-system", on_node("n2", 1)).await;
    cluster.kube.delete(&pod).await;
    until_unready(&daemon, YIELDING).await;
    cluster.join(3).await;
    for _ in 0..4 {
        cluster.quiet().await;
    }
    assert_eq!(
        taints(&cluster.kube.node("n3").await.unwrap()),
        [CLOUD_TAINT]
    );

    cluster.hetzner.delete_server(n2);
    cluster.kube.set_ready("n2", false).await;
    cluster.node_gone("n2").await;
    cluster.join(4).await;
    cluster.initialised("n4").await;
    until_ready(&daemon).await;
}

#[tokio::test]
async fn an_hccm_left_running_on_a_dead_node_is_no_rival_until_the_node_returns() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let long_ago = "2020-01-01T00:00:00Z";
    set_kubelet(&cluster, "n2", "False", long_ago).await;
    start_hccm(&cluster, "kube-system", on_node("n2", 30)).await;
    let daemon = cluster.hccmd().spawn();
    until_unready(&daemon, YIELDING).await;

    set_kubelet(&cluster, "n2", "Unknown", long_ago).await;
    cluster.initialised("n1").await;
    cluster.kube.set_ready("n2", true).await;
    until_unready(&daemon, YIELDING).await;

    // With no usable time on the Node, the silence is timed here.
    set_kubelet(&cluster, "n2", "Unknown", "9999-12-31T23:59:59Z").await;
    cluster.join(3).await;
    cluster.initialised("n3").await;
}

#[tokio::test]
async fn deleting_the_dead_node_does_not_bring_its_hccm_back() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    cluster.initialised("n2").await;
    set_kubelet(&cluster, "n2", "Unknown", "2020-01-01T00:00:00Z").await;
    start_hccm(&cluster, "kube-system", on_node("n2", 30)).await;
    cluster.quiet().await;
    cluster.hetzner.delete_server(n2);
    cluster.node_gone("n2").await;
    for _ in 0..3 {
        cluster.quiet().await;
    }
    assert!(!daemon.log().contains(YIELDING));
}
