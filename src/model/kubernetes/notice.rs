//! What an object is told.

use super::ObjectRef;
use crate::model::Reason;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Notice {
    pub object: ObjectRef,
    pub reason: Reason,
    pub message: String,
}

impl Notice {
    pub fn new(object: &ObjectRef, reason: Reason, message: impl Into<String>) -> Self {
        Self {
            object: object.clone(),

            reason,
            message: message.into(),
        }
    }
}
