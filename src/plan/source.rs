//! What is read by asking, because it cannot be watched.

use std::{fmt, time::Duration};

use crate::{
    config::Settings,
    model::{
        hetzner::{Api, Filter, Item, Kind, labels, write::Write},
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

/// While a kind's list has one page, that page is read in place of the first four.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    All,
    /// All if there is no other page; otherwise only how many there are.
    FirstPage,
    /// One item, for which a list does as well.
    Item(i64),
    Only(Filter),
    /// One item by itself, which alone can prove that it is gone.
    One(i64),
    /// Whether an action runs on it, and if none does, the item as they left it.
    Actions(i64),
}

impl Source {
    pub fn all<T: Item>() -> Self {
        Self::Hetzner(T::KIND, Part::All)
    }

    pub fn first_page<T: Item>() -> Self {
        Self::Hetzner(T::KIND, Part::FirstPage)
    }

    pub fn item<T: Item>(id: T::Id) -> Self {
        Self::Hetzner(T::KIND, Part::Item(id.into()))
    }

    pub fn named<T: Item>(name: &str) -> Self {
        Self::Hetzner(T::KIND, Part::Only(Filter::Name(name.into())))
    }

    pub fn labelled<T: Item>(key: &'static str, values: &[&str]) -> Self {
        let values = values.iter().map(|&value| value.into()).collect();
        Self::Hetzner(T::KIND, Part::Only(Filter::Label(key, values)))
    }

    pub fn of_cluster<T: Item>(name: &str) -> Self {
        Self::labelled::<T>(labels::CLUSTER, &[name])
    }

    pub fn one<T: Item>(id: T::Id) -> Self {
        Self::Hetzner(T::KIND, Part::One(id.into()))
    }

    pub fn actions<T: Item>(id: T::Id) -> Self {
        Self::Hetzner(T::KIND, Part::Actions(id.into()))
    }

    /// What shows the result of a write.
    pub fn result_of(write: &Write) -> Self {
        let (kind, id) = write.place();
        let part = match (id, write.new_name()) {
            (Some(id), _) => Part::Item(id),
            (None, Some(name)) => Part::Only(Filter::Name(name.into())),
            (None, None) => Part::All,
        };
        Self::Hetzner(kind, part)
    }

    pub fn is_cloud(&self) -> bool {
        matches!(self, Self::Hetzner(kind, _) if kind.about().api == Api::Cloud)
    }

    /// The list that has all that it has, and more.
    pub fn whole(&self) -> Option<Self> {
        match self {
            Self::Hetzner(kind, Part::FirstPage | Part::Item(_) | Part::Only(_)) => {
                Some(Self::Hetzner(*kind, Part::All))
            }
            _ => None,
        }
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
                    Part::All | Part::FirstPage => write!(f, "the {noun}s"),
                    Part::Only(filter) => write!(f, "the {noun}s {filter}"),
                    Part::Item(id) | Part::One(id) => write!(f, "{noun} {id}"),
                    Part::Actions(id) => write!(f, "the actions of {noun} {id}"),
                }
            }
            Self::Metadata => f.write_str("the host's metadata"),
            Self::Endpoints(service) => write!(f, "the endpoints of {service}"),
        }
    }
}
