//! What the checks have made of one target, and what the API shows of it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::TrafficSwitches;
use super::check::Failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Unknown,
    Healthy,
    Unhealthy(Failure),
}

impl Status {
    pub fn of_new_target(switches: TrafficSwitches) -> Self {
        if switches.new_target_in_rotation {
            Self::Healthy
        } else {
            Self::Unknown
        }
    }

    pub fn render(self, listen_port: u64) -> Value {
        let mut health = match self {
            Self::Unknown => json!({"status": "unknown"}),
            Self::Healthy => json!({"status": "healthy"}),
            Self::Unhealthy(failure) => json!({"status": "unhealthy", "detail": failure.detail()}),
        };
        if let Self::Unhealthy(Failure::HttpStatus(code)) = self {
            health["http_status_code"] = code.into();
        }
        health["listen_port"] = listen_port.into();
        health
    }
}

#[derive(Clone)]
pub(crate) struct Health {
    first: Status,
    changes: Vec<(Instant, Status)>,
    passes: u64,
    failures: u64,
}

impl Health {
    pub fn new(first: Status) -> Self {
        Self {
            first,
            changes: Vec::new(),
            passes: 0,
            failures: 0,
        }
    }

    pub fn is_in_rotation(&self) -> bool {
        self.current() == Status::Healthy
    }

    pub fn reported(&self, now: Instant, lag: Duration) -> Status {
        let shown = self
            .changes
            .iter()
            .rev()
            .find(|(at, _)| now.duration_since(*at) >= lag);
        shown.map_or(self.first, |(_, status)| *status)
    }

    /// It takes `retries` like results in a row to fall, and as many to rise.
    pub(super) fn record(&mut self, result: Result<(), Failure>, retries: u64, now: Instant) {
        if result.is_ok() {
            self.passes += 1;
            self.failures = 0;
        } else {
            self.passes = 0;
            self.failures += 1;
        }
        if self.passes.max(self.failures) >= retries {
            self.change_to(
                result.map_or_else(Status::Unhealthy, |()| Status::Healthy),
                now,
            );
        }
    }

    pub(super) fn reset(&mut self, status: Status, now: Instant) {
        self.passes = 0;
        self.failures = 0;
        self.change_to(status, now);
    }

    fn current(&self) -> Status {
        self.changes
            .last()
            .map_or(self.first, |(_, status)| *status)
    }

    fn change_to(&mut self, status: Status, now: Instant) {
        if status != self.current() {
            self.changes.push((now, status));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: Result<(), Failure> = Ok(());
    const FAIL: Result<(), Failure> = Err(Failure::NoConnection);

    #[test]
    fn only_an_unbroken_run_of_results_changes_the_rotation() {
        let mut health = Health::new(Status::Unknown);
        let rotation = [PASS, FAIL, PASS, PASS, FAIL, PASS, FAIL, FAIL, PASS, PASS].map(|result| {
            health.record(result, 2, Instant::now());
            health.is_in_rotation()
        });
        assert_eq!(
            rotation,
            [
                false, false, false, true, true, true, true, false, false, true
            ]
        );
    }

    #[test]
    fn a_reset_forgets_the_run_so_far() {
        let mut health = Health::new(Status::Unknown);
        health.record(PASS, 2, Instant::now());
        health.reset(Status::Unknown, Instant::now());
        health.record(PASS, 2, Instant::now());
        assert!(!health.is_in_rotation());
    }

    #[test]
    fn each_change_is_reported_one_lag_later() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut health = Health::new(Status::Unknown);
        health.record(PASS, 1, at(1));
        health.record(FAIL, 1, at(3));
        assert_eq!(
            [5, 6, 7, 8].map(|seconds| health.reported(at(seconds), Duration::from_secs(5))),
            [
                Status::Unknown,
                Status::Healthy,
                Status::Healthy,
                Status::Unhealthy(Failure::NoConnection)
            ]
        );
    }
}
