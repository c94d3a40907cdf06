//! Slips in a `name`, and load balancers that change hands.

use crate::support::*;

async fn shows(cluster: &Cluster, service: &str, balancer: &Value) {
    let address = &balancer["public_net"]["ipv4"]["ip"];
    eventually(&format!("{service} shows {address}"), async || {
        cluster
            .ingress(service)
            .await
            .iter()
            .any(|entry| entry["ip"] == *address)
    })
    .await;
}

async fn named(cluster: &Cluster, name: &str) -> Value {
    eventually(name, async || {
        cluster
            .hetzner
            .load_balancers()
            .into_iter()
            .find(|one| one["name"] == name)
    })
    .await
}

async fn until_only(cluster: &Cluster, balancer: &Value) {
    eventually("one load balancer is left", async || {
        cluster
            .hetzner
            .load_balancers()
            .iter()
            .map(|one| &one["id"])
            .eq([&balancer["id"]])
    })
    .await;
}

#[tokio::test]
async fn a_mistyped_name_costs_no_listener_and_a_revert_leaves_nothing() {
    for is_adopted in [true, false] {
        let (cluster, [n1]) = Cluster::with_nodes().await;
        let daemon = cluster.hccmd().spawn();
        let balancer = if is_adopted {
            cluster.foreign_balancer("edge", &[22])
        } else {
            cluster.serve(edge("host", 22)).await
        };
        cluster
            .serve(edge("web", 80).annotation("hccmd/retain", "true"))
            .await;

        cluster.kube.annotate("web", "name", Some("egde")).await;
        cluster
            .told("web", "LoadBalancerMoving", "load_balancers.move_grace")
            .await;
        daemon.stop().await;
        let daemon = cluster.hccmd().spawn();
        let n2 = cluster.join(2).await;
        assert_eq!(
            ports(&cluster.until_targets(&balancer, &[n1, n2]).await),
            [22, 80]
        );
        cluster.kube.annotate("web", "name", Some("edeg")).await;
        named(&cluster, "edeg").await;

        cluster.kube.annotate("web", "name", Some("edge")).await;
        until_only(&cluster, &balancer).await;
        shows(&cluster, "web", &balancer).await;
        assert_eq!(cluster.count("POST", "delete_service"), 0);
        cluster.assert_converged(daemon, cluster.hccmd()).await;
    }
}

#[tokio::test]
async fn a_move_ends_after_its_grace_and_can_still_be_undone() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[22]);
    let _daemon = cluster
        .hccmd()
        .env("HCCMD_LOAD_BALANCERS_MOVE_GRACE", "1")
        .spawn();
    cluster.serve(edge("web", 80)).await;

    cluster
        .hetzner
        .inject(Fault::on("POST", "/load_balancers", Effect::Error(503, "unavailable")).times(5));
    cluster.kube.annotate("web", "name", Some("own")).await;
    cluster
        .told(
            "web",
            "LoadBalancerMoving",
            "until the Service is served there",
        )
        .await;
    cluster.until_ports(&balancer, &[22]).await;
    assert_eq!(
        ports(&cluster.hetzner.load_balancers()[1]),
        [80],
        "the new one serves before the old one stops"
    );
    cluster.until_targets(&balancer, &[]).await;

    cluster.kube.annotate("web", "name", Some("edge")).await;
    until_only(&cluster, &balancer).await;
    shows(&cluster, "web", &balancer).await;
}

#[tokio::test]
async fn a_revert_while_the_new_load_balancer_is_being_made_leaves_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[]);
    let daemon = cluster.hccmd().arg("--leader-elect=false").spawn();
    cluster.serve(edge("web", 80)).await;
    cluster.hetzner.inject(Fault::on(
        "POST",
        "/load_balancers",
        Effect::ActionNeverEnds,
    ));
    cluster.kube.annotate("web", "name", Some("egde")).await;
    named(&cluster, "egde").await;
    daemon.kill();
    cluster.hetzner.clear_faults();

    cluster.kube.annotate("web", "name", Some("edge")).await;
    let _daemon = cluster.hccmd().spawn();
    until_only(&cluster, &balancer).await;
}

