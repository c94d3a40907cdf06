//! Hourly request quotas.

use std::time::{Duration, Instant};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub(crate) enum Refill {
    Steady,
    Hourly,
}

/// Counts what is spent rather than what is left, so the limit can change at any time.
pub(crate) struct Budget {
    spent: f64,
    refilled: Instant,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            spent: 0.0,
            refilled: Instant::now(),
        }
    }
}

impl Budget {
    pub fn try_spend(&mut self, limit: u32, refill: Refill, now: Instant) -> bool {
        let elapsed = now.saturating_duration_since(self.refilled);
        if matches!(refill, Refill::Steady) || elapsed >= HOUR {
            let limit = f64::from(limit);
            self.spent = (self.spent.min(limit) - limit * elapsed.div_duration_f64(HOUR)).max(0.0);
            self.refilled = now;
        }
        let allowed = self.remaining(limit) > 0;
        if allowed {
            self.spent += 1.0;
        }
        allowed
    }

    pub fn remaining(&self, limit: u32) -> u32 {
        (f64::from(limit) - self.spent) as u32
    }

    pub fn set_remaining(&mut self, limit: u32, remaining: u32) {
        *self = Self {
            spent: limit.saturating_sub(remaining).into(),
            refilled: Instant::now(),
        };
    }

    pub fn seconds_until_full(&self, limit: u32) -> i64 {
        (self.spent * HOUR.as_secs_f64() / f64::from(limit.max(1))).ceil() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed_after(seconds: u64, refill: Refill) -> usize {
        let mut budget = Budget::default();
        budget.set_remaining(3600, 0);
        let later = budget.refilled + Duration::from_millis(seconds * 1000 + 1);
        let mut allowed = 0;
        for _ in 0..4000 {
            if budget.try_spend(3600, refill, later) {
                allowed += 1;
            }
        }
        allowed
    }

    #[test]
    fn a_steady_budget_regains_one_request_a_second_up_to_its_size() {
        assert_eq!(allowed_after(10, Refill::Steady), 10);
        assert_eq!(allowed_after(7200, Refill::Steady), 3600);
    }

    #[test]
    fn an_hourly_budget_regains_nothing_until_the_hour_is_over() {
        assert_eq!(allowed_after(3599, Refill::Hourly), 0);
        assert_eq!(allowed_after(3600, Refill::Hourly), 3600);
    }
}
