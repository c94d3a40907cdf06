//! What is read by asking, because it cannot be watched.

use std::{fmt, time::Duration};

use crate::{
    config::Settings,
    model::{
        hetzner::{Api, Item, Kind, write::Write},
        kubernetes::ObjectRef,
    },
};

const METADATA_PERIOD: Duration = Duration::from_secs(3600);
const ENDPOINTS_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Hetzner(Kind, Part),
    Metadata,
    Endpoints(ObjectRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    All,
    One(i64),
    /// Whether an action runs on it, and if none does, the item as they left it.
    Actions(i64),
}

impl Source {
    pub fn all<T: Item>() -> Self {
        Self::Hetzner(T::KIND, Part::All)
    }

    pub fn one<T: Item>(id: T::Id) -> Self {
        Self::Hetzner(T::KIND, Part::One(id.into()))
    }

    pub fn actions<T: Item>(id: T::Id) -> Self {
        Self::Hetzner(T::KIND, Part::Actions(id.into()))
    }

    /// What shows the result of a write.
    pub fn result_of(write: &Write) -> Self {
        Self::Hetzner(write.place().0, Part::All)
    }

    pub fn is_cloud(&self) -> bool {
        matches!(self, Self::Hetzner(kind, _) if kind.about().api == Api::Cloud)
    }

    /// Whether it concerns one object, and can be forgotten with it.
    pub fn is_single(&self) -> bool {
        !matches!(self, Self::Hetzner(_, Part::All) | Self::Metadata)
    }

    /// How old a read may get while nothing waits on it.
    pub fn refresh_period(&self, settings: &Settings) -> Duration {
        match self {
            Self::Hetzner(kind, _) => (kind.about().refresh_period)(settings),
            Self::Metadata => METADATA_PERIOD,
            Self::Endpoints(_) => ENDPOINTS_PERIOD,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hetzner(kind, part) => {
                let noun = kind.about().noun;
                match part {
                    Part::All => write!(f, "the {noun}s"),
                    Part::One(id) => write!(f, "{noun} {id}"),
                    Part::Actions(id) => write!(f, "the actions of {noun} {id}"),
                }
            }
            Self::Metadata => f.write_str("the host's metadata"),
            Self::Endpoints(service) => write!(f, "the endpoints of {service}"),
        }
    }
}
