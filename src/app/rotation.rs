//! Secrets that change on disk. A new one replaces the one in use only after Hetzner accepts it.

use std::time::Duration;

use tokio::time::sleep;
use tracing::{info, warn};

use crate::hetzner::Error;

const FILE_POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(10);

pub struct Rotating<T> {
    pub in_use: Option<T>,
    refused: Option<T>,
}

impl<T> Default for Rotating<T> {
    fn default() -> Self {
        Self { in_use: None, refused: None }
    }
}

impl<T: PartialEq> Rotating<T> {
    /// Tries a value that is new. Returns whether it is now in use, or how long to wait before asking again.
    pub async fn offer(
        &mut self,
        what: &str,
        value: T,
        check: impl AsyncFnOnce(&T) -> Result<(), Error>,
    ) -> Result<bool, Duration> {
        if [&self.in_use, &self.refused].iter().any(|known| known.as_ref() == Some(&value)) {
            return Ok(false);
        }
        // The first value has nothing to displace, so its first use is its check.
        if self.in_use.is_some() {
            match check(&value).await {
                Ok(()) => info!("using the new {what}"),
                Err(Error::BadToken | Error::BadLogin) => {
                    warn!("Hetzner refuses the new {what}; keeping the one in use");
                    self.refused = Some(value);
                    return Ok(false);
                }
                Err(Error::RobotQuota(pause)) => return Err(pause),
                Err(_) => return Err(RETRY),
            }
        }
        self.in_use = Some(value);
        Ok(true)
    }

    /// Returns once another value is in use.
    pub async fn replaced(
        &mut self,
        what: &str,
        read: impl Fn() -> Option<T>,
        check: impl AsyncFn(&T) -> Result<(), Error>,
    ) {
        loop {
            // Two equal reads in a row rule out a file that is still being written.
            let first = read();
            sleep(FILE_POLL).await;
            let Some(value) = read().filter(|second| first.as_ref() == Some(second)) else { continue };
            match self.offer(what, value, &check).await {
                Ok(true) => return,
                Ok(false) => {}
                Err(pause) => sleep(pause).await,
            }
        }
    }
}
