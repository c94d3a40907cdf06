//! `hccmd status` and `hccmd explain`.

use super::assert_lines;
use crate::support::*;

#[tokio::test]
async fn status_and_explain_say_what_is_and_why() {
    let (cluster, [n1, _]) = Cluster::with_nodes().await;
    cluster.kube.add_node(NodeSpec::new("lost")).await;
    let leaving = json!({"spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}, {"key": CLOUD_TAINT, "effect": "NoSchedule"}]}});
    cluster.kube.patch_node("n2", leaving).await;
    let launch = || {
        cluster
            .routed()
            .config("[load_balancers]\nuse_private_ip = true")
            .env("HCLOUD_LOAD_BALANCERS_TYPE", "lb21")
    };
    let _daemon = launch().spawn();
    let balancer = cluster
        .serve(
            web()
                .annotation("name", "edge")
                .annotation("hccmd/port.80.protocol", "http"),
        )
        .await;
    cluster.quiet().await;

    let service = format!(
        "default/web edge (lb21) {}",
        text(&balancer["public_net"]["ipv4"]["ip"])
    );
    assert_lines(
        &launch().arg("status").output().await,
        &[
            "of 3600 requests left",
            &format!("n1 Ready n1 ({n1})"),
            "lost Ready, tainted not found - InstanceLookupFailed",
            &service,
            "80: 1/1",
            "10.244.1.0/24 10.0.0.11 n1 this cluster",
        ],
    );
    let explain = async |object: &str| launch().arg("explain").arg(object).output().await;
    assert_lines(
        &explain("svc/web").await,
        &[
            "name edge annotation",
            "type lb21 HCLOUD_LOAD_BALANCERS_TYPE",
            ".toml:2",
            "protocol tcp default",
            "protocol on port 80 http annotation",
            &format!("n1 yes, as server {n1} (private): healthy on 80"),
            "n2 no: tainted ToBeDeletedByClusterAutoscaler",
            "lost no: its server is not found",
            "Nothing is due or being waited for.",
        ],
    );
    assert_lines(
        &explain("node/n1").await,
        &[
            "by provider ID",
            "Route 10.244.1.0/24 via 10.0.0.11",
            "routes.cluster_cidr 10.244.0.0/16 --cluster-cidr",
        ],
    );
    assert_lines(
        &explain("node/lost").await,
        &["InstanceLookupFailed: No server has the name"],
    );
    let missing = explain("service/default/wbe").await;
    assert!(
        missing.code == Some(1) && missing.stderr.contains("did you mean default/web?"),
        "{missing:?}"
    );
    assert_eq!(explain("pod/x").await.code, Some(2));
}
