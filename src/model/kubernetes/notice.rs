//! What an object is told.

use super::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Notice {
    pub object: ObjectRef,
    pub is_warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Notice {
    pub fn normal(object: &ObjectRef, reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            object: object.clone(),
            is_warning: false,
            reason,
            message: message.into(),
        }
    }

    pub fn warning(object: &ObjectRef, reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            is_warning: true,
            ..Self::normal(object, reason, message)
        }
    }
}
