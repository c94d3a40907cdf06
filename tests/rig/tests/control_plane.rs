//! The cluster that tests get, and the rights that the shipped manifest gives in it.

use std::process::Stdio;
use std::time::Duration;

use rig::{CONTROLLER_USER, NodeSpec, ServiceSpec, Tools, World, eventually};
use serde_json::json;
use tokio::process::Command;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
/// No state shows that an answer is not coming, so a test outlasts the time that one would take.
const SILENCE: Duration = Duration::from_secs(2);

#[tokio::test]
async fn the_manifest_confines_the_controller() {
    let world = World::start("unused").await;
    let ledger_by_name = format!("{LEASES}?fieldSelector=metadata.name=hccmd-ledger");
    let cases = [
        (true, "GET", "/api/v1/nodes"),
        (true, "PATCH", "/api/v1/nodes/absent/status"),
        (true, "DELETE", "/api/v1/nodes/absent"),
        (true, "GET", "/api/v1/services"),
        (
            true,
            "PATCH",
            "/api/v1/namespaces/default/services/absent/status",
        ),
        (true, "GET", "/api/v1/pods"),
        (true, "GET", "/apis/discovery.k8s.io/v1/endpointslices"),
        (true, "POST", "/api/v1/namespaces/default/events"),
        (true, "POST", LEASES),
        (true, "PUT", &format!("{LEASES}/cloud-controller-manager")),
        (true, "GET", &ledger_by_name),
        (false, "GET", "/api/v1/secrets"),
        (false, "POST", "/api/v1/nodes"),
        (false, "POST", "/api/v1/namespaces/default/pods"),
        (false, "PATCH", "/api/v1/namespaces/default/pods/absent"),
        (false, "GET", LEASES),
        (false, "PUT", &format!("{LEASES}/kube-scheduler")),
        (false, "DELETE", &format!("{LEASES}/hccmd-ledger")),
        (
            false,
            "POST",
            "/apis/coordination.k8s.io/v1/namespaces/default/leases",
        ),
    ];
    for user in [CONTROLLER_USER, "rke2-cloud-controller-manager"] {
        let kube = world.kube_as(user);
        for (allowed, method, path) in cases {
            let code = kube.status_of(method, path, Some(json!({}))).await;
            assert_eq!(
                !matches!(code, 401 | 403),
                allowed,
                "{user}: {method} {path} gave {code}"
            );
        }
    }
    let refusals = 2 * cases.iter().filter(|(allowed, ..)| !allowed).count();
    eventually("each refusal to be audited", async || {
        world.forbidden().len() == refusals
    })
    .await;
}

#[tokio::test]
async fn only_a_controllers_writes_are_listed() {
    let world = World::start("unused").await;
    let controller = world.kube_as(CONTROLLER_USER);
    world.kube.add_node(NodeSpec::new("node")).await;
    controller
        .create(
            LEASES,
            json!({ "metadata": { "name": "cloud-controller-manager" } }),
        )
        .await;
    controller.node("node").await.unwrap();
    controller.set_ready("node", false).await;
    world.quiet().await;

    let writes = world.kube_writes();
    let [write] = &writes[..] else {
        panic!("{writes:?}")
    };
    assert_eq!(
        [&write.verb, &write.resource, &write.subresource],
        ["patch", "nodes", "status"]
    );
    assert_eq!(
        (&*write.name, write.code, &*write.user_agent),
        ("node", 200, "rig")
    );
    world.clear_requests();
    assert_eq!(world.kube_writes(), []);
}

#[tokio::test]
async fn objects_arrive_as_specified() {
    let world = World::start("unused").await;
    let kube = &world.kube;
    let node = NodeSpec::new("node")
        .pod_cidr("10.244.0.0/24")
        .pod_cidr("fd00::/64")
        .node_ip("10.0.0.2");
    let node = kube
        .add_node(node.taint("other").untainted().not_ready())
        .await;
    assert_eq!(
        node["spec"]["taints"],
        json!([{ "key": "other", "effect": "NoSchedule" }])
    );
    assert_eq!(
        node["spec"]["podCIDRs"],
        json!(["10.244.0.0/24", "fd00::/64"])
    );
    assert_eq!(
        node["status"]["addresses"][1],
        json!({ "type": "InternalIP", "address": "10.0.0.2" })
    );

    let service = ServiceSpec::new("team/web")
        .port(53)
        .udp_port(53)
        .annotation("name", "old");
    kube.add_service(service.spec(json!({ "ipFamilyPolicy": "RequireDualStack" })))
        .await;
    kube.annotate("team/web", "name", None).await;
    kube.annotate("team/web", "location", Some("fsn1")).await;
    let service = kube.service("team/web").await.unwrap();
    assert_eq!(
        service["metadata"]["annotations"],
        json!({ "load-balancer.hetzner.cloud/location": "fsn1" })
    );
    assert_eq!(service["spec"]["ipFamilies"], json!(["IPv4", "IPv6"]));

    let accounts = "/api/v1/namespaces/kube-system/serviceaccounts";
    kube.create(accounts, json!({ "metadata": { "name": "hccmd" } }))
        .await;
    assert!(
        kube.create(&format!("{accounts}/hccmd/token"), json!({}))
            .await["status"]["token"]
            .is_string()
    );
}

#[tokio::test]
async fn a_cut_proxy_is_silent_until_restored() {
    let world = World::start("unused").await;
    let proxy = world.api_proxy().await;
    let kubeconfig = world.dir().join("proxied.kubeconfig");
    world.write_kubeconfig(&kubeconfig, CONTROLLER_USER, &proxy.url());
    let mut kubectl = Command::new(&Tools::locate().await.unwrap().kubectl);
    kubectl
        .env_clear()
        .env("HOME", world.dir())
        .env("KUBECONFIG", &kubeconfig);
    kubectl
        .args(["get", "--raw", "/api/v1/nodes"])
        .stdout(Stdio::null())
        .kill_on_drop(true);

    assert!(kubectl.status().await.unwrap().success());
    proxy.cut();
    assert!(
        tokio::time::timeout(SILENCE, kubectl.status())
            .await
            .is_err()
    );
    proxy.restore();
    assert!(kubectl.status().await.unwrap().success());
}

#[tokio::test]
async fn a_restarted_api_server_keeps_its_address_and_data() {
    let world = World::private("unused").await;
    world.kube.add_node(NodeSpec::new("node")).await;
    world.stop_api_server();
    assert!(std::net::TcpStream::connect(world.api_url().trim_start_matches("https://")).is_err());
    world.start_api_server().await;
    assert!(world.kube.node("node").await.is_some());
}

#[tokio::test]
async fn a_launch_inherits_nothing_and_a_daemon_can_be_stopped() {
    let world = World::start("/bin/sh").await;
    let shell = |script| world.hccmd().no_config().arg("-c").arg(script);

    let finished = shell(r#"echo "$HCLOUD_TOKEN,$HOME"; echo complaint >&2; exit 3"#)
        .output()
        .await;
    assert_eq!(finished.stdout, format!("{},\n", world.hetzner.token()));
    assert_eq!((finished.code, &*finished.stderr), (Some(3), "complaint\n"));

    let daemon = shell("trap 'exit 7' TERM; echo ready >&2; while :; do sleep 0.1; done").spawn();
    daemon.logged("ready").await;
    assert_eq!(daemon.stop().await, Some(7));
    assert!(!daemon.is_running());
}
