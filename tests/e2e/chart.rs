//! The Helm chart: what it renders is applied, and its container's command line run under its RBAC.

use std::process::{Command, Output};

use crate::support::*;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/chart");
const IMAGE: &str = "--set=image.repository=registry.example.com/hccmd";

/// As users of HCCM's chart write them.
const HCCMS_VALUES: &str = r#"
networking: {enabled: true, clusterCIDR: 10.244.0.0/16}
env:
  HCLOUD_LOAD_BALANCERS_LOCATION: {value: nbg1}
  HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: {value: "true"}
  ROBOT_USER: null
args: {cloud-provider: hcloud, allow-untagged-cloud: "", webhook-secure-port: "0", feature-gates: null}
replicaCount: 2
strategy: {type: Recreate}
nodeSelector: {node-role.kubernetes.io/control-plane: "true"}
additionalTolerations: [{key: own, operator: Exists}]
podLabels: {team: "a"}
podAnnotations: {note: "a: \"b\"\nc"}
image: {pullSecrets: [registry]}
resources: {limits: {memory: 100Mi}}
extraVolumes: [{name: extra, emptyDir: {}}]
extraVolumeMounts: [{name: extra, mountPath: /extra}]
monitoring: {podMonitor: {enabled: true, labels: {release: prometheus}}}
"#;

async fn helm(words: &[&str], values: &str) -> Output {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("values.yaml");
    std::fs::write(&file, values).unwrap();
    Command::new(rig::locate_helm().await.unwrap())
        .args(words)
        .args([CHART, "--kube-version=1.34.0", "--values"])
        .arg(file)
        .env_clear()
        .env("HOME", home.path())
        .output()
        .unwrap()
}

async fn render(values: &str, more: &[&str]) -> String {
    let words = [&["template", "--namespace=kube-system", IMAGE], more].concat();
    let output = helm(&words, values).await;
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn of_kind(manifests: &str, kind: &str) -> Vec<Value> {
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(manifests).unwrap();
    objects.retain(|object| object["kind"] == kind);
    objects
}

/// Installs it, and does for its pod what a kubelet would. The addresses stay the test's own.
async fn install(cluster: &Cluster, values: &str, kind: &str) -> (Value, Launch) {
    let keys = json!({"token": cluster.hetzner.token(), "network": "cluster"});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "stringData": keys,
        "metadata": {"name": "hcloud", "namespace": "kube-system"},
    });
    cluster.kube.apply_yaml(&secret.to_string()).await;
    let manifests = render(values, &[]).await;
    cluster.kube.apply_yaml(&manifests).await;

    let pod = of_kind(&manifests, kind).remove(0)["spec"]["template"]["spec"].take();
    let kubeconfig = cluster.dir().join("pod.kubeconfig");
    let account = text(&pod["serviceAccountName"]);
    let user = format!("system:serviceaccount:kube-system:{account}");
    cluster.write_kubeconfig(&kubeconfig, &user, &cluster.api_url());
    let mut launch = cluster
        .hccmd()
        .without_env("HCLOUD_TOKEN")
        .env("KUBECONFIG", kubeconfig);
    let container = &pod["containers"][0];
    for argument in list(&container["args"]) {
        launch = launch.arg(&text(argument));
    }
    for variable in list(&container["env"]) {
        let key = text(&variable["valueFrom"]["secretKeyRef"]["key"]);
        let value = variable["value"].as_str().or(keys[key].as_str());
        match (text(&variable["name"]).as_str(), value) {
            ("HCLOUD_METRICS_ADDRESS", _) => assert_eq!(value, Some("127.0.0.1:8233")),
            (name, Some(value)) => launch = launch.env(name, value),
            ("HCCMD_AGENT_NODE_NAME", _) => assert_eq!(
                variable["valueFrom"]["fieldRef"]["fieldPath"],
                "spec.nodeName"
            ),
            (_, None) => assert_eq!(variable["valueFrom"]["secretKeyRef"]["optional"], true),
        }
    }
    (pod, launch)
}

