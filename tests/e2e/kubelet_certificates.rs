//! `kubelet_certificates.approve`. `tests/failover` proves it with real kubelets.

use rig::{SIGNING_REQUESTS, serving_request};

use crate::support::*;

const VPN: &str = "extra_ranges = ['100.64.0.0/10']";

#[tokio::test]
async fn what_hetzner_vouches_for_is_approved_once_and_only_with_the_setting() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .add_robot_server(RobotSpec::new("metal").ip("203.0.113.7"));
    cluster
        .hetzner
        .add_server(ServerSpec::new("short.example.com").private_ip(cluster.network, "10.0.0.30"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    cluster
        .kube
        .add_node(NodeSpec::new("short").node_ip("10.0.0.30"))
        .await;
    let launch = async || cluster.approving("").await.robot();
    let first = launch().await;
    let ipv6 = text(&cluster.hetzner.server(n1)["public_net"]["ipv6"]["ip"]).replace("/64", "1");
    cluster
        .ask(
            "cloud",
            "n1",
            &["n1", "10.0.0.11", &cluster.public_ip(n1), &ipv6],
        )
        .await;
    cluster
        .ask("robot", "metal", &["metal", "203.0.113.7"])
        .await;
    cluster
        .ask("talos", "short", &["short.example.com", "10.0.0.30"])
        .await;

    let without = cluster.routed().robot().spawn();
    cluster.initialised("metal").await;
    cluster.quiet().await;
    assert_eq!(cluster.verdicts("cloud").await.len(), 0);
    without.stop().await;

    let daemon = first.spawn();
    for request in ["cloud", "robot", "talos"] {
        cluster.until_approved(request).await;
    }
    assert_eq!(
        cluster.verdicts("cloud").await[0]["reason"],
        "ApprovedByHccmd"
    );
    cluster
        .told("n1", "KubeletCertificateApproved", "cloud")
        .await;
    cluster.assert_converged(daemon, launch().await).await;
}

#[tokio::test]
async fn no_name_or_address_passes_on_the_kubelets_word() {
    let (cluster, [_, n2]) = Cluster::with_nodes().await;
    let spec = ServerSpec::new("w").private_ip(cluster.network, "10.0.0.20");
    let server = cluster
        .hetzner
        .add_server(spec.alias_ip(cluster.network, "10.0.0.100"));
    let floating = cluster.hetzner.add_floating_ip("front", "ipv4", "fsn1");
    cluster.hetzner.assign_floating_ip(floating, Some(server));
    let floating = address_of(&cluster.hetzner.floating_ips()[0]);
    let node = NodeSpec::new("w")
        .node_ip("10.0.0.20,2001:db8:9::1")
        .address("InternalDNS", "bank.example");
    cluster.kube.add_node(node).await;
    cluster
        .kube
        .add_node(
            NodeSpec::new("vpn")
                .untainted()
                .provider_id("other://1")
                .node_ip("100.64.0.2"),
        )
        .await;
    let _daemon = cluster
        .approving("extra_ranges = ['0.0.0.0/0']")
        .await
        .spawn();

    let api = cluster.kube.service("kubernetes").await.unwrap()["spec"]["clusterIP"].take();
    for (number, (name, words)) in [
        ("2001:db8:9::1", "extra_ranges"),
        ("bank.example", "the server is called"),
        ("n1", "the server is called"),
        ("*.w", "the server is called"),
        ("kubernetes.default.svc", "pose as the API server"),
        ("10.0.0.11", "the address of Node n1"),
        ("::ffff:10.0.0.11", "the address of Node n1"),
        (&cluster.public_ip(n2), "the address of Node n2"),
        ("100.64.0.2", "reported by Node vpn"),
        ("10.0.0.100", "alias IP"),
        (&floating, "Floating"),
        (&text(&api), "no Node's own"),
        ("127.0.0.1", "no Node's own"),
    ]
    .into_iter()
    .enumerate()
    {
        let request = format!("r{number}");
        cluster.ask(&request, "w", &["w", "10.0.0.20", name]).await;
        cluster.stays_pending(&request, "w", words).await;
    }
    cluster
        .ask("right", "w", &["w", "10.0.0.20", "100.64.0.3"])
        .await;
    cluster.until_approved("right").await;
    let all = cluster.kube.list(SIGNING_REQUESTS).await;
    assert_eq!(
        all.iter()
            .filter(|one| !one["status"]["conditions"].is_null())
            .count(),
        1
    );
}

#[tokio::test]
async fn only_the_nodes_own_kubelet_may_ask_and_only_as_a_server() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let _daemon = cluster.approving("").await.spawn();
    let for_n1 = |name: &str| serving_request(name, "n1", &["n1", "10.0.0.11"]);
    for (request, asker, told, words) in [
        (
            "neighbour",
            cluster.kubelet("n2"),
            "n2",
            "asks in the name of Node",
        ),
        (
            "person",
            cluster.kube_as("someone"),
            "n1",
            "asks in the name of Node",
        ),
        (
            "groupless",
            cluster.kube_as("system:node:n1"),
            "n1",
            "not in system:nodes",
        ),
    ] {
        asker.create(SIGNING_REQUESTS, for_n1(request)).await;
        cluster.stays_pending(request, told, words).await;
    }

    let kubelet = cluster.kubelet("n1");
    let mut of_another_signer = for_n1("other-signer");
    of_another_signer["spec"]["signerName"] = json!("kubernetes.io/kube-apiserver-client");
    kubelet.create(SIGNING_REQUESTS, of_another_signer).await;
    let mut as_client = for_n1("client");
    as_client["spec"]["usages"] = json!(["digital signature", "server auth", "client auth"]);
    kubelet.create(SIGNING_REQUESTS, as_client).await;
    cluster.stays_pending("client", "n1", "usages").await;

    let names: Vec<String> = (0..20_000)
        .map(|n| format!("host-{n}.example.com"))
        .collect();
    kubelet
        .create(SIGNING_REQUESTS, serving_request("huge", "n1", &names))
        .await;
    cluster.stays_pending("huge", "n1", "over 24 KiB").await;

    let mut with_rsa_usages = for_n1("right");
    with_rsa_usages["spec"]["usages"] =
        json!(["key encipherment", "server auth", "digital signature"]);
    kubelet.create(SIGNING_REQUESTS, with_rsa_usages).await;
    cluster.until_approved("right").await;
    assert_eq!(cluster.verdicts("other-signer").await.len(), 0);
    assert_eq!(cluster.forbidden(), [""; 0]);
}

