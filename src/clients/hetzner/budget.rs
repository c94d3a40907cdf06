//! A local model of the project's two request buckets, corrected by each reply's headers.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Shared;

const HOUR: f64 = 3600.0;
const HEAD_START: f64 = 2.0;

#[derive(Clone)]
pub struct Budgets {
    pub main: Budget,
    /// For every path under `/actions`.
    pub actions: Budget,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            main: Budget::full(3600),
            actions: Budget::full(7200),
        }
    }
}

#[derive(Clone)]
pub struct Budget(Shared<Bucket>);

struct Bucket {
    limit: f64,
    remaining: f64,
    at: Instant,
    in_flight: u32,
}

impl Bucket {
    /// The time until one request can go without taking the bucket below `floor`.
    fn wait(&mut self, floor: f64) -> Duration {
        let now = Instant::now();
        let rate = self.limit / HOUR;
        self.remaining = (self.remaining + (now - self.at).as_secs_f64() * rate).min(self.limit);
        self.at = now;
        let missing = (floor.min(self.limit / 2.0) + 1.0).min(self.limit) - self.remaining;
        Duration::from_secs_f64(missing.max(0.0) / rate)
    }
}

/// The right to send one request.
pub struct Ticket(Budget);

impl Budget {
    fn full(limit: u32) -> Self {
        Self(Shared::new(Bucket {
            limit: limit.into(),
            remaining: limit.into(),
            at: Instant::now(),
            in_flight: 0,
        }))
    }

    /// When the bucket is nearly empty, urgent requests get each new token first.
    pub async fn ticket(&self, is_urgent: bool) -> Ticket {
        loop {
            let wait = {
                let mut bucket = self.0.lock();
                let wait = bucket.wait(if is_urgent { 0.0 } else { HEAD_START });
                if wait.is_zero() {
                    bucket.remaining -= 1.0;
                    bucket.in_flight += 1;
                    return Ticket(self.clone());
                }
                wait
            };
            sleep(wait.max(Duration::from_millis(1))).await;
        }
    }

    /// The requests left, and the most there can be.
    pub fn level(&self) -> (u32, u32) {
        let bucket = self.0.lock();
        (bucket.remaining as u32, bucket.limit as u32)
    }

    /// The time until the project has more than `reserve` requests left.
    pub fn time_until_above(&self, reserve: u32) -> Duration {
        self.0.lock().wait(reserve.into())
    }
}

impl Ticket {
    pub fn settle(self, limit: Option<u32>, remaining: Option<u32>) {
        let mut bucket = self.0.0.lock();
        if let Some(limit) = limit.filter(|&limit| limit > 0) {
            bucket.limit = limit.into();
        }
        if let Some(remaining) = remaining {
            // Requests still on their way are not in the header yet.
            bucket.remaining = f64::from(remaining) - f64::from(bucket.in_flight - 1);
            bucket.at = Instant::now();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.0.lock().in_flight -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_empty_bucket_is_spent_at_its_refill_rate() {
        let budget = Budget::full(3600);
        budget.ticket(true).await.settle(Some(7200), Some(0));
        let start = Instant::now();
        for _ in 0..20 {
            budget.ticket(true).await;
        }
        assert_eq!(start.elapsed().as_secs(), 10);
    }

    #[tokio::test(start_paused = true)]
    async fn urgent_requests_overtake_those_that_came_first() {
        let budget = Budget::full(3600);
        let order = Shared::<Vec<&str>>::default();
        budget.ticket(true).await.settle(Some(3600), Some(0));
        let send = async |name: &'static str| {
            budget.ticket(name == "target").await;
            order.lock().push(name);
        };
        tokio::join!(send("listener"), send("target"), send("target"));
        assert_eq!(*order.lock(), ["target", "target", "listener"]);
    }

    #[tokio::test(start_paused = true)]
    async fn routine_work_waits_for_the_reserve_and_needed_work_does_not() {
        let budget = Budget::full(3600);
        budget.ticket(true).await.settle(Some(3600), Some(100));
        assert_eq!(budget.time_until_above(360), Duration::from_secs(261));
        let start = Instant::now();
        budget.ticket(true).await;
        assert_eq!(start.elapsed(), Duration::ZERO);
    }
}