#[tokio::test]
async fn it_passes_lint_and_refuses_a_missing_or_wrong_image() {
    for values in ["", HCCMS_VALUES, "{kind: DaemonSet, tokenSecret: hcloud}"] {
        let output = helm(&["lint", "--strict", IMAGE], values).await;
        assert!(output.status.success(), "{output:?}");
    }
    let of_hccm = "image: {repository: docker.io/hetznercloud/hcloud-cloud-controller-manager}";
    for values in ["", of_hccm] {
        let output = helm(&["template"], values).await;
        assert!(String::from_utf8_lossy(&output.stderr).contains("image.repository"));
    }
    let chart: Value =
        serde_saphyr::from_str(include_str!("../../packaging/chart/Chart.yaml")).unwrap();
    assert_eq!(chart["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(chart["appVersion"], concat!("v", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn it_grants_what_the_host_service_has_and_no_secret_unasked() {
    let manifests = render(
        HCCMS_VALUES,
        &["--api-versions=monitoring.coreos.com/v1/PodMonitor"],
    )
    .await;
    let rules = |manifests: &str, kind: &str| -> Vec<Value> {
        let roles = of_kind(manifests, kind).into_iter();
        roles.map(|role| role["rules"].clone()).collect()
    };
    for kind in ["ClusterRole", "Role"] {
        let of_hosts = rules(include_str!("../../k3s-manifests/hccmd.yaml"), kind);
        assert_eq!(rules(&manifests, kind), of_hosts);
    }
    let workload = &of_kind(&manifests, "Deployment")[0]["spec"];
    let monitor = &of_kind(&manifests, "PodMonitor")[0];
    assert_eq!(monitor["spec"]["selector"], workload["selector"]);
    assert_eq!(
        workload["template"]["metadata"]["annotations"]["note"],
        "a: \"b\"\nc"
    );
}

#[tokio::test]
async fn with_hccms_values_it_needs_no_pod_network_and_does_the_work() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let (pod, launch) = install(&cluster, HCCMS_VALUES, "Deployment").await;
    assert!(pod["hostNetwork"] == true && pod["dnsPolicy"] == "Default");
    for taint in [CLOUD_TAINT, "node.kubernetes.io/not-ready", "own"] {
        assert!(
            list(&pod["tolerations"])
                .iter()
                .any(|one| one["key"] == taint)
        );
    }
    let _daemon = launch.spawn();
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
        .await;
    let balancer = cluster.serve(web()).await;
    assert!(balancer["location"]["name"] == "nbg1" && private_targets(&balancer) == 1);
    assert_eq!(cluster.forbidden(), [""; 0]);

    let of_hosts = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/hccmd";
    cluster.kube.delete(of_hosts).await;
    let doctor = cluster
        .routed()
        .env("KUBECONFIG", cluster.admin_kubeconfig());
    let stdout = doctor.arg("doctor").output().await.stdout;
    assert!(stdout.contains("hccmd-pod has every right"), "{stdout}");
}

#[tokio::test]
async fn as_a_daemon_set_it_reads_its_token_from_the_secret() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let values = "{kind: DaemonSet, tokenSecret: hcloud, networking: {enabled: true, network: {value: cluster}}}";
    let (pod, launch) = install(&cluster, values, "DaemonSet").await;
    assert!(!pod.to_string().contains("secretKeyRef"), "{pod}");
    let _daemon = launch.spawn();
    cluster
        .until_routes(&[("10.244.1.0/24", "10.0.0.11")])
        .await;
}

/// The agent itself is not run, since it would change this host's routes.
#[tokio::test]
async fn the_agent_gets_no_token_and_may_only_read_services_and_report() {
    assert_eq!(of_kind(&render("", &[]).await, "DaemonSet").len(), 0);
    let (cluster, [_]) = Cluster::with_nodes().await;
    let (pod, _) = install(&cluster, "agent: {enabled: true}", "DaemonSet").await;
    assert!(!pod.to_string().contains("secret"), "{pod}");
    let capabilities = &pod["containers"][0]["securityContext"]["capabilities"];
    assert_eq!(
        *capabilities,
        json!({"drop": ["ALL"], "add": ["NET_ADMIN"]})
    );

    let account = text(&pod["serviceAccountName"]);
    let may = async |verb: &str, resource: &str, subresource: &str| {
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:kube-system:{account}"),
            "resourceAttributes": {"verb": verb, "resource": resource, "subresource": subresource},
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        cluster.kube.create(path, review).await["status"]["allowed"] == true
    };
    eventually("it has its rights", async || {
        may("list", "services", "").await
            && may("watch", "services", "").await
            && may("get", "nodes", "").await
            && may("patch", "nodes", "status").await
    })
    .await;
    assert!(!may("patch", "nodes", "").await && !may("get", "secrets", "").await);
}

#[tokio::test]
async fn its_values_turn_on_the_firewall_and_approval_with_the_rights_for_it() {
    let (cluster, [n1], _) = Cluster::behind_a_firewall().await;
    cluster.kube.allow_signing_requests().await;
    let values = "{firewall: {enabled: true}, kubeletCertificates: {approve: true, extraRanges: [100.64.0.0/10, 'fd7a::/48']}}";
    let _daemon = install(&cluster, values, "Deployment").await.1.spawn();
    cluster
        .ask("vpn", "n1", &["n1", "100.64.0.1", "fd7a::1"])
        .await;
    cluster.until_approved("vpn").await;
    cluster.until_covered(&[n1]).await;
}
