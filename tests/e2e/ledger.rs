//! The ledger lost, damaged, full, refused or outdated, and a cluster rebuilt without it.

use crate::support::*;

fn retained(spec: ServiceSpec) -> ServiceSpec {
    spec.annotation("hccmd/retain", "true")
}

async fn entries(cluster: &Cluster) -> Value {
    cluster.kube.get(LEDGER).await.unwrap_or_default()["metadata"]["annotations"].clone()
}

async fn annotate(cluster: &Cluster, annotations: Value) {
    cluster
        .kube
        .patch(LEDGER, json!({"metadata": {"annotations": annotations}}))
        .await;
}

/// A load balancer that `guest` uses, and that only the departed `host` asked to retain.
async fn retained_for_an_absent_host(cluster: &Cluster) -> Value {
    let balancer = cluster.serve(edge("host", 80)).await;
    cluster.serve(edge("guest", 22)).await;
    cluster
        .kube
        .annotate("host", "hccmd/retain", Some("true"))
        .await;
    cluster.remove_service("host").await;
    cluster.quiet().await;
    balancer
}

#[tokio::test]
async fn the_leader_puts_back_a_deleted_or_damaged_ledger() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = retained_for_an_absent_host(&cluster).await;
    let before = entries(&cluster).await;

    cluster.kube.delete(LEDGER).await;
    eventually("it is put back", async || entries(&cluster).await == before).await;
    let damaged = before
        .as_object()
        .unwrap()
        .keys()
        .map(|key| (key.clone(), json!("{")));
    annotate(&cluster, Value::Object(damaged.collect())).await;
    eventually("it is mended", async || entries(&cluster).await == before).await;

    cluster.kube.delete(LEDGER).await;
    cluster.remove_service("guest").await;
    assert_eq!(cluster.serve(edge("host", 80)).await["id"], balancer["id"]);
}

#[tokio::test]
async fn a_retained_address_outlives_a_ledger_that_nobody_remembers() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = retained_for_an_absent_host(&cluster).await;
    daemon.stop().await;
    annotate(
        &cluster,
        json!({format!("hccmd/load-balancer.{}", balancer["id"]): "{"}),
    )
    .await;

    let _daemon = cluster.hccmd().spawn();
    cluster.remove_service("guest").await;
    assert_eq!(
        cluster.serve(ServiceSpec::new("host")).await["id"],
        balancer["id"]
    );
}

#[tokio::test]
async fn without_ledger_or_labels_a_service_is_found_by_its_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.kube.delete(LEDGER).await;
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", balancer["id"]),
        json!({"name": "imported", "labels": {}}),
    );
    cluster.clear_requests();

    let _daemon = cluster.hccmd().spawn();
    eventually("it has a record", async || {
        entries(&cluster).await.is_object()
    })
    .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_full_ledger_says_so_and_holds_up_only_what_is_new() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.serve(ServiceSpec::new("old")).await;
    cluster.quiet().await;
    let stored = entries(&cluster).await;
    let used: usize = stored
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| key.len() + text(value).len())
        .sum();
    annotate(
        &cluster,
        json!({"filler": "x".repeat((256 << 10) - used - "filler".len())}),
    )
    .await;

    cluster.kube.add_service(ServiceSpec::new("new")).await;
    cluster.told("new", "LedgerNotWritable", "is full").await;
    let (code, reason) = daemon.http_get("/readyz").await;
    assert!(code == 503 && reason.contains("is full"), "{reason}");
    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    cluster.remove_service("old").await;

    annotate(&cluster, json!({"filler": null})).await;
    cluster.served("new").await;
    eventually("it is ready", async || {
        daemon.http_get("/readyz").await.0 == 200
    })
    .await;
}

