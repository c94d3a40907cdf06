//! The host's wall clock jumps.

use rig::WallClock;

use super::pods::*;
use crate::support::*;

const YEAR: i64 = 365 * 86_400;

#[tokio::test]
async fn no_setting_of_the_clock_lifts_the_deletion_limit() {
    let (cluster, [_, n2, n3]) = Cluster::with_nodes().await;
    let clock = WallClock::new(cluster.dir());
    let launch = || {
        clock
            .drive(cluster.hccmd())
            .hurried()
            .env("HCCMD_NODES_MAX_DELETIONS", "1")
    };
    let assert_n3_stays = async || {
        cluster.reread("/servers").await;
        cluster.quiet().await;
        assert!(cluster.kube.node("n3").await.is_some());
    };
    clock.set_off_by(-YEAR);
    let daemon = launch().spawn();
    cluster.initialised("n2").await;
    cluster.initialised("n3").await;
    clock.set_off_by(0);
    cluster.hetzner.delete_server(n2);
    cluster.kube.set_ready("n2", false).await;
    cluster.node_gone("n2").await;
    cluster.hetzner.delete_server(n3);
    cluster.kube.set_ready("n3", false).await;
    cluster
        .told("n3", "ServerNotFound", "nodes.max_deletions")
        .await;

    for error in [-YEAR, YEAR] {
        clock.set_off_by(error);
        assert_n3_stays().await;
    }
    daemon.stop().await;
    let _daemon = launch().spawn();
    assert_n3_stays().await;
}

#[tokio::test]
async fn a_jump_ends_no_certificates_grace_period() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let clock = WallClock::new(cluster.dir());
    let _daemon = clock.drive(cluster.hccmd()).hurried().spawn();
    let https = web()
        .port(443)
        .annotation("protocol", "https")
        .annotation("certificate-type", "managed");
    cluster
        .serve(https.annotation("http-managed-certificate-domains", "example.com"))
        .await;
    cluster.remove_service("web").await;
    let is_stamped = |certificate: &Value| certificate["labels"]["hccmd/unused-since"].is_string();
    eventually("its grace period runs", async || {
        cluster.hetzner.certificates().iter().any(is_stamped)
    })
    .await;

    clock.set_off_by(YEAR);
    cluster.reread("/servers").await;
    cluster.quiet().await;
    assert_eq!(cluster.hetzner.certificates().len(), 1);
}

#[tokio::test]
async fn a_jump_before_or_during_a_hold_does_not_end_it() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let clock = WallClock::new(cluster.dir());
    let _daemon = clock.drive(draining(cluster.hccmd())).hurried().spawn();
    cluster.kube.add_service(drained_service()).await;
    start_web_pod(&cluster, "last", 1).await;
    until_helper_pods(&cluster, "check", &["last"]).await;

    clock.set_off_by(YEAR);
    cluster.kube.delete(&format!("{WEB_PODS}/last")).await;
    until_helper_pods(&cluster, "traffic", &["last~"]).await;
    for error in [2 * YEAR, -YEAR, 0] {
        clock.set_off_by(error);
        cluster.reread("/servers").await;
        assert_eq!(
            helper_pods(&cluster, "check").await,
            ["last"],
            "off by {error} s"
        );
    }
}
