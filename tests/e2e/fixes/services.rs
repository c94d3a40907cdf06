//! The warnings that a change to the Service, or to its pods, ends.

use super::{Reason, Scene};
use crate::support::*;

fn annotating(key: &str, value: Option<&str>) -> Value {
    let key = if key.contains('/') {
        key.to_owned()
    } else {
        format!("load-balancer.hetzner.cloud/{key}")
    };
    json!({"metadata": {"annotations": {key: value}}})
}

/// Each is a Service called `web`, with its warning, the words of the fix, and that fix as a patch.
async fn assert_patches_mend(scene: &Scene, cases: Vec<(ServiceSpec, Reason, &str, Value)>) {
    let cluster = &scene.cluster;
    for (service, reason, named, patch) in cases {
        cluster.kube.add_service(service).await;
        let fix = cluster.kube.patch_service("web", patch);
        scene.is_mended_by(reason, named, fix).await;
        cluster.served("web").await;
        cluster.remove_service("web").await;
    }
}

#[tokio::test]
async fn the_spec_is_corrected() {
    let tcp = || json!({"spec": {"ports": [{"name": "a", "port": 80}]}});
    let spec = |fields: Value| json!({"spec": fields});
    let cases = vec![
        (
            web().port(80).udp_port(53),
            Reason::UnsupportedProtocolConfigured,
            "`spec.ports`",
            tcp(),
        ),
        (
            web().udp_port(53),
            Reason::NoTCPPorts,
            "Add a TCP port",
            tcp(),
        ),
        (
            web().spec(json!({"allocateLoadBalancerNodePorts": false})),
            Reason::NodePortMissing,
            "`allocateLoadBalancerNodePorts` to true",
            spec(json!({"allocateLoadBalancerNodePorts": true})),
        ),
        (
            web().spec(json!({"ipFamilies": ["IPv6"]})),
            Reason::IPv6OnlyService,
            "`ipFamilyPolicy` to `PreferDualStack`",
            spec(json!({"ipFamilyPolicy": "PreferDualStack"})),
        ),
        (
            web().spec(json!({"sessionAffinity": "ClientIP"})),
            Reason::SessionAffinityIgnored,
            "`sessionAffinity` to `None`",
            spec(json!({"sessionAffinity": "None"})),
        ),
        (
            web().spec(json!({"loadBalancerSourceRanges": ["192.0.2.0/24"]})),
            Reason::SourceRangesNotEnforced,
            "Remove `loadBalancerSourceRanges`",
            spec(json!({"loadBalancerSourceRanges": null})),
        ),
    ];
    assert_patches_mend(&Scene::with_a_node().await, cases).await;
}

#[tokio::test]
async fn an_annotation_is_corrected() {
    let scene = Scene::with_a_node().await;
    scene
        .cluster
        .hetzner
        .add_primary_ip("front", "fsn1", "192.0.2.7");
    let private = web().annotation("disable-public-network", "true");
    let cases = vec![
        (
            web().annotation("protocol", "udp"),
            Reason::InvalidAnnotation,
            "kubectl annotate --overwrite",
            annotating("protocol", Some("tcp")),
        ),
        (
            web().annotation("protocl", "tcp"),
            Reason::UnknownAnnotation,
            "remove it",
            annotating("protocl", None),
        ),
        (
            private.annotation("disable-private-ingress", "true"),
            Reason::NothingToPublish,
            "`disable-private-ingress` to false",
            annotating("disable-private-ingress", Some("false")),
        ),
        (
            web().annotation("public-net-ipv4", "frnt"),
            Reason::PrimaryIPUnusable,
            "`public-net-ipv4`",
            annotating("public-net-ipv4", Some("front")),
        ),
        (
            (81..=86).fold(web(), ServiceSpec::port),
            Reason::MaxListenersReached,
            "`type`",
            annotating("type", Some("lb21")),
        ),
        (
            web().annotation("node-selector", "role=none"),
            Reason::UnAvailableLoadBalancer,
            "`node-selector`",
            annotating("node-selector", None),
        ),
    ];
    assert_patches_mend(&scene, cases).await;
}

#[tokio::test]
async fn a_certificate_gets_its_domain_and_its_time() {
    let scene = Scene::with_a_node().await;
    let cluster = &scene.cluster;
    const DOMAINS: &str = "http-managed-certificate-domains";
    cluster
        .hetzner
        .fail_issuance("exmaple.com", "dns_zone_not_found", "no such zone");
    let service = web()
        .port(443)
        .annotation("protocol", "https")
        .annotation("certificate-type", "managed");
    cluster
        .kube
        .add_service(service.annotation(DOMAINS, "exmaple.com"))
        .await;
    let failed = scene.meets(Reason::CertificateFailed, DOMAINS).await;
    assert!(failed["next_step"].is_string(), "{failed}");
    assert!(text(&failed["last_try"]["answer"]).contains("dns_zone_not_found"));

    let slowly = std::time::Duration::from_secs(3600);
    cluster
        .hetzner
        .configure(|options| options.issuance_time = slowly);
    cluster
        .kube
        .annotate("web", DOMAINS, Some("example.com"))
        .await;
    // The new one may now take the old one's name, but Hetzner can lock it while it is issued.
    eventually("only the new certificate is left", async || {
        let all = cluster.hetzner.certificates();
        all.len() == 1 && all[0]["domain_names"] == json!(["example.com"])
    })
    .await;
    cluster.reread("/certificates").await;
    let writes = cluster.hetzner.writes();
    assert!(writes.iter().all(|write| write.status < 400), "{writes:?}");
    scene.clears(Reason::CertificateFailed).await;
    let time_passes = async { cluster.hetzner.finish_actions() };
    scene
        .is_mended_by(Reason::CertificatePending, "ends by itself", time_passes)
        .await;
}

#[tokio::test]
async fn zero_downtime_gets_its_rights_and_its_sleep() {
    const MANIFEST: &str = include_str!("../../../k3s-manifests/hccmd.yaml");
    const PODS: &str = "/api/v1/namespaces/default/pods";
    let (cluster, [_]) = Cluster::with_nodes().await;
    let kube = cluster.kube.clone();
    kube.apply_yaml(&MANIFEST.replace("[create, patch, delete]", "[list]"))
        .await;
    let scene = Scene::of(cluster, "");
    let spec = json!({"selector": {"app": "web"}, "externalTrafficPolicy": "Local"});
    kube.add_service(web().spec(spec).annotation("hccmd/zero-downtime", "true"))
        .await;
    scene
        .is_mended_by(
            Reason::ZeroDowntimeUnavailable,
            "RBAC",
            kube.apply_yaml(MANIFEST),
        )
        .await;

    let start = async |name: &str, sleep: u32| {
        let container = json!({"name": "c", "image": "web", "lifecycle": {"preStop": {"sleep": {"seconds": sleep}}}});
        let spec = json!({"nodeName": "n1", "containers": [container], "terminationGracePeriodSeconds": sleep + 30});
        let metadata = json!({"name": name, "labels": {"app": "web"}});
        kube.create(PODS, json!({"metadata": metadata, "spec": spec}))
            .await;
    };
    start("hasty", 1).await;
    let warning = scene.meets(Reason::PreStopTooShort, "`preStop`").await;
    let message = text(&warning["message"]);
    let (_, stated) = message.split_once("{seconds: ").unwrap();
    start(
        "patient",
        stated.split_once('}').unwrap().0.parse().unwrap(),
    )
    .await;
    kube.delete(&format!("{PODS}/hasty?gracePeriodSeconds=0"))
        .await;
    scene.clears(Reason::PreStopTooShort).await;
}
