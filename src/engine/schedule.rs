//! Which jobs may start now.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::Instant,
};

use super::repeats::Repeats;
use crate::plan::{Backoff, Claim, Job, Outcome, Part, Source};

/// Each needs a connection to the API server. Jobs at Hetzner mostly wait, and count apart.
const MAX_KUBERNETES_JOBS: usize = 16;
const MAX_HETZNER_JOBS: usize = 64;

enum Hold {
    Running,
    /// Its job wrote to Hetzner, and a read that begins after this time must show the result.
    Settling(Source, Instant),
}

#[derive(Default)]
pub struct Jobs {
    /// Those that only write to Kubernetes, and those that write to Hetzner.
    lanes: [Lane; 2],
    holds: HashMap<Claim, Hold>,
    history: Backoff<u64>,
    repeats: Repeats,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Job>,
    running: usize,
}

fn lane_of(job: &Job) -> usize {
    usize::from(job.writes_to().is_some())
}

impl Jobs {
    pub fn holds(&self, claim: &Claim) -> bool {
        self.holds.contains_key(claim)
    }

    pub fn is_idle(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn is_writing_to_kubernetes(&self) -> bool {
        self.lanes[0].running > 0
    }

    pub fn has_backlog(&self) -> bool {
        self.lanes[0].queue.len() > MAX_KUBERNETES_JOBS
    }

    pub fn clear_queue(&mut self) {
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.queue = VecDeque::new());
    }

    /// Returns when a job that is backing off may run. A job whose claim is held is dropped: it was
    /// planned from a state that the holder is changing.
    pub fn replace_queue(&mut self, jobs: Vec<Job>, now: Instant) -> Option<Instant> {
        self.history.forget_old(now);
        self.repeats.forget_old(now);
        // Signatures and imprints are dear, and at the start, with the most jobs, nothing has gone
        // wrong.
        let has_contests = self.repeats.has_any();
        self.clear_queue();
        let mut claimed = HashSet::new();
        let mut retry_at = None;
        for mut job in jobs {
            if job
                .claims
                .iter()
                .any(|claim| self.holds(claim) || claimed.contains(claim))
            {
                continue;
            }
            let last = if self.history.is_empty() {
                None
            } else {
                self.history.last(&job.signature())
            };
            let contested_until = if has_contests {
                self.repeats.retry_at(&job)
            } else {
                None
            };
            job.is_contested = contested_until.is_some();
            job.failures = last
                .filter(|last| last.outcome != Outcome::Done)
                .map_or(0, |last| last.count);
            match last
                .map(|last| last.retry_at())
                .max(contested_until)
                .filter(|&at| now < at)
            {
                Some(at) => retry_at = Some(at.min(retry_at.unwrap_or(at))),
                None => {
                    claimed.extend(job.claims.iter().cloned());
                    self.lanes[lane_of(&job)].queue.push_back(job);
                }
            }
        }
        retry_at
    }

    pub fn start_next(&mut self) -> Option<Job> {
        let mut open = self
            .lanes
            .iter_mut()
            .zip([MAX_KUBERNETES_JOBS, MAX_HETZNER_JOBS]);
        let (lane, _) =
            open.find(|(lane, limit)| lane.running < *limit && !lane.queue.is_empty())?;
        let job = lane.queue.pop_front()?;
        lane.running += 1;
        self.holds.extend(
            job.claims
                .iter()
                .map(|claim| (claim.clone(), Hold::Running)),
        );
        Some(job)
    }

    /// Returns how often in a row the job has ended this way.
    pub fn finish(&mut self, job: &Job, outcome: Outcome, now: Instant) -> u32 {
        self.lanes[lane_of(job)].running -= 1;
        for claim in &job.claims {
            match job.writes_to() {
                Some(kind) => self.holds.insert(
                    claim.clone(),
                    Hold::Settling(Source::Hetzner(kind, Part::All), now),
                ),
                None => self.holds.remove(claim),
            };
        }
        if outcome != Outcome::Done {
            return self.history.record(job.signature(), outcome, now);
        }
        if job.may_be_contested() {
            self.history.record(job.signature(), outcome, now);
        } else {
            self.history.forget(&job.signature());
        }
        self.repeats.record(job, now)
    }

    pub fn awaited_sources(&self) -> BTreeSet<Source> {
        let sources = self.holds.values().filter_map(|hold| match hold {
            Hold::Settling(source, _) => Some(source.clone()),
            Hold::Running => None,
        });
        sources.collect()
    }

    /// Frees the claims that waited for this read. The plan must be made again before they are
    /// used.
    pub fn settle(&mut self, read: &Source, began: Instant) {
        self.holds.retain(
            |_, hold| !matches!(hold, Hold::Settling(source, since) if source == read && *since <= began),
        );
    }
}
