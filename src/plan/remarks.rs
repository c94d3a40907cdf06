//! What a computation has to say beside its result.

use super::{Attempt, Outlook, Wait};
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
    pub outlooks: Vec<(Notice, Outlook)>,
    pub unattached: Vec<Outlook>,
}

impl From<Wait> for Remarks {
    fn from(wait: Wait) -> Self {
        Self {
            waits: vec![wait],
            ..Self::default()
        }
    }
}

impl Remarks {
    /// A warning whose next step comes at the end of `wait`.
    pub fn until(notice: Notice, wait: Wait, last: Option<Attempt>) -> Self {
        let next = wait.end();
        Self {
            warnings: vec![notice.clone()],
            outlooks: vec![(notice, Outlook { last, next })],
            ..wait.into()
        }
    }

    pub fn warn(&mut self, object: &ObjectRef, reason: Reason, message: impl Into<String>) {
        self.warnings.push(Notice::new(object, reason, message));
    }

    pub fn wait(&mut self, wait: Wait) {
        self.waits.push(wait);
    }

    pub fn append(&mut self, mut other: Self) {
        self.warnings.append(&mut other.warnings);
        self.waits.append(&mut other.waits);
        self.outlooks.append(&mut other.outlooks);
        self.unattached.append(&mut other.unattached);
    }
}
