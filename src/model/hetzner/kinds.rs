//! The kinds of item that are read from Hetzner. A new one implements `Item`, and gets a line in
//! `kinds!`.

use std::{fmt, hash::Hash, time::Duration};

use serde::de::DeserializeOwned;

use super::{
    Certificate, Filter, Firewall, FloatingIp, LoadBalancer, LoadBalancerType, Location, Network,
    PrimaryIp, RobotPower, RobotServer, Server, listing::Listing,
};
use crate::config::Settings;

/// How one kind is listed, read and refreshed.
pub struct Description {
    pub api: Api,
    /// Its name in paths and replies. The Cloud API's paths and lists have the plural.
    pub key: &'static str,
    /// Its name in messages.
    pub noun: &'static str,
    pub listed: Listed,
    /// Whether, once its list has several pages, only the items that matter are read.
    pub narrows: bool,
    /// How old its list may get while nothing waits on it.
    pub refresh_period: fn(&Settings) -> Duration,
    /// The least time between lists of so many pages, so that a stream of new objects shares a few.
    pub least_gap: fn(u32) -> Duration,
}

impl Description {
    /// What most kinds of the Cloud API have in common.
    pub const fn cloud(key: &'static str, noun: &'static str) -> Self {
        Self {
            api: Api::Cloud,
            key,
            noun,
            listed: Listed::OldestFirst,
            narrows: false,
            refresh_period: |settings| settings.refresh_period.0,
            least_gap: |_| Duration::ZERO,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Cloud,
    Robot { reads_an_hour: usize },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listed {
    /// So that new items shift no page.
    OldestFirst,
    /// The API takes no sort order.
    AsItComes,
    /// Each is read by itself, and forgotten once nothing asks for it.
    Never,
}

pub trait Item: Kept + DeserializeOwned + Send + Sync + 'static {
    type Id: Copy + Ord + Hash + From<i64> + Into<i64> + fmt::Display + fmt::Debug + Send + Sync;
    const ABOUT: Description;

    /// What the inventory indexes it by.
    fn id(&self) -> Self::Id;

    /// Whether a list with this filter has it.
    fn passes(&self, _filter: &Filter) -> bool {
        false
    }

    /// Whether to remember it when a list lacks it, because nothing else knows its ID.
    fn is_worth_a_second_look(&self) -> bool {
        false
    }

    /// A stand-in for an item that does not decode, where leaving it out would mislead.
    fn stand_in(_json: &str) -> Option<Self> {
        None
    }
}

/// Where the inventory keeps a kind. `kinds!` implements it.
pub trait Kept: Sized {
    const KIND: Kind;

    fn listing(inventory: &mut Inventory) -> &mut Listing<Self>
    where
        Self: Item;
}

/// Work that is the same for every kind, and needs its type.
pub trait ForKind {
    type Output;

    fn run<T: Item>(self) -> Self::Output;
}

macro_rules! kinds {
    ($($field:ident: $item:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($item,)*
        }

        impl Kind {
            pub fn about(self) -> &'static Description {
                match self {
                    $(Self::$item => &$item::ABOUT,)*
                }
            }

            pub fn dispatch<F: ForKind>(self, work: F) -> F::Output {
                match self {
                    $(Self::$item => work.run::<$item>(),)*
                }
            }
        }

        /// The one shared picture of Hetzner's state.
        #[derive(Default)]
        pub struct Inventory {
            $(pub $field: Listing<$item>,)*
        }

        impl Inventory {
            /// The requests that reading a list takes.
            pub fn pages(&self, kind: Kind) -> u32 {
                match kind {
                    $(Kind::$item => self.$field.pages(),)*
                }
            }

            /// Drops each item of a kind that is neither kept by its ID nor passes a filter.
            pub fn keep_only(&mut self, kind: Kind, keeps: impl Fn(i64) -> bool, filters: &[&Filter]) {
                match kind {
                    $(Kind::$item => self.$field.keep_only(|item| {
                        keeps(item.id().into()) || filters.iter().any(|filter| item.passes(filter))
                    }),)*
                }
            }

            /// Drops the items that no list would renew, unless they are still asked for.
            pub fn forget_unlisted(&mut self, is_asked_for: impl Fn(Kind, i64) -> bool) {
                $(if $item::ABOUT.listed == Listed::Never {
                    self.$field.retain(|id| is_asked_for(Kind::$item, id.into()));
                })*
            }
        }

        $(impl Kept for $item {
            const KIND: Kind = Kind::$item;

            fn listing(inventory: &mut Inventory) -> &mut Listing<Self> {
                &mut inventory.$field
            }
        })*
    };
}

kinds! {
    servers: Server,
    networks: Network,
    load_balancers: LoadBalancer,
    load_balancer_types: LoadBalancerType,
    locations: Location,
    primary_ips: PrimaryIp,
    floating_ips: FloatingIp,
    certificates: Certificate,
    firewalls: Firewall,
    robot_servers: RobotServer,
    robot_power: RobotPower,
}
