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

/// As `follow`, with only the changes, and an error for each list that fails.
pub fn events<W: Watchable>(
    api: Api<W>,
    selection: Config,
    longest_pause: Duration,
) -> impl Stream<Item = Result<Event<W>, String>> + Send {
    follow(api, selection, longest_pause).filter_map(|signal| {
        ready(match signal {
            Signal::Change(event) => Some(Ok(map_event(event, |decoded| decoded.object))),
            Signal::Link(Link::Blind(cause)) => Some(Err(cause)),
            Signal::Link(_) | Signal::Time(..) => None,
        })
    })
}

pub fn map_event<A, B>(event: Event<A>, convert: impl FnOnce(A) -> B) -> Event<B> {
    match event {
        Event::Apply(object) => Event::Apply(convert(object)),
        Event::Delete(object) => Event::Delete(convert(object)),
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(convert(object)),
        Event::InitDone => Event::InitDone,
    }
}
