//! `hccmd config import`.

use rig::Finished;

use crate::support::*;

const PASSWORD: &str = "correct horse";

async fn create(cluster: &Cluster, namespace: &str, plural: &str, name: &str, mut object: Value) {
    let group = if plural.ends_with("ments") || plural.ends_with("sets") {
        "/apis/apps/v1"
    } else {
        "/api/v1"
    };
    cluster
        .kube
        .status_of(
            "POST",
            "/api/v1/namespaces",
            Some(json!({"metadata": {"name": namespace}})),
        )
        .await;
    object["metadata"] = json!({"name": name});
    cluster
        .kube
        .create(&format!("{group}/namespaces/{namespace}/{plural}"), object)
        .await;
}

fn workload(mut container: Value, volumes: Value) -> Value {
    container["name"] = json!("manager");
    container["image"] = json!("hetznercloud/hcloud-cloud-controller-manager:v1.35.0");
    let sidecar =
        json!({"name": "proxy", "image": "proxy", "args": ["--cluster-cidr=10.1.0.0/16"]});
    let labels = json!({"app": "ccm"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [sidecar, container], "volumes": volumes}});
    json!({"spec": {"selector": {"matchLabels": labels}, "template": template}})
}

fn from_secret(variable: &str, key: &str, optional: bool) -> Value {
    json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": "hcloud", "key": key, "optional": optional}}})
}

async fn import(cluster: &Cluster, arguments: &[&str]) -> Finished {
    let launch = cluster
        .hccmd()
        .without_env("HCLOUD_TOKEN")
        .env("KUBECONFIG", cluster.admin_kubeconfig());
    let finished = ["config", "import"]
        .iter()
        .chain(arguments)
        .fold(launch, |launch, word| launch.arg(word))
        .output()
        .await;
    for secret in [cluster.hetzner.token().as_str(), PASSWORD] {
        assert!(!format!("{finished:?}").contains(secret), "{finished:?}");
    }
    finished
}

#[tokio::test]
async fn a_deployments_settings_become_a_working_file_without_its_secrets() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let secret = json!({"token": cluster.hetzner.token(), "network": "cluster\n", "robot-password": PASSWORD});
    create(
        &cluster,
        "kube-system",
        "secrets",
        "hcloud",
        json!({"stringData": secret}),
    )
    .await;
    let map = json!({"LOCATION": "hel1", "USE_PRIVATE_IP": "true", "HEALTH_CHECK_INTERVAL": "0"});
    create(
        &cluster,
        "kube-system",
        "configmaps",
        "balancers",
        json!({"data": map}),
    )
    .await;
    let container = json!({
        "args": [
            "--allow-untagged-cloud", "--cloud-provider", "hcloud", "--cluster-cidr=$(PODS)", "--leader-elect=false",
            "--controllers", "*,-cloud-node-lifecycle", "--from-the-future=1", "--cluster-name=kubernetes",
        ],
        "envFrom": [{"prefix": "HCLOUD_LOAD_BALANCERS_", "configMapRef": {"name": "balancers"}}],
        "env": [
            from_secret("HCLOUD_TOKEN", "token", false),
            from_secret("HCLOUD_NETWORK", "network", false),
            from_secret("ROBOT_PASSWORD", "robot-password", true),
            from_secret("ROBOT_USER", "robot-user", true),
            {"name": "PODS", "value": "10.244.0.0/16"},
            {"name": "HCLOUD_LOAD_BALANCERS_LOCATION", "value": "nbg1"},
            {"name": "HTTPS_PROXY", "value": "http://user:$(ROBOT_PASSWORD)@proxy"},
        ],
    });
    create(
        &cluster,
        "kube-system",
        "deployments",
        "ccm",
        workload(container, json!([])),
    )
    .await;

    let file = import(&cluster, &[]).await.stdout;
    let expected = json!({
        "controllers": "*, -cloud-node-lifecycle",
        "hetzner": {"network": "cluster"},
        "load_balancers": {"location": "nbg1", "use_private_ip": true},
        "routes": {"cluster_cidr": "10.244.0.0/16"},
    });
    assert_eq!(toml::from_str::<Value>(&file).unwrap(), expected, "{file}");
    for note in [
        "HCLOUD_TOKEN is in the Secret kube-system/hcloud, key token",
        "ROBOT_PASSWORD is in the Secret kube-system/hcloud, key robot-password",
        "--leader-elect is left out",
        "HTTPS_PROXY is in the Deployment itself",
        "Not known to hccmd: --from-the-future",
    ] {
        assert!(file.contains(note), "{note} in {file}");
    }
    let _daemon = cluster.hccmd().config(&file).spawn();
    let balancer = cluster.serve(web()).await;
    assert_eq!(
        (
            text(&balancer["location"]["name"]),
            private_targets(&balancer)
        ),
        ("nbg1".into(), 1)
    );
}

#[tokio::test]
async fn a_daemon_set_is_found_beside_the_controllers_of_hosted_clusters() {
    let cluster = Cluster::empty().await;
    assert!(
        import(&cluster, &[])
            .await
            .stderr
            .contains("no Deployment or DaemonSet runs HCCM")
    );

    let hosted = json!({"args": ["--kubeconfig=/etc/guest/config", "--cluster-cidr=10.9.0.0/16"]});
    create(
        &cluster,
        "tenant",
        "deployments",
        "ccm",
        workload(hosted, json!([])),
    )
    .await;
    let own = json!({
        "command": ["/bin/sh", "-c", "exec /bin/hccm --cluster-cidr '10.42.0.0/16' --tls-cert-file /tls/crt"],
        "env": [
            {"name": "HCLOUD_TOKEN_FILE", "value": "/etc/hetzner/token"},
            {"name": "ROBOT_USER_NAME", "value": "ws-user"},
            {"name": "ROBOT_PASSWORD", "value": PASSWORD},
        ],
        "volumeMounts": [{"name": "secret", "mountPath": "/etc/hetzner"}],
    });
    let volumes = json!([{"name": "secret", "secret": {"secretName": "hetzner"}}]);
    create(
        &cluster,
        "kube-system",
        "daemonsets",
        "ccm",
        workload(own, volumes),
    )
    .await;

    let file = import(&cluster, &[]).await.stdout;
    let expected = json!({"robot": {"enabled": true}, "routes": {"cluster_cidr": "10.42.0.0/16"}});
    assert_eq!(toml::from_str::<Value>(&file).unwrap(), expected, "{file}");
    assert!(
        file.contains("the Secret kube-system/hetzner, mounted at") && !file.contains("ws-user"),
        "{file}"
    );
    assert!(
        import(&cluster, &["tenant/ccm"])
            .await
            .stdout
            .contains("10.9.0.0/16")
    );

    let refused = cluster.hccmd().arg("config").arg("import").output().await;
    assert!(
        refused.code == Some(1) && refused.stderr.contains("Pass an admin's kubeconfig"),
        "{refused:?}"
    );
}

#[tokio::test]
async fn a_secret_in_the_wrong_place_is_not_printed_either() {
    for variable in ["HCLOUD_NETWORK", "HCLOUD_INSTANCES_ADDRESS_FAMILY"] {
        let cluster = Cluster::empty().await;
        let env = json!([{"name": "ROBOT_PASSWORD", "value": PASSWORD}, {"name": variable, "value": "$(ROBOT_PASSWORD)"}]);
        create(
            &cluster,
            "kube-system",
            "deployments",
            "ccm",
            workload(json!({"env": env}), json!([])),
        )
        .await;
        assert!(format!("{:?}", import(&cluster, &[]).await).contains(variable));
    }
}
