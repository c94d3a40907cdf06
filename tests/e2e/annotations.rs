//! Annotations as people write them.

use crate::support::*;

#[tokio::test]
async fn every_value_arrives_however_it_is_typed() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let a = cluster.hetzner.add_certificate("a");
    let b = cluster.hetzner.add_certificate("b");
    let launch = || {
        cluster
            .routed()
            .env("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_RETRIES", "2")
            .env("HCLOUD_LOAD_BALANCERS_TYPE", "lb31")
    };
    let daemon = launch().spawn();
    let certificates = format!("a, {b},");
    let spec = [
        ("name", " shop & \"more\" "),
        ("type", "LB21"),
        ("algorithm-type", "Least_Connections"),
        ("ipv4-rdns", "Shop.example.com."),
        ("private-subnet-ip-range", "10.0.0.0/24"),
        ("protocol", "HTTPS"),
        ("http-certificates", &certificates),
        ("uses-proxyprotocol", "on"),
        ("http-sticky-sessions", "Yes"),
        ("http-cookie-name", "shop"),
        ("http-cookie-lifetime", "600"),
        ("http-timeout-idle", "1m30s"),
        ("health-check-protocol", "https"),
        ("health-check-port", " 31000"),
        ("health-check-interval", "5"),
        ("health-check-http-path", "/up\n"),
        ("health-check-http-domain", "example.com"),
        ("http-status-codes", "200, 3??,"),
    ];
    let balancer = cluster
        .serve(
            spec.into_iter()
                .fold(web().port(443), |spec, (key, value)| {
                    spec.annotation(key, value)
                }),
        )
        .await;

    assert_eq!(
        [&balancer["name"], &balancer["load_balancer_type"]["name"]],
        ["shop & \"more\"", "lb21"]
    );
    assert_eq!(
        [
            &balancer["algorithm"]["type"],
            &balancer["public_net"]["ipv4"]["dns_ptr"]
        ],
        ["least_connections", "shop.example.com"]
    );
    assert_eq!(balancer["private_net"][0]["network"], cluster.network);
    let https = listener(&balancer, 443);
    assert_eq!(
        (&https["protocol"], &https["proxyprotocol"]),
        (&json!("https"), &json!(true))
    );
    let http = json!({
        "certificates": [a, b], "redirect_http": false, "sticky_sessions": true,
        "cookie_name": "shop", "cookie_lifetime": 600, "timeout_idle": 90,
    });
    assert_eq!(https["http"], http);
    let check = &https["health_check"];
    assert_eq!(
        [
            &check["port"],
            &check["interval"],
            &check["timeout"],
            &check["retries"]
        ],
        [31000, 5, 5, 2]
    );
    assert_eq!(
        [
            &check["protocol"],
            &check["http"]["path"],
            &check["http"]["domain"]
        ],
        ["http", "/up", "example.com"]
    );
    assert_eq!(
        (&check["http"]["tls"], &check["http"]["status_codes"]),
        (&json!(true), &json!(["200", "3??"]))
    );

    // Absent means "keep", except for PROXY, which would otherwise stay on unseen.
    cluster
        .hetzner
        .configure(|options| options.behaviour.merge_nested_updates = false);
    for key in [
        "uses-proxyprotocol",
        "http-cookie-name",
        "health-check-interval",
        "algorithm-type",
        "name",
    ] {
        cluster.kube.annotate("web", key, None).await;
    }
    cluster
        .until(&balancer, "PROXY is off", |now| {
            listener(now, 443)["proxyprotocol"] == false
        })
        .await;
    cluster.assert_converged(daemon, launch()).await;
    let now = cluster.current(&balancer);
    assert_eq!(
        (
            &listener(&now, 443)["http"],
            &listener(&now, 443)["health_check"]
        ),
        (&http, check)
    );
    assert_eq!(
        (&now["name"], &now["algorithm"]),
        (&balancer["name"], &balancer["algorithm"])
    );
}

#[tokio::test]
async fn invalid_values_are_reported_together_change_nothing_and_block_no_deletion() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().arg("--controllers=*,-route").spawn();
    let balancer = cluster
        .serve(web().annotation("use-private-ip", "true"))
        .await;
    cluster.quiet().await;
    cluster.clear_requests();
    let published = cluster.ingress("web").await;

    let long = "x".repeat(40_000);
    let annotations: serde_json::Map<String, Value> = [
        ("use-private-ip", "maybe"),
        ("ipv6-disabled", ""),
        ("health-check-interval", "2 days"),
        ("http-certificates", &long),
        ("algorithm-type", "least_connections"),
        ("http-redirect-https", "true"),
    ]
    .into_iter()
    .map(|(key, value)| (format!("load-balancer.hetzner.cloud/{key}"), json!(value)))
    .collect();
    cluster
        .kube
        .patch_service("web", json!({"metadata": {"annotations": annotations}}))
        .await;

    let message = cluster.told("web", "InvalidAnnotation", "").await;
    for words in [
        "use-private-ip is \"maybe\", expected true or false",
        "ipv6-disabled is \"\"",
        "from 3 to 60 seconds",
        "32 KiB",
    ] {
        assert!(message.contains(words), "{message}");
    }
    cluster
        .told(
            "web",
            "UnknownAnnotation",
            "Did you mean load-balancer.hetzner.cloud/http-redirect-http?",
        )
        .await;
    cluster.quiet().await;
    cluster.assert_no_hetzner_write();
    assert_eq!(cluster.ingress("web").await, published);

    // A typo must not also cost the Service its Nodes as they are replaced.
    let n2 = cluster.join(2).await;
    assert_eq!(
        private_targets(&cluster.until_targets(&balancer, &[n1, n2]).await),
        2
    );
    cluster.remove_service("web").await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
}

