//! What was last tried about a warning, and when the next step is due.

use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Attempt {
    pub what: String,
    pub answer: String,
    pub at: Instant,
}

#[derive(Clone, Debug, Default)]
pub struct Outlook {
    pub last: Option<Attempt>,
    pub next: Option<Instant>,
}
