//! Telling the cluster's own project from any other.

use std::fs;

use crate::support::*;

/// A cluster whose one Node has neither a provider ID of Hetzner's nor a public address, and its
/// twin.
async fn twins() -> (Cluster, u64) {
    let cluster = Cluster::empty().await;
    let server = cluster.server("n1", "10.0.0.2");
    cluster
        .kube
        .add_node(
            NodeSpec::new("n1")
                .untainted()
                .provider_id("k3s://n1")
                .node_ip("10.0.0.2"),
        )
        .await;
    let create = |path: &str, body: Value| {
        cluster
            .hetzner
            .call_in_other_project("POST", path, body)
            .unwrap()
    };
    let subnet = json!({"type": "cloud", "ip_range": "10.0.0.0/24", "network_zone": "eu-central"});
    let network = create(
        "/networks",
        json!({"name": "cluster", "ip_range": "10.0.0.0/8", "subnets": [subnet]}),
    );
    let twin = create(
        "/servers",
        json!({"name": "n1", "image": "debian-13", "server_type": "cx23"}),
    );
    let attach = format!(
        "/servers/{}/actions/attach_to_network",
        twin["server"]["id"]
    );
    create(
        &attach,
        json!({"network": network["network"]["id"], "ip": "10.0.0.2"}),
    );
    (cluster, server)
}

async fn robot_cluster() -> Cluster {
    let cluster = Cluster::empty().await;
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    cluster
}

fn placed(name: &str) -> ServiceSpec {
    ServiceSpec::new(name).annotation("location", "fsn1")
}

/// Returns the daemon that was given the other project's token, once a new Service has been
/// refused.
async fn assert_refused(cluster: &Cluster, launch: Launch) -> Daemon {
    cluster.clear_requests();
    cluster.kube.add_service(placed("new")).await;
    let daemon = launch
        .env("HCLOUD_TOKEN", cluster.hetzner.other_project_token())
        .spawn();
    cluster
        .told(
            "new",
            "SyncLoadBalancerFailed",
            "Use a token of the cluster's project",
        )
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert!(
        cluster
            .kube_writes()
            .iter()
            .all(|write| write.resource == "events"),
        "{:?}",
        cluster.kube_writes()
    );
    assert_eq!(daemon.http_get("/readyz").await.0, 503);
    daemon
}

#[tokio::test]
async fn a_twin_project_is_not_written_to() {
    for has_service in [true, false] {
        let (cluster, _) = twins().await;
        let daemon = cluster.hccmd().spawn();
        cluster
            .node_until("n1", "it is labelled", |node| {
                node["metadata"]["labels"].is_object()
            })
            .await;
        if has_service {
            cluster.serve(web()).await;
        }
        cluster
            .assert_converged(daemon, cluster.hccmd().arg("--leader-elect=false"))
            .await;
        drop(assert_refused(&cluster, cluster.hccmd()).await);
    }
}

#[tokio::test]
async fn at_the_first_start_the_hosts_own_id_tells_a_twin() {
    let (cluster, server) = twins().await;
    cluster.hetzner.set_metadata_host(server);
    drop(assert_refused(&cluster, cluster.hccmd()).await);
}

#[tokio::test]
async fn robot_servers_get_no_load_balancer_in_another_project_until_the_operator_says_so() {
    let cluster = robot_cluster().await;
    let daemon = cluster.hccmd().robot().spawn();
    cluster.serve(placed("web")).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.kube.delete_service("web").await;
    let _daemon = assert_refused(&cluster, cluster.hccmd().robot()).await;

    cluster.hetzner.add_robot_server(RobotSpec::new("second"));
    cluster.kube.add_node(NodeSpec::new("second")).await;
    cluster.initialised("second").await;

    let command = cluster
        .told(
            "new",
            "SyncLoadBalancerFailed",
            "annotate --overwrite lease hccmd-ledger",
        )
        .await;
    let (key, digest) = command.rsplit(' ').next().unwrap().split_once('=').unwrap();
    cluster
        .kube
        .patch(LEDGER, json!({"metadata": {"annotations": {key: digest}}}))
        .await;
    eventually("it is served there", async || {
        !cluster.ingress("new").await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn without_a_ledger_the_services_addresses_tell_the_project() {
    let cluster = robot_cluster().await;
    let daemon = cluster.hccmd().robot().spawn();
    cluster.serve(placed("web")).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.kube.delete(LEDGER).await;
    assert_refused(&cluster, cluster.hccmd().robot())
        .await
        .stop()
        .await;

    let _daemon = cluster.hccmd().robot().spawn();
    cluster.served("new").await;
}

#[tokio::test]
async fn a_running_daemon_keeps_its_token_when_offered_a_twins() {
    let (cluster, _) = twins().await;
    let file = cluster.dir().join("token");
    fs::write(&file, cluster.hetzner.token()).unwrap();
    let daemon = cluster
        .hccmd()
        .without_env("HCLOUD_TOKEN")
        .env("HCLOUD_TOKEN_FILE", &file)
        .spawn();
    cluster.serve(web()).await;

    fs::write(&file, cluster.hetzner.other_project_token()).unwrap();
    daemon
        .logged("is of another project; keeping the one in use")
        .await;
    cluster.serve(ServiceSpec::new("second")).await;
    assert!(
        cluster
            .hetzner
            .writes()
            .iter()
            .all(|write| write.token == Some(cluster.hetzner.token()))
    );
    assert!(
        cluster
            .kube
            .events("n1")
            .await
            .iter()
            .all(|event| event.kind == "Normal")
    );

    let rotated = "r".repeat(64);
    cluster.hetzner.add_token(&rotated);
    fs::write(&file, &rotated).unwrap();
    daemon.logged("using the new Hetzner token").await;
    cluster.hetzner.revoke_token(&cluster.hetzner.token());
    cluster.serve(ServiceSpec::new("third")).await;
}

#[tokio::test]
async fn a_cloud_pool_beside_robot_servers_may_scale_to_zero() {
    for has_service in [true, false] {
        let cluster = robot_cluster().await;
        let pool = cluster.join(1).await;
        let daemon = cluster.hccmd().robot().spawn();
        cluster.initialised("n1").await;
        cluster.initialised("metal").await;
        if has_service {
            cluster.serve(placed("web")).await;
        }
        cluster.quiet().await;
        daemon.stop().await;
        cluster.hetzner.delete_server(pool);
        cluster.kube.set_ready("n1", false).await;

        let daemon = cluster.hccmd().robot().hurried().spawn();
        cluster.node_gone("n1").await;
        cluster.serve(placed("new")).await;
        assert_eq!(daemon.http_get("/readyz").await.0, 200);

        for balancer in cluster.hetzner.load_balancers() {
            cluster.api(
                "DELETE",
                &format!("/load_balancers/{}", balancer["id"]),
                Value::Null,
            );
        }
        cluster.served("new").await;
    }
}
