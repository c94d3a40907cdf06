//! Which Node has an address.

use std::time::Duration;

use rig::BlackHole;

use crate::support::*;

fn local(name: &str) -> ServiceSpec {
    floating(name).spec(json!({"externalTrafficPolicy": "Local"}))
}

#[tokio::test]
async fn only_a_node_that_can_answer_gets_it_and_one_that_works_keeps_it() {
    let cluster = Cluster::empty().await;
    let mut servers = Vec::new();
    for spec in [
        ServerSpec::new("n1").location("ash"),
        ServerSpec::new("n2")
            .no_ipv4()
            .private_ip(cluster.network, "10.0.0.12"),
        ServerSpec::new("n3").location("hel1"),
        ServerSpec::new("n4"),
    ] {
        servers.push(cluster.hetzner.add_server(spec));
        cluster
            .kube
            .add_node(NodeSpec::new(&format!("n{}", servers.len())))
            .await;
    }
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster
        .kube
        .add_service(floating("web").annotation("location", "fsn1"))
        .await;
    let message = cluster
        .told("web", "NoFloatingIPHolder", "2 without an agent")
        .await;
    assert!(
        message.contains("1 outside network zone") && message.contains("1 without a public IPv4")
    );

    let published = cluster.published("web").await;
    for node in ["n1", "n2", "n3"] {
        cluster.report_held(node, &published).await;
    }
    let ip = cluster.held("web").await;
    assert_eq!(ip["server"], servers[2]);
    cluster.report_held("n4", &published).await;
    cluster.reread("/floating_ips").await;
    assert_eq!(
        cluster.count("POST", "/assign"),
        1,
        "not even for the home location"
    );

    // n3 boots again, and its agent does not start.
    let rebooted = json!({
        "metadata": {"annotations": {"hccmd/held-in-boot": "first"}},
        "status": {"nodeInfo": {"bootID": "second"}},
    });
    cluster.kube.patch_node("n3", rebooted).await;
    cluster.until_on(&ip, servers[3]).await;
    cluster.kube.set_ready("n4", false).await;
    cluster
        .told("web", "NoFloatingIPHolder", "1 not Ready")
        .await;
    assert_eq!(cluster.held("web").await["server"], servers[3]);
}

#[tokio::test]
async fn it_follows_the_pods_whether_or_not_hetzner_moves_it_directly() {
    for needs_unassign in [false, true] {
        let (cluster, [n1, n2, n3]) = Cluster::with_nodes().await;
        cluster
            .hetzner
            .configure(|options| options.behaviour.assign_needs_unassign = needs_unassign);
        let _daemon = cluster.routed().config(NO_AGENTS).spawn();
        cluster.set_pods("web", &["n2"], &[]).await;
        let ip = cluster.hold(local("web")).await;
        assert_eq!(ip["server"], n2);

        cluster.set_pods("web", &[], &["n2"]).await;
        cluster
            .told("web", "NoFloatingIPHolder", "3 without a ready pod")
            .await;
        cluster.quiet().await;
        cluster.clear_requests();
        cluster.set_pods("web", &["n3"], &["n2"]).await;
        cluster.until_on(&ip, n3).await;
        cluster.quiet().await;
        let requests = cluster.hetzner.requests();
        assert!(
            requests.len() <= if needs_unassign { 7 } else { 4 },
            "{requests:#?}"
        );

        // Its server lives on, and is no stranger for that.
        cluster.set_pods("web", &["n1", "n3"], &[]).await;
        cluster.kube.delete_node("n3").await;
        cluster.until_on(&ip, n1).await;
    }
}

#[tokio::test]
async fn a_sharer_without_pods_stops_no_failover() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let _daemon = cluster.agentless().spawn();
    cluster.set_pods("web", &["n1"], &[]).await;
    let ip = cluster.hold(local("web")).await;
    cluster
        .hold(local("idle").port(81).annotation(NAMED, &address_of(&ip)))
        .await;
    cluster
        .told("idle", "NoFloatingIPHolder", "without a ready pod")
        .await;
    cluster.set_pods("web", &["n2"], &[]).await;
    cluster.until_on(&ip, n2).await;
}

#[tokio::test]
async fn a_standby_knows_at_once_that_a_ready_holder_has_fallen_silent() {
    let (cluster, [n1, n2]) = Cluster::on_loopback().await;
    let port = cluster.api_port();
    let launch = || {
        cluster
            .hccmd()
            .config(NO_AGENTS)
            .env("HCCMD_FLOATING_IPS_PROBE_PORT", port.to_string())
            .arg("--leader-elect-retry-period=200ms")
    };
    let leader = launch().spawn();
    cluster.initialised("n2").await;
    let ip = cluster.hold(floating("web")).await;
    assert_eq!(ip["server"], n1);

    let standby = launch().spawn();
    standby.logged("standing by").await;
    eventually("the leader says whom it probes", async || {
        let lease = cluster.kube.get(LEASE).await.unwrap();
        lease["metadata"]["annotations"]["hccmd/probed"].is_string()
    })
    .await;
    leader.kill();
    // This is the standby's probe. The holder is dead long before the Lease runs out.
    let listener = tokio::net::TcpListener::bind(cluster.loopback_address(1))
        .await
        .unwrap();
    let probe = tokio::time::timeout(Duration::from_secs(60), listener.accept());
    probe.await.unwrap().unwrap();
    drop(listener);
    let _dead = BlackHole::at(cluster.loopback_address(1)).await;
    cluster.until_on(&ip, n2).await;
}
