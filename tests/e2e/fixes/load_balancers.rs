//! The warnings about a load balancer: whose it is, and what Hetzner does with it.

use std::time::Duration;

use super::{Reason, Scene};
use crate::support::*;

#[tokio::test]
async fn services_that_share_are_made_to_agree() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let kube = &cluster.kube;
    let first = edge("a", 80).annotation("algorithm-type", "round_robin");
    cluster.serve(first).await;

    let second = edge("b", 80).annotation("algorithm-type", "least_connections");
    kube.add_service(second).await;
    let fix = kube.patch_service("b", json!({"spec": {"ports": [{"port": 81}]}}));
    scene
        .is_mended_by(Reason::PortConflict, "`spec.ports`", fix)
        .await;
    let fix = kube.annotate("b", "algorithm-type", Some("round_robin"));
    scene
        .is_mended_by(Reason::SettingConflict, "the same value", fix)
        .await;

    kube.add_service(edge("team/c", 82)).await;
    scene
        .is_mended_by_setting(
            Reason::LoadBalancerNotShared,
            "a",
            "hccmd/share-with",
            "team",
        )
        .await;

    kube.annotate("a", "disable-public-network", Some("false"))
        .await;
    kube.add_service(edge("d", 22).annotation("disable-public-network", "true"))
        .await;
    scene
        .is_mended_by_setting(Reason::PublicInterfaceOn, "d", "name", "inner")
        .await;
    cluster.served("d").await;
}

#[tokio::test]
async fn a_name_is_set_back_or_changed() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    cluster.serve(edge("a", 80)).await;
    cluster.serve(edge("b", 81)).await;
    cluster.kube.annotate("b", "name", Some("egde")).await;
    eventually("the grace's end is known", async || {
        scene.meets(Reason::LoadBalancerMoving, "`name`").await["next_step"].is_string()
    })
    .await;
    scene
        .is_mended_by_setting(Reason::LoadBalancerMoving, "b", "name", "edge")
        .await;

    cluster.foreign_balancer("taken", &[]);
    cluster.serve(web()).await;
    cluster.kube.annotate("web", "name", Some("taken")).await;
    scene
        .is_mended_by_setting(Reason::NameTaken, "web", "name", "free")
        .await;
}

#[tokio::test]
async fn what_only_a_new_one_could_have_is_no_longer_asked_for() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let id = cluster.hetzner.add_primary_ip("front", "fsn1", "192.0.2.7");
    let path = format!("/primary_ips/{id}");
    cluster.api("PUT", &path, json!({"auto_delete": true}));
    cluster
        .serve(web().annotation("public-net-ipv4", "front"))
        .await;
    let fix = async { cluster.api("PUT", &path, json!({"auto_delete": false})) };
    scene
        .is_mended_by(Reason::PrimaryIPAutoDelete, "--auto-delete=false", fix)
        .await;

    cluster
        .kube
        .annotate("web", "public-net-ipv4", Some("other"))
        .await;
    let fix = cluster.kube.annotate("web", "public-net-ipv4", None);
    scene
        .is_mended_by(Reason::PrimaryIPNotChanged, "Remove `public-net-ipv4`", fix)
        .await;

    cluster.kube.annotate("web", "location", Some("nbg1")).await;
    scene
        .is_mended_by_setting(Reason::LocationNotChanged, "web", "location", "fsn1")
        .await;
}

#[tokio::test]
async fn the_type_is_changed() {
    let (cluster, _) = Cluster::with_nodes::<26>().await;
    let scene = Scene::of(cluster, "routes.enabled = false");
    let cluster = &scene.cluster;
    cluster.serve(web()).await;
    scene
        .is_mended_by_setting(Reason::MaxTargetsReached, "web", "type", "lb21")
        .await;

    let retire_lb21 = |reply: &mut Value| {
        for balancer in ["/load_balancers/0", "/load_balancer"] {
            let kind = reply.pointer_mut(&format!("{balancer}/load_balancer_type"));
            if let Some(kind) = kind.filter(|kind| kind["name"] == "lb21") {
                kind["deprecation"] = json!({"unavailable_after": "2030-01-01T00:00:00Z"});
            }
        }
    };
    let retirement = Fault::on("GET", "/load_balancers*", Effect::Rewrite(retire_lb21));
    cluster.hetzner.inject(retirement.always());
    scene
        .meets(Reason::LoadBalancerTypeDeprecated, "`type`")
        .await;
    cluster.kube.annotate("web", "type", Some("lb31")).await;
    scene.clears(Reason::LoadBalancerTypeDeprecated).await;
}

