//! Waiting for something to become true.

use std::time::{Duration, Instant};

/// Generous, because it only costs time when a test is failing anyway.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// What a probe returns: `true` or `Some` ends the wait.
pub trait Outcome {
    type Value;
    fn into_option(self) -> Option<Self::Value>;
}

impl Outcome for bool {
    type Value = ();
    fn into_option(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    fn into_option(self) -> Option<T> {
        self
    }
}

/// Polls until the probe succeeds, or panics naming `what` was awaited.
pub async fn eventually<O: Outcome>(what: &str, probe: impl AsyncFnMut() -> O) -> O::Value {
    within(PATIENCE, probe)
        .await
        .unwrap_or_else(|| panic!("waited {PATIENCE:?} in vain for: {what}"))
}

/// Polls until the probe succeeds, or returns `None` once `limit` has passed.
pub async fn within<O: Outcome>(
    limit: Duration,
    mut probe: impl AsyncFnMut() -> O,
) -> Option<O::Value> {
    let started = Instant::now();
    loop {
        let value = probe().await.into_option();
        if value.is_some() || started.elapsed() >= limit {
            return value;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
