//! What a lasting failure costs, and that all resumes once it has passed.

use std::collections::BTreeSet;

use hetzner_simulator::LoggedRequest;

use super::{assert_at_most, crowded, requests};
use crate::support::*;

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("web-{number}")).collect()
}

async fn add_services(cluster: &Cluster, names: &[String]) {
    for name in names {
        cluster.kube.add_service(ServiceSpec::new(name)).await;
    }
}

async fn join_one_by_one(cluster: &Cluster, numbers: std::ops::RangeInclusive<usize>) -> Vec<u64> {
    let mut servers = Vec::new();
    for n in numbers {
        servers.push(cluster.join(n).await);
        cluster.initialised(&format!("n{n}")).await;
    }
    servers
}

async fn join_robot(cluster: &Cluster, name: &str) {
    let number = cluster.hetzner.add_robot_server(RobotSpec::new(name));
    let node = NodeSpec::new(name).provider_id(&format!("hrobot://{number}"));
    cluster.kube.add_node(node).await;
}

#[tokio::test]
async fn a_limit_is_probed_by_one_request_and_all_resume_when_it_is_raised() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 0);
    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;
    cluster.clear_requests();
    let names = names(40);
    add_services(&cluster, &names).await;
    join_one_by_one(&cluster, 2..=10).await;
    for name in &names {
        cluster
            .told(name, "SyncLoadBalancerFailed", "raise the limit")
            .await;
    }
    assert_at_most(&cluster, 45);

    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 40);
    for name in &names {
        cluster.served(name).await;
    }
}

#[tokio::test]
async fn an_edit_is_tried_without_waiting_for_the_probe() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 0);
    let _daemon = cluster.hccmd().spawn();
    add_services(&cluster, &names(5)).await;
    cluster
        .told("web-4", "SyncLoadBalancerFailed", "raise the limit")
        .await;
    cluster.quiet().await;

    // Probes are at least 5 s apart, so they cannot have made all of these.
    for name in ["one", "two", "three", "four", "five", "six"].map(|name| format!("edit-{name}")) {
        cluster.kube.annotate("web-4", "name", Some(&name)).await;
        eventually("the edit is tried", async || {
            let writes = cluster.hetzner.writes();
            writes.iter().any(|write| write.body["name"] == name)
        })
        .await;
    }
    let for_others = |write: &LoggedRequest| !text(&write.body["name"]).starts_with("edit-");
    let probes = cluster
        .hetzner
        .writes()
        .iter()
        .filter(|write| for_others(write))
        .count();
    assert!(probes <= 5 + 2, "{probes}");
}

#[tokio::test]
async fn a_read_only_token_is_said_once_and_probed_by_one_request() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let names = names(10);
    add_services(&cluster, &names).await;
    let mut balancers = Vec::new();
    for name in &names {
        balancers.push(cluster.served(name).await);
    }
    cluster.quiet().await;
    cluster.hetzner.set_token_read_only(true);
    cluster.clear_requests();

    let mut servers = vec![n1];
    servers.extend(join_one_by_one(&cluster, 2..=11).await);
    cluster
        .told("web-0", "SyncLoadBalancerFailed", "The token is read-only")
        .await;
    cluster.quiet().await;
    assert_at_most(&cluster, 60);
    let events = cluster.kube.events("web-0").await.into_iter();
    let warnings: BTreeSet<String> = events
        .filter(|event| event.kind == "Warning")
        .map(|event| event.message)
        .collect();
    assert_eq!(warnings.len(), 1, "{warnings:#?}");
    assert!(daemon.http_get("/readyz").await.1.contains("read-only"));

    cluster.hetzner.set_token_read_only(false);
    for balancer in &balancers {
        cluster.until_targets(balancer, &servers).await;
    }
    assert_eq!(daemon.http_get("/readyz").await.0, 200);
}

#[tokio::test]
async fn a_change_of_nodes_retries_no_refused_service() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let refusal = Effect::Error(422, "invalid_input");
    cluster
        .hetzner
        .inject(Fault::on("POST", "/load_balancers", refusal).always());
    let _daemon = cluster.hccmd().spawn();
    let names = names(10);
    add_services(&cluster, &names).await;
    for name in &names {
        cluster
            .told(name, "SyncLoadBalancerFailed", "invalid_input")
            .await;
    }
    cluster.quiet().await;
    cluster.clear_requests();

    join_one_by_one(&cluster, 2..=11).await;
    cluster.quiet().await;
    // One round of retries may fall due meanwhile; ten Nodes would have made ten.
    let retries = cluster.count("POST", "/load_balancers");
    assert!(retries < 2 * names.len(), "{retries}");
}

