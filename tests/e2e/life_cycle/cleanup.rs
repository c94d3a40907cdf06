//! `hccmd cleanup`.

use std::time::Duration;

use super::{left, named, names, run, with_certificate};
use crate::support::*;

const CLEANUP: &str = "cleanup --cluster-name prod --yes";

fn ours() -> Value {
    json!({"hccmd/cluster": "prod"})
}

#[tokio::test]
async fn it_deletes_only_what_is_the_clusters_and_each_doubt_needs_its_flag() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.foreign_balancer("edge", &[]);
    cluster.hetzner.add_certificate("uploaded");
    cluster.hetzner.add_primary_ip("front", "fsn1", "192.0.2.7");
    let daemon = named(&cluster, "prod").spawn();
    cluster.serve(edge("adopting", 80)).await;
    cluster
        .serve(with_certificate("plain").annotation("public-net-ipv4", "front"))
        .await;
    for name in ["retained", "kept"] {
        cluster
            .serve(with_certificate(name).annotation("hccmd/retain", "true"))
            .await;
    }
    cluster.remove_service("kept").await;
    cluster.quiet().await;
    daemon.kill();
    cluster.hetzner.delete_server(n1);

    let stranger = cluster.server("stranger", "10.0.0.50");
    let target = json!({"type": "server", "server": {"id": stranger}});
    cluster.act(&left(&cluster, "healthy", ours()), "add_target", target);
    let protected = left(&cluster, "protected", ours());
    cluster.act(&protected, "change_protection", json!({"delete": true}));
    left(&cluster, "of-hccm", json!({UID_LABEL: "1234"}));
    left(&cluster, "of-prod2", json!({"hccmd/cluster": "prod2"}));
    cluster.clear_requests();

    let preview = run(&cluster, "cleanup --cluster-name prod").await;
    for words in [
        "Would delete load balancer \"plain\"",
        "Would delete certificate \"plain\"",
        "Primary IP \"front\" stays",
        "is retained for default/kept; --include-retained",
        "still has healthy targets; --include-healthy",
        "disable-protection",
        "HCCM's load balancers name no cluster",
        "Add --yes",
    ] {
        assert!(preview.stdout.contains(words), "{words}: {preview:?}");
    }
    assert!(!preview.stdout.contains("192.0.2.7"), "it is not lost");
    assert_eq!(
        run(&cluster, &format!("{CLEANUP} --dry-run")).await.code,
        Some(0)
    );
    cluster.assert_no_hetzner_write();

    let mut balancers = names(cluster.hetzner.load_balancers());
    let mut certificates = names(cluster.hetzner.certificates());
    for (flag, going) in [
        ("", &["plain"][..]),
        (" --include-healthy", &["healthy"]),
        (" --include-retained", &["retained", "kept"]),
        (" --include-retained --include-healthy", &[]),
    ] {
        let finished = run(&cluster, &format!("{CLEANUP}{flag}")).await;
        assert_eq!(finished.code, Some(0), "{finished:?}");
        balancers.retain(|name| !going.contains(&name.as_str()));
        certificates.retain(|name| !going.contains(&name.as_str()));
        assert_eq!(names(cluster.hetzner.load_balancers()), balancers);
        assert_eq!(names(cluster.hetzner.certificates()), certificates);
    }
    assert_eq!(balancers, ["edge", "of-hccm", "of-prod2", "protected"]);
    assert_eq!(certificates, ["uploaded"]);
    let ips = cluster.api("GET", "/primary_ips?name=front", Value::Null);
    assert_eq!(list(&ips["primary_ips"]).len(), 1);
}

#[tokio::test]
async fn one_failure_stops_nothing_else_and_a_second_run_finishes() {
    let cluster = Cluster::empty().await;
    let stuck = left(&cluster, "stuck", ours());
    let unanswered = left(&cluster, "unanswered", ours());
    left(&cluster, "last", ours());
    let path = |balancer: &Value| format!("/load_balancers/{}", balancer["id"]);
    let hetzner = &cluster.hetzner;
    hetzner.inject(Fault::on("DELETE", path(&stuck), Effect::Error(423, "locked")).always());
    hetzner.inject(Fault::on("DELETE", path(&unanswered), Effect::LoseReply));
    let finished = run(&cluster, CLEANUP).await;
    assert!(
        finished.code == Some(1) && finished.stdout.contains("(locked)"),
        "{finished:?}"
    );
    assert_eq!(names(hetzner.load_balancers()), ["stuck"]);

    hetzner.clear_faults();
    for _ in 0..2 {
        assert_eq!(run(&cluster, CLEANUP).await.code, Some(0));
        assert_eq!(hetzner.load_balancers().len(), 0);
    }
}

#[tokio::test]
async fn what_another_cluster_takes_over_meanwhile_stays() {
    let cluster = Cluster::empty().await;
    left(&cluster, "first", ours());
    let second = left(&cluster, "second", ours());
    let slow = Effect::Delay(Duration::from_secs(2));
    cluster
        .hetzner
        .inject(Fault::on("DELETE", "/load_balancers/*", slow));
    let take_over = async {
        let is_listed = async || cluster.count("GET", "/load_balancers") > 0;
        eventually("the list is read", is_listed).await;
        let labels = json!({"labels": {"hccmd/cluster": "next"}});
        cluster.api("PUT", &format!("/load_balancers/{}", second["id"]), labels);
    };
    tokio::join!(run(&cluster, CLEANUP), take_over);
    assert_eq!(names(cluster.hetzner.load_balancers()), ["second"]);
}

#[tokio::test]
async fn a_missing_mistyped_or_running_cluster_loses_nothing() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = named(&cluster, "prod").spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    cluster.clear_requests();

    let configured = cluster.hccmd().config("cluster_name = 'prod'");
    let unnamed = configured.arg("cleanup").arg("--yes").output().await;
    assert!(unnamed.code == Some(2) && unnamed.stderr.contains("--cluster-name"));
    for name in ["", "prod,x", "!prod"] {
        let finished = run(&cluster, &format!("cleanup --yes --cluster-name={name}")).await;
        assert_eq!(finished.code, Some(2), "{finished:?}");
    }
    let mistyped = run(&cluster, "cleanup --cluster-name prd --yes")
        .await
        .stdout;
    assert!(
        mistyped.contains("It has load balancers of: prod."),
        "{mistyped}"
    );
    let launch = named(&cluster, "prod").arg("cleanup").arg("--yes");
    let running = launch.arg("--include-healthy").output().await;
    assert!(
        running.code == Some(1) && running.stderr.contains("is running"),
        "{running:?}"
    );
    cluster.assert_no_hetzner_write();
}
