//! A wish that cannot work says so on its object, and the fix that it names ends the warning.

use crate::support::*;

#[tokio::test]
async fn an_ipv6_only_service_gets_no_load_balancer() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    cluster
        .kube
        .add_service(web().spec(json!({"ipFamilies": ["IPv6"]})))
        .await;
    cluster
        .told("web", "IPv6OnlyService", "PreferDualStack")
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();

    let both = json!({"spec": {"ipFamilyPolicy": "PreferDualStack"}});
    cluster.kube.patch_service("web", both).await;
    cluster.served("web").await;
    cluster.until_unwarned("web").await;
}

#[tokio::test]
async fn a_service_with_no_address_to_publish_is_told() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let hidden = web()
        .annotation("disable-public-network", "true")
        .annotation("disable-private-ingress", "true");
    cluster.kube.add_service(hidden).await;
    cluster
        .told("web", "NothingToPublish", "disable-private-ingress=false")
        .await;

    cluster
        .kube
        .annotate("web", "disable-private-ingress", Some("false"))
        .await;
    cluster.served("web").await;
    cluster.until_unwarned("web").await;
}

#[tokio::test]
async fn a_pod_range_inside_a_subnet_names_it_and_costs_no_request() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let subnet =
        json!({"type": "cloud", "network_zone": "eu-central", "ip_range": "10.244.0.0/16"});
    let path = format!("/networks/{}/actions/add_subnet", cluster.network);
    cluster.api("POST", &path, subnet);
    let _daemon = cluster.routed().spawn();
    cluster
        .told("n1", "FailedToCreateRoute", "overlaps subnet 10.244.0.0/16")
        .await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_foreign_listener_on_the_services_port_is_to_be_deleted() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[80]);
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster.kube.add_service(edge("web", 80)).await;
    cluster
        .told("web", "PortConflict", "Delete that listener")
        .await;

    cluster.act(&balancer, "delete_service", json!({"listen_port": 80}));
    cluster.served("web").await;
    cluster.until_unwarned("web").await;
}

#[tokio::test]
async fn foreign_public_targets_are_named_to_a_service_that_wants_private_ones() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.api(
        "PUT",
        &format!("/servers/{n1}"),
        json!({"labels": {"role": "worker"}}),
    );
    let _daemon = cluster.routed().hurried().spawn();
    for (name, target) in [
        ("direct", json!({"type": "server", "server": {"id": n1}})),
        (
            "selected",
            json!({"type": "label_selector", "label_selector": {"selector": "role"}}),
        ),
    ] {
        let balancer = cluster.foreign_balancer(name, &[]);
        cluster.act(&balancer, "add_target", target.clone());
        let service = ServiceSpec::new(name).annotation("name", name);
        cluster
            .serve(service.annotation("use-private-ip", "true"))
            .await;
        cluster.told(name, "ForeignTargetsDiffer", "n1").await;

        cluster.act(&balancer, "remove_target", target);
        let is_private = |now: &Value| now["targets"][0]["use_private_ip"] == true;
        cluster
            .until(&balancer, "a private target", is_private)
            .await;
        cluster.until_unwarned(name).await;
    }
}

#[tokio::test]
async fn session_affinity_is_served_with_a_warning() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    cluster
        .serve(web().spec(json!({"sessionAffinity": "ClientIP"})))
        .await;
    cluster
        .told("web", "SessionAffinityIgnored", "http-sticky-sessions")
        .await;
}
