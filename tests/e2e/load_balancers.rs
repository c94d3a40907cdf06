//! A load balancer's life.

use hetzner_simulator::InlinePrivateTargets;

use crate::support::*;

#[tokio::test]
async fn a_load_balancer_is_created_in_one_request_follows_its_service_and_goes_with_it() {
    let (cluster, servers) = Cluster::with_nodes::<2>().await;
    let _daemon = cluster
        .routed()
        .arg("--configure-cloud-routes=false")
        .spawn();
    let balancer = cluster
        .serve(
            web()
                .port(80)
                .port(443)
                .annotation("use-private-ip", "true"),
        )
        .await;
    let service = cluster.kube.service("web").await.unwrap();
    let uid = text(&service["metadata"]["uid"]);

    assert_eq!(cluster.hetzner.writes().len(), 1);
    assert_eq!(
        balancer["name"],
        format!("a{}", &uid.replace('-', "")[..31])
    );
    assert_eq!(
        (
            &balancer["labels"][UID_LABEL],
            &balancer["load_balancer_type"]["name"]
        ),
        (&json!(uid), &json!("lb11"))
    );
    assert_eq!(
        (server_targets(&balancer), private_targets(&balancer)),
        (servers.to_vec(), 2)
    );
    for port in list(&service["spec"]["ports"]) {
        let listener = listener(&balancer, port["port"].as_u64().unwrap());
        assert_eq!(
            [
                &listener["destination_port"],
                &listener["health_check"]["port"]
            ],
            [&port["nodePort"]; 2]
        );
        assert_eq!(
            [&listener["protocol"], &listener["health_check"]["protocol"]],
            ["tcp"; 2]
        );
    }
    let ips = [
        &balancer["public_net"]["ipv4"]["ip"],
        &balancer["public_net"]["ipv6"]["ip"],
        &balancer["private_net"][0]["ip"],
    ];
    assert_eq!(
        ingress(&service),
        ips.map(|ip| json!({"ip": ip, "ipMode": "Proxy"}))
    );
    assert_eq!(
        service["metadata"]["finalizers"],
        json!(["service.kubernetes.io/load-balancer-cleanup"])
    );

    let changed =
        json!([{"name": "a", "port": 80, "nodePort": 30080}, {"name": "b", "port": 8443}]);
    cluster
        .kube
        .patch_service("web", json!({"spec": {"ports": changed}}))
        .await;
    let now = cluster.until_ports(&balancer, &[80, 8443]).await;
    assert_eq!(
        [
            &listener(&now, 80)["destination_port"],
            &listener(&now, 80)["health_check"]["port"]
        ],
        [30080; 2]
    );

    cluster.remove_service("web").await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 0);
    for reason in [
        "EnsuringLoadBalancer",
        "EnsuredLoadBalancer",
        "UpdatedLoadBalancer",
        "DeletingLoadBalancer",
        "DeletedLoadBalancer",
    ] {
        cluster.told("web", reason, "").await;
    }
    assert_eq!(cluster.forbidden(), [""; 0]);
}

#[tokio::test]
async fn a_load_balancer_gets_its_private_targets_however_hetzner_treats_them_inline() {
    let (cluster, servers) = Cluster::with_nodes::<2>().await;
    let _daemon = cluster
        .routed()
        .env("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true")
        .spawn();
    for (name, inline) in [
        ("refused", InlinePrivateTargets::Refused),
        ("ignored", InlinePrivateTargets::Ignored),
    ] {
        cluster
            .hetzner
            .configure(|options| options.behaviour.inline_private_targets = inline);
        let balancer = cluster.serve(ServiceSpec::new(name)).await;
        assert_eq!(
            (server_targets(&balancer), private_targets(&balancer)),
            (servers.to_vec(), 2),
            "{name}"
        );
    }
    assert_eq!(cluster.hetzner.load_balancers().len(), 2);
}

#[tokio::test]
async fn a_change_of_the_services_type_releases_its_load_balancer() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    cluster.serve(web().class("hccmd/hetzner")).await;
    cluster
        .kube
        .patch_service("web", json!({"spec": {"type": "NodePort"}}))
        .await;
    eventually("the finalizer goes", async || {
        cluster.kube.service("web").await.unwrap()["metadata"]["finalizers"].is_null()
    })
    .await;
    assert_eq!(
        (
            cluster.hetzner.load_balancers().len(),
            cluster.ingress("web").await.len()
        ),
        (0, 0)
    );
}

