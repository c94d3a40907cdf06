use hccmd::model::Reason;
use rig::SIGNING_REQUESTS;

use super::Scene;
use crate::support::*;

#[tokio::test]
async fn a_request_gets_its_range_or_the_operators_approval() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.kube.allow_signing_requests().await;
    cluster.kube.allow_approval().await;
    let mut scene = Scene::of(cluster, APPROVE);
    let pending = Reason::KubeletCertificatePending;
    scene.cluster.ask("vpn", "n1", &["n1", "100.64.0.1"]).await;
    scene.meets(pending, "extra_ranges").await;
    scene.config += "extra_ranges = ['100.64.0.0/10']";
    scene.restart(|launch| launch).await;
    scene.cluster.until_approved("vpn").await;
    scene.clears(pending).await;

    scene.cluster.ask("alias", "n1", &["n1.example.com"]).await;
    let approval = json!({"status": {"conditions": [{"type": "Approved", "status": "True"}]}});
    let path = format!("{SIGNING_REQUESTS}/alias/approval");
    let fix = scene.cluster.kube.patch(&path, approval);
    scene
        .is_mended_by(pending, "kubectl certificate approve", fix)
        .await;
}
