//! The kinds of object that are watched. A new one implements `Watched`, and gets a line in
//! `kinds!`.

use std::time::Instant;

use super::{
    backends::Backends,
    node::Node,
    pod::{Pod, Scope},
    service::Service,
    signing::SigningRequest,
    slice::Slice,
    store::{Slim, Store, Update},
};

/// How one kind is watched.
pub struct Description {
    /// Its name in messages.
    pub plural: &'static str,
    /// Only objects with these labels are asked for.
    pub selector: Option<&'static str>,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Nothing is planned without it.
    Always,
    /// It is watched once the plan has a scope of pods, and listed again for each new one.
    WithPods,
    /// It is watched for the Services that the plan names.
    WithFloatingIps,
    /// It is watched if kubelets' certificates are approved.
    WithApproval,
}

pub trait Watched: Kept + Send + 'static {
    const ABOUT: Description;

    /// Whether it is worth keeping.
    fn matters(&self, _scope: &Scope) -> bool {
        true
    }
}

/// Where the objects of a kind are kept. `kinds!` implements it.
pub trait Kept: Slim {
    const KIND: Kind;

    fn store(objects: &mut Objects) -> &mut Store<Self>;
    fn reply(update: Update<Self>) -> Reply;
}

/// Work that is the same for every kind, and needs its type.
pub trait ForKind {
    type Output;

    fn run<T: Watched>(self) -> Self::Output;
}

macro_rules! kinds {
    ($($field:ident: $object:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind {
            $($object,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$object,)*];

            pub fn about(self) -> &'static Description {
                match self {
                    $(Self::$object => &$object::ABOUT,)*
                }
            }

            pub fn dispatch<F: ForKind>(self, work: F) -> F::Output {
                match self {
                    $(Self::$object => work.run::<$object>(),)*
                }
            }
        }

        /// What the API server answered to a write of ours.
        pub enum Reply {
            $($object(Update<$object>),)*
        }

        /// The local copy of the cluster's state.
        #[derive(Default)]
        pub struct Objects {
            $(pub $field: Store<$object>,)*
        }

        impl Objects {
            pub fn is_synced(&self, kind: Kind) -> bool {
                match kind {
                    $(Kind::$object => self.$field.synced,)*
                }
            }

            /// Until the kind is next listed.
            pub fn distrust(&mut self, kind: Kind) {
                match kind {
                    $(Kind::$object => self.$field.synced = false,)*
                }
            }

            pub fn absorb(&mut self, reply: Reply, now: Instant) {
                match reply {
                    $(Reply::$object(update) => self.$field.absorb(update, now),)*
                }
            }
        }

        $(impl Kept for $object {
            const KIND: Kind = Kind::$object;

            fn store(objects: &mut Objects) -> &mut Store<Self> {
                &mut objects.$field
            }

            fn reply(update: Update<Self>) -> Reply {
                Reply::$object(update)
            }
        })*
    };
}

kinds! {
    nodes: Node,
    services: Service,
    pods: Pod,
    slices: Slice,
    backends: Backends,
    signing_requests: SigningRequest,
}

impl Objects {
    /// Whether every kind that is always needed has been listed.
    pub fn are_known(&self) -> bool {
        Kind::ALL
            .iter()
            .all(|&kind| kind.about().need != Need::Always || self.is_synced(kind))
    }
}
