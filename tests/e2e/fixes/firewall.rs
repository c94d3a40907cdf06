use hccmd::model::Reason;

use super::Scene;
use crate::support::*;

#[tokio::test]
async fn the_firewall_gets_its_room_and_a_companion() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let quota = Effect::Error(403, "resource_limit_exceeded");
    cluster
        .hetzner
        .inject(Fault::on("POST", "/firewalls", quota).always());
    let scene = Scene::of(cluster, FIREWALL_ON);
    let hetzner = &scene.cluster.hetzner;
    let lift = async { hetzner.clear_faults() };
    scene
        .is_mended_by(Reason::FirewallFailed, "Lift the cause", lift)
        .await;
    let apply = async { hetzner.add_firewall("base", &["22"], &[n1]) };
    scene
        .is_mended_by(Reason::FirewallNotApplied, "apply-to-resource", apply)
        .await;
}

#[tokio::test]
async fn a_service_gets_fewer_ranges_and_another_port() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let scene = Scene::of(cluster, &format!("{FIREWALL_ON}{NO_AGENTS}"));
    let kube = &scene.cluster.kube;
    kube.add_service(for_sources("web", 80, 18, 501)).await;
    let fewer = json!({"spec": {"loadBalancerSourceRanges": ["198.18.0.0/23"]}});
    let fix = kube.patch_service("web", fewer);
    scene
        .is_mended_by(Reason::FirewallFull, "loadBalancerSourceRanges", fix)
        .await;
    kube.add_service(floating("git").port(22)).await;
    let fix = kube.patch_service("git", json!({"spec": {"ports": [{"port": 2222}]}}));
    scene
        .is_mended_by(Reason::FirewallPortShut, "spec.ports", fix)
        .await;
    scene
        .cluster
        .until_rules(&["2222/tcp 0.0.0.0/0", "80/tcp 198.18.0.0/23"])
        .await;
}

/// It is only an Event, since it is over by the time that it is told.
#[tokio::test]
async fn a_rule_that_is_undone_stays_in_a_firewall_of_ones_own() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let scene = Scene::of(cluster, FIREWALL_ON);
    let cluster = &scene.cluster;
    let own = cluster.until_covered(&[n1]).await["id"].as_u64().unwrap();
    let add_rule = |firewall: u64| {
        let rule = json!({"direction": "in", "protocol": "tcp", "port": "5432", "source_ips": ["0.0.0.0/0"]});
        cluster.api(
            "POST",
            &format!("/firewalls/{firewall}/actions/set_rules"),
            json!({"rules": [rule]}),
        );
    };
    add_rule(own);
    cluster
        .told("n1", Reason::FirewallDrift.name(), "in another firewall")
        .await;
    assert!(!cluster.admits(n1, "192.0.2.1", 5432));
    add_rule(base);
    cluster.reread("/firewalls").await;
    assert!(cluster.admits(n1, "192.0.2.1", 5432));
}
