//! Something else undoes our writes.

use std::time::Duration;

use super::*;

/// Paces the rival, so that it leaves the API server time for hccmd.
const UNDO_INTERVAL: Duration = Duration::from_millis(20);

fn writes_to(cluster: &Cluster, resource: &str) -> usize {
    cluster
        .kube_writes()
        .iter()
        .filter(|write| write.resource == resource && write.code < 400)
        .count()
}

/// Keeps undoing until the Service is told, and hccmd has slowed down enough to pause.
async fn undo_until_told(cluster: &Cluster, undo: impl AsyncFn()) {
    let undoing = async {
        loop {
            undo().await;
            tokio::time::sleep(UNDO_INTERVAL).await;
        }
    };
    let waiting = async {
        cluster.told("web", UNAVAILABLE, "does not last").await;
        until_wired(cluster, "web", "web").await;
    };
    tokio::select! {
        () = undoing => {}
        () = waiting => {}
    }
}

#[tokio::test]
async fn slices_that_are_rewritten_are_slowed_down_and_set_aside() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    let slice = cluster.kube.list(&slices_of("check")).await.remove(0);
    let path = format!("{SLICES}/{}", text(&slice["metadata"]["name"]));
    cluster.clear_requests();

    undo_until_told(&cluster, async || {
        drop(cluster.kube.patch(&path, json!({"endpoints": []})).await)
    })
    .await;
    assert!(writes_to(&cluster, "endpointslices") <= 12);
    until_on_helpers(&cluster).await;
}

#[tokio::test]
async fn a_helper_that_is_rewritten_is_slowed_down_and_set_aside() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    cluster.clear_requests();

    let path = format!("{SERVICES}/web-hccmd-traffic");
    let rewrite =
        json!({"spec": {"externalTrafficPolicy": "Cluster", "selector": {"app": "other"}}});
    undo_until_told(&cluster, async || {
        drop(cluster.kube.patch(&path, rewrite.clone()).await)
    })
    .await;
    assert!(writes_to(&cluster, "services") <= 15);
    until_on_helpers(&cluster).await;
    assert_eq!(
        cluster.kube.get(&path).await.unwrap()["spec"]["selector"],
        Value::Null
    );
}

#[tokio::test]
async fn a_gate_that_is_shut_again_and_again_is_told_of() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.serve(selecting("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    cluster.clear_requests();

    let path = format!("{PODS}/web/status");
    let without_gate =
        json!({"status": {"conditions": [{"type": "ContainersReady", "status": "True"}]}});
    undo_until_told(&cluster, async || {
        drop(cluster.kube.patch(&path, without_gate.clone()).await)
    })
    .await;
    assert!(writes_to(&cluster, "pods") <= 12);
}

#[tokio::test]
async fn endpoints_that_rightly_go_back_and_forth_are_followed_without_complaint() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    cluster.clear_requests();

    // With back-off, this many would outlast the test's patience.
    for _ in 0..15 {
        for (status, wanted) in [("False", &[][..]), ("True", &["n1:8080"])] {
            let conditions = json!([{"type": "ContainersReady", "status": status}, {"type": GATE, "status": "True"}]);
            cluster
                .kube
                .patch(
                    &format!("{PODS}/old/status"),
                    json!({"status": {"conditions": conditions}}),
                )
                .await;
            until_endpoints(&cluster, "check", wanted).await;
        }
    }
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert!(
        cluster
            .kube
            .events("web")
            .await
            .iter()
            .all(|event| event.reason != UNAVAILABLE)
    );
}
