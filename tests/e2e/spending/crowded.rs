//! What each piece of work costs in a project that others have filled.

use super::{assert_at_most, assert_nothing_listed, crowd, crowded, whole_lists};
use crate::support::*;

#[tokio::test]
async fn a_node_that_starts_slowly_costs_at_most_three_requests() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    crowd(&cluster, 300, 0);
    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;
    cluster.quiet().await;
    cluster.clear_requests();

    let mut last = 0;
    for n in 2..=10 {
        let name = format!("n{n}");
        last = cluster.server(&name, &format!("10.0.0.{}", 10 + n));
        cluster
            .kube
            .add_node(NodeSpec::new(&name).not_ready())
            .await;
        cluster.initialised(&name).await;
    }
    eventually("the last server is looked at again", async || {
        cluster.count("GET", &format!("/servers/{last}")) > 0
            || whole_lists(&cluster, "/servers") > 0
    })
    .await;
    for n in 2..=10 {
        cluster.kube.set_ready(&format!("n{n}"), true).await;
    }
    cluster.quiet().await;
    assert_at_most(&cluster, 3 * 9);
}

#[tokio::test]
async fn a_node_joins_a_load_balancer_in_eight_requests() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    crowd(&cluster, 2000, 500);
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    assert_nothing_listed(&cluster);
    cluster.clear_requests();

    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    cluster.quiet().await;
    assert_at_most(&cluster, 8);
}

#[tokio::test]
async fn at_rest_an_hour_costs_150_requests() {
    let (cluster, _) = crowded::<10>().await;
    // A minute passes in a second.
    let launch = cluster
        .routed()
        .env("HCCMD_LOAD_BALANCERS_DRIFT_PERIOD", "1")
        .env("HCCMD_NODES_REFRESH_PERIOD", "5");
    let _daemon = launch.spawn();
    for name in ["a", "b", "c"] {
        cluster.serve(ServiceSpec::new(name)).await;
    }
    cluster.quiet().await;
    cluster.clear_requests();

    eventually("half an hour's drift checks are made", async || {
        cluster.count("GET", "/load_balancers") >= 30
    })
    .await;
    assert_at_most(&cluster, 150 / 2);
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn a_low_budget_goes_to_a_new_service_and_not_to_a_node_that_is_down() {
    let (cluster, _) = crowded::<3>().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster.initialised("n1").await;
    cluster.quiet().await;
    cluster.hetzner.set_remaining_budget(100);
    cluster.clear_requests();

    cluster.kube.set_ready("n1", false).await;
    cluster.serve(web()).await;
    cluster.quiet().await;
    assert_at_most(&cluster, 20);
}

#[tokio::test]
async fn many_new_nodes_share_one_list() {
    let (cluster, _) = Cluster::with_nodes::<30>().await;
    crowd(&cluster, 100, 0);
    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n30").await;
    cluster.quiet().await;
    assert_eq!(cluster.count("GET", "/servers"), 1 + 3);
}

#[tokio::test]
async fn drift_is_mended_whatever_labels_the_load_balancer_has() {
    let (cluster, [n1]) = crowded().await;
    cluster.foreign_balancer("edge", &[]);
    let _daemon = cluster.hccmd().hurried().spawn();
    let own = cluster.serve(web()).await;
    let adopted = cluster.serve(edge("guest", 81)).await;
    let as_hccms = cluster.serve(ServiceSpec::new("old")).await;
    let labels = json!({"labels": {UID_LABEL: as_hccms["labels"][UID_LABEL]}});
    cluster.api(
        "PUT",
        &format!("/load_balancers/{}", as_hccms["id"]),
        labels,
    );

    for balancer in [own, adopted, as_hccms] {
        cluster.until_targets(&balancer, &[n1]).await;
        cluster.quiet().await;
        let target = json!({"type": "server", "server": {"id": n1}});
        cluster.act(&balancer, "remove_target", target);
        cluster.until_targets(&balancer, &[n1]).await;
    }
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn a_deleted_servers_node_and_route_go_without_a_list() {
    let (cluster, [n1, _]) = crowded().await;
    let _daemon = cluster.routed().spawn();
    let second = ("10.244.2.0/24", "10.0.0.12");
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11"), second])
        .await;

    cluster.hetzner.delete_server(n1);
    cluster.kube.set_ready("n1", false).await;
    cluster.node_gone("n1").await;
    cluster.until_routes(&[second]).await;
    assert_nothing_listed(&cluster);
}

#[tokio::test]
async fn a_project_that_grows_under_the_daemon_is_no_longer_listed() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    crowd(&cluster, 980, 480);
    cluster.reread("/load_balancers").await;

    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 481);
    assert_nothing_listed(&cluster);
}
