//! Questions about time and freshness. Each only answers; a `Wait` does nothing until the planner
//! gets it.

use std::time::{Duration, Instant};

use super::{Part, Snapshot, Source};
use crate::model::hetzner::Item;

const SHORTEST_CLOUD_POLL: Duration = Duration::from_secs(2);
const SHORTEST_OTHER_POLL: Duration = Duration::from_secs(30);
/// How often the length of a list is checked, while it is too long to read.
const COUNTING_PERIOD: Duration = Duration::from_secs(3600);
/// How long lists are searched for something that was ordered and has not shown.
const SEARCH_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Something waits on it.
    Needed,
    /// Something waits on it, and the last read did not show it. It leaves room for new work.
    Polling,
    /// A periodic check. It leaves the reserve to others.
    Routine,
}

/// What will make the next plan differ from this one.
#[must_use]
#[derive(Clone, Debug)]
pub enum Wait {
    Until(Instant),
    Read(Source, Priority, Instant),
    /// Nothing to wait for, but what was read of it must not be forgotten.
    Reliance(Source),
}

impl Wait {
    pub fn end(&self) -> Option<Instant> {
        match *self {
            Self::Until(time) | Self::Read(_, _, time) => Some(time),
            Self::Reliance(_) => None,
        }
    }
}

impl Snapshot {
    /// `None` once the time has come.
    pub fn wait_until(&self, time: Instant) -> Option<Wait> {
        (self.now < time).then_some(Wait::Until(time))
    }

    /// `None` once the source shows everything up to `since`.
    pub fn wait_for_read(&self, source: Source, since: Instant) -> Option<Wait> {
        let Some(last) = self.read_time(&source) else {
            return Some(self.read_now(source));
        };
        if last >= since {
            return None;
        }
        let gap = match self.resolve(source.clone()) {
            Source::Hetzner(kind, Part::All | Part::FirstPage) => {
                (kind.about().least_gap)(self.inventory.pages(kind))
            }
            _ => Duration::ZERO,
        };
        Some(Wait::Read(source, Priority::Needed, last + gap))
    }

    pub fn read_now(&self, source: Source) -> Wait {
        Wait::Read(source, Priority::Needed, self.now)
    }

    /// For an item that the inventory neither has nor knows to be gone. A list may do at first,
    /// but one that has missed it proves nothing.
    pub fn look_for<T: Item>(&self, id: T::Id) -> Wait {
        let item = Source::item::<T>(id);
        if self.was_read(&item) {
            self.read_now(Source::one::<T>(id))
        } else {
            self.read_now(item)
        }
    }

    /// The read that keeps a source as fresh as its kind asks.
    pub fn next_refresh(&self, source: Source) -> Wait {
        let period = source.refresh_period(&self.settings);
        self.next_refresh_within(source, period)
    }

    pub fn next_refresh_within(&self, source: Source, period: Duration) -> Wait {
        match self.read_time(&source) {
            Some(last) => {
                let time = last + self.stretched(period, &source);
                Wait::Read(source, Priority::Routine, time)
            }
            None => self.read_now(source),
        }
    }

    /// Keeps the whole of a short list as fresh as `period`, and of a long one only its length.
    pub fn next_overview<T: Item>(&self, period: Duration) -> Wait {
        let period = if self.is_large(T::KIND) {
            COUNTING_PERIOD
        } else {
            period
        };
        self.next_refresh_within(Source::first_page::<T>(), period)
    }

    /// For something awaited since `since`: a read at once, then ever less often.
    pub fn next_poll(&self, source: Source, since: Instant, longest: Duration) -> Wait {
        let shortest = if source.is_cloud() {
            SHORTEST_CLOUD_POLL
        } else {
            SHORTEST_OTHER_POLL
        };
        self.next_poll_between(source, since, shortest.min(longest), longest)
    }

    /// A creation may land late, and one list may miss it. `None` once the list has been searched
    /// for long enough after `since`.
    pub fn search(&self, list: Source, since: Instant) -> Option<Wait> {
        let may_yet_show = !self.is_read_since(&list, since + SEARCH_TIME);
        may_yet_show.then(|| self.next_poll(list, since, SEARCH_TIME))
    }

    /// Where the two conflict, `shortest` holds.
    pub fn next_poll_between(
        &self,
        source: Source,
        since: Instant,
        shortest: Duration,
        longest: Duration,
    ) -> Wait {
        if let Some(first) = self.wait_for_read(source.clone(), since) {
            return first;
        }
        let last = self.read_time(&source).unwrap_or(since);
        let pause = ((last - since) / 2).min(longest).max(shortest);
        let time = last + self.stretched(pause, &source);
        Wait::Read(source, Priority::Polling, time)
    }

    /// A list that is read again and again costs as much in an hour however long it is.
    fn stretched(&self, period: Duration, source: &Source) -> Duration {
        match *source {
            Source::Hetzner(kind, Part::All) if self.is_large(kind) => {
                period.saturating_mul(self.inventory.pages(kind))
            }
            _ => period,
        }
    }
}
