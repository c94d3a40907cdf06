//! `hccmd doctor`.

use super::assert_lines;
use crate::support::*;

fn as_admin(cluster: &Cluster, command: &str) -> Launch {
    cluster
        .routed()
        .env("KUBECONFIG", cluster.admin_kubeconfig())
        .arg(command)
}

#[tokio::test]
async fn doctor_passes_a_sound_cluster_and_writes_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    cluster.clear_requests();

    std::fs::create_dir(cluster.dir().join(".kube")).unwrap();
    std::fs::copy(
        cluster.admin_kubeconfig(),
        cluster.dir().join(".kube/config"),
    )
    .unwrap();
    let laptop = as_admin(&cluster, "doctor")
        .without_env("KUBECONFIG")
        .env("HOME", cluster.dir());
    let laptop = laptop
        .env("HCCMD_KUBERNETES_DATA_DIR", cluster.dir())
        .env("HCCMD_KUBERNETES_TALOS_SECRETS_DIR", cluster.dir());
    for launch in [laptop, cluster.routed().arg("doctor")] {
        let finished = launch.output().await;
        assert!(
            finished.code == Some(0) && finished.stdout.lines().all(|line| line.starts_with("ok ")),
            "{finished:?}"
        );
        assert_lines(
            &finished,
            &[
                "has every right",
                "servers of 1 of 1 Nodes",
                "routes are on",
                "holds the Lease",
            ],
        );
    }
    cluster.assert_no_hetzner_write();
    assert!(
        cluster
            .kube_writes()
            .iter()
            .all(|write| write.resource == "selfsubjectaccessreviews")
    );
}

#[tokio::test]
async fn doctor_finds_each_fault_with_its_fix() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.server("late", "10.0.0.3");
    let arguments = r#"["server","--kube-proxy-arg","proxy-mode=ipvs"]"#;
    let late = NodeSpec::new("late")
        .untainted()
        .address("InternalIP", "10.0.0.3")
        .pod_cidr("10.42.0.0/24");
    cluster
        .kube
        .add_node(
            late.annotation("k3s.io/node-args", arguments)
                .label("node-role.kubernetes.io/control-plane", "true"),
        )
        .await;
    let daemon = cluster.routed().spawn();
    let balancer = cluster
        .serve(
            (81..=84)
                .fold(web(), ServiceSpec::port)
                .annotation("hccmd/ip-mode", "vip"),
        )
        .await;
    let kept = ServiceSpec::new("old")
        .port(443)
        .annotation("hccmd/retain", "true")
        .annotation("protocol", "https");
    cluster
        .serve(
            kept.annotation("certificate-type", "managed")
                .annotation("http-managed-certificate-domains", "example.com"),
        )
        .await;
    cluster.remove_service("old").await;
    cluster.quiet().await;
    daemon.stop().await;

    cluster
        .hetzner
        .set_target_health(balancer["id"].as_u64().unwrap(), n1, "unhealthy");
    let open = listener(&balancer, 81)["destination_port"].to_string();
    let rules =
        json!([{"direction": "in", "protocol": "tcp", "port": open, "source_ips": ["0.0.0.0/0"]}]);
    cluster.api(
        "POST",
        "/firewalls",
        json!({"name": "f", "rules": rules, "apply_to": [{"type": "server", "server": {"id": n1}}]}),
    );
    cluster
        .kube
        .apply_yaml(
            &include_str!("../../../k3s-manifests/hccmd.yaml")
                .replace("[get, list, watch, patch, delete]", "[get, list, watch]"),
        )
        .await;
    let pod = json!({"metadata": {"name": "svclb", "labels": {"svccontroller.k3s.cattle.io/svcname": "web"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    cluster
        .kube
        .create("/api/v1/namespaces/kube-system/pods", pod)
        .await;

    let finished = as_admin(&cluster, "doctor").output().await;
    assert_eq!(finished.code, Some(1));
    let blocked = format!(
        "from port {} of n1",
        listener(&balancer, 82)["destination_port"]
    );
    assert_lines(
        &finished,
        &[
            "FAULT rbac k3s-cloud-controller-manager may not delete nodes",
            "FAULT k3s k3s's servicelb is running",
            "is not disabled on late",
            "keep their kubelet's addresses: late",
            "FAULT leader No hccmd holds the Lease",
            "node/late: The pod range 10.42.0.0/24 is outside 10.244.0.0/16",
            "FAULT ipvs service/default/web has ipMode VIP",
            "4 of 5 listeners",
            "has unhealthy targets: n1 (unhealthy on 81, layer4",
            &blocked,
            "is billed and no Service uses it; it is kept for default/old",
            "No Service uses certificate",
        ],
    );
    assert!(
        !finished.stdout.contains(&format!("from port {open} "))
            && !finished.stdout.contains('\x1b')
    );

    let json: Value = serde_json::from_str(
        &as_admin(&cluster, "doctor")
            .arg("--json")
            .output()
            .await
            .stdout,
    )
    .unwrap();
    assert!(
        list(&json["findings"])
            .iter()
            .all(|finding| (finding["level"] == "ok") == finding["fix"].is_null()),
        "{json}"
    );
}

#[tokio::test]
async fn doctor_stops_at_a_bad_configuration_credential_or_token() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let expired = cluster.dir().join("expired.kubeconfig");
    cluster.write_kubeconfig(&expired, "someone", "https://127.0.0.1:1");
    let config: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(&expired).unwrap()).unwrap();
    let mut old = rcgen::CertificateParams::default();
    old.not_after = rcgen::date_time_ymd(2020, 2, 3);
    let certificate = old
        .self_signed(&rcgen::KeyPair::generate().unwrap())
        .unwrap();
    std::fs::write(
        text(&config["users"][0]["user"]["client-certificate"]),
        certificate.pem(),
    )
    .unwrap();

    for (launch, words) in [
        (cluster.hccmd().config("netwrok = 1"), "FAULT config"),
        (
            cluster.hccmd().env("KUBECONFIG", &expired),
            "expired on 2020-02-03",
        ),
        (
            cluster
                .hccmd()
                .env("KUBECONFIG", cluster.dir().join("absent")),
            "FAULT kubernetes no Kubernetes credentials",
        ),
        (
            cluster
                .hccmd()
                .env("HCLOUD_TOKEN", cluster.hetzner.other_project_token()),
            "FAULT project None of this cluster's servers",
        ),
        (
            cluster.hccmd().env("HCLOUD_NETWORK", "typo"),
            "FAULT network The project has no network",
        ),
    ] {
        let finished = launch.arg("doctor").output().await;
        assert_lines(&finished, &[words, "Fix: "]);
        assert_eq!(finished.code, Some(1));
    }
}
