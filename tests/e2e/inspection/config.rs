//! `hccmd config`.

use rig::Finished;

use super::assert_lines;
use crate::support::*;

fn show(cluster: &Cluster, toml: &str) -> Launch {
    cluster
        .routed()
        .robot()
        .config(toml)
        .arg("config")
        .arg("show")
}

async fn example(cluster: &Cluster) -> String {
    cluster
        .hccmd()
        .arg("config")
        .arg("example")
        .output()
        .await
        .stdout
}

#[tokio::test]
async fn show_gives_each_settings_source_and_no_secret() {
    let cluster = Cluster::empty().await;
    let shown = show(&cluster, "[nodes]\nmax_deletions = 3")
        .arg("--leader-elect=false")
        .output()
        .await;
    assert_lines(
        &shown,
        &[
            "hetzner.token <hidden> HCLOUD_TOKEN",
            "nodes.max_deletions 3 /",
            "enabled false --leader-elect",
            "nodes.zone_label true default",
        ],
    );
    assert!(
        !shown.stdout.contains(&cluster.hetzner.token())
            && !shown
                .stdout
                .contains(&cluster.hetzner.robot_credentials().1)
    );
}

#[tokio::test]
async fn the_example_holds_the_defaults() {
    let cluster = Cluster::empty().await;
    let example = example(&cluster).await;
    let is_live = |line: &str| !line.starts_with("# ") && !line.ends_with('=');
    let uncommented: String = example
        .lines()
        .filter(|line| is_live(line))
        .map(|line| format!("{}\n", line.trim_start_matches('#')))
        .collect();
    let values = |finished: Finished| -> Vec<String> {
        // The rig picks another metrics port for each launch.
        finished
            .stdout
            .lines()
            .filter(|line| !line.starts_with("metrics.address"))
            .map(|line| {
                line.split_whitespace()
                    .take(2)
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect()
    };
    assert_eq!(
        values(show(&cluster, &uncommented).output().await),
        values(show(&cluster, "").output().await)
    );
}

#[tokio::test]
async fn check_accepts_the_example_and_refuses_an_unknown_key() {
    let cluster = Cluster::empty().await;
    let example = example(&cluster).await;
    let check = async |toml: &str| {
        cluster
            .hccmd()
            .config(toml)
            .arg("config")
            .arg("check")
            .output()
            .await
            .code
    };
    assert_eq!(
        (check(&example).await, check("a = 1").await),
        (Some(0), Some(2))
    );
}
