//! When this host looks at Hetzner, and when it takes an address. It has no socket and no clock.

use std::time::{Duration, Instant};

/// Long enough for the host before to have named itself, which Hetzner shows at once.
const TURN: Duration = Duration::from_secs(2);
/// Five looks an hour for each of two addresses.
const ROUTINE: Duration = Duration::from_secs(720);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
const FIRST_HOLD_OFF: Duration = Duration::from_secs(60);
const LONGEST_HOLD_OFF: Duration = Duration::from_secs(3600);
/// However the hosts flap, there is one look in this time, after a burst.
const LOOK_COST: Duration = Duration::from_secs(60);
const BURST: u32 = 15;
/// Looks at a vacant address leave this many of the burst to taking it.
const KEPT_FOR_TAKING: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Unread,
    Nobody,
    ThisHost,
    Working,
    /// Its probes have no verdict yet.
    Unclear,
    Failing,
    /// It does not answer, and is not known to be of this cluster.
    Stranger,
}

#[derive(Clone, Copy)]
pub struct Situation {
    pub now: Instant,
    pub holder: Holder,
    /// This host's API server is ready, and the host answers for the address.
    pub is_able: bool,
    pub rank: u32,
    pub alarms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Rest,
    Look,
    /// Look, and take it if that changes nothing.
    Take,
}

pub struct Turns {
    looked_at: Option<Instant>,
    seen_alarms: u64,
    /// When the looks so far are paid for.
    paid_at: Instant,
    vacant_since: Option<Instant>,
    failures: u32,
    retry_at: Instant,
    /// How often in a row a host that we cannot see has taken it from this one.
    displacements: u32,
    held_off_until: Option<Instant>,
}

impl Turns {
    pub fn new(now: Instant) -> Self {
        Self {
            looked_at: None,
            seen_alarms: 0,
            paid_at: now,
            vacant_since: None,
            failures: 0,
            retry_at: now,
            displacements: 0,
            held_off_until: None,
        }
    }

    pub fn next(&mut self, situation: Situation) -> Next {
        let Situation { now, holder, .. } = situation;
        if holder == Holder::Working {
            self.displacements = 0;
            self.held_off_until = None;
        }
        let is_vacant = matches!(holder, Holder::Nobody | Holder::Failing);
        if is_vacant && situation.is_able {
            self.vacant_since.get_or_insert(now);
        } else {
            self.vacant_since = None;
        }
        let debt = self.paid_at.saturating_duration_since(now);
        if now < self.retry_at || debt >= LOOK_COST * BURST {
            return Next::Rest;
        }
        let turn = self.vacant_since.map(|since| since + TURN * situation.rank);
        if turn.is_some_and(|turn| turn <= now) && !self.is_held_off(situation) {
            return Next::Take;
        }
        // Someone has to free it by hand, and will not want to wait.
        let period = if holder == Holder::Stranger {
            LOOK_COST
        } else {
            ROUTINE
        };
        let is_old = self.looked_at.is_none_or(|at| at + period <= now);
        let has_cause = is_old || self.failures > 0 || situation.alarms != self.seen_alarms;
        if has_cause && debt < LOOK_COST * (BURST - KEPT_FOR_TAKING) {
            Next::Look
        } else {
            Next::Rest
        }
    }

    pub fn is_held_off(&self, situation: Situation) -> bool {
        situation.holder == Holder::Failing
            && self
                .held_off_until
                .is_some_and(|until| situation.now < until)
    }

    /// `situation` is the one that the attempt began in.
    pub fn note_attempt(&mut self, situation: Situation, now: Instant, outcome: Attempt) {
        if outcome != Attempt::Unreachable {
            self.paid_at = self.paid_at.max(now) + LOOK_COST;
        }
        if outcome == Attempt::Done {
            self.failures = 0;
            self.looked_at = Some(situation.now);
            self.seen_alarms = situation.alarms;
            return;
        }
        // What never arrives costs no budget, so the end of an outage is noticed soon.
        let longest = if outcome == Attempt::Unreachable {
            2 * TURN
        } else {
            LONGEST_RETRY
        };
        self.retry_at = now + (FIRST_RETRY * (1 << self.failures.min(16))).min(longest);
        self.failures += 1;
    }

