//! Several Services on one load balancer.

use crate::support::*;

fn shared(name: &str, port: u16) -> ServiceSpec {
    ServiceSpec::new(name)
        .port(port)
        .annotation("name", "shared")
}

#[tokio::test]
async fn the_older_service_wins_and_the_last_one_removes_the_load_balancer() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let first = shared("first", 80)
        .annotation("algorithm-type", "least_connections")
        .annotation("uses-proxyprotocol", "true");
    let balancer = cluster.serve(first).await;
    let second = cluster
        .serve(
            shared("second", 22)
                .port(80)
                .annotation("algorithm-type", "round_robin"),
        )
        .await;

    assert_eq!(
        (&second["id"], &second["algorithm"]["type"]),
        (&balancer["id"], &json!("least_connections"))
    );
    assert_eq!(listener(&second, 80), listener(&balancer, 80));
    cluster
        .told(
            "second",
            "PortConflict",
            "Port 80 of the load balancer is held by service/default/first",
        )
        .await;
    cluster
        .told(
            "second",
            "SettingConflict",
            "the older service/default/first",
        )
        .await;
    cluster
        .assert_converged(daemon, cluster.hccmd().arg("--leader-elect=false"))
        .await;

    let _daemon = cluster.hccmd().spawn();
    cluster.remove_service("first").await;
    let heir = cluster.kube.service("second").await.unwrap();
    let inherited =
        |now: &Value| listener(now, 80)["destination_port"] == heir["spec"]["ports"][1]["nodePort"];
    let now = cluster
        .until(&balancer, "port 80 changes hands", inherited)
        .await;
    assert_eq!(
        listener(&now, 80)["proxyprotocol"],
        false,
        "the last holder's settings go with it"
    );
    assert_eq!(
        (listener(&now, 22), &now["labels"][UID_LABEL]),
        (listener(&second, 22), &heir["metadata"]["uid"])
    );

    cluster.remove_service("second").await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
}

#[tokio::test]
async fn another_namespace_needs_an_invitation() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(shared("host", 80)).await;
    cluster
        .kube
        .add_service(shared("team/guest", 22).annotation("hccmd/share-with", "*"))
        .await;
    cluster
        .told("team/guest", "LoadBalancerNotShared", "must list team")
        .await;
    assert_eq!(
        (
            ports(&cluster.current(&balancer)),
            cluster.ingress("team/guest").await
        ),
        (vec![80], vec![])
    );

    cluster
        .kube
        .annotate("host", "hccmd/share-with", Some("other, team"))
        .await;
    assert_eq!(cluster.served("team/guest").await["id"], balancer["id"]);
    cluster
        .kube
        .annotate("host", "hccmd/share-with", None)
        .await;
    cluster.until_ports(&balancer, &[80]).await;
    eventually("the guest's address is withdrawn", async || {
        cluster.ingress("team/guest").await.is_empty()
    })
    .await;

    cluster
        .kube
        .annotate("host", "hccmd/share-with", Some("*"))
        .await;
    cluster.served("team/guest").await;
    cluster.remove_service("host").await;
    cluster.quiet().await;
    assert_eq!(
        ports(&cluster.current(&balancer)),
        [22],
        "a guest outlives its host"
    );
}

#[tokio::test]
async fn services_made_together_get_one_load_balancer_and_a_guest_can_move_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.kube.add_service(shared("a", 80)).await;
    cluster.kube.add_service(shared("b", 22)).await;
    let daemon = cluster
        .hccmd()
        .config("load_balancers.move_grace = 1")
        .spawn();
    let balancer = cluster.served("b").await;
    assert_eq!(
        (ports(&balancer), cluster.hetzner.writes().len()),
        (vec![22, 80], 1)
    );

    cluster.kube.annotate("b", "name", Some("own")).await;
    cluster.until_ports(&balancer, &[80]).await;
    assert_eq!(cluster.served("b").await["name"], "own");
    cluster.kube.annotate("a", "name", Some("own")).await;
    cluster.told("a", "NameTaken", "recreate the Service").await;
    cluster.assert_converged(daemon, cluster.hccmd()).await;
    assert_eq!(ports(&cluster.current(&balancer)), [80]);
}
