//! The warnings of Nodes, and of the cluster as a whole.

use super::{Reason, Scene};
use crate::support::*;

const MANIFEST: &str = include_str!("../../../k3s-manifests/hccmd.yaml");
const EXTERNAL_IPV6: &str = "instance.hetzner.cloud/external-ipv6";

fn annotation(key: &str, value: Option<&str>) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

#[tokio::test]
async fn a_token_of_another_project_is_replaced() {
    let mut scene = Scene::with_a_node().await;
    scene.cluster.initialised("n1").await;
    let file = scene.cluster.dir().join("token");
    std::fs::write(&file, scene.cluster.hetzner.other_project_token()).unwrap();
    scene
        .restart(|launch| {
            launch
                .without_env("HCLOUD_TOKEN")
                .env("HCLOUD_TOKEN_FILE", &file)
        })
        .await;
    let fix = async { std::fs::write(&file, scene.cluster.hetzner.token()).unwrap() };
    scene
        .is_mended_by(Reason::ServersNotVisible, "`hetzner.token_file`", fix)
        .await;
}

#[tokio::test]
async fn lost_rights_are_granted_again() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    cluster.serve(web()).await;
    let as_hccmd = cluster.kube_as(rig::CONTROLLER_USER);
    let node = "/api/v1/nodes/n1/status";
    for (number, reason, [right, rest], path) in [
        (
            2,
            Reason::LedgerNotWritable,
            [", hccmd-ledger]", "]"],
            LEDGER,
        ),
        (
            3,
            Reason::KubernetesWriteFailed,
            ["[nodes/status]", "[none]"],
            node,
        ),
    ] {
        cluster.quiet().await;
        cluster
            .kube
            .apply_yaml(&MANIFEST.replace(right, rest))
            .await;
        eventually("the right is gone", async || {
            let method = if path == LEDGER { "GET" } else { "PATCH" };
            as_hccmd.status_of(method, path, Some(json!({}))).await == 403
        })
        .await;
        cluster.join(number).await;
        let warning = scene
            .meets(reason, "kubectl apply -f k3s-manifests/hccmd.yaml")
            .await;
        assert!(text(&warning["message"]).contains("forbidden"), "{warning}");
        cluster.kube.apply_yaml(MANIFEST).await;
        scene.clears(reason).await;
        cluster.initialised(&format!("n{number}")).await;
    }
}

#[tokio::test]
async fn a_field_that_cannot_be_read_is_removed() {
    let mut scene = Scene::with_a_node().await;
    let gateway = scene.cluster.api_gateway().await;
    gateway.replace(r#""key":"odd""#, r#""key":[]"#);
    scene
        .restart(|launch| launch.env("KUBECONFIG", gateway.kubeconfig()))
        .await;
    let kube = &scene.cluster.kube;
    scene.cluster.initialised("n1").await;
    let taints = json!([{"key": "odd", "effect": "NoSchedule"}]);
    kube.patch_node("n1", json!({"spec": {"taints": taints}}))
        .await;
    let fix = kube.patch_node("n1", json!({"spec": {"taints": []}}));
    scene
        .is_mended_by(Reason::UnreadableObject, "remove the field", fix)
        .await;
}

#[tokio::test]
async fn nodes_without_a_server_get_one_or_the_label() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    cluster.kube.add_node(NodeSpec::new("lost")).await;
    let fix = async { cluster.server("lost", "10.0.0.30") };
    scene
        .is_mended_by(
            Reason::InstanceLookupFailed,
            "Name the server like the Node",
            fix,
        )
        .await;

    let other = NodeSpec::new("other").untainted().provider_id("aws:///i-1");
    cluster.kube.add_node(other).await;
    let label = json!({"metadata": {"labels": {"hccmd/foreign": "true"}}});
    let fix = cluster.kube.patch_node("other", label);
    scene
        .is_mended_by(Reason::UnknownProviderIDPrefix, "`hccmd/foreign=true`", fix)
        .await;
}

#[tokio::test]
async fn a_node_whose_server_is_gone_or_replaced_is_deleted() {
    let (cluster, [_, n2, n3]) = Cluster::with_nodes().await;
    let scene = Scene::of(cluster, "");
    let cluster = &scene.cluster;
    for node in ["n2", "n3"] {
        cluster.initialised(node).await;
    }
    cluster.hetzner.delete_server(n2);
    let fix = cluster.kube.delete_node("n2");
    scene
        .is_mended_by(Reason::ServerNotFound, "kubectl delete node", fix)
        .await;

    cluster.hetzner.delete_server(n3);
    cluster.server("n3", "10.0.0.13");
    let fix = async {
        cluster.kube.delete_node("n3").await;
        cluster.kube.add_node(NodeSpec::new("n3")).await;
        cluster.initialised("n3").await;
    };
    scene
        .is_mended_by(Reason::ServerReplaced, "kubectl delete node", fix)
        .await;
}

