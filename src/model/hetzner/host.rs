//! What the metadata service says about this host.

use super::{NetworkId, ServerId};

/// Empty where the host reveals nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub location: Option<String>,
    pub networks: Vec<NetworkId>,
    pub name: String,
    pub server: Option<ServerId>,
}
