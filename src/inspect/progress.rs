//! A line on the terminal that says what a command is doing. A pipe or file gets none.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::text::plain;

const TICK: Duration = Duration::from_millis(200);

/// The line goes when this is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(message: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        let progress = Self(bar.with_style(style));
        progress.set(message);
        progress.0.enable_steady_tick(TICK);
        progress
    }

    pub fn set(&self, message: &str) {
        self.0.set_message(plain(message));
    }

    /// For output that is to stay.
    pub fn pause(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
