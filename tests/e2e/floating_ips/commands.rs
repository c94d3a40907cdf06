//! What the commands say of Floating IPs.

use crate::support::*;

async fn run(cluster: &Cluster, words: &str) -> rig::Finished {
    let launch = cluster
        .agentless()
        .env("KUBECONFIG", cluster.admin_kubeconfig());
    let launch = launch.env("HCCMD_CLUSTER_NAME", "prod");
    words.split(' ').fold(launch, Launch::arg).output().await
}

async fn assert_says(cluster: &Cluster, words: &str, parts: &[&str]) {
    let output = run(cluster, words).await;
    for part in parts {
        assert!(output.stdout.contains(part), "no {part:?} in {output:?}");
    }
}

#[tokio::test]
async fn each_command_knows_them_from_the_first_plan_to_the_cleanup() {
    let (cluster, [n1, _]) = Cluster::with_nodes().await;
    cluster.hetzner.add_floating_ip("foreign", "ipv4", "fsn1");
    cluster.set_pods("web", &["n1"], &[]).await;
    let spec = floating("web").spec(json!({"externalTrafficPolicy": "Local"}));
    cluster.kube.add_service(spec).await;
    assert_says(
        &cluster,
        "plan",
        &["service/default/web", "add the finalizer"],
    )
    .await;
    let daemon = cluster.agentless().arg("--cluster-name=prod").spawn();
    let ip = cluster.held("web").await;
    cluster
        .hold(floating("kept").annotation("hccmd/retain", "true"))
        .await;
    cluster.remove_service("kept").await;
    cluster.quiet().await;

    assert_eq!(run(&cluster, "plan").await.code, Some(0));
    let status: Value = serde_json::from_str(&run(&cluster, "status --json").await.stdout).unwrap();
    let row = json!({
        "id": ip["id"], "name": ip["name"], "address": ip["ip"], "location": "fsn1", "server": n1,
        "node": "n1", "origin": "created", "used_by": ["default/web"],
    });
    assert_eq!(status["floating_ips"], json!([row]));
    let has_it = format!("yes, it has {}", address_of(&ip));
    assert_says(
        &cluster,
        "explain svc/web",
        &["Held by        Node n1", &has_it, "without a ready pod"],
    )
    .await;
    assert_says(&cluster, "explain node/n1", &[&has_it]).await;
    assert_says(
        &cluster,
        "doctor",
        &["Only one Node can hold", "is billed and no Service uses it"],
    )
    .await;
    assert_says(
        &cluster,
        "inventory",
        &[
            "6.00 EUR",
            "used by default/web",
            "UNUSED, kept for default/kept",
        ],
    )
    .await;

    assert_eq!(
        run(&cluster, "cleanup --cluster-name prod --yes")
            .await
            .code,
        Some(1)
    );
    daemon.stop().await;
    cluster.set_pods("web", &["n2"], &[]).await;
    assert_says(
        &cluster,
        "plan",
        &[&format!("assign Floating IP {}", ip["id"])],
    )
    .await;
    for (flag, left) in [
        ("", 3),
        (" --include-healthy", 2),
        (" --include-retained", 1),
    ] {
        let output = run(
            &cluster,
            &format!("cleanup --cluster-name prod --yes{flag}"),
        )
        .await;
        assert_eq!(cluster.hetzner.floating_ips().len(), left, "{output:?}");
    }
    assert_eq!(cluster.hetzner.floating_ips()[0]["name"], "foreign");
}
