//! Everything outside the process: the clock, Hetzner, and the way to Kubernetes.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use campaign::{Kind, Right, text};
use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::{sync::Notify, time::Instant};

use super::{api_server::ApiServer, cloud::Cloud, requests::refusal, watch::Watch};

const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);
/// The place of a second watch of EndpointSlices, for the Services with Floating IPs.
pub const BACKENDS: usize = 5;
const MAX_TRACE_LINES: usize = 1000;

pub struct World {
    pub api: ApiServer,
    pub cloud: Cloud,
    /// In the order of [`Kind`], and then [`BACKENDS`].
    pub watches: [Watch; 6],
    began: Instant,
    pub dice: fastrand::Rng,
    pub api_down_until: Instant,
    /// The writes to let through first, and whether the failing one lands.
    pub failing_write: Option<(usize, bool)>,
    /// Zero means that the process is dead.
    pub writes_until_crash: Option<usize>,
    pub crash: Arc<Notify>,
    pub lost_right: Option<Right>,
    pub kubernetes_writes: Vec<String>,
    /// The present process's warning Events, each as its object's UID and its message.
    pub warnings: BTreeSet<(String, String)>,
    pub trace: Option<Vec<String>>,
}

#[derive(Clone)]
pub struct Handle(Arc<Mutex<World>>);

impl Handle {
    pub fn new(world: World) -> Self {
        Self(Arc::new(Mutex::new(world)))
    }

    /// Whatever it changes in Kubernetes sets out for the watches.
    pub fn with<T>(&self, work: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.0.lock().unwrap();
        let result = work(&mut world);
        for (kind, event) in std::mem::take(&mut world.api.changes) {
            let arrival = Instant::now() + world.latency();
            for watch in world.watches_of(kind) {
                watch.send(event.clone(), arrival);
            }
        }
        result
    }
}

impl World {
    pub fn new(cloud: Cloud, seed: u64, is_traced: bool) -> Self {
        let now = Instant::now();
        Self {
            api: ApiServer::new(EPOCH),
            cloud,
            watches: [
                Kind::Node,
                Kind::Service,
                Kind::Pod,
                Kind::Slice,
                Kind::SigningRequest,
                Kind::Slice,
            ]
            .map(Watch::new),
            began: now,
            dice: fastrand::Rng::with_seed(seed),
            api_down_until: now,
            failing_write: None,
            writes_until_crash: None,
            crash: Arc::default(),
            lost_right: None,
            kubernetes_writes: Vec::new(),
            warnings: BTreeSet::new(),
            trace: is_traced.then(Vec::new),
        }
    }

    pub fn watches_of(&mut self, kind: Kind) -> impl Iterator<Item = &mut Watch> {
        self.watches
            .iter_mut()
            .filter(move |watch| watch.kind == kind)
    }

    pub fn wall_clock(&self) -> Timestamp {
        EPOCH + self.began.elapsed()
    }

    pub fn latency(&mut self) -> Duration {
        let longest = if self.dice.u8(..20) == 0 { 800 } else { 40 };
        Duration::from_millis(self.dice.u64(1..longest))
    }

    pub fn trace(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace
            && trace.len() < MAX_TRACE_LINES
        {
            trace.push(format!(
                "{:9.3} {}",
                self.began.elapsed().as_secs_f64(),
                line()
            ));
        }
    }

    pub fn has_crashed(&self) -> bool {
        self.writes_until_crash == Some(0)
    }

    pub fn count_write(&mut self) {
        self.writes_until_crash = self.writes_until_crash.map(|left| left - 1);
        if self.has_crashed() {
            self.crash.notify_waiters();
        }
    }

    pub fn note_event(&mut self, event: &Json) {
        // Drift is news of a change that was made, and explains no wait.
        if event["type"] == "Warning" && !text(&event["reason"]).ends_with("Drift") {
            let object = &event["involvedObject"];
            let message = text(&event["message"]);
            self.trace(|| format!("{}: warning: {message}", text(&object["name"])));
            self.warnings
                .insert((text(&object["uid"]).into(), message.into()));
        }
    }

    pub fn reach_kubernetes(&mut self) -> kube::Result<&mut ApiServer> {
        if Instant::now() < self.api_down_until {
            return Err(refusal(503, "connection refused"));
        }
        Ok(&mut self.api)
    }

    pub fn write_kubernetes(
        &mut self,
        right: Right,
        what: &str,
        write: impl FnOnce(&mut ApiServer) -> kube::Result<Json>,
    ) -> kube::Result<Json> {
        self.count_write();
        self.kubernetes_writes.push(what.into());
        let failing = self.failing_write.take_if(|(skip, _)| *skip == 0);
        if let Some((skip, _)) = &mut self.failing_write {
            *skip -= 1;
        }
        if self.lost_right == Some(right) {
            return Err(refusal(403, "Forbidden"));
        }
        let api = self.reach_kubernetes()?;
        match failing {
            None => write(api),
            Some((_, false)) => Err(refusal(504, "the request was lost")),
            Some((_, true)) => {
                drop(write(api));
                Err(refusal(504, "the reply was lost"))
            }
        }
    }
}
