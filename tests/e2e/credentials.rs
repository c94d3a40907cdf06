//! Starting before everything else, and credentials that change.

use std::{fs, os::unix::fs::symlink};

use rig::CONTROLLER_USER;
use tokio::io::AsyncReadExt;

use crate::support::*;

const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
const RBAC: &str = include_str!("../../k3s-manifests/hccmd.yaml");

async fn waits_for(daemon: &Daemon, words: &str) {
    daemon.logged(words).await;
    eventually(words, async || {
        daemon.http_get("/readyz").await.1.contains(words)
    })
    .await;
    assert_eq!(
        (
            daemon.http_get("/readyz").await.0,
            daemon.http_get("/healthz").await.0
        ),
        (503, 200)
    );
}

#[tokio::test]
async fn the_daemon_waits_for_each_dependency_in_turn_and_outlives_the_api_server() {
    let cluster = Cluster::of(World::private(HCCMD).await);
    cluster.join(1).await;
    for binding in cluster
        .kube
        .list(BINDINGS)
        .await
        .iter()
        .map(|binding| text(&binding["metadata"]["name"]))
    {
        if binding.starts_with("hccmd") {
            cluster.kube.delete(&format!("{BINDINGS}/{binding}")).await;
        }
    }
    cluster.stop_api_server();
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::LoseReply).always());
    let k3s = cluster.dir().join("k3s");
    let token = cluster.dir().join("token");
    fs::create_dir_all(k3s.join("server/cred")).unwrap();
    fs::copy(
        cluster.admin_kubeconfig(),
        k3s.join("server/cred/admin.kubeconfig"),
    )
    .unwrap();
    let config = format!(
        "idle_without_token = true\nhetzner.token_file = {token:?}\nkubernetes.data_dir = {k3s:?}"
    );
    let daemon = cluster
        .hccmd()
        .without_env("KUBECONFIG")
        .without_env("HCLOUD_TOKEN")
        .config(&config)
        .spawn();

    waits_for(&daemon, "waiting for a Hetzner token").await;
    fs::write(&token, cluster.hetzner.token()).unwrap();
    waits_for(&daemon, "waiting for Kubernetes credentials").await;
    cluster.write_kubeconfig(
        k3s.join("server/cred/cloud-controller.kubeconfig"),
        CONTROLLER_USER,
        &cluster.api_url(),
    );
    waits_for(&daemon, "waiting for the API server").await;
    cluster.start_api_server().await;
    waits_for(&daemon, "apply hccmd's RBAC manifest").await;
    cluster.kube.apply_yaml(RBAC).await;
    waits_for(&daemon, "waiting for Hetzner's API").await;
    cluster.hetzner.clear_faults();
    cluster.initialised("n1").await;

    cluster.stop_api_server();
    cluster.start_api_server().await;
    cluster.join(2).await;
    cluster.initialised("n2").await;
    eventually("it is ready", async || {
        daemon.http_get("/readyz").await.0 == 200
    })
    .await;
}

#[tokio::test]
async fn a_rotated_token_is_used_and_a_bad_one_is_not() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let old = cluster.hetzner.token();
    let new = "n".repeat(64);
    let [link, first, second, swap] =
        ["hcloud-token", "first", "second", "swap"].map(|name| cluster.dir().join(name));
    fs::write(&first, &old).unwrap();
    symlink(&first, &link).unwrap();
    let daemon = cluster
        .hccmd()
        .without_env("HCLOUD_TOKEN")
        .env("CREDENTIALS_DIRECTORY", cluster.dir())
        .spawn();
    cluster.initialised("n1").await;

    fs::write(&first, "").unwrap();
    cluster.serve(web()).await;
    fs::write(&first, &new[..20]).unwrap();
    daemon.logged("Hetzner refuses the new Hetzner token").await;
    cluster.serve(ServiceSpec::new("still-served")).await;

    cluster.hetzner.add_token(&new);
    fs::write(&second, format!("{new}\n")).unwrap();
    symlink(&second, &swap).unwrap();
    fs::rename(&swap, &link).unwrap();
    daemon.logged("using the new Hetzner token").await;
    cluster.hetzner.revoke_token(&old);
    cluster.serve(ServiceSpec::new("served-anew")).await;
    assert_eq!(
        cluster
            .hetzner
            .requests()
            .iter()
            .filter(|request| request.status == 401)
            .count(),
        1
    );
    assert!(!daemon.log().contains(&old) && !daemon.log().contains(&new[..20]));
}

