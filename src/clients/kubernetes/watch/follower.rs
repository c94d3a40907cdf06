//! Lists, watches, and lists again whenever anything may have been missed.
//!
//! The API server accepts a watch from a version that a restore of etcd has undone, and says
//! nothing of the changes until that version comes round again. So only a watch that ran its full
//! time is resumed.

use std::{collections::HashSet, convert::Infallible, pin::pin, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use kube::{ResourceExt, runtime::watcher::Event};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout_at},
};
use tracing::{debug, warn};

use super::{
    Collection, Decoded, Link, RETRY, Signal, WATCH_SECONDS,
    decode::{self, Line},
};
use crate::{
    clients::kubernetes::{explain, status_code},
    model::kubernetes::wire::Watchable,
};

const WATCH_TIME: Duration = Duration::from_secs(WATCH_SECONDS as u64);
/// How far from its full time a watch may end.
const EARLINESS: Duration = Duration::from_secs(1);
const LATENESS: Duration = Duration::from_secs(5);
/// Lists that succeed are costly, and a watch that lasted this long was no failure.
const LONGEST_POLL: Duration = Duration::from_secs(4);
const MOST_FLAWS_REMEMBERED: usize = 1000;

pub struct Follower<W> {
    collection: Collection<W>,
    signals: mpsc::Sender<Signal<W>>,
    longest_pause: Duration,
    /// The newest version that was passed on.
    version: String,
    /// Versions went back, and the API server has not been seen to have noticed.
    doubts_cache: bool,
    /// Watches in a row that ended at once, or never began.
    failed_watches: u32,
    /// The UIDs of the objects whose flaw is in the log.
    reported: HashSet<String>,
}

/// Why a watch cannot go on.
enum End {
    /// As happens to a sound one: its version expired, or its connection closed.
    Interrupted(String),
    Failed(String),
}

impl From<kube::Error> for End {
    fn from(error: kube::Error) -> Self {
        let cause = explain(&error);
        if status_code(&error) == Some(410) {
            Self::Interrupted(cause)
        } else {
            Self::Failed(cause)
        }
    }
}

impl<W: Watchable> Follower<W> {
    pub fn new(
        collection: Collection<W>,
        signals: mpsc::Sender<Signal<W>>,
        longest_pause: Duration,
    ) -> Self {
        Self {
            collection,
            signals,
            longest_pause,
            version: String::new(),
            doubts_cache: false,
            failed_watches: 0,
            reported: HashSet::new(),
        }
    }

    pub async fn run(mut self) {
        loop {
            self.list_patiently().await;
            let listed_at = Instant::now();
            let Err(end) = self.keep_watching().await;
            let has_lasted = listed_at.elapsed() >= LONGEST_POLL;
            self.failed_watches = if has_lasted {
                0
            } else {
                self.failed_watches.saturating_add(1)
            };
            match end {
                End::Interrupted(cause) if self.failed_watches < 3 => {
                    debug!("listing {} again: {cause}", W::URL_PATH_SEGMENT);
                }
                End::Interrupted(cause) | End::Failed(cause) => {
                    self.send(Signal::Link(Link::Polling(cause))).await;
                }
            }
            sleep(pause(self.failed_watches.saturating_sub(1), LONGEST_POLL)).await;
        }
    }

    async fn list_patiently(&mut self) {
        let mut refusals: u32 = 0;
        while let Err(error) = self.list().await {
            self.send(Signal::Link(Link::Blind(explain(&error)))).await;
            // A starting API server forbids everything for a moment, so the first pauses are short.
            refusals = if status_code(&error) == Some(403) {
                refusals.saturating_add(1)
            } else {
                0
            };
            sleep(pause(refusals, self.longest_pause).max(RETRY)).await;
        }
    }

    async fn list(&mut self) -> kube::Result<()> {
        self.send(Signal::Change(Event::Init)).await;
        let mut next = None;
        loop {
            let page = self.collection.page(next).await?;
            self.tell_time(page.server_time).await;
            for item in page.items {
                self.report_flaw(&item);
                self.send(Signal::Change(Event::InitApply(item))).await;
            }
            next = page.next;
            if next.is_none() {
                self.doubts_cache |= is_before(&page.version, &self.version);
                self.version = page.version;
                self.send(Signal::Change(Event::InitDone)).await;
                return Ok(());
            }
        }
    }

