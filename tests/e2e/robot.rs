//! Dedicated servers beside Cloud ones.

use crate::support::*;

fn ip_targets(balancer: &Value) -> Vec<String> {
    list(&balancer["targets"])
        .iter()
        .filter(|target| target["type"] == "ip")
        .map(|target| text(&target["ip"]["ip"]))
        .collect()
}

fn robot_requests(cluster: &Cluster) -> usize {
    cluster
        .hetzner
        .requests()
        .iter()
        .filter(|request| request.api == Api::Robot)
        .count()
}

#[tokio::test]
async fn robot_and_cloud_nodes_mix_with_routes_on() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .add_vswitch_subnet(cluster.network, "10.0.1.0/24");
    let spec = RobotSpec::new("metal")
        .ip("203.0.113.7")
        .product("AX41 NVMe™")
        .dc("FSN1-DC10");
    let number = cluster.hetzner.add_robot_server(spec);
    cluster
        .kube
        .add_node(
            NodeSpec::new("metal")
                .node_ip("10.0.1.5")
                .pod_cidr("10.244.9.0/24"),
        )
        .await;
    let launch = || cluster.routed().robot();
    let daemon = launch().spawn();

    let node = cluster.initialised("metal").await;
    assert_eq!(node["spec"]["providerID"], format!("hrobot://{number}"));
    assert_eq!(
        addresses(&node),
        [
            "InternalIP 10.0.1.5",
            "Hostname metal",
            "ExternalIP 203.0.113.7"
        ]
    );
    let keys = [
        "node.kubernetes.io/instance-type",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
        "instance.hetzner.cloud/provided-by",
    ];
    assert_eq!(
        keys.map(|key| text(&node["metadata"]["labels"][key])),
        ["AX41-NVMe", "fsn1", "fsn1-dc10", "robot"]
    );

    let balancer = cluster.serve(web()).await;
    assert_eq!(
        (server_targets(&balancer), ip_targets(&balancer)),
        (vec![n1], vec!["203.0.113.7".to_owned()])
    );
    cluster
        .kube
        .annotate("web", "use-private-ip", Some("true"))
        .await;
    cluster
        .until(&balancer, "only the vSwitch address", |now| {
            ip_targets(now) == ["10.0.1.5"] && private_targets(now) == 1
        })
        .await;
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
        .await;
    assert_eq!(
        network_unavailable(&cluster.kube.node("metal").await.unwrap()),
        None
    );

    // Neither losing the credentials nor Robot itself strips the target.
    cluster
        .assert_converged(
            daemon,
            cluster
                .routed()
                .env("ROBOT_ENABLED", "true")
                .arg("--leader-elect=false"),
        )
        .await;
    let _daemon = cluster.routed().spawn();
    cluster
        .told("web", "NodeNotTargetable", "needs robot.enabled")
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_renamed_server_keeps_its_node_and_a_cancelled_one_does_not() {
    let cluster = Cluster::empty().await;
    let [renamed, cancelled] =
        ["renamed", "cancelled"].map(|name| cluster.hetzner.add_robot_server(RobotSpec::new(name)));
    let bare = cluster
        .hetzner
        .add_robot_server(RobotSpec::new("bare").no_ipv4());
    cluster
        .kube
        .add_node(NodeSpec::new("renamed").provider_id(&format!("hcloud://bm-{renamed}")))
        .await;
    cluster
        .kube
        .add_node(NodeSpec::new("cancelled").provider_id(&format!("hrobot://{cancelled}")))
        .await;
    cluster.kube.add_node(NodeSpec::new("bare")).await;
    let daemon = cluster.hccmd().robot().spawn();
    assert_eq!(
        cluster.initialised("renamed").await["spec"]["providerID"],
        format!("hcloud://bm-{renamed}")
    );
    let node = cluster.initialised("bare").await;
    assert_eq!(
        (addresses(&node), &node["spec"]["providerID"]),
        (
            vec!["Hostname bare".to_owned()],
            &json!(format!("hrobot://{bare}"))
        )
    );
    cluster.initialised("cancelled").await;

    cluster
        .hetzner
        .rename_robot_server(renamed, "something-else");
    cluster.hetzner.set_robot_power(renamed, "shut off");
    cluster.hetzner.delete_robot_server(cancelled);
    for node in ["renamed", "cancelled"] {
        cluster.kube.set_ready(node, false).await;
    }
    cluster.node_gone("cancelled").await;
    cluster
        .node_until("renamed", "the shutdown taint", |node| {
            taints(node) == ["node.cloudprovider.kubernetes.io/shutdown"]
        })
        .await;

    daemon.stop().await;
    let _daemon = cluster
        .hccmd()
        .robot()
        .config("robot.rename_means_gone = true")
        .spawn();
    cluster.node_gone("renamed").await;
}

#[tokio::test]
async fn a_failed_login_is_never_repeated_and_a_corrected_file_is_picked_up() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    let file = cluster.dir().join("password");
    std::fs::write(&file, "wrong\n").unwrap();
    let launch = cluster
        .hccmd()
        .robot()
        .without_env("ROBOT_PASSWORD")
        .env("ROBOT_PASSWORD_FILE", &file);
    let daemon = launch.env("ROBOT_CACHE_TIMEOUT", "1s").spawn();

    cluster
        .told(
            "metal",
            "InstanceLookupFailed",
            "Robot does not accept the login",
        )
        .await;
    cluster.serve(web()).await;
    std::fs::write(daemon.config_path(), "nodes.zone_label = false").unwrap();
    daemon.signal(Signal::SIGHUP);
    cluster.serve(ServiceSpec::new("after-reload")).await;
    cluster.quiet().await;
    assert_eq!(robot_requests(&cluster), 1);

    std::fs::write(&file, cluster.hetzner.robot_credentials().1).unwrap();
    cluster.initialised("metal").await;
    assert!(!cluster.hetzner.robot_blocked());
}

#[tokio::test]
async fn a_robot_outage_or_spent_quota_holds_up_nothing_else() {
    for effect in [Effect::Hang, Effect::Error(403, "RATE_LIMIT_EXCEEDED")] {
        let (cluster, [n1]) = Cluster::with_nodes().await;
        let number = cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
        let metal = NodeSpec::new("metal")
            .untainted()
            .not_ready()
            .provider_id(&format!("hrobot://{number}"));
        cluster.kube.add_node(metal).await;
        cluster
            .hetzner
            .inject(Fault::on("GET", "*", effect).api(Api::Robot).always());
        let _daemon = cluster
            .routed()
            .robot()
            .env("HCCMD_HETZNER_REQUEST_TIMEOUT", "300")
            .spawn();

        assert_eq!(server_targets(&cluster.serve(web()).await), [n1]);
        cluster
            .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
            .await;
        assert!(cluster.kube.node("metal").await.is_some());
        assert_eq!(robot_requests(&cluster), 1);
    }
}