#[tokio::test]
async fn a_refused_creation_gets_room_and_a_refused_deletion_is_given_up() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let unneeded = cluster.foreign_balancer("unneeded", &[]);
    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 1);
    cluster.kube.add_service(web()).await;
    let path = format!("/load_balancers/{}", unneeded["id"]);
    let fix = async { cluster.api("DELETE", &path, Value::Null) };
    scene
        .is_mended_by(
            Reason::SyncLoadBalancerFailed,
            "hcloud load-balancer delete",
            fix,
        )
        .await;
    let balancer = cluster.served("web").await;

    let refusal = Effect::Error(422, "invalid_input");
    cluster
        .hetzner
        .inject(Fault::on("DELETE", "/load_balancers/*", refusal).always());
    cluster.kube.delete_service("web").await;
    scene
        .is_mended_by_setting(
            Reason::DeleteLoadBalancerFailed,
            "web",
            "hccmd/retain",
            "true",
        )
        .await;
    eventually("web is gone", async || {
        cluster.kube.service("web").await.is_none()
    })
    .await;
    assert_eq!(ports(&cluster.current(&balancer)), [0; 0]);
}

#[tokio::test]
async fn a_change_by_hand_is_put_in_the_annotations() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let balancer = cluster
        .serve(web().annotation("algorithm-type", "round_robin"))
        .await;
    cluster.quiet().await;
    let by_hand = || {
        cluster.act(
            &balancer,
            "change_algorithm",
            json!({"type": "least_connections"}),
        )
    };
    by_hand();
    // It is over once it is undone, so only an Event tells of it.
    let reason = Reason::LoadBalancerDrift;
    cluster.told("web", reason.name(), "").await;
    assert!(reason.row().fix.contains("the Service's annotations"));

    cluster
        .kube
        .annotate("web", "algorithm-type", Some("least_connections"))
        .await;
    let is_changed = |now: &Value| now["algorithm"]["type"] == "least_connections";
    cluster
        .until(&balancer, "the algorithm is changed", is_changed)
        .await;
    cluster.quiet().await;
    cluster.clear_requests();
    cluster.reread("/load_balancers").await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn anothers_load_balancer_is_taken_over_and_a_duplicate_deleted() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    let label = |balancer: &Value, labels: Value| {
        let path = format!("/load_balancers/{}", balancer["id"]);
        cluster.api("PUT", &path, json!({"labels": labels}));
        path
    };
    label(
        &cluster.foreign_balancer("edge", &[]),
        json!({"hccmd/cluster": "old"}),
    );
    let service = cluster.kube.add_service(edge("web", 80)).await;
    scene
        .is_mended_by_setting(
            Reason::LoadBalancerNotOurs,
            "web",
            "hccmd/take-over-from",
            "old",
        )
        .await;
    cluster.served("web").await;

    let uid = &service["metadata"]["uid"];
    let twin = label(
        &cluster.foreign_balancer("twin", &[]),
        json!({UID_LABEL: uid}),
    );
    let fix = async { cluster.api("DELETE", &twin, Value::Null) };
    scene
        .is_mended_by(
            Reason::DuplicateLoadBalancer,
            "hcloud load-balancer delete",
            fix,
        )
        .await;
}

#[tokio::test]
async fn an_adopted_one_is_changed_by_its_owner() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let balancer = cluster.foreign_balancer("edge", &[]);
    let target = json!({"type": "server", "server": {"id": n1}});
    cluster.act(&balancer, "add_target", target.clone());
    let scene = Scene::of(cluster, "");
    let cluster = &scene.cluster;
    let service = edge("web", 80)
        .annotation("use-private-ip", "true")
        .annotation("algorithm-type", "least_connections");
    cluster.serve(service).await;

    let algorithm = json!({"type": "least_connections"});
    let fix = async { cluster.act(&balancer, "change_algorithm", algorithm) };
    scene
        .is_mended_by(
            Reason::SettingNotApplied,
            "where the load balancer is managed",
            fix,
        )
        .await;
    let fix = async { cluster.act(&balancer, "remove_target", target) };
    scene
        .is_mended_by(Reason::ForeignTargetsDiffer, "remove-target", fix)
        .await;
}

#[tokio::test]
async fn a_paused_switch_is_set_back() {
    let (cluster, servers) = Cluster::with_nodes::<2>().await;
    let scene = Scene::of(cluster, "");
    let cluster = &scene.cluster;
    let balancer = cluster.serve(web()).await;
    let id = balancer["id"].as_u64().unwrap();
    cluster.hetzner.set_target_health(id, servers[1], "healthy");
    cluster
        .hetzner
        .configure(|options| options.health_delay = Duration::from_secs(3600));
    cluster
        .kube
        .annotate("web", "use-private-ip", Some("true"))
        .await;
    let is_begun = |now: &Value| private_targets(now) == 1;
    cluster.until(&balancer, "one is switched", is_begun).await;
    cluster
        .hetzner
        .set_target_health(id, servers[0], "unhealthy");
    scene
        .is_mended_by_setting(Reason::TargetSwitchPaused, "web", "use-private-ip", "false")
        .await;
}
