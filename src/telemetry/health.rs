//! What the daemon is doing and whether its loops turn, for the log, systemd and the probes.

use std::{
    collections::BTreeMap,
    fmt,
    sync::LazyLock,
    time::{Duration, Instant},
};

use sd_notify::NotifyState;
use tracing::{info, warn};

use crate::{
    Shared,
    model::report::{Entry, Report},
};

pub static HEALTH: LazyLock<Health> = LazyLock::new(Health::default);

pub const ENGINE_LOOP: &str = "engine";

/// Something the daemon can be waiting for. The first in this order is the one shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    Token,
    Credentials,
    ApiServer,
    Hccm,
    /// Each host waits for these, whether or not it leads.
    Endpoint(&'static str),
    /// Only the agent waits for it.
    HostNetwork,
    Watch(&'static str),
    Ledger,
    Hetzner,
    Project,
    /// The token is read-only.
    Rights,
}

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Starting,
    Waiting { reason: String },
    Ready { role: String },
}

impl fmt::Display for Readiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => Ok(()),
            Self::Waiting { reason } => f.write_str(reason),
            Self::Ready { role } => f.write_str(role),
        }
    }
}

/// Waiting for a dependency is healthy; a loop that stopped turning is not.
#[derive(Debug, PartialEq)]
pub enum Liveness {
    Turning,
    Stuck { name: &'static str },
}

impl fmt::Display for Liveness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turning => f.write_str("ok"),
            Self::Stuck { name } => write!(f, "the {name} loop is stuck"),
        }
    }
}

#[derive(Default)]
pub struct Health(Shared<State>);

#[derive(Default)]
struct State {
    role: String,
    waits: BTreeMap<Dependency, String>,
    setbacks: Vec<Entry>,
    /// When each running loop must have turned again.
    deadlines: BTreeMap<&'static str, Instant>,
}

impl State {
    fn readiness(&self) -> Readiness {
        match self.waits.values().next().cloned() {
            Some(reason) => Readiness::Waiting { reason },
            None if self.role.is_empty() => Readiness::Starting,
            None => Readiness::Ready {
                role: self.role.clone(),
            },
        }
    }

    fn publish(&self) {
        let line = self.readiness().to_string().replace('\n', " ");
        notify(&[NotifyState::Status(&line)]);
    }
}

/// Without systemd there is nobody to tell.
pub fn notify(state: &[NotifyState]) {
    let _ = sd_notify::notify(state);
}

impl Health {
    /// Returns whether it changed.
    pub fn set_role(&self, role: String) -> bool {
        let mut state = self.0.lock();
        let changed = state.role != role;
        if changed {
            state.role = role;
            state.publish();
        }
        changed
    }

    /// Logs a wait once, and its end once.
    pub fn set_wait(&self, dependency: Dependency, reason: Option<String>) {
        let mut state = self.0.lock();
        if state.waits.get(&dependency) == reason.as_ref() {
            return;
        }
        match reason {
            Some(reason) => {
                warn!("{reason}");
                state.waits.insert(dependency, reason);
            }
            None => {
                let ended = state.waits.remove(&dependency).unwrap_or_default();
                info!("no longer {ended}");
            }
        }
        state.publish();
    }

    /// Waits for `what` if the attempt failed, and else no longer.
    pub fn set_wait_after<T>(
        &self,
        attempt: &Result<T, impl fmt::Display>,
        dependency: Dependency,
        what: &str,
    ) {
        let cause = attempt.as_ref().err();
        self.set_wait(
            dependency,
            cause.map(|cause| format!("waiting for {what}: {cause}")),
        );
    }

    pub fn waits_for(&self, dependency: Dependency) -> bool {
        self.0.lock().waits.contains_key(&dependency)
    }

    /// Forgets the waits and setbacks of work that has stopped.
    pub fn forget_waits_from(&self, first: Dependency) {
        let mut state = self.0.lock();
        state.waits.split_off(&first);
        state.setbacks.clear();
        state.publish();
    }

    /// Each kind of dependency, and whether it is waited for.
    pub fn waits(&self) -> [(&'static str, bool); 6] {
        let state = self.0.lock();
        let kind = |dependency: &Dependency| match dependency {
            Dependency::Token | Dependency::Rights => "token",
            Dependency::Credentials
            | Dependency::ApiServer
            | Dependency::Watch(_)
            | Dependency::Ledger => "kubernetes",
            Dependency::Hccm => "hccm",
            Dependency::Endpoint(_) | Dependency::HostNetwork => "api_endpoint",
            Dependency::Hetzner => "hetzner",
            Dependency::Project => "project",
        };
        [
            "token",
            "kubernetes",
            "hccm",
            "hetzner",
            "project",
            "api_endpoint",
        ]
        .map(|name| (name, state.waits.keys().map(kind).any(|one| one == name)))
    }

    pub fn set_setbacks(&self, entries: Vec<Entry>) {
        self.0.lock().setbacks = entries;
    }

    /// For the commands, as JSON.
    pub fn report(&self, leader: &str) -> String {
        let state = self.0.lock();
        let of_the_work = state.waits.range(Dependency::Watch("")..);
        let waits = of_the_work.map(|(_, reason)| reason.clone()).collect();
        Report::encode(leader, waits, &state.setbacks)
    }

    pub fn runs(&self, name: &str) -> bool {
        self.0.lock().deadlines.contains_key(name)
    }

    pub fn readiness(&self) -> Readiness {
        self.0.lock().readiness()
    }

    pub fn liveness(&self) -> Liveness {
        let now = Instant::now();
        for (&name, &deadline) in &self.0.lock().deadlines {
            if deadline < now {
                return Liveness::Stuck { name };
            }
        }
        Liveness::Turning
    }

    pub async fn feed_watchdog(&self) {
        let Some(period) = sd_notify::watchdog_enabled() else {
            return;
        };
        loop {
            if self.liveness() == Liveness::Turning {
                notify(&[NotifyState::Watchdog]);
            }
            tokio::time::sleep(period / 3).await;
        }
    }
}

/// A loop's promise to turn again soon. It ends with the loop.
pub struct Pulse(pub &'static str);

impl Pulse {
    const SLACK: Duration = Duration::from_secs(30);

    pub fn beat(&self, next_within: Duration) {
        HEALTH
            .0
            .lock()
            .deadlines
            .insert(self.0, Instant::now() + next_within + Self::SLACK);
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        HEALTH.0.lock().deadlines.remove(self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_loop_is_unhealthy_and_a_wait_is_only_unready() {
        let health = Health::default();
        health.set_role("leading".into());
        health.set_wait(Dependency::Hetzner, Some("waiting for Hetzner".into()));
        assert_eq!(health.liveness(), Liveness::Turning);
        let reason = "waiting for Hetzner".into();
        assert_eq!(health.readiness(), Readiness::Waiting { reason });
        health
            .0
            .lock()
            .deadlines
            .insert("engine", Instant::now() - Duration::from_millis(1));
        assert_eq!(health.liveness().to_string(), "the engine loop is stuck");
    }
}
