//! A load balancer's ports are opened before it uses them, and closed after.

use super::*;

#[tokio::test]
async fn only_a_load_balancer_with_public_targets_is_let_in_and_then_all_is_silent() {
    let (cluster, [n1, n2], _) = Cluster::behind_a_firewall().await;
    let base = cluster.hetzner.firewalls().remove(0);
    let launch = || {
        cluster
            .firewalled()
            .env("HCLOUD_NETWORK", "cluster")
            .arg("--cluster-cidr=10.244.0.0/16")
    };
    let daemon = launch().spawn();
    let public = web()
        .annotation("use-private-ip", "false")
        .spec(on_node_port(30_001))
        .annotation("health-check-port", "30002");
    let balancer = cluster.serve(public).await;
    cluster
        .serve(ServiceSpec::new("inner").annotation("use-private-ip", "true"))
        .await;

    cluster
        .until_rules(&[30_001, 30_002].map(|port| rule_for(&balancer, port)))
        .await;
    let firewall = cluster.until_covered(&[n1, n2]).await;
    assert_eq!(firewall["name"], "hccmd-prod");
    assert_eq!(
        firewall["labels"],
        json!({"hccmd/cluster": "prod", "hccmd/firewall": "services"})
    );
    let description = format!("hccmd: load balancer {}", balancer["id"]);
    assert_eq!(firewall["rules"][0]["description"], description);
    assert!(cluster.admits(n2, &ipv4_of(&balancer), 30_001));
    assert!(!cluster.admits(n2, OUTSIDER, 30_001) && cluster.admits(n2, OUTSIDER, 22));
    assert_eq!(cluster.hetzner.firewalls()[0], base);
    cluster.assert_converged(daemon, launch()).await;
}

#[tokio::test]
async fn a_listener_waits_until_its_port_is_open_and_the_port_outlasts_it() {
    let (cluster, [n1], _) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.until_covered(&[n1]).await;

    stall(&cluster, SET_RULES);
    cluster
        .kube
        .add_service(web().spec(on_node_port(30_001)))
        .await;
    until_stalled(&cluster, "set_rules").await;
    assert_eq!(ports(&cluster.hetzner.load_balancers()[0]).len(), 0);
    cluster.hetzner.clear_faults();
    let balancer = cluster.served("web").await;
    let is_open = |port: u16| cluster.admits(n1, &ipv4_of(&balancer), port);
    let destination = || listener(&cluster.current(&balancer), 80)["destination_port"].clone();
    assert!(is_open(30_001));
    cluster.quiet().await;

    stall(&cluster, SET_RULES);
    let refusal = Effect::Error(503, "unavailable");
    cluster
        .kube
        .patch_service("web", json!({"spec": on_node_port(30_005)}))
        .await;
    until_stalled(&cluster, "set_rules").await;
    assert!(destination() == 30_001 && is_open(30_001));
    cluster.hetzner.clear_faults();
    cluster.until_rules(&[rule_for(&balancer, 30_005)]).await;
    assert!(destination() == 30_005 && !is_open(30_001));

    cluster
        .hetzner
        .inject(Fault::on("DELETE", "/load_balancers/*", refusal).always());
    cluster.kube.delete_service("web").await;
    eventually("a deletion is tried", async || {
        cluster.count("DELETE", "") > 0
    })
    .await;
    cluster.reread("/firewalls").await;
    assert!(is_open(30_005));
    cluster.hetzner.clear_faults();
    cluster.until_rules(NO_RULES).await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
}

#[tokio::test]
async fn an_old_port_stays_open_while_the_listener_cannot_leave_it() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let daemon = cluster.firewalled().spawn();
    let balancer = cluster.serve(web().spec(on_node_port(30_001))).await;
    let refusal = Fault::on(
        "POST",
        "*/update_service",
        Effect::Error(422, "invalid_input"),
    );
    cluster.hetzner.inject(refusal.always());
    cluster
        .kube
        .patch_service("web", json!({"spec": on_node_port(30_005)}))
        .await;
    let both = [30_001, 30_005].map(|port| rule_for(&balancer, port));
    cluster.until_rules(&both).await;

    daemon.stop().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.reread("/firewalls").await;
    assert_eq!(cluster.rules(), both);
    cluster.hetzner.clear_faults();
    cluster.until_rules(&both[1..]).await;
}

#[tokio::test]
async fn a_new_node_becomes_a_target_once_the_firewall_is_on_it() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.until_targets(&balancer, &[n1]).await;
    cluster.quiet().await;

    stall(&cluster, "/firewalls/*/actions/apply_to_resources");
    let n2 = cluster.server("n2", "10.0.0.12");
    cluster.hetzner.move_firewall(base, "apply_to", n2).unwrap();
    cluster.kube.add_node(NodeSpec::new("n2")).await;
    until_stalled(&cluster, "apply_to_resources").await;
    assert_eq!(server_targets(&cluster.current(&balancer)), [n1]);
    cluster.hetzner.clear_faults();
    cluster.until_targets(&balancer, &[n1, n2]).await;
}

#[tokio::test]
async fn the_helpers_ports_take_the_place_of_the_services() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let _daemon = cluster
        .firewalled()
        .env("HCCMD_ZERO_DOWNTIME_DETECTION_TIME", "1")
        .spawn();
    let pods = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    let balancer = cluster.serve(web().spec(pods)).await;
    cluster
        .kube
        .annotate("web", "hccmd/zero-downtime", Some("true"))
        .await;
    let mut rules = Vec::new();
    for helper in ["web-hccmd-traffic", "web-hccmd-check"] {
        let helper = eventually(helper, async || cluster.kube.service(helper).await).await;
        rules.push(rule_for(&balancer, &helper["spec"]["ports"][0]["nodePort"]));
    }
    cluster.until_rules(&rules).await;
}

#[tokio::test]
async fn a_firewall_that_cannot_be_made_holds_up_nothing_that_gets_in_anyway() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .add_firewall("wide", &["22", "30000-32767"], &[n1]);
    let refusal = Fault::on(
        "POST",
        "/firewalls",
        Effect::Error(403, "resource_limit_exceeded"),
    );
    cluster.hetzner.inject(refusal.always());
    let _daemon = cluster.firewalled().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.until_targets(&balancer, &[n1]).await;
    cluster
        .told("web", "FirewallFailed", "resource_limit_exceeded")
        .await;
}
