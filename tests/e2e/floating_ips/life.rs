//! From creation to deletion.

use crate::support::*;

fn dual_stack(ranges: &[&str]) -> Value {
    json!({"ipFamilyPolicy": "RequireDualStack", "loadBalancerSourceRanges": ranges})
}

#[tokio::test]
async fn a_service_gets_an_address_of_each_family_and_takes_them_with_it() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let daemon = cluster.agentless().spawn();
    cluster.initialised("n2").await;
    cluster.quiet().await;
    assert_eq!(cluster.count("GET", "/floating_ips"), 0, "none is in use");

    let spec = floating("dns").udp_port(53).port(53).spec(dual_stack(&[]));
    let named = spec.annotation("ipv4-rdns", "four.example.com");
    cluster
        .hold(named.annotation("ipv6-rdns", "Six.example.com."))
        .await;
    let ips = eventually("both are assigned and named", async || {
        let all = cluster.hetzner.floating_ips();
        let is_done = |ip: &Value| {
            !ip["server"].is_null() && text(&ip["dns_ptr"][0]["dns_ptr"]).ends_with(".com")
        };
        (all.len() == 2 && all.iter().all(is_done)).then_some(all)
    })
    .await;
    let entries = ips
        .iter()
        .map(|ip| json!({"ip": address_of(ip), "ipMode": "VIP"}));
    assert_eq!(cluster.ingress("dns").await, Vec::from_iter(entries));
    assert_eq!(
        ips[1]["dns_ptr"],
        json!([{"ip": address_of(&ips[1]), "dns_ptr": "six.example.com"}])
    );
    assert_ne!(ips[0]["server"], ips[1]["server"], "they are spread");
    assert_eq!(cluster.hetzner.load_balancers(), [Value::Null; 0]);
    let holder = text(&cluster.hetzner.server(ips[0]["server"].as_u64().unwrap())["name"]);
    let label = format!("hccmd/floating-ip-{}", ips[0]["id"]);
    let is_labelled = |node: &Value| node["metadata"]["labels"][&label] == "true";
    cluster
        .node_until(&holder, "the holder is labelled", is_labelled)
        .await;
    cluster.until_unwarned("dns").await;
    cluster.assert_converged(daemon, cluster.agentless()).await;

    let _daemon = cluster.agentless().spawn();
    cluster.remove_service("dns").await;
    assert_eq!(cluster.hetzner.floating_ips(), [Value::Null; 0]);
    cluster
        .node_until(&holder, "the label is gone", |node| !is_labelled(node))
        .await;
}

#[tokio::test]
async fn a_family_that_the_ranges_leave_open_is_withdrawn_and_comes_back_the_same() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.agentless().spawn();
    let both = dual_stack(&["192.0.2.0/24", " 2001:db8:9::/48"]);
    cluster.hold(floating("web").spec(both.clone())).await;
    let until_published = async |count: usize| {
        eventually(&format!("{count} are published"), async || {
            Some(cluster.published("web").await).filter(|all| all.len() == count)
        })
        .await
    };
    let before = until_published(2).await;

    // Closing must not wait for Hetzner.
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Error(503, "unavailable")).always());
    let only_ipv4 = json!({"spec": dual_stack(&["192.0.2.0/24"])});
    cluster.kube.patch_service("web", only_ipv4).await;
    assert_eq!(until_published(1).await, before[..1]);
    cluster.hetzner.clear_faults();
    cluster
        .kube
        .patch_service("web", json!({"spec": both}))
        .await;
    assert_eq!(until_published(2).await, before);

    let old_style = "service.beta.kubernetes.io/load-balancer-source-ranges";
    for (name, key, value) in [
        ("old", old_style, "192.0.2.0/24"),
        ("private", "disable-public-network", "true"),
    ] {
        cluster
            .kube
            .add_service(floating(name).annotation(key, value))
            .await;
        cluster
            .told(name, "FloatingIPWithheld", "No IPv4 address")
            .await;
    }
    cluster.quiet().await;
    assert_eq!(cluster.hetzner.floating_ips().len(), 2);
}