#[tokio::test]
async fn a_ledger_that_may_not_be_written_says_so_on_whatever_waits() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    let manifest = include_str!("../../k3s-manifests/hccmd.yaml");
    cluster
        .kube
        .apply_yaml(&manifest.replace(", hccmd-ledger]", "]"))
        .await;
    let as_hccmd = cluster.kube_as(rig::CONTROLLER_USER);
    eventually("the right is gone", async || {
        as_hccmd.status_of("GET", LEDGER, None).await == 403
    })
    .await;

    cluster.join(2).await;
    cluster.kube.add_service(ServiceSpec::new("new")).await;
    cluster
        .told("new", "LedgerNotWritable", "apply hccmd's RBAC manifest")
        .await;
    cluster
        .told("n2", "LedgerNotWritable", "apply hccmd's RBAC manifest")
        .await;
    assert_eq!(daemon.http_get("/readyz").await.0, 503);

    cluster.kube.apply_yaml(manifest).await;
    cluster.served("new").await;
    eventually("it is ready", async || {
        daemon.http_get("/readyz").await.0 == 200
    })
    .await;
}

#[tokio::test]
async fn after_a_spell_under_hccm_the_targets_are_judged_afresh() {
    let (cluster, [n1, n2]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[]);
    let daemon = cluster.hccmd().spawn();
    cluster.serve(edge("web", 80)).await;
    cluster.quiet().await;
    daemon.stop().await;

    // HCCM labels it and follows the Nodes. Then its owner makes the former n2 a target of its own.
    let uid = cluster.kube.service("web").await.unwrap()["metadata"]["uid"].clone();
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", balancer["id"]),
        json!({"labels": {UID_LABEL: uid}}),
    );
    cluster.kube.delete_node("n2").await;
    let n3 = cluster.join(3).await;
    cluster.act(
        &balancer,
        "add_target",
        json!({"type": "server", "server": {"id": n3}}),
    );
    cluster.clear_requests();

    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n3").await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    cluster.kube.delete_node("n3").await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
}

#[tokio::test]
async fn a_rebuilt_cluster_takes_over_from_itself_when_told_to() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    let adopted = cluster.foreign_balancer("terraform", &[6443]);
    let services = || {
        [
            ("unnamed", retained(ServiceSpec::new("unnamed"))),
            ("named", edge("named", 80)),
            (
                "adopting",
                ServiceSpec::new("adopting").annotation("name", "terraform"),
            ),
        ]
    };
    let launch = || cluster.routed().arg("--cluster-name=prod");
    let daemon = launch().spawn();
    let mut before = Vec::new();
    for (_, spec) in services() {
        before.push(cluster.serve(spec).await["id"].clone());
    }
    cluster
        .until_routes(&[
            ("10.244.1.0/24", "10.0.0.11"),
            ("10.244.2.0/24", "10.0.0.12"),
        ])
        .await;
    daemon.stop().await;

    cluster.kube.delete(LEDGER).await;
    for (name, spec) in services() {
        cluster
            .kube
            .patch_service(name, json!({"metadata": {"finalizers": null}}))
            .await;
        cluster.remove_service(name).await;
        cluster.kube.add_service(spec).await;
    }
    for (name, range) in [("n1", "10.244.0.0/24"), ("n2", "10.244.1.0/24")] {
        cluster.kube.delete_node(name).await;
        cluster
            .kube
            .add_node(NodeSpec::new(name).pod_cidr(range))
            .await;
    }
    let daemon = launch().spawn();
    for (object, reason) in [
        ("n2", "FailedToCreateRoute"),
        ("unnamed", "LoadBalancerNotOurs"),
        ("named", "LoadBalancerNotOurs"),
        ("adopting", "PortConflict"),
    ] {
        cluster
            .told(object, reason, "load_balancers.take_over_from=prod")
            .await;
    }
    daemon.stop().await;

    let daemon = launch()
        .config("load_balancers.take_over_from = 'prod'")
        .spawn();
    cluster
        .until_routes(&[
            ("10.244.0.0/24", "10.0.0.11"),
            ("10.244.1.0/24", "10.0.0.12"),
        ])
        .await;
    for ((name, _), id) in services().into_iter().zip(before) {
        assert_eq!(cluster.served(name).await["id"], id, "{name}");
    }
    assert_eq!(
        listener(&cluster.current(&adopted), 6443),
        listener(&adopted, 6443)
    );
    cluster.assert_converged(daemon, launch()).await;
}
