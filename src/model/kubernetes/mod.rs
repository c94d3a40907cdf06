//! Kubernetes objects as we read and change them.

pub mod backends;
pub mod condition;
pub mod floating;
pub mod helper;
pub mod helper_change;
pub mod kinds;
pub mod node;
mod notice;
mod owner;
pub mod pod;
pub mod service;
pub mod signing;
pub mod slice;
pub mod store;
pub mod wire;

use std::fmt;

pub use self::notice::Notice;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub String);

/// A Node or a Service, down to its UID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    /// `None` for a Node.
    pub namespace: Option<String>,
    pub name: String,
    pub uid: Uid,
}

impl ObjectRef {
    pub fn kind(&self) -> &'static str {
        if self.namespace.is_some() {
            "Service"
        } else {
            "Node"
        }
    }

    /// `name`, or `namespace/name`.
    pub fn key(&self) -> String {
        self.namespace.as_ref().map_or_else(
            || self.name.clone(),
            |namespace| format!("{namespace}/{}", self.name),
        )
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind().to_lowercase(), self.key())
    }
}
