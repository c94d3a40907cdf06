//! Watches that outlive refusals, restores and objects that cannot be decoded.

mod collection;
mod decode;
mod follower;
mod intake;

use std::{
    future::ready,
    time::{Duration, Instant},
};

use futures::{FutureExt, Stream, StreamExt, stream};
use jiff::Timestamp;
use kube::{
    Api,
    runtime::watcher::{Config, Event},
};
use tokio::sync::mpsc;

use self::follower::Follower;
use crate::model::kubernetes::wire::Watchable;

pub use self::{
    collection::Collection,
    decode::Decoded,
    intake::{Delivery, Intake},
};

/// Short watches bound the time that a silently dead connection or a restore can hide changes.
pub const WATCH_SECONDS: u32 = 20;
/// The API server is local, and must be noticed soon after it starts.
pub const RETRY: Duration = Duration::from_millis(500);
const SIGNALS_AHEAD: usize = 16;

pub enum Signal<W> {
    Change(Event<Decoded<W>>),
    Link(Link),
    /// What the API server's clock showed at this instant.
    Time(Instant, Timestamp),
}

/// How well changes reach us. The text is the cause.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Live,
    /// Watching fails, so each list is soon followed by another.
    Polling(String),
    /// Listing fails too. What was listed before may no longer be true.
    Blind(String),
}

impl Link {
    /// The line for `/readyz`, unless all is well.
    pub fn wait_for(&self, kind: &str) -> Option<String> {
        match self {
            Self::Live => None,
            Self::Polling(cause) => Some(format!("waiting to watch {kind}: {cause}")),
            Self::Blind(cause) => Some(format!("waiting to list {kind}: {cause}")),
        }
    }
}

/// Never ends. While lists are forbidden, the pauses between them grow to `longest_pause`.
pub fn follow<W: Watchable>(
    api: Api<W>,
    selection: Config,
    longest_pause: Duration,
) -> impl Stream<Item = Signal<W>> + Send {
    let (sender, mut receiver) = mpsc::channel(SIGNALS_AHEAD);
    let follower = Follower::new(Collection::new(api, selection), sender, longest_pause);
    let work = follower
        .run()
        .boxed()
        .into_stream()
        .filter_map(|()| ready(None));
    stream::select(
        stream::poll_fn(move |context| receiver.poll_recv(context)),
        work,
    )
}

/// As `follow`, for a caller that only wants waking: at each change, and at each list that fails.
pub fn stirrings<W: Watchable>(
    api: Api<W>,
    selection: Config,
    longest_pause: Duration,
) -> impl Stream<Item = ()> + Send {
    let stirs =
        |signal: &Signal<W>| matches!(signal, Signal::Change(_) | Signal::Link(Link::Blind(_)));
    follow(api, selection, longest_pause)
        .filter(move |signal| ready(stirs(signal)))
        .map(drop)
}