#[tokio::test]
async fn no_slip_in_the_annotation_loses_an_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let other = json!(cluster.hetzner.add_floating_ip("other", "ipv4", "fsn1"));
    let _daemon = cluster.agentless().spawn();
    let own = cluster.hold(floating("web")).await;

    cluster.kube.annotate("web", NAMED, Some("ohter")).await;
    cluster
        .told("web", "FloatingIPUnusable", "the nearest is \"other\"")
        .await;
    cluster.quiet().await;
    assert_eq!(cluster.held("web").await, own);

    cluster.kube.annotate("web", NAMED, Some("other")).await;
    cluster
        .told("web", "FloatingIPUnused", &address_of(&own))
        .await;
    eventually("it has the other", async || {
        cluster.held("web").await["id"] == other
    })
    .await;
    cluster.kube.annotate("web", NAMED, None).await;
    eventually("it has its own again", async || {
        cluster.held("web").await == own
    })
    .await;

    cluster.remove_service("web").await;
    let left = cluster.hetzner.floating_ips();
    assert_eq!(left.len(), 1);
    assert_eq!(
        [&left[0]["id"], &left[0]["server"], &left[0]["labels"]],
        [&other, &Value::Null, &json!({})]
    );
}

#[tokio::test]
async fn one_that_is_retained_protected_or_left_by_force_comes_back() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.agentless().spawn();
    let retained = cluster
        .hold(floating("retained").annotation("hccmd/retain", "true"))
        .await;
    let protected = cluster.hold(floating("protected")).await;
    let path = format!(
        "/floating_ips/{}/actions/change_protection",
        protected["id"]
    );
    cluster.api("POST", &path, json!({"delete": true}));
    let forced = cluster.hold(floating("forced")).await;
    cluster.quiet().await;

    let fault = Fault::on("*", "/floating_ips/*", Effect::Error(503, "unavailable"));
    cluster.hetzner.inject(fault.always());
    cluster.kube.delete_service("forced").await;
    let no_finalizer = json!({"metadata": {"finalizers": null}});
    cluster
        .kube
        .patch("/api/v1/namespaces/default/services/forced", no_finalizer)
        .await;
    cluster.reread("/floating_ips").await;
    cluster.hetzner.clear_faults();
    cluster.remove_service("retained").await;
    cluster.remove_service("protected").await;
    eventually("all three are unassigned", async || {
        let all = cluster.hetzner.floating_ips();
        all.len() == 3 && all.iter().all(|ip| ip["server"].is_null())
    })
    .await;

    for (name, ip) in [
        ("retained", retained),
        ("protected", protected),
        ("forced", forced),
    ] {
        assert_eq!(cluster.hold(floating(name)).await["id"], ip["id"], "{name}");
    }
    cluster.remove_service("retained").await;
    assert_eq!(
        cluster.hetzner.floating_ips().len(),
        2,
        "it no longer asked"
    );
}

#[tokio::test]
async fn lost_replies_and_a_change_of_type_leave_no_second_address() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    for path in ["/floating_ips", "/floating_ips/*/actions/assign"] {
        cluster
            .hetzner
            .inject(Fault::on("POST", path, Effect::LoseReply));
    }
    let _daemon = cluster.agentless().spawn();
    cluster.hold(floating("web")).await;
    cluster.quiet().await;
    assert_eq!(cluster.hetzner.floating_ips().len(), 1);

    let retype = |kind: &str| json!({"spec": {"type": kind}});
    cluster.kube.patch_service("web", retype("NodePort")).await;
    cluster
        .kube
        .patch_service("web", retype("LoadBalancer"))
        .await;
    cluster.served("web").await;
    eventually("only the load balancer's finalizer is left", async || {
        let service = cluster.kube.service("web").await.unwrap();
        service["metadata"]["finalizers"] == json!(["service.kubernetes.io/load-balancer-cleanup"])
    })
    .await;
    assert_eq!(cluster.hetzner.floating_ips(), [Value::Null; 0]);
    cluster.served("web").await;
}
