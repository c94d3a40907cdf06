//! HCCM's own flags and variables are all accepted.

use crate::support::*;

#[tokio::test]
async fn each_of_hccms_flags_is_honoured_or_said_to_have_no_effect() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let elsewhere = cluster.dir().join("elsewhere.kubeconfig");
    cluster.write_kubeconfig(&elsewhere, rig::CONTROLLER_USER, "https://127.0.0.1:1");
    let flags = [
        "--tls-cert-file=/tls/crt",
        "--tls-private-key-file",
        "/tls/key",
        "--tls-cipher-suites=A,B",
        "--contention-profiling",
        "--cloud_provider=hcloud",
        "--logging-format=json",
        &format!("--master={}", cluster.api_url()),
    ];
    let daemon = flags
        .into_iter()
        .fold(cluster.hccmd().env("KUBECONFIG", elsewhere), Launch::arg)
        .spawn();
    cluster.initialised("n1").await;
    let lines: Vec<Value> = daemon
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for flag in [
        "tls-cert-file",
        "tls-private-key-file",
        "tls-cipher-suites",
        "contention-profiling",
    ] {
        let note = format!("--{flag} has no effect in hccmd");
        assert_eq!(
            lines.iter().filter(|line| line["message"] == note).count(),
            1,
            "{flag}"
        );
    }
}

#[tokio::test]
async fn syselfs_name_for_the_robot_user_works_once_robot_is_enabled() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    let launch = || {
        cluster
            .hccmd()
            .robot()
            .without_env("ROBOT_USER")
            .env("ROBOT_USER_NAME", cluster.hetzner.robot_credentials().0)
    };
    let daemon = launch().without_env("ROBOT_ENABLED").spawn();
    cluster
        .told("metal", "InstanceLookupFailed", "robot.enabled")
        .await;
    daemon.stop().await;

    let _daemon = launch().spawn();
    cluster.initialised("metal").await;
}

#[tokio::test]
async fn no_proxy_may_have_spaces_and_stray_commas() {
    let (cluster, _) = Cluster::with_nodes::<1>().await;
    // Hetzner is reached by name.
    let hetzner = cluster
        .hetzner
        .cloud_url()
        .replace("127.0.0.1", "localhost");
    for list in [
        "localhost,127.0.0.1,",
        "localhost 127.0.0.1",
        " localhost, ,127.0.0.0/8 ",
        "example.com, *",
    ] {
        let launch = cluster
            .hccmd()
            .env("HTTPS_PROXY", "http://127.0.0.1:1")
            .env("HTTP_PROXY", "http://127.0.0.1:1");
        let status = launch
            .env("HCLOUD_ENDPOINT", &hetzner)
            .env("NO_PROXY", list)
            .arg("status")
            .output()
            .await;
        assert_eq!(status.code, Some(0), "{list:?}: {status:?}");
    }
}
