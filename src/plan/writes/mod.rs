//! How our writes to Hetzner have fared, each by itself and by common cause.

mod obstacle;
mod streak;

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    time::Instant,
};

use self::streak::{Extent, Streak};
use super::{Backoff, Blame, Claim, Outcome, backoff::History};
use crate::model::hetzner::write::Write;

pub use self::obstacle::Obstacle;

/// A write without the targets of a new load balancer. They change with every Node, and that is no
/// reason to ask again.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Gist {
    write: Write,
    had_targets: bool,
}

impl Gist {
    fn of(write: &Write) -> Self {
        let mut write = write.clone();
        let mut had_targets = false;
        if let Write::CreateLoadBalancer(new) = &mut write {
            had_targets = !std::mem::take(&mut new.targets).is_empty();
        }
        Self { write, had_targets }
    }
}

#[derive(Default)]
pub struct Writes {
    own: Backoff<Gist>,
    streaks: HashMap<Extent, Streak>,
}

impl Writes {
    pub fn last(&self, write: &Write) -> Option<&History> {
        self.own.last(&Gist::of(write))
    }

    /// When any such write last ended without a clear answer.
    pub fn failed_at(&self, is_meant: impl Fn(&Write) -> bool) -> Option<Instant> {
        self.own.failed_at(|gist| is_meant(&gist.write))
    }

    pub fn record(&mut self, write: &Write, outcome: Outcome, now: Instant) {
        let gist = Gist::of(write);
        let earlier = self.own.last(&gist).cloned();
        let mut is_excused = false;
        for extent in self.implicated(write, &outcome, earlier.as_ref()) {
            let witness = match (&extent, write.place()) {
                (Extent::Outage, place @ (_, Some(_))) => hash(&place),
                _ => hash(&gist),
            };
            is_excused |= matches!(extent, Extent::Token | Extent::Limit(..));
            let streak = self.streaks.entry(extent.clone());
            let streak = streak.or_insert_with(|| Streak::new(extent, now));
            streak.extend(witness, earlier.as_ref(), cause_of(&outcome), now);
            streak.tried = write.to_string();
        }
        self.end_streaks(write, &outcome, earlier.as_ref());
        self.own.record(gist.clone(), outcome, now);
        if is_excused {
            self.own.excuse(|other, _| *other == gist);
        }
    }

    /// The streaks that this outcome adds to.
    fn implicated(
        &self,
        write: &Write,
        outcome: &Outcome,
        earlier: Option<&History>,
    ) -> Vec<Extent> {
        let (cause, blame) = match outcome {
            Outcome::Done => return Vec::new(),
            Outcome::Failed(_) => {
                return item_of(write).into_iter().chain([Extent::Outage]).collect();
            }
            Outcome::Refused { cause, blame } => (cause, *blame),
        };
        let was_refused_so = earlier.is_some_and(|last| last.outcome.blame() == Some(blame));
        // Only another write's success ends that streak, so the token is not what this one lacks.
        let is_singled_out = was_refused_so && !self.streaks.contains_key(&Extent::Token);
        match (blame, limit_of(write)) {
            (Blame::Token, _) if !is_singled_out => vec![Extent::Token],
            (Blame::Limit, Some(limit)) => vec![limit],
            // A first refusal often leads to a simpler request, and is never repeated.
            _ if was_refused_so => vec![Extent::Alike(cause.clone())],
            _ => Vec::new(),
        }
    }

    fn end_streaks(&mut self, write: &Write, outcome: &Outcome, earlier: Option<&History>) {
        if matches!(outcome, Outcome::Failed(_)) {
            return;
        }
        let item = item_of(write);
        self.streaks
            .retain(|extent, _| *extent != Extent::Outage && Some(extent) != item.as_ref());
        if *outcome != Outcome::Done {
            return;
        }
        let (kind, id) = write.place();
        self.streaks.retain(|extent, _| match *extent {
            Extent::Token => false,
            Extent::Limit(place, _) => {
                let has_made_room = write.deletes_item() && place == (kind, None);
                place != (kind, id) && !has_made_room
            }
            _ => true,
        });
        if let Some(last) = earlier
            && let Outcome::Refused { cause, .. } = &last.outcome
            && self.streaks.remove(&Extent::Alike(cause.clone())).is_some()
        {
            self.own.excuse(|_, other| other.outcome == last.outcome);
        }
    }

    /// The common causes that hold this write up, or did until its time to probe came.
    fn streaks_over(&self, write: &Write) -> Vec<&Streak> {
        if self.streaks.is_empty() {
            return Vec::new();
        }
        let alike = match self.last(write).map(|last| &last.outcome) {
            Some(Outcome::Refused { cause, .. }) => Some(Extent::Alike(cause.clone())),
            _ => None,
        };
        let extents = [
            Some(Extent::Token),
            limit_of(write),
            alike,
            item_of(write),
            Some(Extent::Outage),
        ];
        let streaks = extents
            .iter()
            .flatten()
            .filter_map(|one| self.streaks.get(one));
        streaks.filter(|streak| streak.holds_up_writes()).collect()
    }

    /// Whoever makes this write must hold these, so that a cause is probed by one request.
    pub fn probes(&self, write: &Write) -> impl Iterator<Item = Claim> {
        let streaks = self.streaks_over(write).into_iter();
        streaks.map(|streak| Claim::Other("probe", format!("{:?}", streak.extent)))
    }

    /// Why no write can succeed with this token.
    pub fn lack_of_rights(&self) -> Option<String> {
        self.streaks.get(&Extent::Token).map(obstacle::read_only)
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.own.forget_old(now);
        self.streaks.retain(|_, streak| now < streak.expires_at());
    }

    pub fn forget_refusals(&mut self, is_moot: impl Fn(&Write, &History) -> bool) {
        self.own
            .forget_refusals(|gist, history| is_moot(&gist.write, history));
    }
}

fn item_of(write: &Write) -> Option<Extent> {
    let (kind, id) = write.place();
    Some(Extent::Item(kind, id?))
}

fn limit_of(write: &Write) -> Option<Extent> {
    Some(Extent::Limit(write.place(), write.addition()?))
}

fn cause_of(outcome: &Outcome) -> &str {
    match outcome {
        Outcome::Failed(cause) | Outcome::Refused { cause, .. } => cause,
        Outcome::Done => {
            "it was done several times and does not last; does something else manage this?"
        }
    }
}

fn hash(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
