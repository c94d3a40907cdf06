//! The ports of Services with Floating IPs, and Hetzner's limits.

use hetzner_simulator::FirewallLimit;

use super::*;

#[tokio::test]
async fn ports_open_to_the_source_ranges_as_people_type_them_or_else_to_all() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let daemon = cluster.firewalled().spawn();
    let ranges = json!({
        "ipFamilyPolicy": "RequireDualStack",
        "loadBalancerSourceRanges": [" 192.0.2.7/24", "192.0.2.0/24", "2001:DB8:0::/64"],
    });
    cluster
        .hold(floating("dns").udp_port(53).spec(ranges))
        .await;
    cluster
        .hold(floating("web").port(80).port(81).port(443))
        .await;
    let dns = "53/udp 192.0.2.0/24 2001:db8::/64";
    cluster
        .until_rules(&[dns, "80-81/tcp 0.0.0.0/0", "443/tcp 0.0.0.0/0"])
        .await;
    cluster.remove_service("web").await;
    cluster.until_rules(&[dns]).await;
    cluster.assert_converged(daemon, cluster.firewalled()).await;
}

#[tokio::test]
async fn an_address_is_published_once_its_port_is_open() {
    let (cluster, [n1], _) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.until_covered(&[n1]).await;
    stall(&cluster, SET_RULES);
    cluster.kube.add_service(floating("web")).await;
    until_stalled(&cluster, "set_rules").await;
    assert_eq!(cluster.published("web").await.len(), 0);
    cluster.hetzner.clear_faults();
    cluster.held("web").await;
    assert!(cluster.admits(n1, OUTSIDER, 80));
}

/// Kubernetes 1.30 itself refuses to expose the kubelet's usual port.
async fn admits_service_port(cluster: &Cluster, port: u16) -> bool {
    let path = "/api/v1/namespaces/default/services?dryRun=All";
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": port}]});
    let service = json!({"metadata": {"name": "trial"}, "spec": spec});
    let code = cluster.kube.status_of("POST", path, Some(service)).await;
    assert!(matches!(code, 201 | 422), "the dry run failed with {code}");
    code == 201
}

#[tokio::test]
async fn a_port_that_would_expose_the_hosts_or_a_node_port_stays_shut() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let moved = json!({"status": {"daemonEndpoints": {"kubeletEndpoint": {"Port": 11_250}}}});
    cluster.kube.patch_node("n1", moved).await;
    let _daemon = cluster.firewalled().spawn();
    let balancer = cluster.serve(web().spec(on_node_port(30_001))).await;
    let mut exposing = vec![
        (22, "SSH"),
        (2379, "etcd"),
        (6443, "the API server"),
        (10_255, "the kubelet"),
        (11_250, "the kubelet"),
        (30_001, "a NodePort of service/default/web"),
    ];
    // A dry run that is refused for another reason must not leave the usual port untested.
    assert!(admits_service_port(&cluster, 10_255).await);
    if admits_service_port(&cluster, 10_250).await {
        exposing.push((10_250, "the kubelet"));
    }
    let spec = floating("git").port(21).port(23);
    cluster
        .hold(
            exposing
                .iter()
                .fold(spec, |spec, (port, _)| spec.port(*port)),
        )
        .await;
    let rules = [
        rule_for(&balancer, 30_001),
        "21/tcp 0.0.0.0/0".into(),
        "23/tcp 0.0.0.0/0".into(),
    ];
    cluster.until_rules(&rules).await;
    for (_, what) in exposing {
        cluster
            .told("git", "FirewallPortShut", &format!("expose {what}"))
            .await;
    }
}

#[tokio::test]
async fn however_hetzner_counts_the_service_that_does_not_fit_is_told_and_the_others_go_on() {
    let many_ports = (0..60).fold(for_sources("big", 7000, 19, 10), |spec, n| {
        spec.port(8000 + 2 * n)
    });
    for (limit, big) in [
        (
            FirewallLimit::DifferentRanges,
            for_sources("big", 7000, 19, 400),
        ),
        (FirewallLimit::EachRange, many_ports.clone()),
        (FirewallLimit::FiftyRules, many_ports),
    ] {
        let (cluster, [n1], _) = Cluster::behind_a_firewall().await;
        cluster
            .hetzner
            .configure(|options| options.behaviour.firewall_limit = limit);
        let _daemon = cluster.firewalled().spawn();
        cluster.hold(for_sources("first", 80, 18, 150)).await;
        let mut rules = cluster.rules();
        assert_eq!(rules.len(), 2);

        cluster.kube.add_service(big).await;
        let reason = if limit == FirewallLimit::FiftyRules {
            "FirewallFailed"
        } else {
            "FirewallFull"
        };
        cluster.told("big", reason, "").await;
        cluster.hold(for_sources("later", 443, 20, 1)).await;
        rules.push("443/tcp 198.20.0.0/32".into());
        cluster.until_rules(&rules).await;
        assert!(!cluster.admits(n1, "198.19.0.0", 7000));
        assert_eq!(cluster.published("big").await.len(), 0);
        let events = cluster.kube.events("first").await;
        assert!(
            events.iter().all(|event| event.kind == "Normal"),
            "{events:?}"
        );
    }
}

#[tokio::test]
async fn an_edit_that_does_not_fit_still_closes_what_it_drops() {
    let (cluster, [_], _) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.hold(for_sources("web", 80, 18, 2)).await;
    let range = |n: u32| format!("198.18.{}.{}/32", n / 256, n % 256);
    let ranges: Value = (1..600).map(range).collect();
    cluster
        .kube
        .patch_service("web", json!({"spec": {"loadBalancerSourceRanges": ranges}}))
        .await;
    cluster.told("web", "FirewallFull", "500").await;
    cluster.until_rules(&["80/tcp 198.18.0.1/32"]).await;
    assert_eq!(cluster.published("web").await.len(), 1);
}
