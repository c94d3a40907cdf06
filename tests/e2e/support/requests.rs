//! What hccmd has asked of Hetzner and Kubernetes.

use rig::{Daemon, Launch, eventually};

use super::Cluster;

impl Cluster {
    pub fn count(&self, method: &str, path: &str) -> usize {
        self.hetzner
            .requests()
            .iter()
            .filter(|request| request.method == method && request.path.ends_with(path))
            .count()
    }

    /// Waits until a list has been read twice more, so that hccmd has planned from the present
    /// state.
    pub async fn reread(&self, path: &str) {
        let before = self.count("GET", path);
        eventually(&format!("{path} is read again"), async || {
            self.count("GET", path) >= before + 2
        })
        .await;
    }

    #[track_caller]
    pub fn assert_no_hetzner_write(&self) {
        let writes: Vec<String> = self
            .hetzner
            .writes()
            .iter()
            .map(|write| format!("{} {}", write.path, write.body))
            .collect();
        assert_eq!(writes, [""; 0]);
    }

    /// The state is a fixed point: a fresh process finds nothing to write, anywhere.
    pub async fn assert_converged(&self, daemon: Daemon, again: Launch) {
        self.quiet().await;
        assert_eq!(daemon.stop().await, Some(0));
        assert_eq!(self.forbidden(), [""; 0]);
        self.clear_requests();
        let _again = again.spawn();
        eventually("the load balancers are read", async || {
            self.count("GET", "/load_balancers") > 0
        })
        .await;
        self.quiet().await;
        self.assert_no_hetzner_write();
        let writes: Vec<_> = self
            .kube_writes()
            .into_iter()
            .filter(|write| write.code < 400)
            .collect();
        assert!(writes.is_empty(), "{writes:?}");
    }
}
