//! The commands judge with the daemon's settings.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn elsewhere_the_commands_use_what_the_leader_publishes() {
    for elects in ["--leader-elect=true", "--leader-elect=false"] {
        let (cluster, [_]) = Cluster::with_nodes().await;
        let _daemon = cluster
            .routed()
            .robot()
            .arg("--cluster-name=prod")
            .arg(elects)
            .spawn();
        cluster.serve(web()).await;
        cluster.quiet().await;

        let plan = cluster.hccmd().arg("plan").output().await;
        assert_eq!(
            (plan.code, plan.stdout.as_str()),
            (Some(0), "Nothing to change.\n")
        );
        assert!(
            plan.stderr
                .contains("settings come from the defaults, the cluster's leader"),
            "{plan:?}"
        );
        let status = cluster.hccmd().arg("status").output().await.stdout;
        assert!(
            status.contains("Cluster  prod") && status.contains("10.244.1.0/24"),
            "{status}"
        );
        assert!(
            cluster
                .hccmd()
                .arg("explain")
                .arg("node/n1")
                .output()
                .await
                .stdout
                .contains("the cluster's leader")
        );
        assert!(
            cluster
                .hccmd()
                .arg("doctor")
                .output()
                .await
                .stdout
                .contains("the cluster's leader")
        );
        let overridden = cluster
            .hccmd()
            .arg("status")
            .arg("--cluster-name=other")
            .output()
            .await
            .stdout;
        assert!(
            overridden.contains("Cluster  other") && overridden.contains("10.244.1.0/24"),
            "{overridden}"
        );

        let stored = json!(
            cluster
                .kube
                .list("/apis/coordination.k8s.io/v1/leases")
                .await
        )
        .to_string();
        for private in [
            cluster.hetzner.token(),
            cluster.hetzner.robot_credentials().1,
            cluster.hetzner.cloud_url(),
        ] {
            assert!(!stored.contains(&private), "{stored}");
        }
    }
}

#[tokio::test]
async fn the_cluster_cannot_choose_where_a_token_is_sent() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let published = json!({"hetzner.endpoint": "http://127.0.0.1:1", "nodes.novelty": "1", "cluster_name": "prod"});
    let metadata = json!({"name": "cloud-controller-manager", "annotations": {"hccmd/settings": published.to_string()}});
    cluster
        .kube
        .create(
            LEASE.trim_end_matches("/cloud-controller-manager"),
            json!({"metadata": metadata}),
        )
        .await;
    let status = cluster.hccmd().arg("status").output().await;
    assert!(status.stdout.contains("Cluster  prod"), "{status:?}");
    assert!(
        status.stderr.contains("\"hetzner.endpoint\" is left out"),
        "{status:?}"
    );
}

#[tokio::test]
async fn on_the_host_the_commands_read_the_services_variables() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let file = cluster.dir().join("environment");
    let variables = format!(
        "# From HCCM\r\nHCLOUD_TOKEN=\"{}\"\r\nHCLOUD_NETWORK = cluster\r\n",
        cluster.hetzner.token()
    );
    fs::write(&file, variables).unwrap();
    // A mount namespace of its own gives it an /etc of its own.
    let script = r#"mount -t tmpfs none /etc && mkdir /etc/hccmd && cp "$1" /etc/hccmd/environment && exec "$0" plan"#;
    let launch = cluster
        .hccmd()
        .no_config()
        .without_env("HCLOUD_TOKEN")
        .env("PATH", "/usr/bin:/bin");
    let arguments = [
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        HCCMD,
        file.to_str().unwrap(),
    ];
    let plan = arguments
        .into_iter()
        .fold(launch.program("/usr/bin/unshare"), Launch::arg)
        .output()
        .await;
    assert!(
        plan.stdout.contains("+ add route 10.244.1.0/24"),
        "{plan:?}"
    );
    assert!(plan.stderr.contains("/etc/hccmd/environment"), "{plan:?}");
}
