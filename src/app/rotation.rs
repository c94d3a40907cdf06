//! Secrets that change. A new one replaces the one in use only after Hetzner accepts it,
//! and the old one is at hand until the new one has proved itself.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use crate::{
    Shared,
    clients::hetzner::Error,
    telemetry::health::{Dependency, HEALTH},
};

const FILE_POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(10);
/// While the value in use does not work either, one that failed its trial gets another this often.
const SECOND_CHANCE: Duration = Duration::from_secs(60);

pub struct Rotating<T> {
    what: &'static str,
    state: Shared<State<T>>,
}

/// What became of a value that was offered.
pub enum Offer {
    Taken,
    /// It is in use already, or refused.
    Left,
    /// Hetzner could not be asked.
    RetryAfter(Duration),
}

struct State<T> {
    in_use: Option<T>,
    /// Set while the one in use is on trial.
    previous: Option<T>,
    refused: Option<T>,
    second_chance_at: Option<Instant>,
}

impl<T> Default for State<T> {
    fn default() -> Self {
        Self {
            in_use: None,
            previous: None,
            refused: None,
            second_chance_at: None,
        }
    }
}

impl<T: Clone + PartialEq> Rotating<T> {
    pub fn new(what: &'static str) -> Self {
        Self {
            what,
            state: Shared::default(),
        }
    }

    pub fn in_use(&self) -> Option<T> {
        self.state.lock().in_use.clone()
    }

    pub fn start_with(&self, first: T) {
        self.state.lock().in_use = Some(first);
    }

    pub fn is_on_trial(&self) -> bool {
        self.state.lock().previous.is_some()
    }

    pub fn pass_trial(&self) {
        if self.state.lock().previous.take().is_some() {
            info!("using the new {}", self.what);
        }
    }

    pub fn fail_trial(&self, doubt: &str) {
        warn!(
            "the new {} is of another project; keeping the one in use until a restart. With the \
             new one: {doubt}",
            self.what
        );
        let mut state = self.state.lock();
        if let Some(previous) = state.previous.take() {
            state.refused = state.in_use.replace(previous);
            state.second_chance_at = Some(Instant::now() + SECOND_CHANCE);
        }
    }

    fn is_news(&self, value: &T) -> bool {
        let state = self.state.lock();
        if state.in_use.as_ref() == Some(value) {
            return false;
        }
        if state.refused.as_ref() != Some(value) {
            return true;
        }
        let is_due = state
            .second_chance_at
            .is_some_and(|at| at <= Instant::now());
        let is_stuck =
            HEALTH.waits_for(Dependency::Hetzner) || HEALTH.waits_for(Dependency::Project);
        is_due && is_stuck
    }

    /// Tries a value that is new.
    pub async fn offer(&self, value: T, check: impl AsyncFnOnce(&T) -> Result<(), Error>) -> Offer {
        if !self.is_news(&value) {
            return Offer::Left;
        }
        // The first value has nothing to displace, so its first use is its check.
        let verdict = if self.in_use().is_some() {
            check(&value).await
        } else {
            Ok(())
        };
        let mut state = self.state.lock();
        match verdict {
            Ok(()) => {
                let displaced = state.in_use.replace(value);
                state.previous = state.previous.take().or(displaced);
                Offer::Taken
            }
            Err(Error::BadToken | Error::BadLogin) => {
                warn!(
                    "Hetzner refuses the new {}; keeping the one in use",
                    self.what
                );
                state.refused = Some(value);
                state.second_chance_at = None;
                Offer::Left
            }
            Err(error @ Error::DoubtedLogin(pause)) => {
                warn!(
                    "keeping the {} in use. With the new one: {error}",
                    self.what
                );
                Offer::RetryAfter(pause)
            }
            Err(Error::RobotQuota(pause)) => Offer::RetryAfter(pause),
            Err(_) => Offer::RetryAfter(RETRY),
        }
    }

    /// Returns once another value is in use.
    pub async fn replaced(
        &self,
        read: impl Fn() -> Option<T>,
        check: impl AsyncFn(&T) -> Result<(), Error>,
    ) {
        let mut put_off: Option<(T, Instant)> = None;
        loop {
            // Two equal reads in a row rule out a file that is still being written.
            let first = read();
            sleep(FILE_POLL).await;
            let Some(value) = read().filter(|second| first.as_ref() == Some(second)) else {
                continue;
            };
            // A correction is tried at once.
            let is_put_off = put_off
                .as_ref()
                .is_some_and(|(other, until)| *other == value && Instant::now() < *until);
            if is_put_off {
                continue;
            }
            match self.offer(value.clone(), &check).await {
                Offer::Taken => return,
                Offer::Left => {}
                Offer::RetryAfter(pause) => put_off = Some((value, Instant::now() + pause)),
            }
        }
    }
}
