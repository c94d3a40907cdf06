//! Several copies, and never two writers.

use rig::{CONTROLLER_USER, Proxy};

use crate::support::*;

/// A copy with its own token and its own way to the API server, so that its requests can be told
/// apart and cut.
struct Copy {
    daemon: Daemon,
    token: String,
    link: Proxy,
}

async fn start_copy(cluster: &Cluster, letter: &str, timing: &str) -> Copy {
    let token = letter.repeat(64);
    let link = cluster.api_proxy().await;
    let kubeconfig = cluster.dir().join(format!("{letter}.kubeconfig"));
    cluster.hetzner.add_token(&token);
    cluster.write_kubeconfig(&kubeconfig, CONTROLLER_USER, &link.url());
    let launch = cluster
        .hccmd()
        .hurried()
        .env("HCLOUD_TOKEN", &token)
        .env("KUBECONFIG", kubeconfig);
    let daemon = launch
        .config(&format!("[leader_election]\n{timing}"))
        .spawn();
    daemon.logged("using the Kubernetes credentials").await;
    Copy {
        daemon,
        token,
        link,
    }
}

async fn leader<'a>(copies: impl IntoIterator<Item = &'a Copy> + Clone) -> &'a Copy {
    eventually("a copy leads", async || {
        for copy in copies.clone() {
            if copy.daemon.http_get("/readyz").await.1 == "leading\n" {
                return Some(copy);
            }
        }
        None
    })
    .await
}

#[tokio::test]
async fn a_killed_frozen_or_cut_off_leader_is_replaced_and_writes_no_more() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let mut copies = Vec::new();
    for letter in ["a", "b", "c"] {
        copies.push(
            start_copy(
                &cluster,
                letter,
                "lease_duration = 6\nrenew_deadline = 4\nretry_period = '500ms'",
            )
            .await,
        );
    }
    let balancer = cluster.serve(web()).await;
    let mut servers = vec![n1];

    for fault in ["freeze", "cut off", "kill"] {
        let old = leader(&copies).await;
        match fault {
            "freeze" => old.daemon.signal(Signal::SIGSTOP),
            "cut off" => old.link.cut(),
            _ => old.daemon.kill(),
        }
        let others: Vec<&Copy> = copies
            .iter()
            .filter(|copy| copy.token != old.token)
            .collect();
        let new = leader(others.iter().copied()).await;
        cluster.clear_requests();

        // Drift tempts the old leader, which needs only Hetzner to see and mend it.
        cluster.act(&balancer, "delete_service", json!({"listen_port": 80}));
        if fault == "freeze" {
            old.daemon.signal(Signal::SIGCONT);
        }
        servers.push(cluster.join(servers.len() + 1).await);
        cluster.until_targets(&balancer, &servers).await;
        cluster.until_ports(&balancer, &[80]).await;
        assert!(
            cluster
                .hetzner
                .writes()
                .iter()
                .all(|write| write.token.as_ref() == Some(&new.token)),
            "{fault}"
        );
        old.link.restore();
        if fault != "kill" {
            eventually("it stands by", async || {
                old.daemon
                    .http_get("/readyz")
                    .await
                    .1
                    .starts_with("standing by;")
            })
            .await;
        }
    }
}

#[tokio::test]
async fn sigterm_hands_over_at_once_and_standbys_spend_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    // So slow that only a release, seen through a watch, can explain a hand-over.
    let timing = "lease_duration = 3000\nrenew_deadline = 2000\nretry_period = 1000";
    let first = start_copy(&cluster, "a", timing).await;
    cluster.serve(web()).await;
    let second = start_copy(&cluster, "b", timing).await;
    eventually("it stands by", async || {
        second
            .daemon
            .http_get("/readyz")
            .await
            .1
            .starts_with("standing by;")
    })
    .await;
    cluster.reread("/servers").await;
    assert!(
        cluster
            .hetzner
            .requests()
            .iter()
            .all(|request| request.token.as_ref() != Some(&second.token))
    );

    assert_eq!(first.daemon.stop().await, Some(0));
    leader([&second]).await;
    assert_eq!(
        cluster.kube.get(LEASE).await.unwrap()["spec"]["leaseTransitions"],
        1
    );
}

#[tokio::test]
async fn another_holders_lease_counts_by_its_changes_and_not_by_its_clock() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let spec = json!({"holderIdentity": "hccm_1", "leaseDurationSeconds": 3000, "renewTime": "2001-01-01T00:00:00.000000Z"});
    let lease = json!({"metadata": {"name": "cloud-controller-manager"}, "spec": spec});
    cluster
        .kube
        .create(LEASE.trim_end_matches("/cloud-controller-manager"), lease)
        .await;
    let copy = start_copy(&cluster, "a", "").await;
    eventually("it stands by", async || {
        copy.daemon.http_get("/readyz").await.1 == "standing by; hccm_1 leads\n"
    })
    .await;
    assert_eq!(cluster.hetzner.requests().len(), 0);

    let expiring =
        json!({"spec": {"leaseDurationSeconds": 1, "renewTime": "2099-01-01T00:00:00.000000Z"}});
    cluster.kube.patch(LEASE, expiring).await;
    cluster.initialised("n1").await;
}
