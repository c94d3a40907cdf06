//! Warnings as conditions on Nodes and Services.

use crate::support::*;

#[tokio::test]
async fn a_warning_stands_as_a_condition_until_it_is_mended() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.kube.add_node(NodeSpec::new("lost")).await;
    cluster
        .kube
        .add_service(web().annotation("protocol", "udp"))
        .await;
    let daemon = cluster.hccmd().spawn();
    let warning = |object: &Value| {
        list(&object["status"]["conditions"])
            .iter()
            .find(|one| one["type"] == "hccmd/Warning")
            .cloned()
    };

    let on_node = warning(
        &cluster
            .node_until("lost", "the condition", |node| warning(node).is_some())
            .await,
    )
    .unwrap();
    assert_eq!(on_node["reason"], "InstanceLookupFailed");
    let on_service = eventually("the condition", async || {
        warning(&cluster.kube.service("web").await?)
    })
    .await;
    assert!(
        text(&on_service["message"])
            .contains("protocol is \"udp\", expected one of tcp, http, https")
    );
    cluster
        .assert_converged(daemon, cluster.hccmd().arg("--leader-elect=false"))
        .await;

    let _daemon = cluster.hccmd().spawn();
    cluster.hetzner.add_server(ServerSpec::new("lost"));
    cluster.kube.annotate("web", "protocol", None).await;
    cluster
        .node_until("lost", "the condition goes", |node| warning(node).is_none())
        .await;
    eventually("the condition goes", async || {
        warning(&cluster.kube.service("web").await.unwrap()).is_none()
    })
    .await;
}
