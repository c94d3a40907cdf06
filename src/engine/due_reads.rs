//! Which reads may start now.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::read::Failure;
use crate::plan::{Plan, Priority, Source};

const MAX_READS: usize = 8;

#[derive(Default)]
pub struct Reads {
    running: BTreeSet<Source>,
    /// Failures in a row, and when to try again.
    failing: BTreeMap<Source, (u32, Instant)>,
}

impl Reads {
    /// Returns the reads to start, and when the next falls due.
    pub fn take_due(
        &mut self,
        plan: &Plan,
        awaited: BTreeSet<Source>,
        routine_delay: Duration,
        now: Instant,
    ) -> (Vec<Source>, Option<Instant>) {
        let planned = plan.reads.iter().map(|((source, priority), &at)| {
            let is_deferred = *priority == Priority::Routine && source.is_cloud();
            (
                source.clone(),
                if is_deferred {
                    at.max(now + routine_delay)
                } else {
                    at
                },
            )
        });
        let mut due = Vec::new();
        let mut next = None;
        for (source, at) in awaited
            .into_iter()
            .map(|source| (source, now))
            .chain(planned)
        {
            let at = self
                .failing
                .get(&source)
                .map_or(at, |&(_, retry_at)| at.max(retry_at));
            if self.running.contains(&source) {
                continue;
            } else if now < at {
                next = Some(at.min(next.unwrap_or(at)));
            } else if self.running.len() < MAX_READS || !source.is_single() {
                self.running.insert(source.clone());
                due.push(source);
            }
        }
        (due, next)
    }

    pub fn finish(&mut self, source: &Source, failure: Option<&Failure>, now: Instant) {
        self.running.remove(source);
        let earlier = self.failing.remove(source).map_or(0, |(count, _)| count);
        self.failing
            .retain(|_, (_, retry_at)| now < *retry_at + Duration::from_secs(3600));
        if let Some(failure) = failure {
            let pause = failure
                .first_pause
                .saturating_mul(1 << earlier.min(16))
                .min(failure.longest_pause);
            self.failing
                .insert(source.clone(), (earlier + 1, now + pause));
        }
    }
}
