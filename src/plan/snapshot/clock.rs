//! Time that a jump of a wall clock does not shorten.
//!
//! After a jump there is no telling whether the old setting was right or the new one, nor under
//! which a stored time was written. So every setting is remembered, and a time is as young as any
//! of them makes it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp};

use crate::model::kubernetes::{Uid, pod::Pod, store::Store};

/// The API server tells the time in whole seconds, and not at once.
const SAME_SETTING: SignedDuration = SignedDuration::from_secs(2);
/// A time this far ahead is taken for the present, as told by another host.
const SKEW: SignedDuration = SignedDuration::from_secs(60);
const MOST_SETTINGS: usize = 16;

#[derive(Default)]
pub struct Clock {
    first: Option<Setting>,
    /// What the host's clock or the API server's has been set to, oldest first.
    settings: Vec<Setting>,
    host_time: Option<Timestamp>,
    /// When each terminating pod began to, by the steady clock.
    terminations: BTreeMap<Uid, Timestamp>,
}

/// What a wall clock showed at one instant.
#[derive(Clone, Copy)]
struct Setting {
    at: Instant,
    showed: Timestamp,
}

impl Setting {
    fn time_at(self, now: Instant) -> Timestamp {
        let time = match now.checked_duration_since(self.at) {
            Some(later) => self.showed.checked_add(later),
            None => self.showed.checked_sub(self.at - now),
        };
        time.unwrap_or(self.showed)
    }
}

impl Clock {
    /// Returns the steady time: the host's at the first call, and what has passed since.
    pub(super) fn advance(&mut self, now: Instant, host_time: Timestamp) -> Timestamp {
        self.witness(now, host_time);
        self.host_time = Some(host_time);
        self.first
            .get_or_insert(Setting {
                at: now,
                showed: host_time,
            })
            .time_at(now)
    }

    /// Notes what some wall clock showed.
    pub fn witness(&mut self, at: Instant, showed: Timestamp) {
        let agrees =
            |setting: &Setting| setting.time_at(at).duration_since(showed).abs() <= SAME_SETTING;
        if self.settings.iter().any(agrees) {
            return;
        }
        if self.settings.len() == MOST_SETTINGS {
            self.settings.remove(0);
        }
        self.settings.push(Setting { at, showed });
    }

    pub(super) fn host_time(&self) -> Option<Timestamp> {
        self.host_time
    }

    pub(super) fn running_time(&self, now: Instant) -> Duration {
        self.first.map_or(Duration::ZERO, |first| {
            now.saturating_duration_since(first.at)
        })
    }

    /// `None` if it lies ahead under every setting.
    pub(super) fn age_of(
        &self,
        time: Timestamp,
        now: Instant,
        steady: Timestamp,
    ) -> Option<Duration> {
        let presents = self
            .settings
            .iter()
            .map(|setting| setting.time_at(now))
            .chain([steady]);
        let least = presents
            .map(|present| present.duration_since(time))
            .filter(|age| *age >= -SKEW)
            .min()?;
        Some(least.try_into().unwrap_or_default())
    }

    /// Puts each pod's `terminating_since` on the steady clock, once, so that its hold runs in real
    /// time.
    pub(super) fn restate_terminations(
        &mut self,
        pods: &mut Store<Pod>,
        now: Instant,
        steady: Timestamp,
    ) {
        let known = std::mem::take(&mut self.terminations);
        pods.amend(|uid, pod| {
            let Some(stated) = pod.terminating_since else {
                return;
            };
            let since = known.get(uid).copied().unwrap_or_else(|| {
                let age = self.age_of(stated, now, steady).unwrap_or_default();
                steady.checked_sub(age).unwrap_or(stated)
            });
            self.terminations.insert(uid.clone(), since);
            pod.terminating_since = Some(since);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::plan::Snapshot;

    const TODAY: i64 = 1_800_000_000;
    const YEAR: i64 = 365 * 86_400;

    struct Host {
        snapshot: Snapshot,
        began: Instant,
    }

    impl Host {
        fn with_clock_off_by(error: i64) -> Self {
            let snapshot = Snapshot::new(Arc::default(), false);
            let mut host = Self {
                began: snapshot.now,
                snapshot,
            };
            host.plan_at(0, error);
            host
        }

        fn plan_at(&mut self, seconds: u32, error: i64) {
            let shown = Timestamp::from_second(TODAY + i64::from(seconds) + error).unwrap();
            self.snapshot.advance(
                self.began + Duration::from_secs(seconds.into()),
                shown,
                Arc::default(),
            );
        }

        fn age_of(&self, stamp: i64) -> u64 {
            self.snapshot.age_of(stamp).as_secs()
        }
    }

    #[test]
    fn stamps_from_either_side_of_a_jump_age_in_real_time() {
        for (before, after) in [(0, YEAR), (0, -YEAR), (YEAR, 0), (-YEAR, 0)] {
            let mut host = Host::with_clock_off_by(before);
            let early = host.snapshot.stamp();
            host.plan_at(100, after);
            let late = host.snapshot.stamp();
            host.plan_at(130, after);
            assert_eq!(late, TODAY + 100 + after);
            assert_eq!(
                [host.age_of(early), host.age_of(late)],
                [130, 30],
                "from {before} to {after}"
            );
            assert_eq!(host.snapshot.wall_clock.as_second(), TODAY + before + 130);
        }
    }

    #[test]
    fn a_wrong_clock_at_the_start_is_outvoted_by_the_api_server() {
        for error in [YEAR, -YEAR] {
            let mut host = Host::with_clock_off_by(error);
            host.snapshot
                .clock
                .witness(host.began, Timestamp::from_second(TODAY).unwrap());
            assert_eq!(host.age_of(TODAY - 40), 40);
        }
    }

    #[test]
    fn a_stamp_from_the_future_counts_from_the_start() {
        let mut host = Host::with_clock_off_by(0);
        host.plan_at(70, 0);
        assert_eq!(
            [TODAY + YEAR, i64::MAX, i64::MIN].map(|stamp| host.age_of(stamp)),
            [70; 3]
        );
    }
}
