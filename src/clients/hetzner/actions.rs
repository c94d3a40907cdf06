//! One poll for all running actions.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, sleep_until, timeout},
};

use super::{Cloud, Error};
use crate::{
    Shared,
    model::hetzner::{ActionId, Cause},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const IDS_PER_REQUEST: usize = 25;
/// A new action may take a moment to be known everywhere.
const UNKNOWN_AFTER: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Action {
    id: ActionId,
    status: String,
    error: Option<Cause>,
}

impl Action {
    fn outcome(self) -> Option<Result<(), Error>> {
        match self.status.as_str() {
            "success" => Some(Ok(())),
            "error" => Some(Err(Error::ActionFailed(self.error.unwrap_or_default()))),
            _ => None,
        }
    }
}

struct Waiter {
    since: Instant,
    done: oneshot::Sender<Result<(), Error>>,
}

#[derive(Default)]
pub struct Actions {
    waiters: Shared<BTreeMap<ActionId, Waiter>>,
    arrival: Notify,
}

impl Actions {
    pub async fn wait(&self, action: Action, limit: Duration) -> Result<(), Error> {
        let id = action.id;
        if let Some(outcome) = action.outcome() {
            return outcome;
        }
        let (done, outcome) = oneshot::channel();
        self.waiters.lock().insert(
            id,
            Waiter {
                since: Instant::now(),
                done,
            },
        );
        self.arrival.notify_one();
        timeout(limit, outcome)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or(Err(Error::ActionOverdue))
    }

    pub async fn poll_forever(&self, cloud: &Cloud) {
        let mut last_poll = Instant::now();
        loop {
            let Some(due) = self.next_poll(last_poll) else {
                self.arrival.notified().await;
                continue;
            };
            tokio::select! {
                () = sleep_until(due) => {}
                () = self.arrival.notified() => continue,
            }
            self.poll(cloud).await;
            last_poll = Instant::now();
        }
    }

    /// Young actions are polled often, and ones that drag on ever less.
    fn next_poll(&self, last_poll: Instant) -> Option<Instant> {
        let mut waiters = self.waiters.lock();
        waiters.retain(|_, waiter| !waiter.done.is_closed());
        let due = |waiter: &Waiter| {
            let age = last_poll.saturating_duration_since(waiter.since);
            waiter.since.max(last_poll) + (age / 3).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
        };
        waiters.values().map(due).min()
    }

    async fn poll(&self, cloud: &Cloud) {
        #[derive(Deserialize)]
        struct Page {
            actions: Vec<Action>,
        }
        let ids: Vec<ActionId> = self.waiters.lock().keys().copied().collect();
        for chunk in ids.chunks(IDS_PER_REQUEST) {
            let query: Vec<String> = chunk.iter().map(|id| format!("id={id}")).collect();
            let reply = cloud.get(&format!("/actions?{}", query.join("&"))).await;
            let actions = match reply.and_then(|reply| reply.decode::<Page>()) {
                Ok(page) => page.actions,
                Err(error) if error.is_not_found() => Vec::new(),
                // A failed poll says nothing about the actions; their deadlines still hold.
                Err(_) => return,
            };
            let mut left_out = chunk.to_vec();
            for action in actions {
                left_out.retain(|&id| id != action.id);
                self.take(action);
            }
            for id in left_out {
                self.poll_alone(cloud, id).await;
            }
        }
    }

    /// An action that Hetzner does not know will never be seen to end, so its resource must tell.
    async fn poll_alone(&self, cloud: &Cloud, id: ActionId) {
        #[derive(Deserialize)]
        struct One {
            action: Action,
        }
        let reply = cloud.get(&format!("/actions/{id}")).await;
        let since = self.waiters.lock().get(&id).map(|waiter| waiter.since);
        let is_old = since.is_some_and(|since| since.elapsed() >= UNKNOWN_AFTER);
        match reply.and_then(|reply| reply.decode::<One>()) {
            Ok(one) => self.take(one.action),
            Err(error) if error.is_not_found() && is_old => self.end(id, Err(Error::ActionUnknown)),
            Err(_) => {}
        }
    }

    fn take(&self, action: Action) {
        let id = action.id;
        if let Some(outcome) = action.outcome() {
            self.end(id, outcome);
        }
    }

    fn end(&self, id: ActionId, outcome: Result<(), Error>) {
        if let Some(waiter) = self.waiters.lock().remove(&id) {
            let _ = waiter.done.send(outcome);
        }
    }
}
