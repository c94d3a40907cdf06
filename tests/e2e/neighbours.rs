//! Beside k3s, RKE2 and Cilium, and on a Talos cluster of control planes.

use crate::support::*;

fn k3s(name: &str, arguments: &[&str]) -> NodeSpec {
    NodeSpec::new(name).annotation("k3s.io/node-args", &json!(arguments).to_string())
}

fn internal_ips(node: &Value) -> Vec<String> {
    addresses(node)
        .iter()
        .filter_map(|one| Some(one.strip_prefix("InternalIP ")?.to_owned()))
        .collect()
}

#[tokio::test]
async fn no_internal_ip_is_published_that_the_kubelets_certificate_lacks() {
    let cluster = Cluster::empty().await;
    let public = cluster.public_ip(cluster.server("detected", "10.0.0.2"));
    for (name, ip) in [
        ("default", "10.0.0.3"),
        ("told", "10.0.0.4"),
        ("pair", "10.0.0.5"),
        ("flannel", "10.0.0.6"),
        ("rke2", "10.0.0.7"),
    ] {
        cluster.server(name, ip);
    }
    cluster.hetzner.add_server(
        ServerSpec::new("hidden")
            .private_ip(cluster.network, "10.0.0.8")
            .no_ipv4(),
    );
    let cases = [
        (
            "detected",
            k3s("detected", &["server"]).node_ip(&public),
            None,
        ),
        ("default", k3s("default", &["agent"]), None),
        (
            "rke2",
            NodeSpec::new("rke2").annotation("rke2.io/node-args", r#"["agent"]"#),
            None,
        ),
        (
            "told",
            k3s("told", &["agent", "--node-ip", "10.0.0.4"]).node_ip("10.0.0.4"),
            Some("10.0.0.4"),
        ),
        (
            "pair",
            k3s("pair", &["agent", "--node-ip=10.0.0.5,fd00::5"]),
            Some("10.0.0.5"),
        ),
        (
            "flannel",
            k3s("flannel", &["agent", "--flannel-iface", "enp7s0"]).node_ip("10.0.0.6"),
            Some("10.0.0.6"),
        ),
        ("hidden", k3s("hidden", &["agent"]), Some("10.0.0.8")),
    ];
    let daemon = cluster.routed().spawn();
    for (name, spec, expected) in cases {
        cluster.kube.add_node(spec).await;
        assert_eq!(
            internal_ips(&cluster.initialised(name).await),
            expected.as_slice(),
            "{name}"
        );
        if expected.is_none() {
            cluster
                .told(name, "InternalIPWithheld", "Set `node-ip: 10.0.0.")
                .await;
        }
    }

    let told = json!({"k3s.io/node-args": r#"["agent","-i","10.0.0.3"]"#});
    cluster
        .kube
        .patch_node("default", json!({"metadata": {"annotations": told}}))
        .await;
    cluster
        .node_until("default", "the private address", |node| {
            internal_ips(node) == ["10.0.0.3"]
        })
        .await;
    cluster.assert_converged(daemon, cluster.routed()).await;
}

#[tokio::test]
async fn an_internal_ip_that_hccm_published_stays_with_a_warning() {
    let cluster = Cluster::empty().await;
    let server = cluster.server("n1", "10.0.0.2");
    let node = k3s("n1", &["server"])
        .untainted()
        .provider_id(&format!("hcloud://{server}"));
    let node = node
        .address("ExternalIP", &cluster.public_ip(server))
        .address("InternalIP", "10.0.0.2");
    let before = cluster.kube.add_node(node).await;
    let _daemon = cluster.routed().spawn();
    cluster
        .told("n1", "InternalIPNotInCertificate", "kubectl logs")
        .await;
    cluster.quiet().await;
    assert_eq!(
        addresses(&cluster.kube.node("n1").await.unwrap()),
        addresses(&before)
    );
}

#[tokio::test]
async fn doctor_finds_a_dual_stack_k3s_whose_nodes_get_no_ipv6_address() {
    let cluster = Cluster::empty().await;
    cluster.server("n1", "10.0.0.2");
    cluster
        .kube
        .add_node(k3s(
            "n1",
            &["server", "--cluster-cidr", "10.42.0.0/16,fd00:42::/56"],
        ))
        .await;
    let level = async |family: &str| {
        let launch = cluster
            .hccmd()
            .env("HCLOUD_INSTANCES_ADDRESS_FAMILY", family);
        let found: Value =
            serde_json::from_str(&launch.arg("doctor").arg("--json").output().await.stdout)
                .unwrap();
        text(
            &list(&found["findings"])
                .iter()
                .find(|one| one["check"] == "families")
                .unwrap()["level"],
        )
    };
    assert_eq!(
        [level("ipv4").await, level("dualstack").await],
        ["fault", "ok"]
    );
}

#[tokio::test]
async fn a_network_plugins_condition_is_left_to_it() {
    let (cluster, _) = Cluster::with_nodes::<1>().await;
    cluster.hetzner.add_server(ServerSpec::new("outside"));
    cluster
        .kube
        .add_node(NodeSpec::new("outside").pod_cidr("10.244.9.0/24"))
        .await;
    let _daemon = cluster.routed().spawn();
    cluster
        .node_until("outside", "it has no route", |node| {
            network_unavailable(node) == Some(true)
        })
        .await;

    let cilium = json!([{"type": "NetworkUnavailable", "status": "False", "reason": "CiliumIsUp"}]);
    cluster
        .kube
        .patch_node("outside", json!({"status": {"conditions": cilium}}))
        .await;
    let warns = |node: &Value| {
        list(&node["status"]["conditions"])
            .iter()
            .any(|one| one["reason"] == "FailedToCreateRoute")
    };
    cluster
        .node_until("outside", "the warning stands", warns)
        .await;
    cluster.quiet().await;
    assert_eq!(
        network_unavailable(&cluster.kube.node("outside").await.unwrap()),
        Some(false)
    );
}

#[tokio::test]
async fn a_service_on_control_planes_alone_says_how_to_allow_them() {
    const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
    let cluster = Cluster::empty().await;
    cluster.server("cp", "10.0.0.2");
    cluster
        .kube
        .add_node(NodeSpec::new("cp").label(EXCLUDED, ""))
        .await;
    let _daemon = cluster.hccmd().spawn();
    cluster.kube.add_service(web()).await;
    cluster
        .told(
            "web",
            "UnAvailableLoadBalancer",
            "To let control planes be targets",
        )
        .await;
}