#[tokio::test]
async fn a_name_that_is_refused_keeps_the_listeners_and_the_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[]);
    let _daemon = cluster
        .hccmd()
        .config("load_balancers.move_grace = 0")
        .spawn();
    cluster.serve(edge("web", 80)).await;
    cluster
        .serve(ServiceSpec::new("team/theirs").annotation("name", "theirs"))
        .await;

    cluster.kube.annotate("web", "name", Some("theirs")).await;
    cluster
        .told("web", "LoadBalancerNotShared", "belongs to namespace team")
        .await;
    cluster.quiet().await;
    assert_eq!(ports(&cluster.current(&balancer)), [80]);
    shows(&cluster, "web", &balancer).await;
}

#[tokio::test]
async fn a_slip_onto_a_kept_load_balancer_does_not_delete_it() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[]);
    let _daemon = cluster.hccmd().spawn();
    let kept = cluster
        .serve(
            ServiceSpec::new("away")
                .annotation("name", "kept")
                .annotation("hccmd/retain", "true"),
        )
        .await;
    cluster.remove_service("away").await;
    cluster.serve(edge("web", 80)).await;

    cluster.kube.annotate("web", "name", Some("kept")).await;
    shows(&cluster, "web", &kept).await;
    cluster.kube.annotate("web", "name", Some("edge")).await;
    shows(&cluster, "web", &balancer).await;
    assert_eq!(
        cluster.until_ports(&kept, &[]).await["id"],
        cluster.serve(ServiceSpec::new("away")).await["id"]
    );
}

#[tokio::test]
async fn a_service_deleted_in_the_middle_of_a_move_leaves_both() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[22]);
    let _daemon = cluster.hccmd().spawn();
    cluster.serve(edge("web", 80)).await;
    cluster.kube.annotate("web", "name", Some("own")).await;
    shows(&cluster, "web", &named(&cluster, "own").await).await;

    cluster.remove_service("web").await;
    until_only(&cluster, &balancer).await;
    assert_eq!(cluster.until_targets(&balancer, &[]).await, balancer);
}

#[tokio::test]
async fn a_load_balancer_waits_for_its_heir_in_another_namespace() {
    for is_announced in [true, false] {
        let (cluster, [_]) = Cluster::with_nodes().await;
        let daemon = cluster.hccmd().spawn();
        let balancer = cluster.serve(edge("old/ingress", 80)).await;
        cluster.kube.add_service(edge("new/ingress", 80)).await;
        cluster
            .told(
                "new/ingress",
                "LoadBalancerNotShared",
                "hccmd/take-over-from=old",
            )
            .await;
        let take_over = async || {
            cluster
                .kube
                .annotate("new/ingress", "hccmd/take-over-from", Some("old"))
                .await
        };
        if is_announced {
            take_over().await;
            cluster.quiet().await;
            assert_eq!(
                cluster.served("old/ingress").await,
                balancer,
                "its home still uses it"
            );
        }

        cluster.remove_service("old/ingress").await;
        if !is_announced {
            cluster.quiet().await;
            assert_eq!(ports(&cluster.current(&balancer)), [0; 0]);
            take_over().await;
        }
        assert_eq!(cluster.served("new/ingress").await["id"], balancer["id"]);
        cluster
            .kube
            .annotate("new/ingress", "hccmd/take-over-from", None)
            .await;
        cluster
            .assert_converged(daemon, cluster.hccmd().arg("--leader-elect=false"))
            .await;

        let _daemon = cluster.hccmd().spawn();
        cluster.remove_service("new/ingress").await;
        assert_eq!(cluster.hetzner.load_balancers().len(), 0);
    }
}
