//! Which histories to run, and how to make a failing one short.

use std::ops::Range;

use crate::{History, Violation};

/// `CAMPAIGN_SEEDS` holds seeds or ranges, such as `7` or `0..100,476`.
pub fn seeds(quick: Range<u64>) -> Vec<u64> {
    let Ok(chosen) = std::env::var("CAMPAIGN_SEEDS") else {
        return quick.collect();
    };
    let number = |text: &str| {
        text.parse::<u64>()
            .expect("CAMPAIGN_SEEDS is written like 7 or 0..100,476")
    };
    let range = |text: &str| match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(text)..number(text) + 1,
    };
    chosen.split(',').flat_map(range).collect()
}

/// Drops events for as long as the same invariant breaks.
pub fn shrink(
    mut history: History,
    violation: &Violation,
    run: impl Fn(&History) -> Result<(), Violation>,
) -> History {
    loop {
        let length = history.events.len();
        for index in (0..length).rev() {
            let mut shorter = history.clone();
            shorter.events.remove(index);
            if run(&shorter).is_err_and(|other| other.invariant == violation.invariant) {
                history = shorter;
            }
        }
        if history.events.len() == length {
            return history;
        }
    }
}
