//! One kind's events on their way to hccmd.

use std::{collections::VecDeque, future::pending, sync::Arc, time::Duration};

use campaign::{Kind, Right};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use hccmd::{
    clients::kubernetes::watch::{Decoded, Link, Signal},
    model::kubernetes::wire::Watchable,
};
use kube::runtime::watcher::Event;
use serde_json::Value as Json;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use super::{
    api_server::ApiServer,
    world::{Handle, World},
};

pub struct Watch {
    pub kind: Kind,
    queue: VecDeque<(Instant, Event<Json>)>,
    silent_until: Instant,
    must_list: bool,
    /// Something is due sooner or later than it was.
    moved: Arc<Notify>,
}

impl Watch {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            queue: VecDeque::new(),
            silent_until: Instant::now(),
            must_list: true,
            moved: Arc::default(),
        }
    }

    pub fn send(&mut self, event: Event<Json>, arrival: Instant) {
        self.queue.push_back((arrival, event));
        self.moved.notify_waiters();
    }

    pub fn stall(&mut self, lasts: Duration, relists: bool) {
        self.silent_until = self.silent_until.max(Instant::now() + lasts);
        self.must_list |= relists;
        self.moved.notify_waiters();
    }

    pub fn resume(&mut self) {
        self.silent_until = Instant::now();
        self.moved.notify_waiters();
    }

    fn due(&self) -> Option<Instant> {
        if self.must_list {
            return Some(self.silent_until);
        }
        self.queue
            .front()
            .map(|(arrival, _)| self.silent_until.max(*arrival))
    }

    fn receive(&mut self, server: &ApiServer) -> Vec<Event<Json>> {
        if !std::mem::take(&mut self.must_list) {
            return Vec::from_iter(self.queue.pop_front().map(|(_, event)| event));
        }
        self.queue.clear();
        let listed = server.list(self.kind).into_iter().map(Event::InitApply);
        [Event::Init]
            .into_iter()
            .chain(listed)
            .chain([Event::InitDone])
            .collect()
    }
}

/// It begins with a list, and takes over from any earlier watch in its place.
pub fn signals<W: Watchable>(handle: Handle, place: usize) -> BoxStream<'static, Signal<W>> {
    handle.with(|world| {
        let latency = world.latency();
        world.watches[place].stall(latency, true);
    });
    let batches = stream::unfold(false, move |was_blind| {
        next(handle.clone(), place, was_blind)
    });
    batches.flat_map(stream::iter).boxed()
}

/// Also returns whether hccmd now knows itself to be blind.
async fn next<W: Watchable>(
    handle: Handle,
    place: usize,
    was_blind: bool,
) -> Option<(Vec<Signal<W>>, bool)> {
    let kind = handle.with(|world| world.watches[place].kind);
    let moved = handle.with(|world| world.watches[place].moved.clone());
    loop {
        let is_blind = handle.with(|world| world.lost_right == Some(Right::Watch(kind)));
        if is_blind && !was_blind {
            return Some((vec![Signal::Link(Link::Blind("forbidden".into()))], true));
        }
        let due = if is_blind {
            None
        } else {
            handle.with(|world| world.watches[place].due())
        };
        if due.is_some_and(|due| due <= Instant::now()) {
            let events = handle.with(|World { watches, api, .. }| watches[place].receive(api));
            let decode = |object| Decoded::whole(serde_json::from_value(object).unwrap());
            let signals = events
                .into_iter()
                .map(|event| Signal::Change(map_event(event, decode)));
            return Some((signals.collect(), false));
        }
        let wait = async {
            match due {
                Some(due) => sleep_until(due).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            () = moved.notified() => {}
            () = wait => {}
        }
    }
}

fn map_event<A, B>(event: Event<A>, convert: impl FnOnce(A) -> B) -> Event<B> {
    match event {
        Event::Apply(object) => Event::Apply(convert(object)),
        Event::Delete(object) => Event::Delete(convert(object)),
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(convert(object)),
        Event::InitDone => Event::InitDone,
    }
}