    async fn keep_watching(&mut self) -> Result<Infallible, End> {
        if self.doubts_cache {
            // An API server that ran through a restore would replay the changes that it undid.
            let cached = self.collection.cached_version().await?;
            if is_before(&self.collection.glance().await?.version, &cached) {
                return Err(End::Failed(
                    "etcd was restored under a running API server; restart that".into(),
                ));
            }
            self.doubts_cache = false;
        }
        loop {
            self.watch_once().await?;
            let present = self.collection.glance().await?;
            self.tell_time(present.server_time).await;
            if is_before(&present.version, &self.version) {
                return Err(End::Interrupted("resource versions went back".into()));
            }
        }
    }

    /// Succeeds if the watch ran its full time.
    async fn watch_once(&mut self) -> Result<(), End> {
        let earliest_end = Instant::now() + WATCH_TIME - EARLINESS;
        let mut lines = pin!(self.collection.watch(&self.version).await?);
        let latest_end = Instant::now() + WATCH_TIME + LATENESS;
        // After failures, one that merely opens proves little.
        let mut live_at = Some(Instant::now() + pause(self.failed_watches, RETRY));
        loop {
            match timeout_at(live_at.unwrap_or(latest_end), lines.next()).await {
                Ok(Some(line)) => {
                    let line = line.map_err(|error| End::Interrupted(error.to_string()))?;
                    self.pass_on(&line).await?;
                }
                Ok(None) if (earliest_end..latest_end).contains(&Instant::now()) => return Ok(()),
                Ok(None) => return Err(End::Interrupted("the watch was closed".into())),
                Err(_) if live_at.is_none() => {
                    return Err(End::Failed("the watch stopped answering".into()));
                }
                Err(_) => {}
            }
            if live_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.send(Signal::Link(Link::Live)).await;
            }
        }
    }

    async fn pass_on(&mut self, line: &str) -> Result<(), End> {
        let event =
            match decode::line::<W>(line).map_err(|error| End::Interrupted(error.to_string()))? {
                Line::Applied(decoded) => Event::Apply(decoded),
                Line::Deleted(decoded) => Event::Delete(decoded),
                Line::Bookmark(version) => {
                    self.version = version;
                    return Ok(());
                }
                Line::Failure(status) => return Err(kube::Error::Api(status).into()),
            };
        if let Event::Apply(decoded) | Event::Delete(decoded) = &event {
            self.report_flaw(decoded);
            let version = decoded.object.resource_version();
            self.version =
                version.ok_or_else(|| End::Interrupted("a change has no version".into()))?;
        }
        self.send(Signal::Change(event)).await;
        Ok(())
    }

    fn report_flaw(&mut self, Decoded { object, flaw }: &Decoded<W>) {
        let Some(flaw) = flaw else { return };
        if self.reported.len() >= MOST_FLAWS_REMEMBERED {
            self.reported.clear();
        }
        if self.reported.insert(object.uid().unwrap_or_default()) {
            let namespace = object
                .namespace()
                .map(|namespace| namespace + "/")
                .unwrap_or_default();
            let object = format!(
                "{}/{namespace}{}",
                W::KIND.to_lowercase(),
                object.name_any()
            );
            warn!(object, "{object}: {flaw}");
        }
    }

    async fn tell_time(&mut self, server_time: Option<Timestamp>) {
        if let Some(time) = server_time {
            self.send(Signal::Time(Instant::now().into_std(), time))
                .await;
        }
    }

    async fn send(&mut self, signal: Signal<W>) {
        // The receiver is only ever dropped together with this future.
        let _ = self.signals.send(signal).await;
    }
}

/// None at first, and then twice as long after each failure.
fn pause(failures: u32, longest: Duration) -> Duration {
    let Some(doublings) = failures.checked_sub(1) else {
        return Duration::ZERO;
    };
    RETRY
        .saturating_mul(2_u32.saturating_pow(doublings))
        .min(longest)
}

fn is_before(version: &str, other: &str) -> bool {
    matches!((version.parse::<u128>(), other.parse::<u128>()), (Ok(version), Ok(other)) if version < other)
}
