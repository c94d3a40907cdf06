//! `hccmd config`.

use rig::Finished;

use super::assert_lines;
use crate::support::*;

#[tokio::test]
async fn config_shows_each_source_and_no_secret_and_its_example_is_the_defaults() {
    let cluster = Cluster::empty().await;
    let show = |toml: &str| {
        cluster
            .routed()
            .robot()
            .config(toml)
            .arg("config")
            .arg("show")
    };
    let shown = show("[nodes]\nmax_deletions = 3")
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

    let example = cluster
        .hccmd()
        .arg("config")
        .arg("example")
        .output()
        .await
        .stdout;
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
        values(show(&uncommented).output().await),
        values(show("").output().await)
    );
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