#[tokio::test]
async fn a_service_publishes_what_the_status_annotations_say() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster
        .serve(
            web()
                .annotation("ipv6-disabled", "true")
                .annotation("disable-private-ingress", "true"),
        )
        .await;
    assert_eq!(
        cluster.ingress("web").await,
        [json!({"ip": balancer["public_net"]["ipv4"]["ip"], "ipMode": "Proxy"})]
    );
    cluster
        .serve(ServiceSpec::new("named").annotation("hostname", "LB.example.com."))
        .await;
    assert_eq!(
        cluster.ingress("named").await,
        [json!({"hostname": "lb.example.com"})]
    );

    let inner = ServiceSpec::new("inner")
        .annotation("disable-public-network", "true")
        .annotation("private-ipv4", "10.0.0.77");
    let balancer = cluster.serve(inner).await;
    assert_eq!(
        cluster.ingress("inner").await,
        [json!({"ip": "10.0.0.77", "ipMode": "Proxy"})]
    );
    assert_eq!(
        (
            &balancer["public_net"]["enabled"],
            private_targets(&balancer)
        ),
        (&json!(false), 1)
    );
}

#[tokio::test]
async fn changes_made_by_hand_are_undone_with_an_event() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;

    cluster.act(
        &balancer,
        "remove_target",
        json!({"type": "server", "server": {"id": n1}}),
    );
    cluster.told("web", "LoadBalancerDrift", "add target").await;
    cluster.until_targets(&balancer, &[n1]).await;
    cluster.quiet().await;
    cluster.act(&balancer, "delete_service", json!({"listen_port": 80}));
    cluster
        .told("web", "LoadBalancerDrift", "add listener 80")
        .await;
    cluster.until_ports(&balancer, &[80]).await;

    cluster.api(
        "DELETE",
        &format!("/load_balancers/{}", balancer["id"]),
        Value::Null,
    );
    cluster
        .told("web", "LoadBalancerDrift", "no longer exists")
        .await;
    let ip = cluster.served("web").await["public_net"]["ipv4"]["ip"].clone();
    eventually("the new address is published", async || {
        cluster.ingress("web").await[0]["ip"] == ip
    })
    .await;
}

#[tokio::test]
async fn what_hetzner_cannot_do_is_said() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    let ranges = json!({"loadBalancerSourceRanges": ["203.0.113.0/24"]});
    cluster
        .kube
        .add_service(ServiceSpec::new("dns").udp_port(53))
        .await;
    cluster
        .kube
        .add_service(ServiceSpec::new("guarded").spec(ranges.clone()))
        .await;
    let balancer = cluster
        .serve(web().port(443).udp_port(443).annotation("location", "nbg1"))
        .await;

    cluster
        .told("web", "UnsupportedProtocolConfigured", "443/UDP")
        .await;
    cluster.told("dns", "NoTCPPorts", "").await;
    cluster
        .told(
            "guarded",
            "SourceRangesNotEnforced",
            "hccmd/ignore-source-ranges",
        )
        .await;
    cluster
        .kube
        .patch_service("web", json!({"spec": ranges}))
        .await;
    cluster.kube.annotate("web", "location", Some("hel1")).await;
    cluster
        .told("web", "SourceRangesNotEnforced", "open to everyone")
        .await;
    cluster
        .told("web", "LocationNotChanged", "stays in nbg1")
        .await;
    cluster.quiet().await;
    assert_eq!(
        (
            cluster.hetzner.load_balancers().len(),
            cluster.hetzner.writes().len()
        ),
        (1, 1)
    );
    assert_eq!(ports(&balancer), [443]);

    cluster
        .kube
        .annotate("guarded", "hccmd/ignore-source-ranges", Some("true"))
        .await;
    cluster.served("guarded").await;
    cluster.remove_service("dns").await;
}

#[tokio::test]
async fn a_refused_service_says_why_backs_off_and_blocks_no_other() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    cluster
        .kube
        .add_service(ServiceSpec::new("typo").annotation("type", "lb12"))
        .await;
    cluster
        .told("typo", "SyncLoadBalancerFailed", "load_balancer_type")
        .await;
    cluster
        .serve(web().annotation("network-zone", "eu-central"))
        .await;

    cluster.kube.annotate("typo", "type", Some("LB21")).await;
    assert_eq!(
        cluster.served("typo").await["load_balancer_type"]["name"],
        "lb21"
    );
}
