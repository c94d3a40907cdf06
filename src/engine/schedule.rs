//! Which jobs may start now.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::Instant,
};

use super::repeats::Repeats;
use crate::plan::{Backoff, Blame, Claim, Job, Outcome, Snapshot, Source};

/// Each needs a connection to the API server. Jobs at Hetzner mostly wait, and count apart.
const MAX_KUBERNETES_JOBS: usize = 16;
const MAX_HETZNER_JOBS: usize = 64;
/// Until one of a burst of creations has succeeded, all of them may meet the same limit.
const FIRST_CREATIONS: usize = 10;

enum Hold {
    Running,
    /// Its job wrote to Hetzner, and reads that begin after this time must show the result.
    Settling(BTreeSet<Source>, Instant),
}

#[derive(Default)]
pub struct Jobs {
    kubernetes: Lane,
    changes: Lane,
    creations: Lane,
    /// Whether the latest creation succeeded, with others still to come.
    has_room_to_create: bool,
    holds: HashMap<Claim, Hold>,
    history: Backoff<u64>,
    repeats: Repeats,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Job>,
    running: usize,
}

impl Lane {
    fn start_next(&mut self, limit: usize) -> Option<Job> {
        if self.running >= limit {
            return None;
        }
        let job = self.queue.pop_front()?;
        self.running += 1;
        Some(job)
    }
}

fn creates(job: &Job) -> bool {
    job.writes().any(|write| write.new_name().is_some())
}

impl Jobs {
    pub fn holds(&self, claim: &Claim) -> bool {
        self.holds.contains_key(claim)
    }

    pub fn held_items(&self) -> HashSet<Claim> {
        let held = self.holds.keys();
        let items = held.filter(|claim| matches!(claim, Claim::Item(..)));
        items.cloned().collect()
    }

    pub fn is_idle(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn is_writing_to_kubernetes(&self) -> bool {
        self.kubernetes.running > 0
    }

    /// Or waits to read what it wrote.
    pub fn is_writing_to_hetzner(&self) -> bool {
        self.changes.running + self.creations.running > 0 || self.awaited_sources().next().is_some()
    }

    pub fn retry_at(&self, job: &Job) -> Option<Instant> {
        let last = self.history.last(&job.signature());
        last.map(|last| last.retry_at())
            .max(self.repeats.retry_at(job))
    }

    pub fn has_backlog(&self) -> bool {
        self.kubernetes.queue.len() > MAX_KUBERNETES_JOBS
    }

    pub fn clear_queue(&mut self) {
        self.kubernetes.queue = VecDeque::new();
        self.clear_hetzner_queue();
    }

    fn clear_hetzner_queue(&mut self) {
        self.changes.queue = VecDeque::new();
        self.creations.queue = VecDeque::new();
    }

    fn lane_of(&mut self, job: &Job) -> &mut Lane {
        if creates(job) {
            &mut self.creations
        } else if job.writes_to().is_some() {
            &mut self.changes
        } else {
            &mut self.kubernetes
        }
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
                    self.lane_of(&job).queue.push_back(job);
                }
            }
        }
        retry_at
    }

    pub fn start_next(&mut self) -> Option<Job> {
        let max_creations = if self.has_room_to_create {
            MAX_HETZNER_JOBS
        } else {
            FIRST_CREATIONS
        };
        let job = (self.kubernetes.start_next(MAX_KUBERNETES_JOBS))
            .or_else(|| self.changes.start_next(MAX_HETZNER_JOBS))
            .or_else(|| self.creations.start_next(max_creations))?;
        self.holds.extend(
            job.claims
                .iter()
                .map(|claim| (claim.clone(), Hold::Running)),
        );
        Some(job)
    }

    /// `answers` are Hetzner's to its writes. Returns how often in a row the job has ended this way.
    pub fn finish(
        &mut self,
        job: &Job,
        outcome: Outcome,
        answers: &[Outcome],
        now: Instant,
    ) -> u32 {
        self.lane_of(job).running -= 1;
        let has_met_trouble = answers.iter().any(|answer| *answer != Outcome::Done);
        if has_met_trouble {
            // The next plan says whether the same awaits them.
            self.clear_hetzner_queue();
        }
        if creates(job) {
            let has_more = self.creations.running > 0 || !self.creations.queue.is_empty();
            self.has_room_to_create = has_more && !has_met_trouble;
        }
        // These refusals change nothing, and cast no doubt on what was read.
        let is_unchanged = matches!(
            answers.first().and_then(Outcome::blame),
            Some(Blame::Limit | Blame::Token)
        );
        let results: BTreeSet<Source> = job.writes().map(Source::result_of).collect();
        for claim in &job.claims {
            if results.is_empty() || is_unchanged {
                self.holds.remove(claim);
            } else {
                let hold = Hold::Settling(results.clone(), now);
                self.holds.insert(claim.clone(), hold);
            }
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

    pub fn awaited_sources(&self) -> impl Iterator<Item = &Source> {
        let settling = self.holds.values().filter_map(|hold| match hold {
            Hold::Settling(sources, _) => Some(sources),
            Hold::Running => None,
        });
        settling.flatten()
    }

    /// Frees the claims whose results have been read. The plan must be made again before they are
    /// used.
    pub fn settle(&mut self, snapshot: &Snapshot) {
        self.holds.retain(|_, hold| match hold {
            Hold::Running => true,
            Hold::Settling(sources, since) => {
                sources.retain(|source| !snapshot.is_read_since(source, *since));
                !sources.is_empty()
            }
        });
    }
}
