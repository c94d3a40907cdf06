//! The Hetzner client under an unkind API.

use std::time::Duration;

use hetzner_simulator::{BusyCode, EffectsShow};

use crate::support::*;

#[tokio::test]
async fn a_write_that_landed_without_a_reply_is_not_repeated() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster
        .hccmd()
        .env("HCCMD_HETZNER_REQUEST_TIMEOUT", "2")
        .spawn();
    let effects = [
        Effect::LoseReply,
        Effect::Truncate,
        Effect::Delay(Duration::from_secs(3600)),
    ];
    for (index, effect) in effects.into_iter().enumerate() {
        cluster
            .hetzner
            .inject(Fault::on("POST", "/load_balancers", effect));
        cluster
            .serve(ServiceSpec::new(&format!("web-{index}")))
            .await;
    }
    assert_eq!(
        (
            cluster.hetzner.writes().len(),
            cluster.hetzner.load_balancers().len()
        ),
        (3, 3)
    );

    cluster
        .hetzner
        .inject(Fault::on("DELETE", "*", Effect::LoseReply));
    cluster.remove_service("web-0").await;
    assert_eq!(
        (
            cluster.count("DELETE", ""),
            cluster.hetzner.load_balancers().len()
        ),
        (1, 2)
    );
}

#[tokio::test]
async fn passing_faults_are_retried_and_a_stuck_action_is_outwaited() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    cluster.hetzner.configure(|options| {
        options.behaviour.busy_code = BusyCode::Conflict;
        options.behaviour.effects_show = EffectsShow::AtFinish;
        options.behaviour.stuck_action_holds_lock = false;
    });
    for effect in [
        Effect::Html(502),
        Effect::Error(429, "rate_limit_exceeded"),
        Effect::Hang,
    ] {
        cluster
            .hetzner
            .inject(Fault::on("POST", "/load_balancers", effect));
    }
    cluster
        .hetzner
        .inject(Fault::on("GET", "/actions", Effect::Truncate));
    let config = "[hetzner]\nrequest_timeout = 2\naction_timeout = 2";
    let _daemon = cluster.hccmd().config(config).spawn();
    let balancer = cluster.serve(web()).await;

    cluster
        .hetzner
        .inject(Fault::on("POST", "*/add_target", Effect::ActionNeverEnds));
    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    assert_eq!(cluster.hetzner.load_balancers().len(), 1);
}

#[tokio::test]
async fn every_page_is_read_and_an_odd_item_hides_no_other() {
    let cluster = Cluster::empty().await;
    for n in 0..120 {
        cluster
            .hetzner
            .add_server(ServerSpec::new(format!("other-{n}")));
    }
    // Only the whole list can tell whose address this is.
    let n1 = cluster.server("named-otherwise", "10.0.0.11");
    let node = NodeSpec::new("n1").node_ip(&cluster.public_ip(n1));
    cluster.kube.add_node(node).await;
    let novelties = |reply: &mut Value| {
        for server in reply["servers"].as_array_mut().unwrap() {
            server["status"] = json!("levitating");
            server["hologram"] = json!({"new": [1]});
        }
        if let Some(first) = reply["servers"].get_mut(0) {
            first["private_net"] = json!("gone");
        }
    };
    cluster
        .hetzner
        .inject(Fault::on("GET", "/servers", Effect::Rewrite(novelties)).always());
    let _daemon = cluster.hccmd().spawn();

    assert_eq!(
        cluster.initialised("n1").await["spec"]["providerID"],
        format!("hcloud://{n1}")
    );
    // The first page, the name, and then all three pages.
    assert_eq!(cluster.count("GET", "/servers"), 1 + 1 + 3);
}

#[tokio::test]
async fn a_reply_or_list_past_its_limit_is_refused() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    type Damage = fn(&mut Value);
    let cases: [(Damage, &str); 3] = [
        (
            |reply| reply["padding"] = json!("x".repeat(32 << 20)),
            "larger than the limit of 32 MiB",
        ),
        (
            |reply| reply["meta"]["pagination"] = json!({"next_page": 2, "last_page": 1001}),
            "over 1,000 pages",
        ),
        (
            |reply| reply["meta"]["pagination"] = json!({"next_page": 1}),
            "go in a circle",
        ),
    ];
    for (edit, words) in cases {
        cluster.clear_requests();
        cluster
            .hetzner
            .inject(Fault::on("GET", "/servers", Effect::Rewrite(edit)));
        let finished = cluster.hccmd().arg("plan").output().await;
        assert!(
            finished.code == Some(1) && finished.stderr.contains(words),
            "{finished:?}"
        );
        assert_eq!(cluster.count("GET", "/servers"), 1);
    }
}

#[tokio::test]
async fn an_unreadable_load_balancer_is_left_alone() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    cluster.serve(web()).await;
    cluster.quiet().await;
    cluster.clear_requests();
    let damage = |reply: &mut Value| reply["load_balancers"][0]["services"] = Value::Null;
    cluster
        .hetzner
        .inject(Fault::on("GET", "/load_balancers", Effect::Rewrite(damage)).always());
    cluster
        .told("web", "SyncLoadBalancerFailed", "cannot read")
        .await;
    cluster.assert_no_hetzner_write();
    cluster.serve(ServiceSpec::new("other")).await;
}

#[tokio::test]
async fn hetzner_is_reached_over_ipv6() {
    let options = hetzner_simulator::Options {
        listen: "[::1]:0".parse().unwrap(),
        ..Default::default()
    };
    let cluster = Cluster::of(World::with_options(HCCMD, options).await);
    let n1 = cluster.join(1).await;
    let _daemon = cluster.hccmd().spawn();
    assert_eq!(server_targets(&cluster.serve(web()).await), [n1]);
}

#[tokio::test]
async fn running_actions_share_their_polls() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.action_time = Duration::from_secs(3600));
    let names = ["a", "b", "c", "d", "e"];
    for name in names {
        cluster.kube.add_service(ServiceSpec::new(name)).await;
    }
    let _daemon = cluster.hccmd().spawn();
    let asks_for_all = |request: &hetzner_simulator::LoggedRequest| {
        request.path == "/actions" && request.query.matches("id=").count() == 5
    };
    eventually("one poll names all five", async || {
        cluster.hetzner.requests().iter().any(asks_for_all)
    })
    .await;
    cluster.hetzner.finish_actions();
    for name in names {
        cluster.served(name).await;
    }
    assert_eq!(cluster.hetzner.writes().len(), 5);
}

#[tokio::test]
async fn a_low_budget_stops_drift_checks_and_still_serves_new_nodes() {
    let (cluster, [n1]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().hurried().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.hetzner.set_remaining_budget(0);
    eventually("the empty bucket is noticed", async || {
        cluster
            .hetzner
            .requests()
            .iter()
            .any(|request| request.status == 429)
    })
    .await;
    cluster.quiet().await;
    cluster.clear_requests();

    let n2 = cluster.join(2).await;
    cluster.until_targets(&balancer, &[n1, n2]).await;
    cluster.quiet().await;
    let requests = cluster.hetzner.requests();
    assert!(
        requests.len() <= 7 && requests.iter().all(|request| request.status < 400),
        "{requests:#?}"
    );
}
