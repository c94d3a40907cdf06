//! The one thread that everything runs on. It is plenty for work that is nearly all waiting.

use std::{
    io, thread,
    time::{Duration, Instant},
};

use tokio::runtime::{Builder, Runtime};

use crate::Shared;

/// Under lasting load, the time between two looks at the sockets, and so the most that a reply waits.
const GAP: Duration = Duration::from_millis(5);
/// Wake-ups that may follow each other at once. A change to a small cluster needs fewer.
const BURST: u32 = 250;

pub fn build() -> io::Result<Runtime> {
    let pace = Shared::<Pace>::default();
    // Tokio calls this only when no task can run, so the sleep holds up none.
    let rest = move || thread::sleep(pace.lock().rest(Instant::now()));
    Builder::new_current_thread()
        .enable_all()
        .on_thread_park(rest)
        .build()
}

/// Lets replies gather during a flood. Waking for each one, with caches that the API server has
/// meanwhile filled, costs more CPU than the work itself.
#[derive(Default)]
struct Pace {
    /// When the gaps that all wake-ups so far have earned are over.
    rested_at: Option<Instant>,
}

impl Pace {
    fn rest(&mut self, now: Instant) -> Duration {
        let rested_at = self.rested_at.unwrap_or(now).max(now) + GAP;
        self.rested_at = Some(rested_at);
        (rested_at - now).saturating_sub(GAP * BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flood_is_paced_and_no_rest_exceeds_the_gap() {
        let mut now = Instant::now();
        let mut pace = Pace::default();
        for _ in 0..2 {
            for wake_up in 0..BURST * 10 {
                let rest = pace.rest(now);
                assert_eq!(rest, if wake_up < BURST { Duration::ZERO } else { GAP });
                now += rest;
            }
            now += GAP * BURST;
        }
    }
}