#[tokio::test]
async fn settings_change_in_place_and_a_bad_private_address_detaches_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    let balancer = cluster
        .serve(web().annotation("use-private-ip", "true"))
        .await;
    for (ip, words) in [
        ("10.0.0.11", "is taken by \"n1\""),
        ("10.9.9.9", "in no Cloud subnet"),
    ] {
        cluster.kube.annotate("web", "private-ipv4", Some(ip)).await;
        cluster.told("web", "SyncLoadBalancerFailed", words).await;
    }
    assert_eq!(cluster.count("POST", "detach_from_network"), 0);

    for (key, value) in [
        ("private-ipv4", "10.0.0.77"),
        ("name", "renamed"),
        ("type", "lb21"),
        ("disable-public-network", "true"),
    ] {
        cluster.kube.annotate("web", key, Some(value)).await;
    }
    eventually("only the private address", async || {
        cluster.ingress("web").await == [json!({"ip": "10.0.0.77", "ipMode": "Proxy"})]
    })
    .await;
    cluster.assert_converged(daemon, cluster.routed()).await;
    let now = cluster.current(&balancer);
    assert_eq!(
        (
            [&now["name"], &now["load_balancer_type"]["name"]],
            private_targets(&now)
        ),
        ([&json!("renamed"), &json!("lb21")], 1)
    );
}

#[tokio::test]
async fn each_port_can_have_its_own_protocol() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let certificate = cluster.hetzner.add_certificate("shop");
    let _daemon = cluster.hccmd().spawn();
    let spec = web()
        .port(80)
        .named_port("tls", 443)
        .port(22)
        .annotation("uses-proxyprotocol", "true");
    let spec = [
        ("80.protocol", "http"),
        ("80.health-check-http-path", "/up"),
        ("80.health-check-protocol", "http"),
        ("tls.protocol", "https"),
        ("tls.http-certificates", "shop"),
        ("22.uses-proxyprotocol", "false"),
        ("23.protocol", "http"),
        ("22.protocl", "http"),
    ]
    .into_iter()
    .fold(spec, |spec, (key, value)| {
        spec.annotation(&format!("hccmd/port.{key}"), value)
    });
    let balancer = cluster.serve(spec).await;

    let of = |key: &str| [80, 443, 22].map(|port| listener(&balancer, port)[key].clone());
    assert_eq!(of("protocol"), ["http", "https", "tcp"]);
    assert_eq!(of("proxyprotocol"), [true, true, false]);
    assert_eq!(
        (
            &of("http")[1]["certificates"],
            &of("health_check")[0]["http"]["path"]
        ),
        (&json!([certificate]), &json!("/up"))
    );
    cluster
        .told("web", "UnknownAnnotation", "has no port 23")
        .await;
    cluster
        .told(
            "web",
            "UnknownAnnotation",
            "Did you mean hccmd/port.22.protocol?",
        )
        .await;
}

#[tokio::test]
async fn a_stock_service_gets_one_redirecting_listener_and_toggles_both_ways() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_certificate("shop");
    let _daemon = cluster.hccmd().spawn();
    let spec = web()
        .port(80)
        .port(443)
        .annotation("protocol", "https")
        .annotation("http-certificates", "shop");
    let balancer = cluster
        .serve(spec.annotation("http-redirect-http", "true"))
        .await;
    let redirects =
        |now: &Value| ports(now) == [443] && listener(now, 443)["http"]["redirect_http"] == true;
    assert!(redirects(&balancer));

    for off in [Some("false"), None] {
        cluster
            .kube
            .annotate("web", "http-redirect-http", off)
            .await;
        assert_eq!(
            listener(&cluster.until_ports(&balancer, &[80, 443]).await, 443)["http"]["redirect_http"],
            false
        );
        cluster
            .kube
            .annotate("web", "http-redirect-http", Some("true"))
            .await;
        cluster.until(&balancer, "it redirects", redirects).await;
    }
    assert!(
        cluster
            .hetzner
            .writes()
            .iter()
            .all(|write| write.status < 400)
    );
}
