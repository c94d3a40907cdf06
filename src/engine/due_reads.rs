//! Which reads may start now.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::read::Failure;
use crate::{
    model::hetzner::Api,
    plan::{Part, Plan, Priority, Source},
};

/// For each system, so that one which hangs holds up no other. Lists do not wait for a place.
const MAX_READS: usize = 8;
/// So many different reads of the Cloud API must fail in a row before they count as an outage.
const WITNESSES: usize = 3;
/// A poll waits for the budget no longer than this, as others may keep it low for good.
const LONGEST_POLL_DELAY: Duration = Duration::from_secs(300);
const MEMORY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Reads {
    running: BTreeSet<Source>,
    failing: BTreeMap<Source, Retry>,
    outage: Outage,
}

#[derive(Clone, Copy)]
struct Retry {
    failures: u32,
    at: Instant,
}

impl Retry {
    fn after(earlier: Option<Self>, failure: &Failure, now: Instant) -> Self {
        let failures = earlier.map_or(0, |retry| retry.failures);
        let pause = failure.first_pause.saturating_mul(1 << failures.min(16));
        Self {
            failures: failures + 1,
            at: now + pause.min(failure.longest_pause),
        }
    }
}

/// The reads of the Cloud API that have failed since one succeeded. Only one at a time is tried
/// again.
#[derive(Default)]
struct Outage {
    victims: BTreeSet<Source>,
    probe: Option<Retry>,
}

#[derive(PartialEq)]
enum System {
    Cloud,
    Robot,
    Other,
}

fn system_of(source: &Source) -> System {
    match source {
        Source::Hetzner(kind, _) if kind.about().api == Api::Cloud => System::Cloud,
        Source::Hetzner(..) => System::Robot,
        Source::Metadata | Source::Endpoints(_) => System::Other,
    }
}

impl Reads {
    /// Returns the reads to start, and when the next falls due. `delay` is what the budget asks.
    pub fn take_due(
        &mut self,
        plan: &Plan,
        delay: impl Fn(Priority) -> Duration,
        now: Instant,
    ) -> (Vec<Source>, Option<Instant>) {
        let polls_at = now + delay(Priority::Polling);
        let routine_at = now + delay(Priority::Routine);
        let mut due = Vec::new();
        let mut next = None;
        for ((source, priority), &planned) in &plan.reads {
            if self.running.contains(source) {
                continue;
            }
            let affordable = match priority {
                Priority::Polling if source.is_cloud() => {
                    polls_at.min(planned + LONGEST_POLL_DELAY)
                }
                Priority::Routine if source.is_cloud() => routine_at,
                _ => planned,
            };
            let retry = self.failing.get(source).map(|retry| retry.at);
            let pauses = retry.max(self.probe_time(source));
            let at = pauses
                .into_iter()
                .fold(planned.max(affordable), Instant::max);
            if now < at {
                next = Some(at.min(next.unwrap_or(at)));
            } else {
                due.push((retry, *priority, source));
            }
        }
        // Those that have failed come last and take turns, so that none keeps another waiting.
        due.sort_by_key(|&(retry, priority, _)| (retry, priority));
        let mut started = Vec::new();
        for (_, _, source) in due {
            if self.has_room_for(source) && self.running.insert(source.clone()) {
                started.push(source.clone());
            }
        }
        (started, next)
    }

    /// `None` unless an outage holds the source up.
    fn probe_time(&self, source: &Source) -> Option<Instant> {
        let probe = self.outage.probe?;
        self.outage.victims.contains(source).then_some(probe.at)
    }

    fn has_room_for(&self, source: &Source) -> bool {
        let mut running = self.running.iter();
        if self.probe_time(source).is_some() {
            return !running.any(|other| self.outage.victims.contains(other));
        }
        let system = system_of(source);
        matches!(source, Source::Hetzner(_, Part::All | Part::FirstPage))
            || running.filter(|other| system_of(other) == system).count() < MAX_READS
    }

    pub fn finish(&mut self, source: &Source, failure: Option<&Failure>, now: Instant) {
        self.running.remove(source);
        let earlier = self.failing.remove(source);
        self.failing.retain(|_, retry| now < retry.at + MEMORY);
        if let Some(failure) = failure {
            let retry = Retry::after(earlier, failure, now);
            self.failing.insert(source.clone(), retry);
        }
        if source.is_cloud() {
            match failure {
                Some(failure) => self.extend_outage(source, failure, now),
                None => self.end_outage(source, now),
            }
        }
    }

    fn extend_outage(&mut self, source: &Source, failure: &Failure, now: Instant) {
        let Outage { victims, probe } = &mut self.outage;
        victims.retain(|victim| self.failing.contains_key(victim));
        let is_new = victims.insert(source.clone());
        if victims.len() >= WITNESSES && (probe.is_none() || !is_new) {
            *probe = Some(Retry::after(*probe, failure, now));
        }
    }

    /// Only a read that had failed shows that the others' cause has passed.
    fn end_outage(&mut self, succeeded: &Source, now: Instant) {
        let victims = std::mem::take(&mut self.outage).victims;
        if victims.contains(succeeded) {
            for (source, retry) in &mut self.failing {
                if victims.contains(source) {
                    retry.at = now;
                }
            }
        }
    }
}
