//! Where something runs.

use std::time::Duration;

use serde::Deserialize;

use super::{Description, Item, Listed, LocationId};

/// The only network zone whose load balancers can reach Robot servers.
pub const ROBOT_ZONE: &str = "eu-central";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Location {
    #[serde(default)]
    pub id: LocationId,
    pub name: String,
    #[serde(default)]
    pub network_zone: String,
}

impl Location {
    /// `None` if Hetzner did not say.
    pub fn zone(&self) -> Option<&str> {
        Some(self.network_zone.as_str()).filter(|zone| !zone.is_empty())
    }
}

impl Item for Location {
    type Id = LocationId;
    const ABOUT: Description = Description {
        listed: Listed::AsItComes,
        refresh_period: |_| Duration::from_secs(86_400),
        ..Description::cloud("location", "location")
    };

    fn id(&self) -> LocationId {
        self.id
    }
}
