//! One kind's events on their way to hccmd.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use campaign::Kind;
use kube::runtime::watcher::Event;
use serde_json::Value as Json;

use super::api_server::ApiServer;

pub struct Watch {
    pub kind: Kind,
    queue: VecDeque<(Instant, Event<Json>)>,
    silent_until: Instant,
    must_list: bool,
}

impl Watch {
    pub fn new(kind: Kind, now: Instant) -> Self {
        Self {
            kind,
            queue: VecDeque::new(),
            silent_until: now,
            must_list: true,
        }
    }

    pub fn send(&mut self, event: Event<Json>, arrival: Instant) {
        self.queue.push_back((arrival, event));
    }

    pub fn stall(&mut self, now: Instant, lasts: Duration, relists: bool) {
        self.silent_until = self.silent_until.max(now + lasts);
        self.must_list |= relists;
    }

    pub fn resume(&mut self, now: Instant) {
        self.silent_until = now;
    }

    pub fn due(&self) -> Option<Instant> {
        let next = self
            .queue
            .front()
            .map(|(arrival, _)| self.silent_until.max(*arrival));
        if self.must_list {
            Some(self.silent_until)
        } else {
            next
        }
    }

    pub fn receive(&mut self, server: &ApiServer) -> Vec<Event<Json>> {
        if !std::mem::take(&mut self.must_list) {
            return self
                .queue
                .pop_front()
                .map(|(_, event)| event)
                .into_iter()
                .collect();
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
