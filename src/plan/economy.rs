//! Reads a whole list in place of many of its parts, where that takes fewer requests.

use std::{collections::BTreeMap, time::Instant};

use super::{Part, Plan, Priority, Snapshot, Source};
use crate::model::hetzner::Kind;

struct Wanted {
    source: Source,
    due: Instant,
    /// How often a second it is read. What is needed is read once, and counts as 1.
    rate: f64,
}

impl Plan {
    pub fn merge_reads(&mut self, snapshot: &Snapshot) {
        let mut groups = BTreeMap::<(Kind, Priority), Vec<Wanted>>::new();
        for ((source, priority), &due) in &self.reads {
            let Source::Hetzner(kind, Part::Item(_) | Part::Only(_)) = *source else {
                continue;
            };
            let rate = match (priority, snapshot.read_time(source)) {
                (Priority::Needed, _) if due <= snapshot.now => 1.0,
                (Priority::Needed, _) | (_, None) => continue,
                (_, Some(last)) => 1.0 / (due - last).as_secs_f64().max(0.001),
            };
            let source = source.clone();
            let group = groups.entry((kind, *priority)).or_default();
            group.push(Wanted { source, due, rate });
        }
        for ((kind, priority), mut group) in groups {
            group.sort_by(|a, b| a.rate.total_cmp(&b.rate));
            group.truncate(worth_a_list(&group, snapshot.inventory.pages(kind)));
            for Wanted { source, due, .. } in group {
                self.reads.remove(&(source.clone(), priority));
                self.relied_on.insert(source);
                self.add_read(Source::Hetzner(kind, Part::All), priority, due);
            }
        }
    }
}

/// How many of the rarest a list should replace. It is read as often as the most frequent of them.
fn worth_a_list(rarest_first: &[Wanted], pages: u32) -> usize {
    let mut best = (0.0, 0);
    let mut apart = 0.0;
    for (index, wanted) in rarest_first.iter().enumerate() {
        apart += wanted.rate;
        let saving = apart - wanted.rate * f64::from(pages);
        if saving > best.0 {
            best = (saving, index + 1);
        }
    }
    best.1
}