    /// Another host has it now, and its turn starts again.
    pub fn note_new_holder(&mut self) {
        self.vacant_since = None;
    }

    /// Whoever took it from a host that was well cannot see this one, and is likely well too.
    pub fn note_displacement(&mut self, now: Instant) {
        let pause = FIRST_HOLD_OFF * 4_u32.pow(self.displacements.min(4));
        self.held_off_until = Some(now + pause.min(LONGEST_HOLD_OFF));
        self.displacements += 1;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    Done,
    Failed,
    Unreachable,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DAY: u64 = 86_400;

    fn situation(now: Instant, holder: Holder, rank: u32, alarms: u64) -> Situation {
        Situation {
            now,
            holder,
            is_able: true,
            rank,
            alarms,
        }
    }

    /// The looks and the attempts to take, in a day of seconds.
    fn spend(outcome: Attempt, mut world: impl FnMut(u64) -> (Holder, u64)) -> (u64, u64) {
        let start = Instant::now();
        let mut turns = Turns::new(start);
        let (mut looks, mut takes) = (0, 0);
        for second in 0..DAY {
            let (holder, alarms) = world(second);
            let now = situation(start + Duration::from_secs(second), holder, 0, alarms);
            match turns.next(now) {
                Next::Rest => continue,
                Next::Look => looks += 1,
                Next::Take => takes += 1,
            }
            turns.note_attempt(now, now.now, outcome);
        }
        (looks, takes)
    }

    #[test]
    fn at_rest_an_address_costs_five_looks_an_hour() {
        for holder in [Holder::Working, Holder::ThisHost] {
            assert_eq!(spend(Attempt::Done, |_| (holder, 0)), (5 * 24, 0));
        }
    }

    #[test]
    fn hosts_wait_their_turn() {
        let start = Instant::now();
        for rank in 0..3 {
            let mut turns = Turns::new(start);
            let takes_at = (0..10).find(|&second| {
                let now = start + Duration::from_secs(second);
                turns.next(situation(now, Holder::Failing, rank, 0)) == Next::Take
            });
            assert_eq!(takes_at, Some(2 * u64::from(rank)));
        }
    }

    #[test]
    fn two_hosts_that_cannot_see_each_other_soon_move_it_once_an_hour() {
        let start = Instant::now();
        let mut hosts = [Turns::new(start), Turns::new(start)];
        let mut holder = 0;
        let mut believed = [0, 0];
        let mut moves = 0;
        for second in 0..DAY {
            let now = start + Duration::from_secs(second);
            for (host, turns) in hosts.iter_mut().enumerate() {
                let seen = if believed[host] == host {
                    Holder::ThisHost
                } else {
                    Holder::Failing
                };
                // The worst case: each is alarmed all the time, and so learns of a move at once.
                let situation = situation(now, seen, 0, second);
                let next = turns.next(situation);
                if next == Next::Rest {
                    continue;
                }
                if believed[host] == host && holder != host {
                    turns.note_displacement(now);
                } else if next == Next::Take {
                    holder = host;
                    moves += 1;
                }
                believed[host] = holder;
                turns.note_attempt(situation, now, Attempt::Done);
            }
        }
        assert!((20..=32).contains(&moves), "{moves}");
    }

    proptest! {
        #![proptest_config(fixtures::seeded(16))]

        #[test]
        fn only_a_vacant_address_is_taken_and_no_trouble_costs_more_than_a_look_a_minute(
            holders in prop::collection::vec(prop::sample::select(&[
                Holder::Unread, Holder::Nobody, Holder::ThisHost, Holder::Working,
                Holder::Unclear, Holder::Failing, Holder::Stranger,
            ][..]), 1..4),
            pace in 1..100_u64,
            fails: bool,
        ) {
            let outcome = if fails { Attempt::Failed } else { Attempt::Done };
            let world = |second: u64| (holders[(second / pace) as usize % holders.len()], second / pace);
            let (looks, takes) = spend(outcome, world);
            prop_assert!(looks + takes <= DAY / 60 + u64::from(BURST));
            let is_ever_vacant = holders.iter().any(|one| matches!(one, Holder::Nobody | Holder::Failing));
            prop_assert_eq!(takes > 0, is_ever_vacant);
        }
    }
}
