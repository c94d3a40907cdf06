//! `hccmd plan --rollback`.

use crate::support::*;

#[tokio::test]
async fn a_rollback_plan_lists_what_hccm_would_strip_or_delete_and_writes_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    let rollback = || cluster.hccmd().arg("plan").arg("--rollback");
    let harmless = rollback().output().await;
    assert_eq!(
        (harmless.code, harmless.stdout.as_str()),
        (Some(0), "Nothing to change.\n")
    );

    let joined = cluster.server("joined", "10.0.0.20");
    cluster
        .kube
        .add_node(
            NodeSpec::new("joined")
                .untainted()
                .provider_id("k3s://joined")
                .node_ip("10.0.0.20"),
        )
        .await;
    cluster
        .kube
        .add_node(NodeSpec::new("home").label("hccmd/foreign", "true"))
        .await;
    let route = json!({"destination": "10.244.200.0/24", "gateway": "10.0.0.20"});
    cluster.api(
        "POST",
        &format!("/networks/{}/actions/add_route", cluster.network),
        route,
    );
    cluster.foreign_balancer("edge", &[6443]);
    cluster.serve(edge("adopting", 80)).await;
    cluster
        .serve(ServiceSpec::new("retained").annotation("hccmd/retain", "true"))
        .await;
    cluster
        .serve(ServiceSpec::new("classy").class("hccmd/hetzner"))
        .await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.clear_requests();

    let listed = rollback().arg("--json").output().await;
    let changes: Value = serde_json::from_str(&listed.stdout).unwrap();
    for (object, change) in [
        ("node/home", "delete the Node as soon as it is not Ready"),
        (
            "network/cluster",
            "delete route 10.244.200.0/24 via 10.0.0.20",
        ),
        (
            "service/default/web",
            &format!("remove target server {joined}"),
        ),
        ("service/default/adopting", "remove listener 6443"),
        ("service/default/adopting", "although someone else made it"),
        ("service/default/retained", "although it is to be retained"),
        ("service/default/classy", "ignores the class"),
    ] {
        let is_it = |one: &Value| one["object"] == object && text(&one["change"]).contains(change);
        assert!(
            list(&changes["changes"]).iter().any(is_it),
            "{object}: {change} in {changes:#}"
        );
    }
    assert_eq!(
        (
            listed.code,
            cluster.hetzner.writes().len(),
            cluster.kube_writes().len()
        ),
        (Some(3), 0, 0)
    );
}
