//! Hetzner as others' logs show it, where that differs from its documentation.

use std::time::Duration;

use crate::support::*;

async fn join_in(cluster: &Cluster, name: &str, location: &str) -> u64 {
    let server = cluster
        .hetzner
        .add_server(ServerSpec::new(name).location(location));
    cluster.kube.add_node(NodeSpec::new(name)).await;
    server
}

#[tokio::test]
async fn only_nodes_of_the_load_balancers_network_zone_are_candidates() {
    let cluster = Cluster::empty().await;
    for number in 0..25 {
        join_in(&cluster, &format!("ash-{number}"), "ash").await;
    }
    let mut near = Vec::new();
    for number in 0..3 {
        near.push(join_in(&cluster, &format!("nbg-{number}"), "nbg1").await);
    }
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    let daemon = cluster.hccmd().spawn();

    // No Node is in hel1, so only Hetzner knows its zone.
    for (name, key, place) in [
        ("a", "location", "nbg1"),
        ("b", "location", "hel1"),
        ("c", "network-zone", "eu-central"),
    ] {
        let balancer = cluster
            .serve(ServiceSpec::new(name).annotation(key, place))
            .await;
        assert_eq!(server_targets(&balancer), near);
        cluster.until_unwarned(name).await;
    }
    cluster.serve(web().annotation("location", "sin")).await;
    cluster
        .told(
            "web",
            "UnAvailableLoadBalancer",
            "28 outside network zone ap-southeast",
        )
        .await;
    assert!(
        cluster
            .hetzner
            .writes()
            .iter()
            .all(|write| write.status < 400)
    );
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn a_robot_server_is_no_target_outside_europe() {
    let cluster = Cluster::empty().await;
    let server = join_in(&cluster, "ash-1", "ash").await;
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    let _daemon = cluster.hccmd().robot().spawn();
    cluster.initialised("metal").await;
    let balancer = cluster.serve(web()).await;
    cluster.until_unwarned("web").await;
    assert_eq!(server_targets(&balancer), [server]);
    assert!(
        cluster
            .hetzner
            .writes()
            .iter()
            .all(|write| write.status < 400)
    );
}

#[tokio::test]
async fn a_service_error_over_one_target_blocks_no_service() {
    for effect in [
        Effect::Error(422, "service_error"),
        Effect::ActionFails("service_error"),
    ] {
        let (cluster, [n1, bad]) = Cluster::with_nodes().await;
        let fault = Fault::on("POST", "/load_balancers*", effect);
        cluster
            .hetzner
            .inject(fault.body_contains(&format!("\"id\":{bad}")).always());
        let _daemon = cluster.hccmd().spawn();

        let balancer = cluster.serve(web()).await;
        cluster.until_targets(&balancer, &[n1]).await;
        cluster
            .told("web", "SyncLoadBalancerFailed", "service_error")
            .await;
        assert_eq!(cluster.count("POST", "/load_balancers"), 2);
        assert!(cluster.count("POST", "/add_target") <= 3);
    }
}

#[tokio::test]
async fn a_service_error_on_attaching_passes() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster.serve(web()).await;
    let fault = Fault::on(
        "POST",
        "*/attach_to_network",
        Effect::Error(422, "service_error"),
    );
    cluster.hetzner.inject(fault.times(2));
    cluster
        .kube
        .annotate("web", "private-ipv4", Some("10.0.0.99"))
        .await;
    let has_address = |now: &Value| now["private_net"][0]["ip"] == "10.0.0.99";
    cluster
        .until(&balancer, "the asked address", has_address)
        .await;
}

#[tokio::test]
async fn a_node_is_no_target_until_it_has_been_ready() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let starting = cluster.server("n2", "10.0.0.12");
    cluster.kube.add_node(NodeSpec::new("n2").not_ready()).await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.initialised("n2").await;
    cluster.quiet().await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1]);

    cluster.kube.set_ready("n2", true).await;
    cluster.until_targets(&balancer, &[n1, starting]).await;
    cluster.kube.set_ready("n2", false).await;
    let second = cluster.serve(ServiceSpec::new("second")).await;
    assert_eq!(server_targets(&second), [n1, starting]);

    // A new process never saw it Ready.
    cluster.quiet().await;
    daemon.stop().await;
    let _daemon = cluster.hccmd().spawn();
    let third = cluster.serve(ServiceSpec::new("third")).await;
    for balancer in [balancer, second, third] {
        assert_eq!(server_targets(&cluster.current(&balancer)), [n1, starting]);
    }
}

#[tokio::test]
async fn an_old_listener_is_left_alone_until_it_must_change_and_then_can() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let service = web().annotation("health-check-protocol", "http");
    let balancer = cluster
        .serve(service.annotation("health-check-http-domain", ""))
        .await;
    assert_eq!(
        balancer["services"][0]["health_check"]["http"]["domain"],
        ""
    );
    cluster
        .hetzner
        .age_listeners(balancer["id"].as_u64().unwrap());
    cluster.assert_converged(daemon, cluster.hccmd()).await;

    cluster.kube.delete(LEASE).await;
    let _daemon = cluster.hccmd().spawn();
    cluster
        .kube
        .annotate("web", "uses-proxyprotocol", Some("true"))
        .await;
    let has_proxy = |now: &Value| now["services"][0]["proxyprotocol"] == true;
    let now = cluster.until(&balancer, "PROXY", has_proxy).await;
    assert_eq!(now["services"][0]["health_check"]["retries"], 1);
    let update = cluster.hetzner.writes().pop().unwrap();
    assert_eq!(update.body["health_check"]["http"]["domain"], Value::Null);
}

#[tokio::test]
async fn an_action_that_hetzner_does_not_know_holds_up_nothing() {
    for fails_poll in [false, true] {
        let (cluster, [n1]) = Cluster::with_nodes().await;
        cluster.hetzner.configure(|options| {
            options.behaviour.unknown_action_fails_poll = fails_poll;
            options.action_time = Duration::from_secs(1);
        });
        // Actions are numbered from the same start as everything else.
        let first = cluster.network;
        cluster
            .hetzner
            .inject(Fault::on("GET", "/actions*", Effect::HideFromList(first)).always());
        let _daemon = cluster
            .hccmd()
            .config("hetzner.action_timeout = '1h'")
            .spawn();
        for name in ["a", "b"] {
            cluster.kube.add_service(ServiceSpec::new(name)).await;
        }
        for name in ["a", "b"] {
            assert_eq!(server_targets(&cluster.served(name).await), [n1]);
        }
        assert!(cluster.count("GET", &format!("/actions/{first}")) > 0);
        assert_eq!(cluster.count("POST", "/load_balancers"), 2);
    }
}
