//! Writes to Kubernetes that do not last.

use std::{collections::HashMap, time::Instant};

use crate::plan::{Backoff, Job, Outcome};

/// Another write of ours to the same place ends a streak, so
/// what rightly goes back and forth is never slowed down.
#[derive(Default)]
pub struct Repeats {
    /// By place.
    streaks: Backoff<u64>,
    contents: HashMap<u64, u64>,
}

impl Repeats {
    /// Returns the longest streak that the job has added to.
    pub fn record(&mut self, job: &Job, now: Instant) -> u32 {
        let mut longest = 1;
        for imprint in job.imprints() {
            if self.contents.insert(imprint.place, imprint.content) != Some(imprint.content) {
                self.streaks.forget(&imprint.place);
            }
            longest = longest.max(self.streaks.record(imprint.place, Outcome::Done, now));
        }
        longest
    }

    /// When the job may run, if one of its writes does not last.
    pub fn retry_at(&self, job: &Job) -> Option<Instant> {
        let repeated = job
            .imprints()
            .into_iter()
            .filter(|one| self.contents.get(&one.place) == Some(&one.content));
        let streaks = repeated.filter_map(|imprint| self.streaks.last(&imprint.place));
        streaks
            .filter(|streak| streak.does_not_last())
            .map(|streak| streak.retry_at())
            .max()
    }

    pub fn has_any(&self) -> bool {
        self.streaks.has_any_that_does_not_last()
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.streaks.forget_old(now);
        self.contents
            .retain(|place, _| self.streaks.last(place).is_some());
    }
}
