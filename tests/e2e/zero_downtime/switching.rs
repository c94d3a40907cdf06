//! Moving listeners to the helpers and back.

use super::*;

#[tokio::test]
async fn zero_downtime_turns_on_and_off_and_leaves_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    cluster.serve(selecting("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    let helpers = async || {
        cluster
            .kube
            .list("/api/v1/services?labelSelector=hccmd/helper-of")
            .await
            .len()
    };

    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("on"))
        .await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    assert_eq!(
        endpoints(&cluster, "check").await,
        ["n1:8080"],
        "filled before the listener moves"
    );

    cluster.hetzner.inject(
        Fault::on(
            "POST",
            "*/update_service",
            Effect::Error(503, "unavailable"),
        )
        .always(),
    );
    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", None)
        .await;
    cluster
        .told("web", "SyncLoadBalancerFailed", "Cannot update listener")
        .await;
    start_pod(&cluster, "another", "web", 1, 8080, 30).await;
    until_endpoints(&cluster, "traffic", &["n1:8080", "n1:8080"]).await;
    cluster.hetzner.clear_faults();
    until_wired(&cluster, "web", "web").await;
    eventually("the helpers go", async || {
        helpers().await == 0 && endpoints(&cluster, "check").await.is_empty()
    })
    .await;

    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("true"))
        .await;
    until_wired(&cluster, "web-hccmd-traffic", "web-hccmd-check").await;
    cluster.remove_service("web").await;
    eventually("the helpers go with the Service", async || {
        helpers().await == 0
    })
    .await;
    assert_eq!(cluster.forbidden(), [""; 0]);
}

#[tokio::test]
async fn on_a_shared_load_balancer_every_own_port_is_rewired_and_no_other() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let shared = cluster
        .serve(ServiceSpec::new("ssh").port(22).annotation("name", "edge"))
        .await;
    let ports = json!([{"name": "a", "port": 80, "targetPort": "http"}, {"name": "b", "port": 443, "targetPort": 8443}]);
    cluster
        .kube
        .add_service(
            opted_in("Local")
                .annotation("name", "edge")
                .spec(json!({"ports": ports})),
        )
        .await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;

    let now = cluster.current(&shared);
    let helper = cluster.kube.service("web-hccmd-traffic").await.unwrap();
    let wired = [80, 443].map(|port| listener(&now, port)["destination_port"].clone());
    assert_eq!(
        wired,
        [0, 1].map(|index| helper["spec"]["ports"][index]["nodePort"].clone())
    );
    assert_eq!(listener(&now, 22), listener(&shared, 22));
}

#[tokio::test]
async fn a_listener_returns_from_a_check_that_no_target_passes() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = cluster.serve(selecting("Local")).await;
    start_pod(&cluster, "web", "web", 1, 8080, 30).await;
    until_gate(&cluster, "web", "True", "").await;

    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("true"))
        .await;
    until_on_helpers(&cluster).await;
    set_health(&cluster, &balancer, n1, "unhealthy");
    cluster
        .told("web", UNAVAILABLE, "Allow the helper Services' NodePorts")
        .await;
    until_wired(&cluster, "web", "web").await;

    set_health(&cluster, &balancer, n1, "healthy");
    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("false"))
        .await;
    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("true"))
        .await;
    until_on_helpers(&cluster).await;
}
