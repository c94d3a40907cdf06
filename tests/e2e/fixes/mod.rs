//! Each reason in the table is provoked, and then ended by the fix that the commands state for it.

mod firewall;
mod floating_ips;
mod kubelet_certificates;
mod load_balancers;
mod nodes;
mod services;

use hccmd::model::{Reason, Severity};

use crate::support::*;

/// A daemon that reports quickly, and the commands with its settings.
struct Scene {
    cluster: Cluster,
    daemon: Daemon,
    config: String,
}

fn launch(cluster: &Cluster, config: &str) -> Launch {
    let launch = cluster.routed().hurried().robot().config(config);
    launch.arg("--leader-elect-retry-period=200ms")
}

impl Scene {
    async fn with_a_node() -> Self {
        Self::of(Cluster::with_nodes::<1>().await.0, "")
    }

    fn of(cluster: Cluster, config: &str) -> Self {
        Self {
            daemon: launch(&cluster, config).spawn(),
            config: config.into(),
            cluster,
        }
    }

    async fn restart(&mut self, with: impl FnOnce(Launch) -> Launch) {
        self.daemon.stop().await;
        self.daemon = with(launch(&self.cluster, &self.config)).spawn();
    }

    /// `None` if the command fails.
    async fn warnings(&self, reason: Reason) -> Option<Vec<Value>> {
        let status = launch(&self.cluster, &self.config)
            .env("KUBECONFIG", self.cluster.admin_kubeconfig())
            .arg("status")
            .arg("--json");
        let status: Value = serde_json::from_str(&status.output().await.stdout).ok()?;
        let all = list(&status["warnings"]).iter();
        let of_reason = all.filter(|one| one["reason"] == reason.name());
        Some(of_reason.cloned().collect())
    }

    /// Waits for the leader's warning. `named` is the part of its fix that the test will apply.
    async fn meets(&self, reason: Reason, named: &str) -> Value {
        let warning = eventually(&format!("the leader warns of {reason}"), async || {
            let warnings = self.warnings(reason).await?;
            warnings.into_iter().find(|one| one["source"] == "leader")
        })
        .await;
        assert!(text(&warning["fix"]).contains(named), "{warning}");
        warning
    }

    async fn clears(&self, reason: Reason) {
        eventually(&format!("{reason} has cleared"), async || {
            self.warnings(reason)
                .await
                .is_some_and(|all| all.is_empty())
        })
        .await;
    }

    async fn is_mended_by(&self, reason: Reason, named: &str, fix: impl Future<Output: Sized>) {
        self.meets(reason, named).await;
        fix.await;
        self.clears(reason).await;
    }

    /// For a fix that is one annotation of a Service.
    async fn is_mended_by_setting(&self, reason: Reason, service: &str, key: &str, value: &str) {
        let fix = self.cluster.kube.annotate(service, key, Some(value));
        self.is_mended_by(reason, &format!("`{key}`"), fix).await;
    }
}

#[test]
fn every_warning_has_a_test_here_and_a_fix_that_is_no_further_look() {
    let tests = [
        include_str!("firewall.rs"),
        include_str!("floating_ips.rs"),
        include_str!("kubelet_certificates.rs"),
        include_str!("load_balancers.rs"),
        include_str!("nodes.rs"),
        include_str!("services.rs"),
    ]
    .concat();
    for row in Reason::TABLE {
        if row.severity == Severity::Normal {
            continue;
        }
        assert!(
            tests.contains(&format!("Reason::{}", row.name)),
            "{}",
            row.name
        );
        let names_a_command = row.fix.replace("`hccmd agent`", "").contains("`hccmd ");
        assert!(!names_a_command, "{}", row.name);
    }
}
