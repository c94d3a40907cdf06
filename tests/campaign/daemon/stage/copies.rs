//! Starts, kills and deposes hccmd's processes.

use std::path::PathBuf;
use std::time::Duration;

use campaign::text;
use rig::{Daemon, Signal, eventually, within};

use super::Real;
use super::paths::LEASE;

impl Real {
    pub(super) fn token_file(&self) -> PathBuf {
        self.world.dir().join("token")
    }

    pub(super) fn spawn(&mut self) {
        let config: String = self
            .settings
            .iter()
            .map(|(key, value)| format!("{key} = {value:?}\n"))
            .collect();
        let launch = self.world.hccmd().config(&config);
        let launch = launch
            .without_env("HCLOUD_TOKEN")
            .env("HCLOUD_TOKEN_FILE", self.token_file());
        self.copies.push(
            if self.has_robot {
                launch.robot()
            } else {
                launch
            }
            .spawn(),
        );
    }

    /// The dead stay in the list, so that a failure prints their logs too.
    pub(super) fn crash(&mut self) {
        self.copies.iter().for_each(Daemon::kill);
        self.spawn();
    }

    async fn lease_holder(&self) -> Option<String> {
        let lease = self.world.kube.get(LEASE).await?;
        Some(text(&lease["spec"]["holderIdentity"]).to_owned()).filter(|holder| !holder.is_empty())
    }

    pub(super) async fn change_leader(&mut self) {
        self.restore_link();
        let old = self.lease_holder().await;
        let frozen = self.copies.len();
        let running = |copies: &[Daemon], signal| {
            copies[..frozen]
                .iter()
                .filter(|copy| copy.is_running())
                .for_each(|copy| copy.signal(signal));
        };
        running(&self.copies, Signal::SIGSTOP);
        self.spawn();
        eventually("another copy leads", async || {
            self.lease_holder()
                .await
                .is_some_and(|new| Some(new) != old)
        })
        .await;
        running(&self.copies, Signal::SIGCONT);
    }

    /// On a busy machine, time alone does not show that hccmd has had its turn.
    pub(super) async fn await_read_of_servers(&self) {
        let count = || {
            self.world
                .hetzner
                .requests()
                .iter()
                .filter(|one| one.path == "/servers")
                .count()
        };
        let before = count();
        // After many failures a read waits for up to a minute.
        let done = within(Duration::from_secs(120), async || count() > before).await;
        assert!(done.is_some(), "hccmd has stopped reading the servers");
    }
}
