//! Waiting for something to become true.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Three nodes' pods, replaced one after the other, take about half of this.
const PATIENCE: Duration = Duration::from_secs(360);

pub async fn until(what: &str, mut is_so: impl AsyncFnMut() -> bool) -> Result<()> {
    let started = Instant::now();
    while !is_so().await {
        ensure!(
            started.elapsed() < PATIENCE,
            "waited {PATIENCE:?} in vain until {what}"
        );
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