#[tokio::test]
async fn an_outage_is_probed_by_one_read_and_all_resume_after_it() {
    let (cluster, _) = crowded::<1>().await;
    let _daemon = cluster.hccmd().spawn();
    cluster.initialised("n1").await;
    cluster.quiet().await;
    let outage = Effect::Error(503, "unavailable");
    cluster.hetzner.inject(Fault::on("*", "*", outage).always());
    cluster.clear_requests();
    for n in 2..=13 {
        cluster.join(n).await;
    }
    cluster
        .told("n13", "InstanceLookupFailed", "unavailable")
        .await;

    // Each by itself would ask five times in the 8 s that this many probes take.
    eventually("the outage is probed", async || {
        cluster.count("GET", "/servers") >= 12 + 4
    })
    .await;
    cluster.hetzner.clear_faults();
    let failed = cluster.count("GET", "/servers");
    cluster.initialised("n13").await;
    cluster.initialised("n2").await;
    assert!(failed <= 12 + 6, "{failed}");
}

#[tokio::test]
async fn the_labels_of_a_robot_node_that_is_down_cost_no_request() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    join_robot(&cluster, "metal").await;
    let _daemon = cluster.hccmd().robot().spawn();
    cluster.initialised("metal").await;
    cluster.kube.set_ready("metal", false).await;
    eventually("its power is read", async || {
        requests(&cluster, Api::Robot)
            .iter()
            .any(|one| one.contains("/reset/"))
    })
    .await;
    cluster.clear_requests();

    for tick in 0..10 {
        let labels = json!({"metadata": {"labels": {"tick": tick.to_string()}}});
        cluster.kube.patch_node("metal", labels).await;
        cluster.quiet().await;
    }
    // The list that the turn asked for, and one poll of each kind.
    let made = requests(&cluster, Api::Robot);
    assert!(made.len() <= 3, "{made:#?}");
}

#[tokio::test]
async fn a_cloud_node_is_deleted_while_robot_hangs() {
    let (cluster, [n1, _]) = Cluster::with_nodes().await;
    let names: Vec<String> = (0..10).map(|number| format!("metal-{number}")).collect();
    for name in &names {
        join_robot(&cluster, name).await;
    }
    // No request to Robot ends within the test.
    let launch = cluster
        .hccmd()
        .robot()
        .config("hetzner.request_timeout = '5m'");
    let _daemon = launch.spawn();
    for name in &names {
        cluster.initialised(name).await;
    }
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Hang).api(Api::Robot).always());
    for name in &names {
        cluster.kube.set_ready(name, false).await;
    }
    cluster.quiet().await;

    cluster.hetzner.delete_server(n1);
    cluster.kube.set_ready("n1", false).await;
    cluster.node_gone("n1").await;
}

#[tokio::test]
async fn a_403_from_robot_is_taken_for_a_wrong_password() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.behaviour.robot_bad_login_is_403 = true);
    join_robot(&cluster, "metal").await;
    let launch = cluster.hccmd().robot().env("ROBOT_PASSWORD", "wrong");
    let _daemon = launch.env("ROBOT_CACHE_TIMEOUT", "1s").spawn();

    cluster
        .told("metal", "InstanceLookupFailed", "Check ROBOT_USER")
        .await;
    cluster.serve(web()).await;
    cluster.quiet().await;
    assert_eq!(requests(&cluster, Api::Robot).len(), 1);
    assert!(!cluster.hetzner.robot_blocked());
}

#[tokio::test]
async fn an_empty_bucket_of_actions_holds_up_no_read_and_no_creation() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().hurried().spawn();
    cluster.initialised("n1").await;
    cluster.hetzner.set_remaining_action_budget(0);
    cluster.serve(web()).await;

    // Routine reads would wait for minutes if the other bucket's headers counted for them.
    cluster.reread("/load_balancers").await;
    let metrics = daemon.http_get("/metrics").await.1;
    let level = |name: &str| {
        let mut values = metrics.lines().filter_map(|line| line.strip_prefix(name));
        values.next().unwrap().trim().parse::<u32>().unwrap()
    };
    assert!(level("hccmd_action_budget_remaining ") < 100);
    assert!(level("hccmd_budget_remaining ") > 3000);
}

#[tokio::test]
async fn thousands_of_unknown_annotations_make_a_few_warnings() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let unknown = (0..2500).map(|number| format!("unknown-{number}"));
    let service = unknown.fold(web(), |service, key| service.annotation(&key, "x"));
    let balancer = cluster.serve(service).await;
    cluster.told("web", "UnknownAnnotation", "2490 more").await;

    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    let events = cluster.kube.events("web").await;
    assert!(events.len() <= 15, "{events:#?}");
}
