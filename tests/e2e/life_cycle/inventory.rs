//! `hccmd inventory`.

use super::{left, named, run, with_certificate};
use crate::support::*;

fn item<'a>(cluster: &'a Value, kind: &str, name: &str) -> &'a Value {
    let mut items = list(&cluster["items"]).iter();
    let found = items.find(|one| one["kind"] == kind && one["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name} in {cluster}"))
}

#[tokio::test]
async fn it_lists_by_cluster_with_prices_and_marks_what_the_cluster_at_hand_does_not_use() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_primary_ip("front", "fsn1", "192.0.2.7");
    let daemon = named(&cluster, "prod").spawn();
    let shop = with_certificate("shop").annotation("public-net-ipv4", "front");
    cluster.serve(shop.annotation("type", "lb21")).await;
    cluster
        .serve(edge("old", 80).annotation("hccmd/retain", "true"))
        .await;
    cluster.remove_service("old").await;
    cluster.quiet().await;
    daemon.stop().await;
    let uid = &cluster.kube.add_service(web()).await["metadata"]["uid"];
    left(&cluster, "of-hccm-here", json!({UID_LABEL: uid}));
    left(&cluster, "of-hccm-elsewhere", json!({UID_LABEL: "1234"}));
    left(&cluster, "of-staging", json!({"hccmd/cluster": "staging"}));
    left(&cluster, "of-terraform", json!({}));
    for destination in ["10.244.9.0/24", "10.99.0.0/24"] {
        let path = format!("/networks/{}/actions/add_route", cluster.network);
        cluster.api(
            "POST",
            &path,
            json!({"destination": destination, "gateway": "10.0.0.99"}),
        );
    }
    cluster.clear_requests();

    let alone = run(&cluster, "inventory").await;
    assert_eq!(alone.code, Some(0));
    for words in [
        "Cluster prod: 30.50 EUR a month, 36.3",
        "Cluster staging: 10.00 EUR",
        "HCCM made or used these, or `hccmd endpoint`): 20.00 EUR",
        "kept for default/old",
        "shop.example",
        "No cluster is at hand",
    ] {
        assert!(alone.stdout.contains(words), "{words}: {alone:?}");
    }
    assert!(!alone.stdout.contains("of-terraform") && !alone.stdout.contains("UNUSED"));
    let one = run(&cluster, "inventory --cluster-name staging")
        .await
        .stdout;
    assert!(one.contains("of-staging") && !one.contains("prod"), "{one}");

    let at_hand = cluster
        .routed()
        .arg("inventory")
        .arg("--json")
        .output()
        .await;
    let all: Value = serde_json::from_str(&at_hand.stdout).unwrap();
    let [unnamed, prod, staging] = list(&all["clusters"]) else {
        panic!("{all}");
    };
    let balancer = |of, name| item(of, "load_balancer", name);
    assert_eq!(balancer(prod, "edge")["used_by"], json!([]));
    assert_eq!(
        balancer(prod, "of-hccm-here")["used_by"],
        json!(["default/web"])
    );
    assert_eq!(
        item(prod, "certificate", "shop")["used_by"],
        json!(["default/shop"])
    );
    assert_eq!(
        item(prod, "primary_ip", "front")["monthly_price"]["net"],
        0.5
    );
    assert_eq!(balancer(staging, "of-staging")["used_by"], Value::Null);
    assert_eq!(
        balancer(unnamed, "of-hccm-elsewhere")["used_by"],
        Value::Null
    );
    let routes = list(&prod["leftover_routes"]);
    assert!(routes.len() == 1 && routes[0]["destination"] == "10.244.9.0/24");
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn it_does_without_prices_but_not_without_a_list() {
    let cluster = Cluster::empty().await;
    left(&cluster, "one", json!({"hccmd/cluster": "prod"}));
    cluster
        .hetzner
        .inject(Fault::on("GET", "/pricing", Effect::Html(503)));
    let stdout = run(&cluster, "inventory").await.stdout;
    assert!(stdout.contains("Prices are left out") && !stdout.contains("a month"));
    cluster
        .hetzner
        .inject(Fault::on("GET", "/certificates", Effect::Html(503)));
    assert_eq!(run(&cluster, "inventory").await.code, Some(1));
}

#[tokio::test]
async fn progress_shows_only_on_a_terminal() {
    let cluster = Cluster::empty().await;
    let slow = Effect::Delay(std::time::Duration::from_secs(1));
    cluster
        .hetzner
        .inject(Fault::on("GET", "/pricing", slow).always());
    let piped = run(&cluster, "inventory").await;
    assert!(!(piped.stdout + &piped.stderr).contains(['\r', '\x1b']));

    let size = nix::pty::Winsize {
        ws_row: 24,
        ws_col: 80,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let terminal = nix::pty::openpty(&size, None).unwrap();
    let launch = cluster.hccmd().env("TERM", "xterm").arg("inventory");
    assert_eq!(
        launch.spawn_with_stderr(terminal.slave).exited().await,
        Some(0)
    );
    let mut shown = [0; 4096];
    let length = nix::unistd::read(&terminal.master, &mut shown).unwrap();
    assert!(String::from_utf8_lossy(&shown[..length]).contains("Reading the project"));
}