#[tokio::test]
async fn a_changed_kubeconfig_is_used_and_a_damaged_one_is_not() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let path = cluster.dir().join("own.kubeconfig");
    let proxy = cluster.api_proxy().await;
    cluster.write_kubeconfig(&path, CONTROLLER_USER, &proxy.url());
    let daemon = cluster
        .hccmd()
        .env("KUBECONFIG", &path)
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .spawn();
    cluster.initialised("n1").await;

    fs::write(&path, "users: [{name: u, user: {token: very-secret").unwrap();
    daemon
        .logged("keeping the Kubernetes credentials in use")
        .await;
    cluster.serve(web()).await;

    cluster.write_kubeconfig(&path, "rke2-cloud-controller-manager", &cluster.api_url());
    eventually("the new one is in use", async || {
        daemon
            .log()
            .matches("using the Kubernetes credentials")
            .count()
            > 1
    })
    .await;
    proxy.cut();
    cluster.serve(ServiceSpec::new("second")).await;
    assert!(!daemon.log().contains("very-secret"));
}

#[tokio::test]
async fn on_talos_it_works_as_its_own_service_account() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let secrets = cluster.dir().join("secrets");
    fs::create_dir_all(secrets.join("kube-controller-manager")).unwrap();
    cluster.write_kubeconfig(
        secrets.join("kube-controller-manager/kubeconfig"),
        "system:kube-controller-manager",
        &cluster.api_url(),
    );
    let config = format!(
        "[kubernetes]\ndata_dir = {:?}\ntalos_secrets_dir = {secrets:?}",
        cluster.dir()
    );
    let daemon = cluster
        .hccmd()
        .without_env("KUBECONFIG")
        .config(&config)
        .arg("--log-level=debug")
        .spawn();
    waits_for(&daemon, "no token for ServiceAccount kube-system/hccmd").await;

    let accounts = "/api/v1/namespaces/kube-system/serviceaccounts";
    let account = json!({"metadata": {"name": "hccmd"}});
    cluster
        .kube
        .apply_yaml(&RBAC.replace(
            "rke2-cloud-controller-manager",
            "system:serviceaccount:kube-system:hccmd",
        ))
        .await;
    cluster.kube.create(accounts, account.clone()).await;
    cluster.serve(web()).await;

    // The old token dies with its account, once the API server's cache of it has run out.
    cluster.kube.delete(&format!("{accounts}/hccmd")).await;
    cluster.kube.create(accounts, account).await;
    daemon.logged("renewed the ServiceAccount's token").await;
    cluster.serve(ServiceSpec::new("second")).await;
    cluster.kube.delete(&format!("{accounts}/hccmd")).await;
    assert!(
        cluster
            .kube_writes()
            .iter()
            .any(|write| write.resource == "nodes"),
        "the audit log leaves out Talos's own identity"
    );
}

#[tokio::test]
async fn hetzner_is_reached_through_https_proxy() {
    let cluster = Cluster::empty().await;
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let launch = cluster.hccmd().env(
        "HTTPS_PROXY",
        format!("http://{}", proxy.local_addr().unwrap()),
    );
    let _daemon = launch
        .env("HCLOUD_ENDPOINT", "https://127.0.0.9:1/v1")
        .spawn();

    let mut greeting = [0; 19];
    let asked = async { proxy.accept().await?.0.read_exact(&mut greeting).await };
    tokio::time::timeout(std::time::Duration::from_secs(60), asked)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(&greeting, b"CONNECT 127.0.0.9:1");
}
