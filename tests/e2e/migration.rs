//! Looking before switching: `plan`, the dry run, and a running HCCM.

use crate::support::*;

#[tokio::test]
async fn plan_and_dry_run_say_what_would_change_and_write_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .kube
        .add_service(web().annotation("protocl", "http"))
        .await;
    let read_only = || {
        cluster
            .routed()
            .env("HCLOUD_TOKEN", cluster.hetzner.read_only_token())
    };

    let text = read_only().arg("plan").output().await;
    assert_eq!(text.code, Some(3));
    for line in [
        "network/cluster\n  + add route 10.244.1.0/24 via 10.0.0.11\n",
        "node/n1\n  ~ set addresses",
        "  + create lb11",
        "  ! UnknownAnnotation",
    ] {
        assert!(text.stdout.contains(line), "{line} in {text:?}");
    }
    let json: Value =
        serde_json::from_str(&read_only().arg("plan").arg("--json").output().await.stdout).unwrap();
    let route = json!({"object": "network/cluster", "system": "hetzner", "change": "add route 10.244.1.0/24 via 10.0.0.11"});
    assert!(
        list(&json["changes"]).contains(&route)
            && json["warnings"][0]["reason"] == "UnknownAnnotation",
        "{json}"
    );

    let dry = cluster.routed().arg("--dry-run").spawn();
    dry.logged("dry run: would create lb11").await;
    cluster.quiet().await;
    assert_eq!(
        (
            dry.stop().await,
            dry.log().matches("would add route").count()
        ),
        (Some(0), 1)
    );
    cluster.assert_no_hetzner_write();
    assert_eq!(
        (cluster.kube_writes().len(), cluster.kube.get(LEASE).await),
        (0, None)
    );

    let _daemon = cluster.routed().spawn();
    cluster.served("web").await;
    cluster.quiet().await;
    let settled = read_only().arg("plan").output().await;
    assert!(
        settled.code == Some(0) && settled.stdout.ends_with("Nothing to change.\n"),
        "{settled:?}"
    );

    cluster
        .hetzner
        .inject(Fault::on("GET", "/load_balancers", Effect::Html(502)).always());
    assert_eq!(read_only().arg("plan").output().await.code, Some(1));
}

#[tokio::test]
async fn the_daemon_holds_off_while_hccm_runs() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let pods = "/api/v1/namespaces/kube-system/pods";
    let run_pod = async |name: &str, label: &str, image: &str| {
        let metadata = json!({"name": name, "labels": {label: "hcloud-cloud-controller-manager"}});
        cluster
            .kube
            .create(
                pods,
                json!({"metadata": metadata, "spec": {"containers": [{"name": "c", "image": image}]}}),
            )
            .await;
        cluster
            .kube
            .patch(
                &format!("{pods}/{name}/status"),
                json!({"status": {"phase": "Running"}}),
            )
            .await;
    };
    run_pod("ourselves", "app.kubernetes.io/name", "example.com/hccmd:1").await;
    run_pod(
        "hccm",
        "app",
        "hetznercloud/hcloud-cloud-controller-manager:v1.35.0",
    )
    .await;
    let daemon = cluster.hccmd().spawn();

    daemon.logged("pod kube-system/hccm is running").await;
    cluster.quiet().await;
    assert_eq!(
        (
            cluster.hetzner.requests().len(),
            cluster.kube_writes().len(),
            cluster.kube.get(LEASE).await
        ),
        (0, 0, None)
    );
    assert!(
        cluster
            .hccmd()
            .arg("doctor")
            .output()
            .await
            .stdout
            .contains("HCCM is running as pod kube-system/hccm")
    );
    cluster.kube.delete(&format!("{pods}/hccm")).await;
    cluster.initialised("n1").await;

    run_pod(
        "rolled-back",
        "app.kubernetes.io/name",
        "hetznercloud/hcloud-cloud-controller-manager:v1.35.0",
    )
    .await;
    eventually("the Lease is free for HCCM", async || {
        cluster.kube.get(LEASE).await.unwrap()["spec"]["holderIdentity"] == ""
    })
    .await;
    cluster.join(2).await;
    cluster.quiet().await;
    assert_eq!(
        taints(&cluster.kube.node("n2").await.unwrap()),
        [CLOUD_TAINT]
    );
}
