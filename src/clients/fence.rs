//! The permission to write, checked as each write leaves the process.
//!
//! It expires by itself, so a leader that was frozen past its Lease writes nothing when it wakes.

use std::time::Instant;

use crate::Shared;

/// Closed by default.
#[derive(Clone, Default)]
pub struct Fence(Shared<State>);

#[derive(Default)]
enum State {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

impl Fence {
    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            State::Closed => false,
            State::OpenUntil(deadline) => Instant::now() < deadline,
            State::Open => true,
        }
    }

    pub fn open(&self) {
        *self.0.lock() = State::Open;
    }

    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = State::OpenUntil(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = State::Closed;
    }
}
