//! What release `3c88c7d` stored is read whole, and carried on from with no write.
//!
//! `format-1.json` was made by that release's binary. With `FORMAT_1_BINARY` naming it, the test makes it anew.

mod recording;
mod replay;

use std::fs;

use hetzner_simulator::Options;

use crate::support::*;

const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/e2e/stored_format/format-1.json"
);

/// What is there before any controller has run.
async fn scenery(first_id: u64) -> Cluster {
    let cluster = Cluster::of(
        World::with_options(
            HCCMD,
            Options {
                first_id,
                ..Options::default()
            },
        )
        .await,
    );
    for n in 1..=3 {
        let server =
            ServerSpec::new(format!("n{n}")).private_ip(cluster.network, &format!("10.0.0.1{n}"));
        cluster.hetzner.add_server(server.label("role", "worker"));
    }
    cluster
        .hetzner
        .add_vswitch_subnet(cluster.network, "10.0.1.0/24");
    cluster
        .hetzner
        .add_robot_server(RobotSpec::new("metal").ip("203.0.113.7"));
    cluster
}

fn launch(cluster: &Cluster) -> Launch {
    cluster
        .routed()
        .robot()
        .config("nodes.copy_labels = 'role'\nzero_downtime.detection_time = 1\nzero_downtime.report_lag = 0")
}

#[tokio::test]
async fn format_1_is_carried_on_from_with_no_write() {
    if let Some(binary) = std::env::var_os("FORMAT_1_BINARY") {
        let stored = recording::record(binary.as_ref()).await;
        fs::write(FIXTURE, format!("{stored:#}\n")).unwrap();
    }
    let cluster = scenery(1001).await;
    replay::restore(
        &cluster,
        serde_json::from_str(&fs::read_to_string(FIXTURE).unwrap()).unwrap(),
    )
    .await;
    let named = |name: &str| {
        cluster
            .hetzner
            .load_balancers()
            .into_iter()
            .find(|one| one["name"] == name)
            .unwrap()
    };
    cluster.clear_requests();

    let daemon = launch(&cluster).hurried().spawn();
    for _ in 0..3 {
        cluster.reread("/load_balancers").await;
    }
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert!(
        cluster.kube_writes().is_empty(),
        "{:?}",
        cluster.kube_writes()
    );
    assert_eq!(daemon.http_get("/readyz").await.0, 200);

    // Each kind of mark still means what it meant.
    let kept = named("kept");
    assert_eq!(
        cluster.serve(ServiceSpec::new("away")).await["id"],
        kept["id"]
    );
    cluster.remove_service("guest").await;
    assert_eq!(
        ports(&named("edge")),
        [0; 0],
        "its departed host asked to retain it"
    );
    cluster.remove_service("adopting").await;
    assert_eq!(
        (
            ports(&named("terraform")),
            list(&named("terraform")["targets"]).len()
        ),
        (vec![6443], 0)
    );
    cluster
        .kube
        .annotate("proxied", "uses-proxyprotocol", None)
        .await;
    cluster
        .until(&named("proxied"), "PROXY is off", |now| {
            listener(now, 80)["proxyprotocol"] == false
        })
        .await;
    cluster.kube.delete_node("n2").await;
    cluster
        .until_routes(&[
            ("10.244.1.0/24", "10.0.0.11"),
            ("10.244.3.0/24", "10.0.0.13"),
        ])
        .await;
    cluster.remove_service("draining").await;
    eventually("the helpers go", async || {
        cluster
            .kube
            .list("/api/v1/services?labelSelector=hccmd/helper-of")
            .await
            .is_empty()
    })
    .await;
}
