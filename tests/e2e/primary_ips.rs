//! Addresses that outlive their load balancer.

use std::time::Duration;

use crate::support::*;

const IPV4: &str = "192.0.2.7";
const UNUSABLE: &str = "PrimaryIPUnusable";

fn with_ipv4(name: &str, reference: &str) -> ServiceSpec {
    ServiceSpec::new(name).annotation("public-net-ipv4", reference)
}

fn ipv4_of(balancer: &Value) -> String {
    text(&balancer["public_net"]["ipv4"]["ip"])
}

#[tokio::test]
async fn an_ip_is_named_by_id_name_or_address_in_a_project_of_any_size() {
    for strangers in [0, 200] {
        let (cluster, [_]) = Cluster::with_nodes().await;
        for number in 0..strangers {
            cluster
                .hetzner
                .add_server(ServerSpec::new(format!("other-{number}")));
        }
        let add = |name: &str, ip: &str| cluster.hetzner.add_primary_ip(name, "fsn1", ip);
        let id = add("a", "192.0.2.1");
        add("front door", "192.0.2.2");
        add("c", "192.0.2.3");
        add("d", "192.0.2.4");
        add("2024", "192.0.2.5");
        let daemon = cluster.hccmd().spawn();

        let services = [
            with_ipv4("id", &id.to_string()),
            with_ipv4("name", "front door"),
            with_ipv4("address", " 192.0.2.3 "),
            ServiceSpec::new("field").spec(json!({"loadBalancerIP": "192.0.2.4"})),
            with_ipv4("digits", "2024"),
        ];
        for (number, service) in (1..).zip(services) {
            assert_eq!(
                ipv4_of(&cluster.serve(service).await),
                format!("192.0.2.{number}")
            );
        }
        assert_eq!(cluster.ingress("id").await[0]["ip"], "192.0.2.1");
        let requests = cluster.hetzner.requests();
        assert!(!requests.iter().any(|one| one.query.starts_with("page=2&")));
        cluster.assert_converged(daemon, cluster.hccmd()).await;
    }
}

#[tokio::test]
async fn the_load_balancer_goes_where_its_ips_are() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("four", "hel1", IPV4);
    cluster
        .hetzner
        .add_primary_ip("six", "hel1", "2001:db8:7::1");
    cluster
        .hetzner
        .add_primary_ip("alone", "nbg1", "2001:db8:8::1");
    let _daemon = cluster
        .hccmd()
        .env("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")
        .spawn();

    let both = with_ipv4("web", "four").annotation("public-net-ipv6", "2001:db8:7::/64");
    let balancer = cluster.serve(both).await;
    assert_eq!(balancer["location"]["name"], "hel1");
    assert_eq!(balancer["public_net"]["ipv6"]["ip"], "2001:db8:7::1");
    assert_eq!(
        (ipv4_of(&balancer), server_targets(&balancer)),
        (IPV4.into(), vec![n1])
    );

    let only_six = ServiceSpec::new("six").annotation("public-net-ipv6", "2001:db8:8::1");
    assert_eq!(cluster.serve(only_six).await["location"]["name"], "nbg1");
}

#[tokio::test]
async fn an_ip_that_cannot_be_had_makes_nothing_and_says_why() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let hetzner = &cluster.hetzner;
    let blocked = hetzner.add_primary_ip("blocked", "fsn1", "192.0.2.1");
    hetzner.set_primary_ip_blocked(blocked, true);
    hetzner.add_primary_ip("north", "hel1", "192.0.2.2");
    hetzner.add_primary_ip("six", "fsn1", "2001:db8:7::1");
    let _daemon = cluster.routed().spawn();

    let held = format!("is assigned to server {n1}");
    let cases = [
        (
            "missing",
            with_ipv4("missing", "nowhere"),
            "has no Primary IP",
        ),
        ("no-id", with_ipv4("no-id", "999999"), "has no Primary IP"),
        ("blocked", with_ipv4("blocked", "blocked"), "is blocked"),
        ("held", with_ipv4("held", &cluster.public_ip(n1)), &held),
        (
            "family",
            with_ipv4("family", "six"),
            "is not an IPv4 address",
        ),
        (
            "far",
            with_ipv4("far", "north").annotation("location", "fsn1"),
            "is in hel1",
        ),
        (
            "zone",
            with_ipv4("zone", "north").annotation("network-zone", "us-east"),
            "is in hel1",
        ),
        (
            "apart",
            with_ipv4("apart", "north").annotation("public-net-ipv6", "six"),
            "is in fsn1",
        ),
        (
            "private",
            with_ipv4("private", "north").annotation("disable-public-network", "true"),
            "disable-public-network",
        ),
    ];
    for (name, service, words) in cases {
        cluster.kube.add_service(service).await;
        cluster.told(name, UNUSABLE, words).await;
    }
    assert_eq!(cluster.count("POST", "/load_balancers"), 0);

    hetzner.set_primary_ip_blocked(blocked, false);
    assert_eq!(ipv4_of(&cluster.served("blocked").await), "192.0.2.1");
}

