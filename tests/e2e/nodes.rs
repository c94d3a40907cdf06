//! Initialisation, addresses, labels and lifecycle.

use crate::support::*;

const SHUTDOWN: &str = "node.cloudprovider.kubernetes.io/shutdown";

#[tokio::test]
async fn a_node_gets_what_hccm_gives_it() {
    let cluster = Cluster::empty().await;
    let server = cluster.server("n1", "10.0.0.2");
    cluster
        .kube
        .add_node(
            NodeSpec::new("n1")
                .taint("example.com/own")
                .label("topology.kubernetes.io/region", "old"),
        )
        .await;
    let launch = || {
        cluster
            .routed()
            .env("HCLOUD_INSTANCES_ADDRESS_FAMILY", "dualstack")
    };
    let daemon = launch().spawn();

    let node = cluster.initialised("n1").await;
    assert_eq!(node["spec"]["providerID"], format!("hcloud://{server}"));
    assert_eq!(taints(&node), ["example.com/own"]);
    for (key, value) in [
        ("node.kubernetes.io/instance-type", "cx23"),
        ("beta.kubernetes.io/instance-type", "cx23"),
        ("topology.kubernetes.io/region", "fsn1"),
        ("failure-domain.beta.kubernetes.io/region", "fsn1"),
        ("topology.kubernetes.io/zone", "fsn1-dc14"),
        ("failure-domain.beta.kubernetes.io/zone", "fsn1-dc14"),
        ("instance.hetzner.cloud/provided-by", "cloud"),
    ] {
        assert_eq!(node["metadata"]["labels"][key], value, "{key}");
    }
    let ipv6 =
        text(&cluster.hetzner.server(server)["public_net"]["ipv6"]["ip"]).replace("::/64", "::1");
    let ipv4 = format!("ExternalIP {}", cluster.public_ip(server));
    let ipv6 = format!("ExternalIP {ipv6}");
    assert_eq!(
        addresses(&node),
        ["Hostname n1", &ipv4, &ipv6, "InternalIP 10.0.0.2"]
    );
    cluster.told("n1", "Synced", "").await;

    let annotate = async |ip: &str| {
        let patch =
            json!({"metadata": {"annotations": {"instance.hetzner.cloud/external-ipv6": ip}}});
        cluster.kube.patch_node("n1", patch).await;
    };
    annotate("fe80::1").await;
    cluster.told("n1", "InvalidExternalIPv6", "fe80::1").await;
    annotate(" 2001:DB8::5 ").await;
    cluster
        .node_until("n1", "the stated address", |node| {
            addresses(node)[2] == "ExternalIP 2001:db8::5"
        })
        .await;
    cluster.assert_converged(daemon, launch()).await;
}

#[tokio::test]
async fn a_node_follows_its_server_off_on_and_away() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    let balancer = cluster.serve(web()).await;
    cluster
        .until_routes(&[
            ("10.244.1.0/24", "10.0.0.11"),
            ("10.244.2.0/24", "10.0.0.12"),
        ])
        .await;

    cluster.hetzner.set_server_status(n2, "off");
    cluster.kube.set_ready("n2", false).await;
    cluster
        .node_until("n2", "the shutdown taint", |node| {
            taints(node) == [SHUTDOWN]
        })
        .await;
    cluster.hetzner.set_server_status(n2, "running");
    cluster.kube.set_ready("n2", true).await;
    cluster
        .node_until("n2", "no taint", |node| taints(node).is_empty())
        .await;

    cluster.kube.set_ready("n2", false).await;
    cluster.reread("/servers").await;
    cluster.hetzner.delete_server(n2);
    cluster.node_gone("n2").await;
    assert_eq!(
        cluster.count("GET", &format!("/servers/{n2}")),
        1,
        "one read of the server itself is the proof"
    );
    cluster.told("n2", "DeletingNode", "no longer exists").await;
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
        .await;
    cluster.until_targets(&balancer, &[n1]).await;
    cluster.assert_converged(daemon, cluster.routed()).await;
}

