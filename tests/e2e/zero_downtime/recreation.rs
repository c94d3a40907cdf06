//! A helper is deleted under a listener.

use super::*;

const HELPERS: [&str; 2] = ["web-hccmd-traffic", "web-hccmd-check"];

async fn delete_helpers(cluster: &Cluster) {
    for helper in HELPERS {
        cluster.kube.delete_service(helper).await;
    }
}

async fn assert_helpers_serve(cluster: &Cluster, balancer: &Value) {
    let listener = listener(balancer, 80);
    assert_eq!(
        node_port(cluster, HELPERS[0]).await,
        listener["destination_port"]
    );
    assert_eq!(
        node_port(cluster, HELPERS[1]).await,
        listener["health_check"]["port"]
    );
    until_endpoints(cluster, "check", &["n1:8080"]).await;
}

fn take_hetzner_down(cluster: &Cluster) {
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Html(503)).always());
}

#[tokio::test]
async fn with_hetzner_down_helpers_come_back_on_the_listeners_node_ports() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    take_hetzner_down(&cluster);

    delete_helpers(&cluster).await;
    assert_helpers_serve(&cluster, &balancer).await;

    let ports = json!([{"name": "port-80", "port": 80, "nodePort": 30_001}]);
    cluster
        .kube
        .patch_service(HELPERS[0], json!({"spec": {"ports": ports}}))
        .await;
    let used = &listener(&balancer, 80)["destination_port"];
    eventually("an edited NodePort is put back", async || {
        node_port(&cluster, HELPERS[0]).await == *used
    })
    .await;
}

#[tokio::test]
async fn after_a_restart_helpers_wait_until_the_listeners_node_ports_are_known() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    daemon.stop().await;
    take_hetzner_down(&cluster);
    delete_helpers(&cluster).await;
    cluster.clear_requests();

    let _daemon = quick(&cluster).spawn();
    cluster
        .told(
            "web",
            UNAVAILABLE,
            "once the listeners' NodePorts are known",
        )
        .await;
    cluster.hetzner.clear_faults();
    assert_helpers_serve(&cluster, &balancer).await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_listener_leaves_a_node_port_that_another_service_has_taken() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    let balancer = serve_one_pod(&cluster).await;
    daemon.stop().await;
    delete_helpers(&cluster).await;
    let taken = listener(&balancer, 80)["destination_port"].clone();
    let spec = json!({"type": "NodePort", "ports": [{"port": 5432, "nodePort": taken}]});
    cluster
        .kube
        .add_service(ServiceSpec::new("database").spec(spec))
        .await;

    let _daemon = quick(&cluster).spawn();
    let now = until_on_helpers(&cluster).await;
    assert_ne!(listener(&now, 80)["destination_port"], taken);
    until_endpoints(&cluster, "check", &["n1:8080"]).await;
}
