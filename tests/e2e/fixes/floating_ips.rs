use hccmd::model::Reason;
use rig::BlackHole;

use super::Scene;
use crate::support::*;

#[tokio::test]
async fn a_floating_ip_gets_its_name_its_room_and_its_agent() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    cluster
        .hetzner
        .configure(|options| options.floating_ip_quota = 1);
    let spare = cluster.hetzner.add_floating_ip("spare", "ipv4", "fsn1");
    cluster.kube.add_service(floating("web")).await;
    let make_room = async { cluster.api("DELETE", &format!("/floating_ips/{spare}"), Value::Null) };
    scene
        .is_mended_by(Reason::FloatingIPFailed, "floating-ip delete", make_room)
        .await;

    scene.meets(Reason::NoFloatingIPHolder, "hccmd agent").await;
    cluster
        .report_held("n1", &cluster.published("web").await)
        .await;
    scene.clears(Reason::NoFloatingIPHolder).await;

    cluster
        .hetzner
        .configure(|options| options.floating_ip_quota = 2);
    cluster.hetzner.add_floating_ip("front", "ipv4", "fsn1");
    cluster.kube.annotate("web", NAMED, Some("fornt")).await;
    scene
        .is_mended_by_setting(Reason::FloatingIPUnusable, "web", NAMED, "front")
        .await;
    let undo = cluster.kube.annotate("web", NAMED, None);
    scene
        .is_mended_by(Reason::FloatingIPUnused, "Undo", undo)
        .await;
}

#[tokio::test]
async fn source_ranges_get_both_families_and_lose_the_node_ports() {
    let scene = Scene::with_a_node().await;
    let kube = &scene.cluster.kube;
    let ranges =
        json!({"ipFamilyPolicy": "RequireDualStack", "loadBalancerSourceRanges": ["192.0.2.0/24"]});
    kube.add_service(floating("web").spec(ranges)).await;
    let both = json!({"spec": {"loadBalancerSourceRanges": ["192.0.2.0/24", "2001:db8::/64"]}});
    let fix = kube.patch_service("web", both);
    scene
        .is_mended_by(Reason::FloatingIPWithheld, "loadBalancerSourceRanges", fix)
        .await;
    let without =
        json!({"spec": {"allocateLoadBalancerNodePorts": false, "ports": [{"port": 80}]}});
    let fix = kube.patch_service("web", without);
    scene
        .is_mended_by(
            Reason::SourceRangesBypassed,
            "allocateLoadBalancerNodePorts",
            fix,
        )
        .await;
}

#[tokio::test]
async fn a_holder_gets_its_probes_through() {
    let (cluster, [_]) = Cluster::on_loopback().await;
    let firewall = BlackHole::at(cluster.loopback_address(1)).await;
    let port = cluster.api_port().to_string();
    let mut scene = Scene::of(cluster, NO_AGENTS);
    scene
        .restart(|launch| launch.env("HCCMD_FLOATING_IPS_PROBE_PORT", port))
        .await;
    scene.cluster.kube.add_service(floating("web")).await;
    let open = async { drop(firewall) };
    scene
        .is_mended_by(Reason::HolderNotProbed, "probe_port", open)
        .await;
}
