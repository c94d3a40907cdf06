//! What a computation has to say beside its result.

use super::Wait;
use crate::model::{
    Reason,
    kubernetes::{Notice, ObjectRef},
};

/// None of it takes effect until `Planner::note` gets it.
#[must_use]
#[derive(Clone, Default)]
pub struct Remarks {
    pub warnings: Vec<Notice>,
    pub waits: Vec<Wait>,
}

impl Remarks {
    pub fn warn(&mut self, object: &ObjectRef, reason: Reason, message: impl Into<String>) {
        self.warnings.push(Notice::new(object, reason, message));
    }

    pub fn wait(&mut self, wait: Wait) {
        self.waits.push(wait);
    }

    pub fn append(&mut self, mut other: Self) {
        self.warnings.append(&mut other.warnings);
        self.waits.append(&mut other.waits);
    }
}