#[tokio::test]
async fn a_node_named_unlike_its_server_is_matched() {
    let cluster = Cluster::empty().await;
    let other = cluster
        .hetzner
        .add_network("other", "10.0.0.0/8", "10.0.0.0/24");
    let cases = [
        (
            "short.example.com",
            cluster.server("short", "10.0.0.2"),
            None,
        ),
        ("upper", cluster.server("UPPER", "10.0.0.3"), None),
        (
            "old-name",
            cluster.server("new-name", "10.0.0.4"),
            Some("10.0.0.4"),
        ),
    ];
    for (name, _, ip) in cases {
        cluster
            .kube
            .add_node(ip.into_iter().fold(NodeSpec::new(name), NodeSpec::node_ip))
            .await;
    }
    cluster.server("twin-a", "10.0.0.5");
    cluster
        .hetzner
        .add_server(ServerSpec::new("twin-b").private_ip(other, "10.0.0.5"));
    cluster
        .kube
        .add_node(NodeSpec::new("either").node_ip("10.0.0.5"))
        .await;
    cluster
        .kube
        .add_node(NodeSpec::new("lost").node_ip("192.168.7.7"))
        .await;
    let _daemon = cluster.routed().spawn();

    for (name, server, _) in cases {
        assert_eq!(
            cluster.initialised(name).await["spec"]["providerID"],
            format!("hcloud://{server}")
        );
    }
    cluster
        .told("either", "InstanceLookupFailed", "Several servers fit")
        .await;
    let searched = cluster
        .told("lost", "InstanceLookupFailed", "hccmd/foreign=true")
        .await;
    assert!(
        searched.contains("\"lost\"") && searched.contains("192.168.7.7"),
        "{searched}"
    );
    assert_eq!(
        taints(&cluster.kube.node("either").await.unwrap()),
        [CLOUD_TAINT]
    );

    cluster.hetzner.add_server(ServerSpec::new("lost"));
    cluster.initialised("lost").await;
}

#[tokio::test]
async fn labels_follow_a_resize_and_the_servers_own() {
    let cluster = Cluster::empty().await;
    let spec = ServerSpec::new("n1")
        .label("role", "edge")
        .label("example.com/pool", "a")
        .label("billing", "x");
    let server = cluster.hetzner.add_server(spec);
    cluster
        .kube
        .add_node(NodeSpec::new("n1").label("example.com/own", "kept"))
        .await;
    let launch = || {
        cluster
            .hccmd()
            .hurried()
            .config("[nodes]\ncopy_labels = ['role', 'example.com/*']\nzone_label = false")
    };
    let daemon = launch().spawn();

    let labels = &cluster.initialised("n1").await["metadata"]["labels"];
    assert_eq!(
        [&labels["role"], &labels["example.com/pool"]],
        ["edge", "a"]
    );
    assert!(labels["billing"].is_null() && labels["topology.kubernetes.io/zone"].is_null());

    cluster.api(
        "PUT",
        &format!("/servers/{server}"),
        json!({"labels": {"example.com/pool": "b"}}),
    );
    cluster.hetzner.set_server_type(server, "cx43");
    let resized =
        |node: &Value| node["metadata"]["labels"]["node.kubernetes.io/instance-type"] == "cx43";
    let labels = &cluster.node_until("n1", "the new type", resized).await["metadata"]["labels"];
    assert_eq!(
        [
            &labels["role"],
            &labels["example.com/pool"],
            &labels["example.com/own"]
        ],
        [&Value::Null, &json!("b"), &json!("kept")]
    );
    cluster.assert_converged(daemon, launch()).await;
}

#[tokio::test]
async fn heartbeats_cause_no_work() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    let plans = async || {
        daemon
            .http_get("/metrics")
            .await
            .1
            .lines()
            .find(|line| line.starts_with("hccmd_plans"))
            .map(str::to_owned)
    };
    let before = plans().await.unwrap();
    let log = daemon.log();
    cluster.clear_requests();

    for second in 10..30 {
        let beat = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("2026-01-01T00:00:{second}Z")});
        cluster
            .kube
            .patch_node("n1", json!({"status": {"conditions": [beat]}}))
            .await;
    }
    cluster.quiet().await;
    assert_eq!((plans().await.unwrap(), daemon.log()), (before, log));
    assert_eq!(
        (
            cluster.hetzner.requests().len(),
            cluster.kube_writes().len()
        ),
        (0, 0)
    );
}
