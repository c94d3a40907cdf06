//! The parts of Hetzner's replies that we read.
//!
//! Unknown fields and enum values are ignored. A field whose absence would read as "nothing there"
//! is required, so that a damaged reply is an error and never an empty list.

mod certificate;
mod firewall;
mod host;
pub mod inventory;
pub mod labels;
mod load_balancer;
mod network;
mod robot;
mod server;
pub mod write;

use std::{fmt, hash::Hash};

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};

pub use self::certificate::{Certificate, Issuance};
pub use self::firewall::Firewall;
pub use self::host::Host;
pub use self::load_balancer::{
    Health, HealthCheck, Listener, LoadBalancer, LoadBalancerType, Target,
};
pub use self::network::{Network, Route};
pub use self::robot::RobotServer;
pub use self::server::{Attachment, Server};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids!(
    ActionId,
    CertificateId,
    FirewallId,
    LoadBalancerId,
    LoadBalancerTypeId,
    NetworkId,
    RobotNumber,
    ServerId
);

/// Something the API lists.
pub trait Item: DeserializeOwned + Send {
    type Id: Copy + Ord + Hash + fmt::Display + fmt::Debug;
    /// The key of one item in a reply. Its plural is the key and the path of the list.
    const KEY: &str;

    fn id(&self) -> Self::Id;

    /// Whether to remember it when a list lacks it, because nothing else knows its ID.
    fn is_worth_a_second_look(&self) -> bool {
        false
    }

    /// A stand-in for an item that does not decode, where leaving it out would mislead.
    fn stand_in(_json: &str) -> Option<Self> {
        None
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Location {
    pub name: String,
    #[serde(default)]
    pub network_zone: String,
}

/// Why Hetzner refused a request, or why an action or an issuance failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Cause {
    pub code: String,
    #[serde(default, deserialize_with = "or_default")]
    pub message: String,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    json: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}
