//! Edits by hand, turning it off, and what the commands make of it.

use super::*;

async fn run(cluster: &Cluster, words: &str) -> rig::Finished {
    let launch = cluster
        .firewalled()
        .env("KUBECONFIG", cluster.admin_kubeconfig());
    words.split(' ').fold(launch, Launch::arg).output().await
}

async fn drift_events(cluster: &Cluster) -> usize {
    let events = [
        cluster.kube.events("web").await,
        cluster.kube.events("n1").await,
    ]
    .concat();
    events
        .iter()
        .filter(|event| event.reason == "FirewallDrift")
        .count()
}

#[tokio::test]
async fn it_is_off_until_asked_for_and_spends_nothing() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    let requests = cluster.hetzner.requests();
    assert!(!requests.iter().any(|one| one.path.contains("firewalls")));
}

#[tokio::test]
async fn each_edit_by_hand_is_undone_with_an_event() {
    for edit in [
        "add", "clear", "outbound", "take off", "stranger", "unlabel", "delete",
    ] {
        let (cluster, [n1], _) = Cluster::behind_a_firewall().await;
        let stranger = cluster.server("stranger", "10.0.0.50");
        let _daemon = cluster.firewalled().spawn();
        let balancer = cluster.serve(web().spec(on_node_port(30_001))).await;
        let firewall = cluster.until_covered(&[n1]).await;
        cluster.quiet().await;
        assert_eq!(drift_events(&cluster).await, 0);

        let id = firewall["id"].as_u64().unwrap();
        let path = format!("/firewalls/{id}");
        let set = |rules: Value| {
            drop(cluster.api(
                "POST",
                &format!("{path}/actions/set_rules"),
                json!({"rules": rules}),
            ))
        };
        let shift =
            |action, server| drop(cluster.hetzner.move_firewall(id, action, server).unwrap());
        let own = &firewall["rules"][0];
        match edit {
            "add" => set(
                json!([own, {"direction": "in", "protocol": "tcp", "port": "5432", "source_ips": ["0.0.0.0/0"]}]),
            ),
            "clear" => set(json!([])),
            "outbound" => set(
                json!([own, {"direction": "out", "protocol": "icmp", "destination_ips": ["::/0"]}]),
            ),
            "take off" => shift("remove_from", n1),
            "stranger" => shift("apply_to", stranger),
            "unlabel" => drop(cluster.api("PUT", &path, json!({"labels": {}}))),
            _ => {
                shift("remove_from", n1);
                cluster.api("DELETE", &path, Value::Null);
            }
        }
        eventually(&format!("an Event for {edit}"), async || {
            drift_events(&cluster).await > 0
        })
        .await;
        cluster.until_rules(&[rule_for(&balancer, 30_001)]).await;
        cluster.until_covered(&[n1]).await;
        assert_eq!(cluster.hetzner.firewalls().len(), 2, "{edit}");
    }
}

#[tokio::test]
async fn a_lost_reply_makes_no_second_one_and_turning_it_off_removes_it() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    for path in [
        "/firewalls",
        SET_RULES,
        "/firewalls/*/actions/remove_from_resources",
    ] {
        cluster
            .hetzner
            .inject(Fault::on("POST", path, Effect::LoseReply));
    }
    let daemon = cluster.firewalled().spawn();
    cluster.serve(web()).await;
    cluster.until_covered(&[n1]).await;
    assert_eq!(cluster.hetzner.firewalls().len(), 2);
    daemon.stop().await;

    let off = || cluster.hccmd().hurried().arg("--cluster-name=prod");
    let daemon = off().spawn();
    eventually("it is gone, and forgotten", async || {
        let ledger = cluster.kube.get(LEDGER).await.unwrap();
        cluster.own_firewall().is_none()
            && ledger["metadata"]["annotations"]["hccmd/firewall"].is_null()
    })
    .await;
    assert_eq!(cluster.hetzner.firewalls()[0]["id"], base);
    cluster.assert_converged(daemon, off()).await;
    assert_eq!(cluster.count("GET", "/firewalls"), 0);
}

#[tokio::test]
async fn a_namesake_of_the_operators_is_never_changed() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.hetzner.add_firewall("hccmd-prod", &["22"], &[n1]);
    let before = cluster.hetzner.firewalls();
    let _daemon = cluster.firewalled().spawn();
    cluster.told("n1", "FirewallFailed", "hccmd-prod").await;
    assert_eq!(cluster.hetzner.firewalls(), before);
}

#[tokio::test]
async fn each_command_knows_it_from_the_first_plan_to_the_cleanup() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let says = async |words: &str, part: &str| {
        let output = run(&cluster, words).await;
        assert!(output.stdout.contains(part), "no {part:?} in {output:?}");
    };
    says("plan", "hccmd-prod").await;
    cluster.assert_no_hetzner_write();
    let daemon = cluster.firewalled().spawn();
    cluster.serve(web()).await;
    cluster.until_covered(&[n1]).await;
    cluster.quiet().await;
    assert_eq!(run(&cluster, "plan").await.code, Some(0));
    says("doctor", "No Hetzner firewall blocks a NodePort").await;
    says("inventory", "hccmd-prod").await;

    let wide = cluster
        .hetzner
        .add_firewall("wide", &["30000-32767"], &[n1]);
    says("doctor", "opens the NodePorts of n1 to all anyway").await;
    says("doctor", &format!("delete-rule {wide}")).await;
    says(
        "doctor --cluster-name=renamed",
        "was made for the cluster name prod",
    )
    .await;

    daemon.stop().await;
    says(
        "cleanup --cluster-name prod --yes",
        "may let in traffic for what stays",
    )
    .await;
    assert!(cluster.own_firewall().is_some());
    says(
        "cleanup --cluster-name prod --yes --include-healthy",
        "hccmd-prod",
    )
    .await;
    let left: Vec<Value> = cluster
        .hetzner
        .firewalls()
        .iter()
        .map(|one| one["id"].clone())
        .collect();
    assert_eq!(left, [base, wide]);
}
