//! Servers that have a Node's name or address, and are not that Node.

use crate::support::*;

async fn assert_unmatched(cluster: &Cluster, node: &str, words: &str) {
    cluster.told(node, "InstanceLookupFailed", words).await;
    let node = cluster.kube.node(node).await.unwrap();
    assert_eq!(
        (&node["spec"]["providerID"], taints(&node)),
        (&Value::Null, vec![CLOUD_TAINT.to_owned()])
    );
}

#[tokio::test]
async fn a_private_address_counts_only_in_the_clusters_network() {
    for is_named in [true, false] {
        let (cluster, [n1]) = Cluster::with_nodes().await;
        let other = cluster
            .hetzner
            .add_network("other", "10.0.0.0/8", "10.0.2.0/24");
        let stranger = |name: &str, ip: &str| {
            cluster
                .hetzner
                .add_server(ServerSpec::new(name).private_ip(other, ip))
        };
        stranger("database", "10.0.2.5");
        cluster
            .kube
            .add_node(NodeSpec::new("home").node_ip("10.0.2.5"))
            .await;
        stranger("joined.example.com", "10.0.2.6");
        cluster
            .kube
            .add_node(
                NodeSpec::new("joined")
                    .untainted()
                    .provider_id("k3s://joined")
                    .node_ip("10.0.2.6"),
            )
            .await;
        stranger("printer", "10.0.2.7");
        let vpn = cluster.server("vpn", "10.0.0.30");
        cluster
            .kube
            .add_node(NodeSpec::new("vpn").node_ip("10.0.2.7"))
            .await;
        let _daemon = if is_named {
            cluster.routed()
        } else {
            cluster.hccmd()
        }
        .spawn();

        assert_unmatched(
            &cluster,
            "home",
            "\"database\", which is not in the cluster's network",
        )
        .await;
        cluster
            .told("joined", "UnknownProviderIDPrefix", "is no target")
            .await;
        assert_eq!(
            cluster.initialised("vpn").await["spec"]["providerID"],
            format!("hcloud://{vpn}")
        );
        assert_eq!(server_targets(&cluster.serve(web()).await), [n1, vpn]);
    }
}

#[tokio::test]
async fn another_public_address_outweighs_any_name() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.server("worker-1.staging.example.com", "10.0.0.21");
    cluster
        .kube
        .add_node(NodeSpec::new("worker-1").node_ip("203.0.113.77"))
        .await;
    cluster.server("worker-2", "10.0.0.22");
    cluster
        .kube
        .add_node(NodeSpec::new("worker-2").address("ExternalIP", "2001:db8:ffff::1"))
        .await;
    cluster.server("worker-3", "10.0.0.23");
    let renamed = cluster.server("renamed", "10.0.0.24");
    cluster
        .kube
        .add_node(NodeSpec::new("worker-3").node_ip(&cluster.public_ip(renamed)))
        .await;
    let tailscale = cluster.server("tailscale", "10.0.0.25");
    cluster
        .kube
        .add_node(NodeSpec::new("tailscale").node_ip("100.64.0.1,fd7a:115c::1"))
        .await;
    let _daemon = cluster.routed().spawn();

    assert_unmatched(&cluster, "worker-1", "lacks the Node's public address").await;
    assert_unmatched(&cluster, "worker-2", "lacks the Node's public address").await;
    assert_eq!(
        server_targets(&cluster.serve(web()).await),
        [n1, renamed, tailscale]
    );
}

#[tokio::test]
async fn an_address_that_moves_or_is_shared_identifies_nobody() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let holder = ServerSpec::new("holder").private_ip(cluster.network, "10.0.0.20");
    cluster
        .hetzner
        .add_server(holder.alias_ip(cluster.network, "10.0.0.100"));
    cluster
        .kube
        .add_node(NodeSpec::new("floating").node_ip("10.0.0.100"))
        .await;

    let gateway = cluster.public_ip(cluster.server("gateway", "10.0.0.2"));
    let hidden = ServerSpec::new("hidden")
        .private_ip(cluster.network, "10.0.0.21")
        .no_ipv4()
        .no_ipv6();
    let hidden = cluster.hetzner.add_server(hidden);
    for (name, ip) in [("hidden", "10.0.0.21"), ("home", "192.168.1.5")] {
        let node = NodeSpec::new(name)
            .untainted()
            .provider_id(&format!("k3s://{name}"));
        cluster
            .kube
            .add_node(node.node_ip(ip).address("ExternalIP", &gateway))
            .await;
    }
    let _daemon = cluster.routed().spawn();

    assert_unmatched(&cluster, "floating", "No server has").await;
    cluster
        .told("home", "UnknownProviderIDPrefix", "No server has")
        .await;
    assert_eq!(server_targets(&cluster.serve(web()).await), [n1, hidden]);
}

#[tokio::test]
async fn a_name_does_not_give_a_node_the_server_of_another() {
    let cluster = Cluster::empty().await;
    let server = cluster.server("new-name", "10.0.0.2");
    cluster
        .kube
        .add_node(NodeSpec::new("old-name").provider_id(&format!("hcloud://{server}")))
        .await;
    cluster.kube.add_node(NodeSpec::new("new-name")).await;
    let _daemon = cluster.routed().spawn();
    assert_unmatched(&cluster, "new-name", "is another Node's").await;

    cluster.kube.set_ready("old-name", false).await;
    cluster.initialised("new-name").await;
}

#[tokio::test]
async fn a_node_keeps_its_route_and_target_on_a_server_rebuilt_with_its_name_and_address() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let routes = [
        ("10.244.1.0/24", "10.0.0.11"),
        ("10.244.2.0/24", "10.0.0.12"),
    ];
    let daemon = cluster.routed().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.until_routes(&routes).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.hetzner.delete_server(n2);
    let rebuilt = cluster.server("n2", "10.0.0.12");

    let _daemon = cluster.routed().hurried().spawn();
    cluster
        .told(
            "n2",
            "ServerReplaced",
            "delete the Node and restart its kubelet",
        )
        .await;
    cluster.until_targets(&balancer, &[n1, rebuilt]).await;
    let address = format!("ExternalIP {}", cluster.public_ip(rebuilt));
    cluster
        .node_until("n2", "the new address", |node| {
            addresses(node).contains(&address)
        })
        .await;
    assert_eq!(cluster.count("POST", "delete_route"), 0);

    // An address alone makes no successor.
    cluster.hetzner.delete_server(rebuilt);
    cluster.server("stranger", "10.0.0.12");
    cluster.until_routes(&routes[..1]).await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1]);
}
