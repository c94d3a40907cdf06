//! Slows down what keeps being repeated, whether it fails or just does not stay done.

use std::{
    collections::HashMap,
    hash::Hash,
    time::{Duration, Instant},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// It may well work next time.
    Failed(String),
    /// It will fail again until something changes.
    Refused {
        cause: String,
        blame: Blame,
    },
}

/// What a refusal was about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// A simpler request may pass.
    Content,
    /// There is no room for one more.
    Limit,
    /// The token may not write.
    Token,
    Other,
}

impl Outcome {
    pub fn blame(&self) -> Option<Blame> {
        match self {
            Self::Refused { blame, .. } => Some(*blame),
            Self::Done | Self::Failed(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct History {
    pub outcome: Outcome,
    /// Attempts in a row that ended this way.
    pub count: u32,
    pub at: Instant,
    /// The fault was not its own, so it has no delay to sit out.
    is_excused: bool,
}

/// A person may well make and undo a change this often in a row.
const FREE_REPEATS: u32 = 4;
/// A repeat later than this, beyond twice its delay, is a new matter.
const STREAK: Duration = Duration::from_secs(30);
const REFUSAL_MEMORY: Duration = Duration::from_secs(86_400);

impl History {
    fn delay(&self) -> Duration {
        let (first_ms, doublings, longest_s) = match self.outcome {
            _ if self.is_excused => return Duration::ZERO,
            Outcome::Done if self.count < FREE_REPEATS => return Duration::ZERO,
            Outcome::Done => (1000, self.count - FREE_REPEATS, 300),
            Outcome::Failed(_) => (200, self.count - 1, 60),
            Outcome::Refused { .. } => (5000, self.count - 1, 900),
        };
        Duration::from_millis(first_ms << doublings.min(16)).min(Duration::from_secs(longest_s))
    }

    /// Whether it has been done so often that the next time will not last either.
    pub fn does_not_last(&self) -> bool {
        self.outcome == Outcome::Done && self.count >= FREE_REPEATS
    }

    pub fn retry_at(&self) -> Instant {
        self.at + self.delay()
    }

    fn expires_at(&self) -> Instant {
        self.at
            + match self.outcome {
                Outcome::Done => STREAK + 2 * self.delay(),
                Outcome::Failed(_) => Duration::from_secs(900),
                Outcome::Refused { .. } => REFUSAL_MEMORY,
            }
    }
}

/// Keyed by content, so a changed request is tried at once.
pub struct Backoff<K>(HashMap<K, History>);

impl<K> Default for Backoff<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash> Backoff<K> {
    /// Returns how many attempts in a row have ended this way.
    pub fn record(&mut self, key: K, outcome: Outcome, now: Instant) -> u32 {
        let same_way = |last: &History| {
            std::mem::discriminant(&last.outcome) == std::mem::discriminant(&outcome)
        };
        let earlier = self
            .0
            .get(&key)
            .filter(|last| same_way(last))
            .filter(|last| now < last.expires_at());
        let count = earlier.map_or(1, |last| last.count.saturating_add(1));
        self.0.insert(
            key,
            History {
                outcome,
                count,
                at: now,
                is_excused: false,
            },
        );
        count
    }

    pub fn forget(&mut self, key: &K) {
        self.0.remove(key);
    }

    pub fn excuse(&mut self, is_meant: impl Fn(&K, &History) -> bool) {
        for (key, history) in &mut self.0 {
            history.is_excused |= is_meant(key, history);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_any_that_does_not_last(&self) -> bool {
        self.0.values().any(History::does_not_last)
    }

    /// When any such thing last ended without a clear answer.
    pub fn failed_at(&self, is_meant: impl Fn(&K) -> bool) -> Option<Instant> {
        self.0
            .iter()
            .filter(|(key, history)| matches!(history.outcome, Outcome::Failed(_)) && is_meant(key))
            .map(|(_, history)| history.at)
            .max()
    }

    pub fn last(&self, key: &K) -> Option<&History> {
        self.0.get(key)
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, history| now < history.expires_at());
    }

    pub fn forget_refusals(&mut self, is_moot: impl Fn(&K, &History) -> bool) {
        self.0.retain(|key, history| {
            !(matches!(history.outcome, Outcome::Refused { .. }) && is_moot(key, history))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delays(outcome: Outcome, times: usize) -> Vec<f64> {
        let mut backoff = Backoff::default();
        let mut now = Instant::now();
        let mut attempt = || {
            backoff.record("write", outcome.clone(), now);
            let history = backoff.last(&"write").unwrap();
            now = history.retry_at();
            history.delay().as_secs_f64()
        };
        (0..times).map(|_| attempt()).collect()
    }

    #[test]
    fn each_outcome_has_its_pace() {
        assert_eq!(delays(Outcome::Done, 6), [0.0, 0.0, 0.0, 1.0, 2.0, 4.0]);
        assert_eq!(delays(Outcome::Failed("busy".into()), 3), [0.2, 0.4, 0.8]);
        let refused = delays(
            Outcome::Refused {
                cause: "no".into(),
                blame: Blame::Content,
            },
            100,
        );
        assert_eq!((refused[0], refused[99]), (5.0, 900.0));
    }
}
