//! Routes and the `NetworkUnavailable` condition.

use hetzner_simulator::EffectsShow;

use crate::support::*;

const N1: (&str, &str) = ("10.244.1.0/24", "10.0.0.11");
const N2: (&str, &str) = ("10.244.2.0/24", "10.0.0.12");

fn add_route(cluster: &Cluster, (destination, gateway): (&str, &str)) {
    let path = format!("/networks/{}/actions/add_route", cluster.network);
    cluster.api(
        "POST",
        &path,
        json!({"destination": destination, "gateway": gateway}),
    );
}

async fn becomes_available(cluster: &Cluster, node: &str) {
    cluster
        .node_until(node, "the network is available", |node| {
            network_unavailable(node) == Some(false)
        })
        .await;
}

#[tokio::test]
async fn a_dual_stack_node_gets_its_ipv4_route_despite_faults() {
    let cluster = Cluster::empty().await;
    cluster.server("n1", N1.1);
    cluster
        .kube
        .add_node(
            NodeSpec::new("n1")
                .pod_cidr("fd00:244:1::/64")
                .pod_cidr(N1.0),
        )
        .await;
    cluster.hetzner.inject(Fault::on(
        "GET",
        "/networks",
        Effect::Error(500, "server_error"),
    ));
    for effect in [
        Effect::Error(423, "locked"),
        Effect::ActionFails("action_failed"),
        Effect::LoseReply,
    ] {
        cluster
            .hetzner
            .inject(Fault::on("POST", "*/add_route", effect));
    }
    let network = cluster.network.to_string();
    let launch = || {
        cluster
            .hccmd()
            .env("HCLOUD_NETWORK", &network)
            .arg("--cluster-cidr=10.244.0.0/16,fd00:244::/48")
    };
    let daemon = launch().spawn();

    becomes_available(&cluster, "n1").await;
    cluster.until_routes(&[N1]).await;
    assert_eq!(
        cluster.count("POST", "add_route"),
        3,
        "the write whose reply was lost is not repeated"
    );
    cluster.assert_converged(daemon, launch()).await;
}

#[tokio::test]
async fn only_our_routes_and_dead_ones_in_the_range_are_removed() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    let vpn = ServerSpec::new("vpn")
        .private_ip(cluster.network, "10.0.0.99")
        .alias_ip(cluster.network, "10.0.0.98");
    let vpn = cluster.hetzner.add_server(vpn);
    let foreign = [
        ("0.0.0.0/0", "10.0.0.200"),
        ("10.244.200.0/24", "10.0.0.99"),
        ("10.244.201.0/24", "10.0.0.98"),
        ("10.244.202.0/24", "10.0.0.11"),
        ("10.99.0.0/24", "10.0.0.200"),
    ];
    foreign
        .into_iter()
        .chain([("10.244.77.0/24", "10.0.0.200"), (N2.0, "10.0.0.201")])
        .for_each(|route| add_route(&cluster, route));
    cluster
        .hetzner
        .inject(Fault::on("GET", "/servers", Effect::HideFromList(vpn)).always());
    let with = |ours: &[(&'static str, &'static str)]| {
        let mut all = [&foreign, ours].concat();
        all.sort();
        all
    };
    let daemon = cluster.routed().spawn();
    cluster.until_routes(&with(&[N1, N2])).await;

    // The server lives on, so only the ledger can tell that this route was ours.
    daemon.kill();
    cluster.kube.delete_node("n2").await;
    let launch = || cluster.routed().arg("--leader-elect=false");
    let daemon = launch().spawn();
    cluster.until_routes(&with(&[N1])).await;
    cluster.assert_converged(daemon, launch()).await;
}

#[tokio::test]
async fn a_route_that_appears_after_its_node_has_gone_is_removed() {
    let (cluster, _) = Cluster::with_nodes::<1>().await;
    let daemon = cluster
        .routed()
        .hurried()
        .env("HCCMD_HETZNER_ACTION_TIMEOUT", "1")
        .spawn();
    cluster.until_routes(&[N1]).await;
    cluster
        .hetzner
        .configure(|options| options.behaviour.effects_show = EffectsShow::AtFinish);
    cluster
        .hetzner
        .inject(Fault::on("POST", "*/add_route", Effect::ActionNeverEnds));
    cluster.join(2).await;
    daemon.logged("action is still running").await;

    // The server lives on, so only the ledger can tell that this route was ours.
    cluster.kube.delete_node("n2").await;
    cluster.reread("/networks").await;
    cluster.hetzner.clear_faults();
    daemon.logged("delete route 10.244.2.0/24").await;
    cluster.until_routes(&[N1]).await;
}

#[tokio::test]
async fn a_clash_is_reported_and_not_fought_over() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    cluster.server("vpn", "10.0.0.99");
    let theirs = ("10.244.2.0/23", "10.0.0.99");
    add_route(&cluster, theirs);
    let _daemon = cluster.routed().spawn();

    cluster
        .told(
            "n2",
            "FailedToCreateRoute",
            "10.244.2.0/23 via 10.0.0.99 is in the way",
        )
        .await;
    cluster
        .node_until("n2", "it is unavailable", |node| {
            network_unavailable(node) == Some(true)
        })
        .await;
    becomes_available(&cluster, "n1").await;
    cluster.until_routes(&[N1, theirs]).await;
    assert_eq!(cluster.hetzner.writes().len(), 1);

    let path = format!("/networks/{}/actions/delete_route", cluster.network);
    cluster.api(
        "POST",
        &path,
        json!({"destination": theirs.0, "gateway": theirs.1}),
    );
    becomes_available(&cluster, "n2").await;
}

#[tokio::test]
async fn a_wrong_cluster_range_is_reported_and_leaks_nothing() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    let _daemon = cluster.routed().arg("--cluster-cidr=10.42.0.0/16").spawn();
    cluster
        .told(
            "n1",
            "ClusterCIDRMisconfigured",
            "10.244.1.0/24 is outside 10.42.0.0/16",
        )
        .await;
    cluster.until_routes(&[N1, N2]).await;
    cluster.kube.delete_node("n2").await;
    cluster.until_routes(&[N1]).await;
}

#[tokio::test]
async fn the_node_past_the_limit_says_so() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    (0..99).for_each(|n| add_route(&cluster, (&format!("10.99.{n}.0/24"), "10.0.0.11")));
    let _daemon = cluster.routed().spawn();

    cluster
        .told("n2", "FailedToCreateRoute", "limit of 100 routes")
        .await;
    becomes_available(&cluster, "n1").await;
    assert_eq!(cluster.hetzner.writes().len(), 1);
    cluster.kube.delete_node("n1").await;
    becomes_available(&cluster, "n2").await;
}

#[tokio::test]
async fn a_misnamed_network_is_reported_with_those_that_exist() {
    let (cluster, _) = Cluster::with_nodes::<1>().await;
    let _daemon = cluster.hccmd().env("HCLOUD_NETWORK", "clustre&x=1").spawn();
    cluster
        .told(
            "n1",
            "InstanceLookupFailed",
            r#"no network "clustre&x=1", only ["cluster"]"#,
        )
        .await;
    assert_eq!(
        taints(&cluster.kube.node("n1").await.unwrap()),
        [CLOUD_TAINT]
    );
}
