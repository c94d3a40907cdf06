//! What looks like a helper and is none.

use super::*;

#[tokio::test]
async fn a_users_service_with_a_helpers_name_is_left_alone() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let theirs = cluster
        .kube
        .add_service(ServiceSpec::new("web-hccmd-check").spec(json!({"type": "ClusterIP"})))
        .await;
    let _daemon = quick(&cluster).spawn();
    cluster.serve(opted_in("Local")).await;
    cluster
        .told("web", "ZeroDowntimeUnavailable", "already exists")
        .await;
    assert_eq!(cluster.kube.service("web-hccmd-check").await, Some(theirs));
}

/// As a backup tool restores it: with its labels, and without what the API server gave it.
fn copy_of(object: &Value, name: &str) -> Value {
    let mut copy = object.clone();
    copy["metadata"] = json!({"name": name, "labels": object["metadata"]["labels"]});
    if object["spec"].is_object() {
        let port = &object["spec"]["ports"][0];
        let ports = json!([{"name": port["name"], "port": port["port"]}]);
        copy["spec"] =
            json!({"type": "NodePort", "externalTrafficPolicy": "Local", "ports": ports});
    }
    copy
}

/// Returns the copies' paths. They keep their owner references, and get `suffix` after their names.
async fn copy_helpers(cluster: &Cluster, namespace: &str, suffix: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for collection in [SERVICES, SLICES] {
        let destination = collection.replace("default", namespace);
        for original in cluster
            .kube
            .list(&format!("{collection}?labelSelector=hccmd/helper-of,!copy"))
            .await
        {
            let name = format!("{}{suffix}", text(&original["metadata"]["name"]));
            let mut copy = copy_of(&original, &name);
            let metadata = &mut copy["metadata"];
            metadata["ownerReferences"] = original["metadata"]["ownerReferences"].clone();
            metadata["labels"]["copy"] = json!("yes");
            if let Some(service) = metadata["labels"].get_mut("kubernetes.io/service-name") {
                *service = json!(format!("{}{suffix}", text(service)));
            }
            cluster.kube.create(&destination, copy).await;
            paths.push(format!("{destination}/{name}"));
        }
    }
    paths
}

#[tokio::test]
async fn copies_here_or_in_another_namespace_are_neither_used_nor_touched() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    cluster.clear_requests();

    let mut copies = copy_helpers(&cluster, "default", "-copy").await;
    for namespace in ["archive", "restored"] {
        cluster
            .kube
            .create(
                "/api/v1/namespaces",
                json!({"metadata": {"name": namespace}}),
            )
            .await;
        copies.extend(copy_helpers(&cluster, namespace, "").await);
    }
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert_eq!(cluster.kube_writes(), []);
    cluster.assert_converged(daemon, quick(&cluster)).await;

    let _daemon = quick(&cluster).spawn();
    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", None)
        .await;
    eventually("the helpers go", async || {
        cluster.kube.service("web-hccmd-check").await.is_none()
    })
    .await;
    cluster.quiet().await;
    assert_eq!(copies.len(), 12);
    for path in copies {
        assert!(cluster.kube.get(&path).await.is_some(), "{path}");
    }
}

#[tokio::test]
async fn a_restored_service_is_served_beside_copies_that_have_its_helpers_names() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = quick(&cluster).spawn();
    let original = serve_one_pod(&cluster).await;
    cluster
        .kube
        .create(
            "/api/v1/namespaces",
            json!({"metadata": {"name": "restored"}}),
        )
        .await;
    let copies = copy_helpers(&cluster, "restored", "").await;

    let spec = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    cluster
        .serve(
            ServiceSpec::new("restored/web")
                .spec(spec)
                .annotation("hccmd/zero-downtime", "true"),
        )
        .await;
    cluster
        .told("restored/web", UNAVAILABLE, "Delete or rename it")
        .await;
    assert_eq!(
        listener(&cluster.current(&original), 80),
        listener(&original, 80)
    );

    for path in copies {
        cluster.kube.delete(&path).await;
    }
    until_wired(
        &cluster,
        "restored/web-hccmd-traffic",
        "restored/web-hccmd-check",
    )
    .await;
}

#[tokio::test]
async fn helpers_restored_with_a_service_that_has_a_new_uid_are_replaced() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = quick(&cluster).spawn();
    serve_one_pod(&cluster).await;
    let backup = cluster
        .kube
        .list(&format!("{SERVICES}?labelSelector=hccmd/helper-of"))
        .await;
    cluster.remove_service("web").await;
    cluster.quiet().await;
    daemon.stop().await;

    for helper in &backup {
        cluster
            .kube
            .create(
                SERVICES,
                copy_of(helper, &text(&helper["metadata"]["name"])),
            )
            .await;
    }
    let restored = cluster.kube.add_service(opted_in("Local")).await;
    let _daemon = quick(&cluster).spawn();
    until_endpoints(&cluster, "check", &["n1:8080"]).await;
    until_on_helpers(&cluster).await;
    let helper = cluster.kube.service("web-hccmd-check").await.unwrap();
    assert_eq!(
        helper["metadata"]["labels"]["hccmd/helper-of"],
        restored["metadata"]["uid"]
    );
}
