//! In a project that is too large to list, all that is ours is still found.

use super::{assert_nothing_listed, crowded, whole_lists};
use crate::support::*;

#[tokio::test]
async fn a_server_of_another_name_takes_one_list() {
    let (cluster, [_]) = crowded().await;
    let _daemon = cluster.routed().spawn();
    cluster.initialised("n1").await;

    let server = cluster.server("worker", "10.0.0.50");
    let node = NodeSpec::new("talos-abc").node_ip("10.0.0.50");
    cluster.kube.add_node(node).await;
    let node = cluster.initialised("talos-abc").await;
    assert_eq!(node["spec"]["providerID"], format!("hcloud://{server}"));
    cluster.quiet().await;
    assert_eq!(whole_lists(&cluster, "/servers"), 1);
}

#[tokio::test]
async fn a_name_that_looks_like_a_query_stays_a_name() {
    let (cluster, [_]) = crowded().await;
    let name = "a b+c&label_selector=x#%41";
    let made = cluster.foreign_balancer(name, &[]);
    let _daemon = cluster.hccmd().spawn();
    let served = cluster.serve(web().annotation("name", name)).await;
    assert_eq!(served["id"], made["id"]);
    assert_eq!(cluster.count("POST", "/load_balancers"), 0);
}

#[tokio::test]
async fn a_restart_writes_and_lists_nothing() {
    let (cluster, [_, _]) = crowded().await;
    cluster.foreign_balancer("edge", &[6443]);
    let daemon = cluster.routed().spawn();
    cluster.serve(web()).await;
    cluster.serve(edge("first", 80)).await;
    cluster.serve(edge("second", 81)).await;
    cluster.assert_converged(daemon, cluster.routed()).await;
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn without_the_ledger_a_load_balancer_is_found_by_label_name_or_address() {
    for (keeps_uid, keeps_name, lists) in [(true, false, 0), (false, true, 0), (false, false, 1)] {
        let (cluster, [n1]) = crowded().await;
        let daemon = cluster.hccmd().spawn();
        let balancer = cluster.serve(web()).await;
        cluster.quiet().await;
        daemon.stop().await;
        cluster.kube.delete(LEDGER).await;
        let mut change = json!({"labels": {}});
        if keeps_uid {
            change["labels"][UID_LABEL] = balancer["labels"][UID_LABEL].clone();
        }
        if !keeps_name {
            change["name"] = json!("renamed");
        }
        cluster.api(
            "PUT",
            &format!("/load_balancers/{}", balancer["id"]),
            change,
        );
        cluster.clear_requests();

        let n2 = cluster.join(2).await;
        let _daemon = cluster.hccmd().spawn();
        cluster.until_targets(&balancer, &[n1, n2]).await;
        assert_eq!(cluster.count("POST", "/load_balancers"), 0);
        assert_eq!(whole_lists(&cluster, "/load_balancers"), lists);
    }
}

#[tokio::test]
async fn a_retained_load_balancer_goes_back_to_its_namesake() {
    let (cluster, [_]) = crowded().await;
    let daemon = cluster.hccmd().spawn();
    let kept = cluster
        .serve(web().annotation("hccmd/retain", "true"))
        .await;
    cluster.remove_service("web").await;
    cluster.quiet().await;
    daemon.stop().await;
    cluster.kube.delete(LEDGER).await;

    let _daemon = cluster.hccmd().spawn();
    assert_eq!(cluster.serve(web()).await["id"], kept["id"]);
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn the_target_of_a_node_that_left_while_hccmd_was_down_is_removed() {
    let (cluster, [n1, _]) = crowded().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    daemon.stop().await;
    cluster.kube.delete_node("n2").await;

    let _daemon = cluster.hccmd().spawn();
    cluster.until_targets(&balancer, &[n1]).await;
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn a_route_stays_while_a_server_that_is_no_node_holds_its_gateway() {
    let (cluster, [_]) = crowded().await;
    let gateway = cluster.server("vpn", "10.0.0.99");
    let route = json!({"destination": "10.244.200.0/24", "gateway": "10.0.0.99"});
    let path = format!("/networks/{}/actions/add_route", cluster.network);
    cluster.api("POST", &path, route);
    let _daemon = cluster.routed().hurried().spawn();
    let own = ("10.244.1.0/24", "10.0.0.11");
    cluster.reread(&format!("/servers/{gateway}")).await;
    cluster
        .until_routes(&[own, ("10.244.200.0/24", "10.0.0.99")])
        .await;

    cluster.hetzner.delete_server(gateway);
    cluster.until_routes(&[own]).await;
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn an_address_that_a_stranger_holds_is_refused_with_its_name() {
    let (cluster, [_]) = crowded().await;
    cluster.server("database", "10.0.0.99");
    let _daemon = cluster.routed().spawn();
    let service = web().annotation("private-ipv4", "10.0.0.99");
    cluster.kube.add_service(service).await;
    cluster
        .told("web", "SyncLoadBalancerFailed", "database")
        .await;
    assert_eq!(cluster.count("POST", "/load_balancers"), 0);
}

#[tokio::test]
async fn the_commands_see_what_the_daemon_does() {
    let (cluster, [_]) = crowded().await;
    let daemon = cluster.routed().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    daemon.stop().await;

    let status = cluster.routed().arg("status").output().await;
    assert!(
        status.stdout.contains(&text(&balancer["name"])),
        "{}",
        status.stdout
    );
    let plan = cluster.routed().arg("plan").output().await;
    assert_eq!(plan.code, Some(0), "{}", plan.stdout);
    assert_nothing_listed(&cluster);
}
