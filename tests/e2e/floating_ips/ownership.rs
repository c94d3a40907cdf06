//! Whose an address is.

use crate::support::*;

#[tokio::test]
async fn one_that_a_server_outside_the_cluster_holds_is_never_taken() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let stranger = cluster.server("stranger", "10.0.0.50");
    let id = cluster.hetzner.add_floating_ip("front", "ipv4", "fsn1");
    cluster.hetzner.assign_floating_ip(id, Some(stranger));
    let _daemon = cluster.agentless().spawn();
    let asked = json!({"loadBalancerIP": cluster.hetzner.floating_ips()[0]["ip"]});
    cluster.kube.add_service(floating("web").spec(asked)).await;
    cluster
        .told("web", "FloatingIPUnusable", "hcloud floating-ip unassign")
        .await;
    assert_eq!(cluster.published("web").await, [""; 0]);

    cluster.hetzner.assign_floating_ip(id, None);
    assert_eq!(cluster.held("web").await["server"], n1);
    cluster.quiet().await;
    cluster.clear_requests();
    cluster.hetzner.assign_floating_ip(id, Some(stranger));
    cluster.reread("/floating_ips").await;
    cluster.remove_service("web").await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_move_that_was_planned_from_an_old_list_takes_nothing_from_a_stranger() {
    let (cluster, _) = Cluster::with_nodes::<2>().await;
    let stranger = cluster.server("stranger", "10.0.0.50");
    let _daemon = cluster.routed().config(NO_AGENTS).spawn();
    let ip = cluster.hold(floating("web")).await;
    cluster.quiet().await;
    cluster.clear_requests();
    cluster
        .hetzner
        .assign_floating_ip(ip["id"].as_u64().unwrap(), Some(stranger));
    let holder = cluster.hetzner.server(ip["server"].as_u64().unwrap());
    cluster.kube.set_ready(&text(&holder["name"]), false).await;
    cluster
        .told("web", "FloatingIPUnusable", "never taken")
        .await;
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn services_share_an_address_on_different_ports_and_by_invitation() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.agentless().spawn();
    let ip = cluster.hold(floating("tcp").port(53)).await;
    let joining = |name: &str| floating(name).annotation(NAMED, &address_of(&ip));
    assert_eq!(cluster.hold(joining("udp").udp_port(53)).await, ip);

    cluster.kube.add_service(joining("rival").port(53)).await;
    cluster.told("rival", "PortConflict", "53/TCP").await;
    cluster
        .kube
        .add_service(joining("team/mail").port(25))
        .await;
    cluster
        .told("team/mail", "FloatingIPUnusable", "hccmd/share-with=team")
        .await;
    cluster
        .kube
        .annotate("udp", "hccmd/share-with", Some("team"))
        .await;
    assert_eq!(cluster.held("team/mail").await["id"], ip["id"]);
    assert_eq!(cluster.published("rival").await, [""; 0]);

    cluster.remove_service("tcp").await;
    assert_eq!(cluster.held("rival").await["id"], ip["id"]);
    cluster.kube.annotate("udp", "hccmd/share-with", None).await;
    eventually("the guest has lost it", async || {
        cluster.published("team/mail").await.is_empty()
    })
    .await;
    for service in ["team/mail", "udp"] {
        cluster.remove_service(service).await;
        assert_eq!(cluster.held("rival").await["id"], ip["id"]);
    }
    cluster.remove_service("rival").await;
    assert_eq!(cluster.hetzner.floating_ips(), [Value::Null; 0]);
}

#[tokio::test]
async fn a_renamed_cluster_keeps_its_traffic_and_changes_nothing_until_it_takes_over() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let named = |name: &str| cluster.agentless().arg(&format!("--cluster-name={name}"));
    let daemon = named("prod").spawn();
    let ip = cluster.hold(floating("web")).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.clear_requests();

    let _daemon = named("porsd").spawn();
    cluster
        .told("web", "FloatingIPUnusable", "hccmd/take-over-from=prod")
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert_eq!(cluster.held("web").await, ip);

    cluster
        .kube
        .annotate("web", "hccmd/take-over-from", Some("prod"))
        .await;
    eventually("it is relabelled", async || {
        cluster.held("web").await["labels"]["hccmd/cluster"] == "porsd"
    })
    .await;
    assert_eq!(cluster.count("POST", "/floating_ips"), 0);
}

#[tokio::test]
async fn a_lost_ledger_and_stripped_labels_cost_no_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.agentless().spawn();
    let ip = cluster.hold(floating("web")).await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.kube.delete(LEDGER).await;
    let path = format!("/floating_ips/{}", ip["id"]);
    cluster.api("PUT", &path, json!({"name": "terraform's", "labels": {}}));
    cluster.clear_requests();

    let _daemon = cluster.agentless().spawn();
    cluster.reread("/floating_ips").await;
    cluster.quiet().await;
    assert_eq!(cluster.held("web").await["id"], ip["id"]);
    assert_eq!(cluster.hetzner.writes().len(), 0);
    cluster.remove_service("web").await;
    assert!(
        cluster.floating_ip(&ip["id"]).is_some(),
        "whoever stripped it owns it"
    );
}
