//! One test for each procedure, with what it says of the addresses. `stored_format` has the upgrade
//! from an earlier release's marks.

use super::{named, names, run, with_certificate};
use crate::support::*;

const TAKE_OVER: &str = "HCCMD_LOAD_BALANCERS_TAKE_OVER_FROM";

fn address(balancer: &Value) -> String {
    text(&balancer["public_net"]["ipv4"]["ip"])
}

fn retained(name: &str) -> ServiceSpec {
    ServiceSpec::new(name).annotation("hccmd/retain", "true")
}

/// Another Kubernetes, and a daemon for it in the same project.
async fn second_cluster(first: &Cluster, node: &str, name: &str) -> (World, Launch) {
    let world = World::start(HCCMD).await;
    let range = format!("10.244.{}.0/24", &node[1..]);
    world
        .kube
        .add_node(NodeSpec::new(node).pod_cidr(&range))
        .await;
    let launch = named(first, name).env("KUBECONFIG", world.kubeconfig());
    (world, launch)
}

async fn address_in(world: &World, service: ServiceSpec) -> String {
    let name = text(&world.kube.add_service(service).await["metadata"]["name"]);
    eventually(&format!("{name} has an address"), async || {
        let published = ingress(&world.kube.service(&name).await?);
        Some(text(&published.first()?["ip"]))
    })
    .await
}

#[tokio::test]
async fn an_upgrade_host_by_host_writes_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let first = named(&cluster, "prod").spawn();
    let balancer = cluster.serve(web()).await;
    let second = named(&cluster, "prod").spawn();
    second.logged("standing by").await;
    cluster.quiet().await;
    cluster.clear_requests();

    assert_eq!(
        named(&cluster, "prod").arg("plan").output().await.code,
        Some(0)
    );
    let mut upgraded = Vec::new();
    for old in [first, second] {
        assert_eq!(old.stop().await, Some(0));
        upgraded.push(named(&cluster, "prod").spawn());
    }
    let leads = async || upgraded.iter().any(|one| one.log().contains("leading"));
    eventually("a new one leads", leads).await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert_eq!(cluster.ingress("web").await[0]["ip"], address(&balancer));
    assert_eq!(
        named(&cluster, "prod").arg("doctor").output().await.code,
        Some(0)
    );
}

#[tokio::test]
async fn a_restore_of_etcd_loses_only_what_was_deleted_and_not_retained() {
    let cluster = Cluster::of(World::private(HCCMD).await);
    cluster.join(1).await;
    let daemon = named(&cluster, "prod").hurried().spawn();
    let stays = cluster.serve(ServiceSpec::new("stays")).await;
    let kept = cluster.serve(retained("kept")).await;
    let deleted = cluster.serve(ServiceSpec::new("deleted")).await;
    cluster.quiet().await;
    cluster.back_up_etcd();
    cluster.remove_service("kept").await;
    cluster.remove_service("deleted").await;
    let newer = || ServiceSpec::new("newer").annotation("name", "newer");
    let made_since = cluster.serve(newer()).await;
    cluster.quiet().await;

    daemon.stop().await;
    cluster.stop_api_server();
    cluster.restore_etcd();
    cluster.start_api_server().await;
    let _daemon = named(&cluster, "prod")
        .hurried()
        .env(TAKE_OVER, "prod")
        .spawn();
    assert_eq!(cluster.served("stays").await["id"], stays["id"]);
    assert_eq!(cluster.served("kept").await["id"], kept["id"]);
    assert_ne!(address(&cluster.served("deleted").await), address(&deleted));
    cluster.quiet().await;
    let inventory = named(&cluster, "prod")
        .arg("inventory")
        .output()
        .await
        .stdout;
    let unused: Vec<&str> = inventory
        .lines()
        .filter(|line| line.contains("UNUSED"))
        .collect();
    assert!(
        unused.len() == 1 && unused[0].contains("newer"),
        "{inventory}"
    );
    assert_eq!(address_in(&cluster, newer()).await, address(&made_since));
}

#[tokio::test]
async fn a_rebuilt_cluster_gets_back_what_is_named_or_retained() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let daemon = named(&cluster, "prod").spawn();
    let services = || [edge("named", 80), retained("retained"), web()];
    let mut before = Vec::new();
    for service in services() {
        before.push(address(&cluster.serve(service).await));
    }
    cluster.quiet().await;
    daemon.kill();
    cluster.hetzner.delete_server(n1);

    let rebuilt = cluster.server("n1", "10.0.0.21");
    let (world, launch) = second_cluster(&cluster, "n1", "prod").await;
    let _daemon = launch.env(TAKE_OVER, "prod").spawn();
    let mut is_same = Vec::new();
    for (service, old) in services().into_iter().zip(before) {
        is_same.push(address_in(&world, service).await == old);
    }
    assert_eq!(is_same, [true, true, false]);
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.21")])
        .await;
    cluster
        .until_targets(&cluster.hetzner.load_balancers()[0], &[rebuilt])
        .await;
}

#[tokio::test]
async fn an_address_moves_to_another_cluster_with_its_load_balancer_or_as_a_primary_ip() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("front", "fsn1", "192.0.2.7");
    let _old = named(&cluster, "old").spawn();
    let by_ip = || ServiceSpec::new("shop").annotation("public-net-ipv4", "front");
    cluster.serve(by_ip()).await;
    let balancer = cluster.serve(edge("web", 80)).await;
    let n2 = cluster.server("n2", "10.0.0.12");
    let (world, launch) = second_cluster(&cluster, "n2", "new").await;
    let _new = launch.hurried().spawn();

    let leave = async {
        let waits = async || !world.kube.events("shop").await.is_empty();
        eventually("the new Service waits", waits).await;
        cluster.remove_service("shop").await;
    };
    let (moved, ()) = tokio::join!(address_in(&world, by_ip()), leave);
    assert_eq!(moved, "192.0.2.7");

    cluster
        .kube
        .annotate("web", "hccmd/retain", Some("true"))
        .await;
    cluster.remove_service("web").await;
    let heir = edge("web", 80).annotation("hccmd/take-over-from", "old");
    assert_eq!(address_in(&world, heir).await, address(&balancer));
    let now = cluster.until_targets(&balancer, &[n2]).await;
    assert_eq!(now["labels"]["hccmd/cluster"], "new");
}

#[tokio::test]
async fn a_teardown_leaves_nothing_whether_the_services_or_the_servers_go_first() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let daemon = named(&cluster, "prod").spawn();
    for name in ["first", "forgotten"] {
        cluster.serve(with_certificate(name)).await;
    }
    cluster.remove_service("first").await;
    assert_eq!(names(cluster.hetzner.load_balancers()), ["forgotten"]);
    daemon.kill();
    cluster.hetzner.delete_server(n1);

    let finished = run(&cluster, "cleanup --cluster-name prod --yes").await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert!(
        run(&cluster, "inventory")
            .await
            .stdout
            .contains("Nothing was found")
    );
    assert_eq!(
        cluster.hetzner.network(cluster.network)["load_balancers"],
        json!([])
    );
    cluster.api(
        "DELETE",
        &format!("/networks/{}", cluster.network),
        Value::Null,
    );
}
