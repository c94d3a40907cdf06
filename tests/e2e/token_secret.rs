//! The token and Robot's login, read from a Secret.

use crate::support::*;

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";
const RIGHT: &str = include_str!("../../k3s-manifests/extras/token-secret.yaml");

fn from_secret(cluster: &Cluster) -> Launch {
    let launch = cluster.routed().without_env("HCLOUD_TOKEN");
    launch.config("hetzner.token_secret = 'kube-system/hcloud'")
}

async fn store(cluster: &Cluster, keys: Value) {
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "stringData": keys,
        "metadata": {"name": "hcloud", "namespace": "kube-system"},
    });
    cluster.kube.apply_yaml(&secret.to_string()).await;
}

async fn until_unready(daemon: &Daemon, words: &str) {
    eventually(words, async || {
        let (status, body) = daemon.http_get("/readyz").await;
        status == 503 && body.contains(words)
    })
    .await;
}

#[tokio::test]
async fn each_thing_that_is_missing_is_named_and_waited_for() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = from_secret(&cluster).spawn();
    until_unready(&daemon, "token-secret.yaml").await;
    cluster.kube.apply_yaml(RIGHT).await;
    until_unready(&daemon, "it does not exist").await;
    store(&cluster, json!({"tokn": "x"})).await;
    until_unready(&daemon, "nothing under the key token").await;

    // As `echo` and `--from-file` leave it.
    let token = cluster.hetzner.token();
    store(&cluster, json!({"token": format!("{token}\n")})).await;
    cluster.initialised("n1").await;
    assert!(!daemon.log().contains(&token));
    let as_hccmd = cluster.kube_as(rig::CONTROLLER_USER);
    for path in [SECRETS.to_owned(), format!("{SECRETS}/other")] {
        assert_eq!(as_hccmd.status_of("GET", &path, None).await, 403);
    }
}

#[tokio::test]
async fn a_new_token_is_followed_and_a_bad_or_lost_one_changes_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.kube.apply_yaml(RIGHT).await;
    store(&cluster, json!({"token": cluster.hetzner.token()})).await;
    let daemon = from_secret(&cluster).spawn();
    cluster.initialised("n1").await;

    store(&cluster, json!({"token": "mistyped"})).await;
    daemon.logged("refuses the new Hetzner token").await;
    let next = "n".repeat(64);
    cluster.hetzner.add_token(&next);
    store(&cluster, json!({"token": next})).await;
    daemon.logged("using the new Hetzner token").await;

    cluster.kube.delete(&format!("{SECRETS}/hcloud")).await;
    daemon.logged("what it held stays in use").await;
    cluster.clear_requests();
    cluster.serve(web()).await;
    let writes = cluster.hetzner.writes();
    assert!(writes.iter().all(|one| one.token.as_ref() == Some(&next)));
}

#[tokio::test]
async fn robots_login_is_optional_and_taken_up_when_it_comes() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_robot_server(RobotSpec::new("metal"));
    cluster.kube.add_node(NodeSpec::new("metal")).await;
    cluster.kube.apply_yaml(RIGHT).await;
    let token = cluster.hetzner.token();
    store(&cluster, json!({"token": token})).await;
    let _daemon = from_secret(&cluster).env("ROBOT_ENABLED", "true").spawn();
    cluster.initialised("n1").await;

    let (user, password) = cluster.hetzner.robot_credentials();
    let keys = json!({"token": token, "robot-user": user, "robot-password": password});
    store(&cluster, keys).await;
    cluster.initialised("metal").await;
}

#[tokio::test]
async fn the_commands_read_it_too_unless_they_are_given_a_token() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    store(&cluster, json!({"token": cluster.hetzner.token()})).await;
    let as_admin = |command: &str| {
        let launch = from_secret(&cluster).env("KUBECONFIG", cluster.admin_kubeconfig());
        launch.arg(command)
    };
    for command in ["status", "inventory"] {
        assert_eq!(as_admin(command).output().await.code, Some(0));
    }
    let doctor = as_admin("doctor").output().await.stdout;
    assert!(
        doctor.contains("may not get the Secret kube-system/hcloud"),
        "{doctor}"
    );

    let refused = from_secret(&cluster).arg("status").output().await;
    assert!(
        refused.code == Some(1) && refused.stderr.contains("forbidden"),
        "{refused:?}"
    );
    let given = from_secret(&cluster).env("HCLOUD_TOKEN", cluster.hetzner.token());
    assert_eq!(given.arg("status").output().await.code, Some(0));

    for name in ["hcloud", "kube-system/../x", "a/b?watch=true"] {
        let launch = cluster.hccmd().arg(&format!("--token-secret={name}"));
        let finished = launch.arg("config").arg("check").output().await;
        assert!(finished.code == Some(2) && finished.stderr.contains("NAMESPACE/NAME"));
    }
}