#[tokio::test]
async fn no_simpler_request_leaves_the_ip_out() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("front", "fsn1", IPV4);
    let refusal = Fault::on(
        "POST",
        "/load_balancers",
        Effect::Error(422, "invalid_input"),
    );
    cluster
        .hetzner
        .inject(refusal.body_contains("public_net").always());
    let _daemon = cluster.hccmd().spawn();
    cluster.kube.add_service(with_ipv4("web", "front")).await;
    cluster
        .told("web", "SyncLoadBalancerFailed", "invalid_input")
        .await;
    cluster.quiet().await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
}

#[tokio::test]
async fn on_an_existing_load_balancer_a_difference_is_only_a_warning() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("front", "fsn1", IPV4);
    let _daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    cluster.clear_requests();

    cluster
        .kube
        .annotate("web", "public-net-ipv4", Some("front"))
        .await;
    cluster
        .told("web", "PrimaryIPNotChanged", &ipv4_of(&balancer))
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert_eq!(cluster.ingress("web").await[0]["ip"], ipv4_of(&balancer));
}

#[tokio::test]
async fn an_ip_that_would_go_with_its_load_balancer_is_warned_of() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let id = cluster.hetzner.add_primary_ip("front", "fsn1", IPV4);
    cluster.api(
        "PUT",
        &format!("/primary_ips/{id}"),
        json!({"auto_delete": true}),
    );
    let _daemon = cluster.hccmd().spawn();
    assert_eq!(
        ipv4_of(&cluster.serve(with_ipv4("web", "front")).await),
        IPV4
    );
    cluster
        .told("web", "PrimaryIPAutoDelete", "auto_delete")
        .await;
}

#[tokio::test]
async fn a_service_that_is_made_again_has_the_same_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("front", "fsn1", IPV4);
    let daemon = cluster.hccmd().spawn();
    let first = cluster.serve(with_ipv4("web", "front")).await;
    cluster.remove_service("web").await;
    let second = cluster.serve(with_ipv4("web", "front")).await;
    assert_ne!(first["id"], second["id"]);
    assert_eq!(ipv4_of(&second), IPV4);

    // Its successor comes while the old load balancer is going, and a new process meets both.
    cluster.quiet().await;
    cluster
        .hetzner
        .configure(|options| options.action_time = Duration::from_secs(3600));
    cluster.kube.delete_service("web").await;
    eventually("the deletion has begun", async || {
        cluster.hetzner.running_actions() > 0
    })
    .await;
    daemon.kill();
    cluster
        .hetzner
        .configure(|options| options.action_time = Duration::from_millis(50));
    cluster.kube.delete(LEASE).await;
    let _daemon = cluster.hccmd().spawn();
    eventually("web is gone", async || {
        cluster.kube.service("web").await.is_none()
    })
    .await;
    cluster.kube.add_service(with_ipv4("web", "front")).await;
    cluster
        .told("web", UNUSABLE, "is assigned to load balancer")
        .await;
    cluster.hetzner.finish_actions();
    assert_eq!(ipv4_of(&cluster.served("web").await), IPV4);
}

#[tokio::test]
async fn a_load_balancer_ip_that_we_cannot_give_names_the_way_to_it() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let taken = ipv4_of(&cluster.foreign_balancer("edge", &[]));
    let _daemon = cluster.routed().spawn();
    let asking = |name: &str, ip: &str| ServiceSpec::new(name).spec(json!({"loadBalancerIP": ip}));
    for (name, ip, words) in [
        ("stray", "192.0.2.99", "has no Primary IP"),
        ("junk", "front", "is not an address"),
        ("inside", "10.0.0.99", "private-ipv4"),
        (
            "web",
            taken.as_str(),
            "load-balancer.hetzner.cloud/name=edge",
        ),
    ] {
        cluster.kube.add_service(asking(name, ip)).await;
        cluster.told(name, UNUSABLE, words).await;
    }
    assert_eq!(cluster.count("POST", "/load_balancers"), 0);

    cluster.kube.annotate("web", "name", Some("edge")).await;
    assert_eq!(ipv4_of(&cluster.served("web").await), taken);
    cluster
        .kube
        .annotate("inside", "private-ipv4", Some("10.0.0.99"))
        .await;
    assert_eq!(
        cluster.served("inside").await["private_net"][0]["ip"],
        "10.0.0.99"
    );
    for name in ["web", "inside"] {
        cluster.until_unwarned(name).await;
    }
}
