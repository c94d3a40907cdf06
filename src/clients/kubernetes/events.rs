//! Events that do not repeat.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::api::PostParams;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::{sync::mpsc, time::sleep};
use tracing::{debug, warn};

use super::{ApiServer, explain, status_code};
use crate::model::kubernetes::Notice;

const MAX_MESSAGE_CHARS: usize = 1000;
const QUEUE: usize = 8192;
const SENT_AT_ONCE: usize = 4;
/// With a pause that grows by a second, these outlast a restart of the API server: two minutes.
const ATTEMPTS: u64 = 15;
/// A warning lapses while its step is retried. It is news again only after this long.
const MEMORY: Duration = Duration::from_secs(600);

/// Decides which notices are news, and queues them.
pub struct Recorder {
    /// `None` in a dry run.
    queue: Option<mpsc::Sender<(Notice, u64)>>,
    /// `None` while the warning stands; then, when it lapsed.
    told: HashMap<Notice, Option<Instant>>,
}

impl Recorder {
    /// The future sends the Events.
    pub fn new(server: impl ApiServer, dry_run: bool) -> (Self, impl Future<Output = ()> + Send) {
        let (queue, mut queued) = mpsc::channel(QUEUE);
        let sending = futures::stream::poll_fn(move |context| queued.poll_recv(context))
            .for_each_concurrent(SENT_AT_ONCE, move |(notice, suffix)| {
                send(server.clone(), notice, suffix)
            });
        (
            Self {
                queue: (!dry_run).then_some(queue),
                told: HashMap::new(),
            },
            sending,
        )
    }

    /// Tells of something that happened.
    pub fn announce(&self, notice: Notice) {
        self.enqueue(notice, fastrand::u64(..));
    }

    /// Tells of the warnings that stand now and are new. Each has a name made from its content, so
    /// the API server refuses the repeat that a restart would send.
    pub fn set_warnings(&mut self, standing: &[Notice], now: Instant) {
        self.told
            .retain(|_, lapsed| now < *lapsed.get_or_insert(now) + MEMORY);
        standing
            .iter()
            .cloned()
            .for_each(|notice| self.warn(notice));
    }

    pub fn warn(&mut self, notice: Notice) {
        if self.told.insert(notice.clone(), None).is_none() {
            let suffix = crate::text::stable_hash(&[
                &notice.object.uid.0,
                notice.reason.name(),
                &notice.message,
            ]);
            self.enqueue(notice, suffix);
        }
    }

    fn enqueue(&self, notice: Notice, suffix: u64) {
        if notice.reason.is_warning() {
            warn!(object = %notice.object, reason = notice.reason.name(), "{}: {}", notice.object, notice.message);
        }
        if self
            .queue
            .as_ref()
            .is_some_and(|queue| queue.try_send((notice, suffix)).is_err())
        {
            debug!("the Event queue is full");
        }
    }
}

async fn send(server: impl ApiServer, notice: Notice, suffix: u64) {
    let Notice {
        object,
        reason,
        message,
    } = notice;
    let namespace = object.namespace.as_deref().unwrap_or("default");
    let prefix: String = object.name.chars().take(200).collect();
    let now = crate::model::kubernetes::condition::timestamp();
    let event = json!({
        "metadata": {"name": format!("{}.{suffix:016x}", prefix.trim_end_matches(['.', '-']))},
        "involvedObject": {
            "apiVersion": "v1", "kind": object.kind(), "namespace": object.namespace, "name": object.name, "uid": object.uid.0,
        },
        "type": if reason.is_warning() { "Warning" } else { "Normal" },
        "reason": reason,
        "message": message.chars().take(MAX_MESSAGE_CHARS).collect::<String>(),
        "source": {"component": "hccmd"},
        "firstTimestamp": now, "lastTimestamp": now, "count": 1,
    });
    let collection = kube::core::Request::new(format!("/api/v1/namespaces/{namespace}/events"));
    for attempt in 1..=ATTEMPTS {
        let request = collection.create(&PostParams::default(), event.to_string().into_bytes());
        match server.send::<IgnoredAny>(request).await {
            Err(error) if may_pass(status_code(&error), attempt) => {
                sleep(Duration::from_secs(attempt)).await;
            }
            Err(error) => return debug!("an Event was not stored: {}", explain(&error)),
            Ok(_) => return,
        }
    }
}

fn may_pass(status: Option<u16>, attempt: u64) -> bool {
    match status {
        None | Some(429 | 500..) => true,
        // An API server that comes back refuses everyone until it has read the RBAC.
        Some(401 | 403) => attempt > 1,
        Some(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    };

    use super::*;
    use crate::model::{
        Reason,
        kubernetes::{ObjectRef, Uid},
    };

    async fn requests_spent(statuses: &'static [u16]) -> usize {
        let spent = Arc::new(AtomicUsize::new(0));
        let counter = spent.clone();
        let server = tower::service_fn(move |_| {
            let status = statuses[counter.fetch_add(1, Ordering::Relaxed)];
            async move {
                http::Response::builder()
                    .status(status)
                    .body(kube::client::Body::from(
                        json!({"code": status}).to_string().into_bytes(),
                    ))
            }
        });
        let node = ObjectRef {
            namespace: None,
            name: "n1".into(),
            uid: Uid("1".into()),
        };
        send(
            kube::Client::new(server, "default"),
            Notice::new(&node, Reason::ServerNotFound, "message"),
            0,
        )
        .await;
        spent.load(Ordering::Relaxed)
    }

    #[tokio::test(start_paused = true)]
    async fn an_event_outlasts_a_restart_of_the_api_server_but_not_a_refusal() {
        assert_eq!(requests_spent(&[503, 503, 403, 201]).await, 4);
        assert_eq!(requests_spent(&[403]).await, 1);
    }
}
