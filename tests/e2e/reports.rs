//! The four reports against HCCM that this project starts from.

use crate::support::*;

#[tokio::test]
async fn a_node_on_a_vpn_keeps_its_address_and_is_a_target() {
    let cluster = Cluster::empty().await;
    let mut servers = Vec::new();
    for (name, ip) in [("wireguard", "172.16.187.21"), ("tailscale", "100.64.0.11")] {
        servers.push(cluster.hetzner.add_server(ServerSpec::new(name)));
        cluster.kube.add_node(NodeSpec::new(name).node_ip(ip)).await;
    }
    let daemon = cluster.hccmd().spawn();

    for (server, name, ip) in [
        (servers[0], "wireguard", "172.16.187.21"),
        (servers[1], "tailscale", "100.64.0.11"),
    ] {
        let external = format!("ExternalIP {}", cluster.public_ip(server));
        let expected = [
            format!("InternalIP {ip}"),
            format!("Hostname {name}"),
            external,
        ];
        assert_eq!(addresses(&cluster.initialised(name).await), expected);
    }
    assert_eq!(server_targets(&cluster.serve(web()).await), servers);
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn a_private_only_node_is_served_with_no_network_configured() {
    let cluster = Cluster::empty().await;
    let spec = ServerSpec::new("talos")
        .location("hel1")
        .no_ipv4()
        .no_ipv6()
        .private_ip(cluster.network, "10.0.0.6");
    let server = cluster.hetzner.add_server(spec);
    cluster
        .kube
        .add_node(
            NodeSpec::new("talos")
                .node_ip("10.0.0.6")
                .pod_cidr("10.244.0.0/24"),
        )
        .await;
    let daemon = cluster.hccmd().spawn();

    assert_eq!(
        addresses(&cluster.initialised("talos").await),
        ["Hostname talos", "InternalIP 10.0.0.6"]
    );
    let balancer = cluster.serve(web()).await;
    assert_eq!(balancer["private_net"][0]["network"], cluster.network);
    assert_eq!(balancer["location"]["name"], "hel1");
    assert_eq!(
        (server_targets(&balancer), private_targets(&balancer)),
        (vec![server], 1)
    );
    assert_eq!(
        cluster.hetzner.routes(cluster.network),
        [],
        "routes need a named network"
    );
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn an_ambiguous_network_names_the_setting_and_the_hosts_metadata_settles_it() {
    let cluster = Cluster::empty().await;
    let other = cluster
        .hetzner
        .add_network("storage", "10.0.0.0/8", "10.0.0.0/24");
    let spec = ServerSpec::new("talos")
        .no_ipv4()
        .no_ipv6()
        .private_ip(cluster.network, "10.0.0.6");
    cluster
        .hetzner
        .add_server(spec.private_ip(other, "10.0.0.6"));
    cluster
        .kube
        .add_node(NodeSpec::new("talos").node_ip("10.0.0.6"))
        .await;
    cluster.kube.add_service(web()).await;
    let daemon = cluster.hccmd().spawn();

    cluster.initialised("talos").await;
    cluster
        .told(
            "web",
            "SyncLoadBalancerFailed",
            "hetzner.network (HCLOUD_NETWORK) decides",
        )
        .await;
    cluster.assert_no_hetzner_write();

    daemon.stop().await;
    let host = cluster.hetzner.add_server(
        ServerSpec::new("host")
            .location("nbg1")
            .private_ip(other, "10.0.0.9"),
    );
    cluster.hetzner.set_metadata_host(host);
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.served("web").await;
    assert_eq!(
        (
            &balancer["private_net"][0]["network"],
            &balancer["location"]["name"]
        ),
        (&json!(other), &json!("nbg1"))
    );
}

#[tokio::test]
async fn nodes_that_never_asked_for_a_provider_are_served_and_never_deleted() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let cp1 = cluster.server("cp1", "10.0.0.2");
    let late = cluster.server("late", "10.0.0.3");
    cluster.server("impostor", "10.0.0.4");
    let joined = |name: &str, ip: &str, range: &str| {
        NodeSpec::new(name)
            .untainted()
            .address("InternalIP", ip)
            .pod_cidr(range)
    };
    cluster
        .kube
        .add_node(joined("cp1", "10.0.0.2", "10.244.2.0/24").provider_id("k3s://cp1"))
        .await;
    cluster
        .kube
        .add_node(joined("late", "10.0.0.3", "10.244.3.0/24"))
        .await;
    let impostor = cluster
        .kube
        .add_node(joined("impostor", "192.168.1.5", "10.244.4.0/24"))
        .await;
    let daemon = cluster.routed().hurried().spawn();

    let balancer = cluster.serve(web()).await;
    assert_eq!(server_targets(&balancer), [n1, cp1, late]);
    let routes = [
        ("10.244.1.0/24", "10.0.0.11"),
        ("10.244.2.0/24", "10.0.0.2"),
        ("10.244.3.0/24", "10.0.0.3"),
    ];
    cluster.until_routes(&routes).await;
    for (name, id, ip) in [
        ("cp1", "k3s://cp1".to_owned(), "10.0.0.2"),
        ("late", format!("hcloud://{late}"), "10.0.0.3"),
    ] {
        let node = cluster.kube.node(name).await.unwrap();
        assert_eq!(node["spec"]["providerID"], id);
        assert_eq!(
            node["metadata"]["labels"]["topology.kubernetes.io/region"],
            "fsn1"
        );
        assert_eq!(
            addresses(&node),
            [format!("Hostname {name}"), format!("InternalIP {ip}")],
            "its kubelet owns these"
        );
    }

    for (name, server) in [("cp1", cp1), ("late", late)] {
        cluster.hetzner.delete_server(server);
        cluster.kube.set_ready(name, false).await;
    }
    cluster
        .told("late", "ServerNotFound", "only matched by name and address")
        .await;
    cluster
        .told("cp1", "UnknownProviderIDPrefix", "left alone")
        .await;
    cluster.until_routes(&routes[..1]).await;
    cluster.assert_converged(daemon, cluster.routed()).await;
    assert!(cluster.kube.node("cp1").await.is_some() && cluster.kube.node("late").await.is_some());
    assert_eq!(cluster.kube.node("impostor").await.unwrap(), impostor);
    assert_eq!(cluster.kube.events("impostor").await.len(), 1);
}

#[tokio::test]
async fn new_addresses_are_proxies_and_published_ones_keep_their_mode() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let modes_become = async |mode: &str| {
        eventually(mode, async || {
            cluster
                .ingress("web")
                .await
                .iter()
                .all(|entry| entry["ipMode"] == mode)
        })
        .await;
    };
    let daemon = cluster.hccmd().spawn();
    cluster.serve(web()).await;
    assert!(
        cluster
            .ingress("web")
            .await
            .iter()
            .all(|entry| entry["ipMode"] == "Proxy")
    );

    cluster
        .kube
        .annotate("web", "hccmd/ip-mode", Some("VIP"))
        .await;
    modes_become("VIP").await;
    cluster.kube.annotate("web", "hccmd/ip-mode", None).await;
    cluster.quiet().await;
    assert!(
        cluster
            .ingress("web")
            .await
            .iter()
            .all(|entry| entry["ipMode"] == "VIP")
    );

    cluster
        .kube
        .annotate("web", "uses-proxyprotocol", Some("true"))
        .await;
    modes_become("Proxy").await;

    daemon.stop().await;
    let _daemon = cluster
        .hccmd()
        .config("[load_balancers]\nip_mode = 'vip'")
        .spawn();
    modes_become("VIP").await;
    cluster
        .kube
        .annotate("web", "hccmd/ip-mode", Some("proxy"))
        .await;
    modes_become("Proxy").await;
}
