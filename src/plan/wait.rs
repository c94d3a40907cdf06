//! Questions about time and freshness. Each only answers; a `Wait` does nothing until the planner
//! gets it.

use std::time::{Duration, Instant};

use super::{Part, Snapshot, Source};

const SHORTEST_CLOUD_POLL: Duration = Duration::from_secs(2);
const SHORTEST_OTHER_POLL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Something waits on it.
    Needed,
    /// A periodic check. It leaves the reserve to others.
    Routine,
}

/// What will make the next plan differ from this one.
#[must_use]
#[derive(Clone, Debug)]
pub enum Wait {
    Until(Instant),
    Read(Source, Priority, Instant),
}

impl Snapshot {
    /// `None` once the time has come.
    pub fn wait_until(&self, time: Instant) -> Option<Wait> {
        (self.now < time).then_some(Wait::Until(time))
    }

    /// `None` once the source shows everything up to `since`.
    pub fn wait_for_read(&self, source: Source, since: Instant) -> Option<Wait> {
        let Some(&last) = self.read_at.get(&source) else {
            return Some(self.read_now(source));
        };
        if last >= since {
            return None;
        }
        let gap = match source {
            Source::Hetzner(kind, Part::All) => {
                (kind.about().least_gap)(self.inventory.pages(kind))
            }
            _ => Duration::ZERO,
        };
        Some(Wait::Read(source, Priority::Needed, last + gap))
    }

    pub fn read_now(&self, source: Source) -> Wait {
        Wait::Read(source, Priority::Needed, self.now)
    }

    /// The read that keeps a source as fresh as its kind asks.
    pub fn next_refresh(&self, source: Source) -> Wait {
        let period = source.refresh_period(&self.settings);
        self.next_refresh_within(source, period)
    }

    pub fn next_refresh_within(&self, source: Source, period: Duration) -> Wait {
        match self.read_at.get(&source) {
            Some(&last) => Wait::Read(source, Priority::Routine, last + period),
            None => self.read_now(source),
        }
    }

    /// For something awaited since `since`: a read at once, then ever less often.
    pub fn next_poll(&self, source: Source, since: Instant, longest: Duration) -> Wait {
        if let Some(first) = self.wait_for_read(source.clone(), since) {
            return first;
        }
        let last = self.read_at.get(&source).copied().unwrap_or(since);
        let shortest = if source.is_cloud() {
            SHORTEST_CLOUD_POLL
        } else {
            SHORTEST_OTHER_POLL
        };
        let pause = ((last - since) / 2).max(shortest).min(longest);
        Wait::Read(source, Priority::Needed, last + pause)
    }
}
