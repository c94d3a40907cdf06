//! Failures that have a cause in common. While it lasts, one write at a time asks whether it has
//! passed.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use crate::{model::hetzner::Kind, plan::backoff::History};

/// So many different things must fail before a cause that Hetzner does not name counts as common.
const WITNESSES: usize = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(40);
/// A few writes that each fail for a reason of their own look like an outage, so one that has never
/// been tried waits no longer than this.
const NEWCOMERS_PAUSE: Duration = Duration::from_secs(10);
/// The head start of the writes that have not had their turn.
const HEAD_START: Duration = Duration::from_secs(1);
/// A streak that no write has probed for this long holds nothing up.
const MEMORY: Duration = Duration::from_secs(120);

/// The writes that one cause holds up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// All, because the token may not write.
    Token,
    /// All, because none gets a clear answer.
    Outage,
    /// Those to one item, for the same reason.
    Item(Kind, i64),
    /// Those that add one more of something to a place. The text follows "cannot".
    Limit((Kind, Option<i64>), &'static str),
    /// Those that were last refused in these words.
    Alike(String),
}

impl Extent {
    fn is_named_by_hetzner(&self) -> bool {
        matches!(self, Self::Token | Self::Limit(..))
    }

    fn may_pass_by_itself(&self) -> bool {
        matches!(self, Self::Outage | Self::Item(..))
    }
}

pub struct Streak {
    pub extent: Extent,
    /// The latest write, in words.
    pub tried: String,
    /// Hetzner's answer to it.
    pub cause: String,
    /// When that came.
    pub at: Instant,
    witnesses: HashSet<u64>,
    failed_probes: u32,
    /// The writes that were tried since then have had their turn.
    round_began: Instant,
}

impl Streak {
    pub fn new(extent: Extent, now: Instant) -> Self {
        Self {
            extent,
            tried: String::new(),
            cause: String::new(),
            at: now,
            witnesses: HashSet::new(),
            failed_probes: 0,
            round_began: now,
        }
    }

    pub fn holds_up_writes(&self) -> bool {
        let needed = if self.extent.is_named_by_hetzner() {
            1
        } else {
            WITNESSES
        };
        self.witnesses.len() >= needed
    }

    /// `witness` tells what failed from other things, and `earlier` is its history before this.
    pub fn extend(&mut self, witness: u64, earlier: Option<&History>, cause: &str, now: Instant) {
        if !self.holds_up_writes() {
            self.witnesses.insert(witness);
        } else if self.retry_at(earlier) <= now {
            self.failed_probes += 1;
            if self.has_had_its_turn(earlier) {
                self.round_began = now;
            }
        }
        self.cause = cause.into();
        self.at = now;
    }

    /// When a write with this history may probe. They take turns, so that one which fails for a
    /// reason of its own cannot keep the others waiting.
    pub fn retry_at(&self, own: Option<&History>) -> Instant {
        let pause = self.pause();
        if own.is_none() && self.extent.may_pass_by_itself() {
            self.at + pause.min(NEWCOMERS_PAUSE)
        } else if self.has_had_its_turn(own) {
            self.at + pause + HEAD_START
        } else {
            self.at + pause
        }
    }

    pub fn expires_at(&self) -> Instant {
        self.at + self.pause() + MEMORY
    }

    fn has_had_its_turn(&self, own: Option<&History>) -> bool {
        own.is_some_and(|history| history.at >= self.round_began)
    }

    fn pause(&self) -> Duration {
        let first = if self.extent.may_pass_by_itself() {
            1
        } else {
            5
        };
        Duration::from_secs(first << self.failed_probes.min(16)).min(LONGEST_PAUSE)
    }
}