#[tokio::test]
async fn a_node_that_names_a_server_as_its_own_has_proved_nothing() {
    let cluster = Cluster::empty().await;
    let database = cluster.server("database", "10.0.0.50");
    cluster.join(1).await;
    for node in [
        NodeSpec::new("thief")
            .untainted()
            .provider_id(&format!("hcloud://{database}")),
        NodeSpec::new("far").label("hccmd/foreign", "true"),
        NodeSpec::new("unknown").node_ip("100.64.0.9"),
    ] {
        cluster.kube.add_node(node).await;
    }
    let _daemon = cluster.approving(VPN).await.spawn();
    for (node, name, words) in [
        ("thief", "10.0.0.50", "only the kubelet says"),
        ("far", "100.64.0.8", "not at Hetzner"),
        ("unknown", "100.64.0.9", "no server is known"),
    ] {
        cluster.ask(node, node, &[name]).await;
        cluster.stays_pending(node, node, words).await;
    }
}

#[tokio::test]
async fn nothing_is_approved_while_hetzner_cannot_be_asked() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let launch = cluster.approving("").await;
    cluster.ask("early", "n1", &["n1", "10.0.0.11"]).await;
    cluster
        .hetzner
        .inject(Fault::on("GET", "/servers*", Effect::Html(503)).always());
    let _daemon = launch.spawn();
    cluster.reread("/servers").await;
    assert_eq!(cluster.verdicts("early").await.len(), 0);
    cluster.hetzner.clear_faults();
    cluster.until_approved("early").await;
}

#[tokio::test]
async fn a_flood_costs_few_requests_and_a_denial_stands() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let launch = cluster.approving("").await;
    cluster.ask("denied", "n1", &["n1"]).await;
    let denial = json!({"status": {"conditions": [{"type": "Denied", "status": "True"}]}});
    cluster
        .kube
        .patch(&format!("{SIGNING_REQUESTS}/denied/approval"), denial)
        .await;
    let _daemon = launch.spawn();
    cluster.initialised("n1").await;
    cluster.quiet().await;
    cluster.clear_requests();
    let started = std::time::Instant::now();
    let kubelet = cluster.kubelet("n1");
    for number in 0..40 {
        kubelet
            .create(
                SIGNING_REQUESTS,
                serving_request(&format!("r{number}"), "n1", &["n1"]),
            )
            .await;
    }
    cluster.until_approved("r39").await;
    let reads = cluster.hetzner.requests().len() as u64;
    assert!(reads <= 3 + started.elapsed().as_secs() / 10, "{reads}");
    assert_eq!(cluster.verdicts("denied").await.len(), 1);
}

#[tokio::test]
async fn without_the_rights_all_else_goes_on_and_granting_them_is_enough() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.kube.allow_signing_requests().await;
    cluster.ask("waiting", "n1", &["n1"]).await;
    let launch = || cluster.routed().config(APPROVE);
    let daemon = launch().spawn();
    cluster.serve(web()).await;
    daemon.logged("CertificateSigningRequests").await;
    let doctor = launch()
        .env("KUBECONFIG", cluster.admin_kubeconfig())
        .arg("doctor")
        .output()
        .await;
    assert!(
        doctor.stdout.contains("kubelet-certificates.yaml"),
        "{doctor:?}"
    );
    cluster.kube.allow_approval().await;
    cluster.until_approved("waiting").await;
}
