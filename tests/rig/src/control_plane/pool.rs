//! Lends control planes out again, because starting one costs seconds of CPU.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::ControlPlane;

/// Never dropped: each sandbox cleans up by itself when the process ends.
static IDLE: Mutex<Vec<ControlPlane>> = Mutex::new(Vec::new());

/// Sole use of a clean control plane.
pub(crate) struct Loan {
    plane: Option<ControlPlane>,
    pooled: bool,
}

impl Loan {
    pub async fn pooled() -> Result<Self> {
        loop {
            let Some(plane) = idle().pop() else {
                return Ok(Self {
                    plane: Some(ControlPlane::start().await?),
                    pooled: true,
                });
            };
            // What one test broke must not fail the next.
            match plane.reset().await {
                Ok(()) => {
                    return Ok(Self {
                        plane: Some(plane),
                        pooled: true,
                    });
                }
                Err(error) => {
                    eprintln!("discarding a control plane that cannot be reset: {error:#}")
                }
            }
        }
    }

    pub async fn private() -> Result<Self> {
        Ok(Self {
            plane: Some(ControlPlane::start().await?),
            pooled: false,
        })
    }

    pub fn is_private(&self) -> bool {
        !self.pooled
    }
}

impl Deref for Loan {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        self.plane.as_ref().expect("it is only taken on drop")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.pooled
            && let Some(plane) = self.plane.take()
        {
            idle().push(plane);
        }
    }
}

fn idle() -> MutexGuard<'static, Vec<ControlPlane>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
