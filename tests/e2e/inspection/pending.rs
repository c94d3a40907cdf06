//! The commands tell what only the daemon has met.

use super::assert_lines;
use crate::support::*;

const LIMIT: &str = "resource_limit_exceeded";

async fn json_of(launch: Launch) -> Value {
    let finished = launch.arg("--json").output().await;
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

async fn over_the_limit() -> Cluster {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 0);
    cluster.kube.add_service(edge("web", 80)).await;
    cluster
}

#[tokio::test]
async fn each_command_shows_the_last_try_its_answer_and_the_next() {
    let cluster = over_the_limit().await;
    let _daemon = cluster.routed().spawn();
    let command = |name: &str| cluster.routed().arg(name);
    let warning = eventually("the leader's report", async || {
        let warning = json_of(command("status")).await["warnings"][0].clone();
        warning["last_try"].is_object().then_some(warning)
    })
    .await;
    assert_eq!(warning["object"], "service/default/web");
    assert!(text(&warning["next_step"]) > text(&warning["last_try"]["at"]));

    let explain = || command("explain").arg("svc/web");
    let answer = format!("({LIMIT})");
    for launch in [command("status"), explain(), command("doctor")] {
        let finished = launch.output().await;
        let tried = "ago: create lb11 \"edge\" in fsn1";
        assert_lines(
            &finished,
            &[tried, "Answer: ", &answer, "Next try", "Fix: "],
        );
        assert!(!finished.stdout.contains("Due:") && !finished.stdout.contains("are due"));
    }
    assert_eq!(command("doctor").output().await.code, Some(1));
    let explained = json_of(explain()).await;
    assert_eq!(explained["changes"][0]["held_up"], true, "{explained}");
    assert_eq!(explained["load_balancer"], Value::Null);

    cluster
        .hetzner
        .configure(|options| options.load_balancer_quota = 1);
    cluster.kube.annotate("web", "type", Some("lb21")).await;
    let balancer = cluster.served("web").await;
    let status = eventually("nothing waits", async || {
        Some(json_of(command("status")).await).filter(|now| list(&now["warnings"]).is_empty())
    })
    .await;
    assert_eq!(status["services"][0]["load_balancer"]["id"], balancer["id"]);
    assert_eq!(status["routes"][0]["node"], "n1");
    assert_eq!(json_of(explain()).await["targets"][0]["is_target"], true);
}

#[tokio::test]
async fn without_a_leaders_report_the_objects_condition_tells() {
    let cluster = over_the_limit().await;
    let launch = || cluster.routed().arg("--leader-elect=false");
    let _daemon = launch().spawn();
    eventually("the condition is shown", async || {
        let stdout = launch().arg("explain").arg("svc/web").output().await.stdout;
        stdout.contains(LIMIT) && stdout.contains("as last noted") && stdout.contains("Held up")
    })
    .await;
}

#[tokio::test]
async fn what_holds_up_all_of_the_leaders_work_is_shown_to_a_better_token() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let read_only = cluster.hetzner.read_only_token();
    let _daemon = cluster.routed().env("HCLOUD_TOKEN", read_only).spawn();
    let finished = eventually("the wait is reported", async || {
        let finished = cluster.routed().arg("doctor").output().await;
        finished
            .stdout
            .contains("right to write")
            .then_some(finished)
    })
    .await;
    assert_lines(&finished, &["FAULT leader", "ago: add route 10.244.1.0/24"]);
}

#[tokio::test]
async fn a_refusal_that_no_object_waits_for_is_shown_too() {
    let (cluster, [_, _]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let routes = [
        ("10.244.1.0/24", "10.0.0.11"),
        ("10.244.2.0/24", "10.0.0.12"),
    ];
    cluster.until_routes(&routes).await;
    let refusal = Effect::Error(422, "invalid_input");
    cluster
        .hetzner
        .inject(Fault::on("POST", "*/delete_route", refusal).always());
    cluster.kube.delete_node("n2").await;
    for command in ["status", "doctor"] {
        let finished = eventually("the refusal is shown", async || {
            let finished = cluster.routed().arg(command).output().await;
            finished.stdout.contains("Next try").then_some(finished)
        })
        .await;
        assert_lines(
            &finished,
            &["ago: delete route 10.244.2.0/24", "(invalid_input)"],
        );
        assert!(!finished.stdout.contains("are due"));
    }
}

#[tokio::test]
async fn names_and_answers_from_outside_stay_text() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.routed().spawn();
    let balancer = cluster.serve(web()).await;
    cluster.quiet().await;
    let rename = |reply: &mut Value| {
        let name = "a\x1b[2J\nFAULT \u{202e}b";
        for kind in ["load_balancers", "servers"] {
            if let Some(item) = reply.pointer_mut(&format!("/{kind}/0")) {
                item["name"] = json!(name);
            }
        }
    };
    cluster
        .hetzner
        .inject(Fault::on("GET", "*", Effect::Rewrite(rename)).always());
    let name = text(&balancer["labels"]["hccmd/cluster"]);
    for words in [
        &["status"][..],
        &["explain", "svc/web"],
        &["explain", "node/n1"],
        &["inventory"],
        &["cleanup", "--cluster-name", &name],
    ] {
        let launch = words
            .iter()
            .fold(cluster.routed(), |so_far, word| so_far.arg(word));
        let finished = launch.output().await;
        let all = finished.stdout + &finished.stderr;
        assert!(all.contains("FAULT "), "{words:?}: {all}");
        assert!(!all.contains(['\x1b', '\r', '\u{202e}']) && !all.contains("\nFAULT"));
    }
}
