//! The API endpoint as a Floating IP. Each host's API server is a relay to the one real one, and
//! the address is on loopback, where every host answers. `tests/failover` has aliases and packets.

use std::{fs, path::PathBuf};

use rig::Proxy;

use crate::support::*;

struct Host {
    server: u64,
    api: Proxy,
    handover: PathBuf,
}

async fn hosts<const N: usize>() -> (Cluster, Vec<Host>) {
    let (cluster, servers) = Cluster::on_loopback::<N>().await;
    cluster
        .hetzner
        .configure(|options| options.loopback_addresses = true);
    let mut hosts = Vec::new();
    for (number, server) in (1..).zip(servers) {
        let role =
            json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": "true"}}});
        cluster.kube.patch_node(&format!("n{number}"), role).await;
        hosts.push(Host {
            server,
            api: cluster.api_proxy_at(cluster.loopback_address(number)).await,
            handover: cluster.dir().join(format!("endpoint-{number}")),
        });
    }
    (cluster, hosts)
}

impl Host {
    fn hccmd(&self, cluster: &Cluster) -> Launch {
        cluster
            .hccmd()
            .env(
                "HCLOUD_METADATA_ENDPOINT",
                cluster.hetzner.metadata_url_of(self.server),
            )
            .env("HCCMD_API_ENDPOINT_FLOATING_IP", "api")
            .env("HCCMD_API_ENDPOINT_PORT", cluster.api_port().to_string())
            .env("HCCMD_API_ENDPOINT_HANDOVER_FILE", &self.handover)
    }

    async fn until_handed(&self, text: &str) {
        eventually(&format!("the agent is told {text:?}"), async || {
            fs::read_to_string(&self.handover).is_ok_and(|found| found == text)
        })
        .await;
    }
}

async fn until_unready(daemon: &Daemon, words: &str) {
    eventually(&format!("/readyz says {words:?}"), async || {
        daemon.http_get("/readyz").await.1.contains(words)
    })
    .await;
}

#[tokio::test]
async fn the_command_makes_one_address_however_many_ask_and_needs_no_cluster() {
    let (cluster, hosts) = hosts::<3>().await;
    cluster
        .hetzner
        .configure(|options| options.latency = std::time::Duration::from_millis(300));
    let command = |host: &Host| {
        let launch = host
            .hccmd(&cluster)
            .env("KUBECONFIG", cluster.dir().join("none"));
        launch.arg("endpoint")
    };
    let dry = command(&hosts[0]).arg("--dry-run").output().await;
    assert!(
        dry.stderr.contains("would create") && dry.stdout.is_empty(),
        "{dry:?}"
    );
    for mistake in ["192.0.2.1", "4711"] {
        let flag = format!("--api-endpoint-floating-ip={mistake}");
        assert_eq!(command(&hosts[0]).arg(&flag).output().await.code, Some(1));
    }
    assert_eq!(cluster.hccmd().arg("endpoint").output().await.code, Some(2));
    cluster.assert_no_hetzner_write();

    let runs = hosts.iter().map(|host| {
        command(host)
            .arg("--api-endpoint-private-ip=10.0.0.100")
            .output()
    });
    let outputs = futures::future::join_all(runs).await;
    let made = cluster.hetzner.floating_ips();
    assert_eq!(made.len(), 1);
    for output in outputs {
        assert_eq!(
            output.stdout,
            format!("{}\n10.0.0.100\n", address_of(&made[0])),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn it_leaves_a_hung_api_server_without_the_lease_and_never_returns_by_itself() {
    let (cluster, hosts) = hosts::<2>().await;
    let ip = json!({"id": cluster.hetzner.add_floating_ip("api", "ipv4", "fsn1")});
    let line = address_of(&cluster.hetzner.floating_ips()[0]) + "\n";
    let holder = json!({"holderIdentity": "someone", "leaseDurationSeconds": 3600});
    let lease = json!({"metadata": {"name": "cloud-controller-manager"}, "spec": holder});
    cluster
        .kube
        .create(LEASE.rsplit_once('/').unwrap().0, lease)
        .await;

    hosts[0].api.cut();
    let first = hosts[0].hccmd(&cluster).spawn();
    until_unready(&first, "waiting for this host's API server").await;
    cluster.assert_no_hetzner_write();
    hosts[0].api.restore();
    cluster.until_on(&ip, hosts[0].server).await;
    let second = hosts[1].hccmd(&cluster).spawn();
    hosts[1].until_handed(&line).await;

    hosts[0].api.cut();
    cluster.until_on(&ip, hosts[1].server).await;
    hosts[0].until_handed("").await;
    hosts[0].api.restore();
    hosts[0].until_handed(&line).await;
    cluster.quiet().await;
    assert_eq!(cluster.count("POST", "/assign"), 2);
    let gauge = r#"hccmd_api_endpoint_holder{address="floating_ip"}"#;
    for (daemon, value) in [(&first, 0), (&second, 1)] {
        eventually("each knows who has it", async || {
            daemon
                .http_get("/metrics")
                .await
                .1
                .contains(&format!("{gauge} {value}"))
        })
        .await;
    }

    // A restart while Hetzner is down leaves the address on the host.
    cluster
        .hetzner
        .inject(Fault::on("*", "*", Effect::Error(503, "unavailable")).always());
    second.stop().await;
    let second = hosts[1].hccmd(&cluster).spawn();
    until_unready(&second, "waiting for the API endpoint").await;
    assert_eq!(fs::read_to_string(&hosts[1].handover).unwrap(), line);
    second.stop().await;
    let _off = hosts[1]
        .hccmd(&cluster)
        .env("HCCMD_API_ENDPOINT_FLOATING_IP", "")
        .spawn();
    hosts[1].until_handed("").await;
}

#[tokio::test]
async fn it_is_not_taken_from_a_stranger_nor_given_to_a_service() {
    let (cluster, hosts) = hosts::<1>().await;
    let stranger = cluster
        .hetzner
        .add_server(ServerSpec::new("shop").ipv4("127.0.1.99"));
    let id = cluster.hetzner.add_floating_ip("api", "ipv4", "fsn1");
    cluster.hetzner.assign_floating_ip(id, Some(stranger));
    let daemon = hosts[0].hccmd(&cluster).spawn();
    until_unready(&daemon, &format!("hcloud floating-ip unassign {id}")).await;
    cluster
        .kube
        .add_service(floating("web").annotation(NAMED, "api"))
        .await;
    cluster
        .told(
            "web",
            "FloatingIPUnusable",
            "endpoint of the Kubernetes API",
        )
        .await;
    cluster.assert_no_hetzner_write();

    let command = |word: &str| hosts[0].hccmd(&cluster).arg(word).output();
    assert!(command("status").await.stdout.contains(" on shop\n"));
    let address = format!(
        "{}:{}",
        address_of(&cluster.hetzner.floating_ips()[0]),
        cluster.api_port()
    );
    let _without_the_name = cluster.api_proxy_at(address.parse().unwrap()).await;
    let doctor = command("doctor").await.stdout;
    assert!(
        doctor.contains("is no Node of this cluster") && doctor.contains("tls-san"),
        "{doctor}"
    );
}