#[tokio::test]
async fn k3s_is_told_its_address() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let k3s = |name: &str| NodeSpec::new(name).annotation("k3s.io/node-args", r#"["agent"]"#);
    cluster.server("new", "10.0.0.2");
    let old = cluster.server("old", "10.0.0.3");
    let published = k3s("old")
        .untainted()
        .provider_id(&format!("hcloud://{old}"))
        .address("InternalIP", "10.0.0.3");
    for (reason, name, node, ip) in [
        (Reason::InternalIPWithheld, "new", k3s("new"), "10.0.0.2"),
        (
            Reason::InternalIPNotInCertificate,
            "old",
            published,
            "10.0.0.3",
        ),
    ] {
        cluster.kube.add_node(node).await;
        let arguments = json!(["agent", "--node-ip", ip]).to_string();
        let told = annotation("k3s.io/node-args", Some(&arguments));
        let fix = cluster.kube.patch_node(name, told);
        scene.is_mended_by(reason, "`node-ip`", fix).await;
    }
}

#[tokio::test]
async fn a_robot_nodes_kubelet_is_given_the_vswitch_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .add_vswitch_subnet(cluster.network, "10.0.1.0/24");
    cluster
        .hetzner
        .add_robot_server(RobotSpec::new("metal").ip("203.0.113.7"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    let scene = Scene::of(cluster, "");
    let kube = &scene.cluster.kube;
    let report = async |ip: &str| {
        let mut patch = annotation("alpha.kubernetes.io/provided-node-ip", Some(ip));
        patch["status"] = json!({"addresses": [{"type": "InternalIP", "address": ip}]});
        kube.patch_node("metal", patch).await;
    };
    scene
        .cluster
        .serve(web().annotation("use-private-ip", "true"))
        .await;
    scene
        .is_mended_by(
            Reason::InternalIPNotConfigured,
            "`--node-ip`",
            report("10.0.1.5"),
        )
        .await;

    // hccmd drops such an address until the kubelet reports it again, so only an Event lasts.
    let reason = Reason::MisconfiguredInternalIP;
    report("203.0.113.7").await;
    scene
        .cluster
        .told("metal", reason.name(), "203.0.113.7")
        .await;
    assert!(reason.row().fix.contains("`--node-ip`"));
    report("10.0.1.5").await;
    scene.clears(reason).await;
    scene.cluster.quiet().await;
    let node = kube.node("metal").await.unwrap();
    assert!(addresses(&node).contains(&"InternalIP 10.0.1.5".into()));
}

#[tokio::test]
async fn a_stated_ipv6_address_is_allowed_and_corrected() {
    let mut scene = Scene::with_a_node().await;
    let stating = |ip| annotation(EXTERNAL_IPV6, Some(ip));
    scene
        .cluster
        .kube
        .patch_node("n1", stating("fe80::1"))
        .await;
    scene
        .meets(
            Reason::IgnoredExternalIPv6,
            "`nodes.address_family` to `dualstack`",
        )
        .await;
    scene.config = "nodes.address_family = 'dualstack'".into();
    scene.restart(|launch| launch).await;
    scene.clears(Reason::IgnoredExternalIPv6).await;

    let fix = scene.cluster.kube.patch_node("n1", stating("2001:db8::5"));
    scene
        .is_mended_by(Reason::InvalidExternalIPv6, EXTERNAL_IPV6, fix)
        .await;
}

#[tokio::test]
async fn a_server_is_attached_for_its_route_and_its_target() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let server = cluster.hetzner.add_server(ServerSpec::new("outside"));
    let node = NodeSpec::new("outside").pod_cidr("10.244.9.0/24");
    cluster.kube.add_node(node).await;
    cluster
        .serve(web().annotation("use-private-ip", "true"))
        .await;
    let reasons = [Reason::FailedToCreateRoute, Reason::NodeNotTargetable];
    for reason in reasons {
        scene.meets(reason, "hcloud server attach-to-network").await;
    }
    let path = format!("/servers/{server}/actions/attach_to_network");
    cluster.api("POST", &path, json!({"network": cluster.network}));
    for reason in reasons {
        scene.clears(reason).await;
    }
}

#[tokio::test]
async fn the_clusters_pod_range_is_corrected() {
    let mut scene = Scene::with_a_node().await;
    scene
        .restart(|launch| launch.arg("--cluster-cidr=10.42.0.0/16"))
        .await;
    scene
        .meets(Reason::ClusterCIDRMisconfigured, "`routes.cluster_cidr`")
        .await;
    scene.restart(|launch| launch).await;
    scene.clears(Reason::ClusterCIDRMisconfigured).await;
}
