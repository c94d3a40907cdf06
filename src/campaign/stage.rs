//! The clock, and the faults that strike the process and its way to Kubernetes.

use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use campaign::{Fault, Kind, Stage, Writes};
use hetzner_simulator::{Options, Simulator};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{api_server::ApiServer, cloud::Cloud, daemon::Daemon};
use crate::config::Settings;

/// Shorter than the defaults, so that a round holds one of each.
const TIMINGS: [(&str, &str); 2] =
    [("nodes.refresh_period", "60"), ("load_balancers.certificate_grace", "30")];
const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);
/// Far more than any history needs, so that a busy loop fails instead of hanging.
const MAX_TURNS: usize = 100_000;
const MAX_TRACE_LINES: usize = 120;

/// Everything outside the process.
pub struct World {
    pub now: Instant,
    pub api: ApiServer,
    pub cloud: Cloud,
    began: Instant,
    dice: fastrand::Rng,
    api_down_until: Instant,
    /// The writes to let through first, and whether the failing one lands.
    failing_write: Option<(usize, bool)>,
    /// Zero means that the process is dead.
    writes_until_crash: Option<usize>,
    kubernetes_writes: Vec<String>,
    trace: Option<Vec<String>>,
}

impl World {
    pub fn wall_clock(&self) -> Timestamp {
        EPOCH + (self.now - self.began)
    }

    pub fn latency(&mut self) -> Duration {
        let longest = if self.dice.u8(..20) == 0 { 800 } else { 40 };
        Duration::from_millis(self.dice.u64(1..longest))
    }

    pub fn trace(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = self.trace.as_mut().filter(|trace| trace.len() < MAX_TRACE_LINES) {
            trace.push(format!("{:9.3} {}", (self.now - self.began).as_secs_f64(), line()));
        }
    }

    pub fn count_write(&mut self) {
        self.writes_until_crash = self.writes_until_crash.map(|left| left - 1);
    }

    pub fn reach_kubernetes(&mut self) -> Result<&mut ApiServer, String> {
        if self.now < self.api_down_until { Err("connection refused".into()) } else { Ok(&mut self.api) }
    }

    pub fn write_kubernetes<T>(
        &mut self,
        what: &impl Display,
        write: impl FnOnce(&mut ApiServer) -> T,
    ) -> Result<T, String> {
        self.count_write();
        self.kubernetes_writes.push(what.to_string());
        let failing = self.failing_write.take_if(|(skip, _)| *skip == 0);
        self.failing_write.iter_mut().for_each(|(skip, _)| *skip -= 1);
        let api = self.reach_kubernetes()?;
        match failing {
            None => Ok(write(api)),
            Some((_, false)) => Err("the request was lost".into()),
            Some((_, true)) => {
                write(api);
                Err("the reply was lost".into())
            }
        }
    }
}

pub struct InProcess {
    seed: u64,
    settings: Arc<Settings>,
    world: World,
    daemon: Daemon,
}

impl InProcess {
    pub async fn new(seed: u64, is_traced: bool) -> Self {
        static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);
        let mut settings = Settings::default();
        for (key, text) in campaign::SETTINGS.into_iter().chain(TIMINGS) {
            let entry = Settings::TABLE.iter().find(|entry| entry.about.key == key).unwrap();
            (entry.set)(&mut settings, text).unwrap();
        }
        let (settings, now) = (Arc::new(settings), Instant::now());
        let mut world = World {
            now,
            api: ApiServer::new(EPOCH),
            cloud: Cloud::new(Simulator::start(OPTIONS.clone()).await.unwrap(), &settings),
            began: now,
            dice: fastrand::Rng::with_seed(seed),
            api_down_until: now,
            failing_write: None,
            writes_until_crash: None,
            kubernetes_writes: Vec::new(),
            trace: is_traced.then(Vec::new),
        };
        Self { seed, daemon: Daemon::new(settings.clone(), &mut world), settings, world }
    }

    pub fn into_trace(self) -> Vec<String> {
        self.world.trace.unwrap_or_default()
    }

    fn restart(&mut self) {
        self.world.trace(|| "a new process starts".into());
        self.daemon = Daemon::new(self.settings.clone(), &mut self.world);
        let World { now, api_down_until, .. } = self.world;
        self.stall_watches(api_down_until.saturating_duration_since(now));
    }

    fn stall_watches(&mut self, lasts: Duration) {
        self.daemon.watches.iter_mut().for_each(|watch| watch.stall(self.world.now, lasts, true));
    }
}

impl Stage for InProcess {
    const ROUND: Duration = Duration::from_secs(65);
    /// Twice the longest backoff.
    const PATIENCE: usize = 30;

    fn hetzner(&self) -> &Simulator {
        &self.world.cloud.simulator
    }

    async fn list(&mut self, kind: Kind) -> Vec<Json> {
        self.world.api.list(kind)
    }

    async fn create(&mut self, kind: Kind, object: Json) -> Json {
        self.world.trace(|| format!("* create {}", campaign::key_of(&object)));
        let now = self.world.wall_clock();
        self.world.api.create(kind, object, now)
    }

    async fn patch(&mut self, kind: Kind, key: &str, patch: Json) {
        self.world.trace(|| format!("* patch {key}"));
        self.world.api.patch(kind, key, &patch);
    }

    async fn delete(&mut self, kind: Kind, key: &str) {
        self.world.trace(|| format!("* delete {key}"));
        self.world.api.delete(kind, key, &Json::Null);
    }

    async fn set_ready(&mut self, node: &str, ready: bool) {
        self.world.trace(|| format!("* {node} is Ready: {ready}"));
        let condition = json!({"type": "Ready", "status": if ready { "True" } else { "Unknown" }});
        self.world.api.patch_condition(Kind::Node, node, &json!({"status": {"conditions": [condition]}}));
    }

    async fn start(&mut self) {
        self.restart();
    }

    async fn inject(&mut self, fault: Fault) {
        let world = &mut self.world;
        match fault {
            Fault::Hetzner(fault) => world.cloud.faults.push(fault),
            Fault::CrashAfterWrites(more) => world.writes_until_crash = Some(more + 1),
            Fault::ChangeLeader => self.restart(),
            Fault::StaleWatch { kind, lasts, relists } => {
                self.daemon.watches[kind as usize].stall(world.now, lasts, relists);
            }
            Fault::KubernetesWriteFails { skip, lands } => world.failing_write = Some((skip, lands)),
            Fault::RestartApiServer(takes) => {
                world.api_down_until = world.now + takes;
                self.stall_watches(takes);
            }
        }
    }

    async fn clear_faults(&mut self) {
        let world = &mut self.world;
        world.trace(|| "* the faults end".into());
        world.cloud.faults.clear();
        world.cloud.locked.clear();
        (world.api_down_until, world.failing_write, world.writes_until_crash) = (world.now, None, None);
        self.daemon.watches.iter_mut().for_each(|watch| watch.resume(world.now));
    }

    async fn pass(&mut self, time: Duration) {
        let end = self.world.now + time;
        // Latencies follow from the pause, so that dropping one event leaves the others' races as they are.
        self.world.dice.seed(self.seed ^ u64::from(time.subsec_nanos()));
        for _ in 0..MAX_TURNS {
            let world = &mut self.world;
            for (kind, event) in std::mem::take(&mut world.api.changes) {
                self.daemon.watches[kind as usize].send(event, world.now + world.latency());
            }
            let due = self.daemon.next_due().filter(|&due| due <= end);
            world.now = world.now.max(due.unwrap_or(end));
            if due.is_none() {
                return;
            }
            self.daemon.turn(world);
            if world.writes_until_crash.take_if(|left| *left == 0).is_some() {
                self.restart();
            }
        }
        panic!("seed {}: the engine never rests", self.seed);
    }

    async fn skip_to_hourly_reads(&mut self) {
        self.pass(Duration::from_secs(3600)).await;
    }

    fn take_writes(&mut self) -> Writes {
        Writes {
            hetzner: std::mem::take(&mut self.world.cloud.writes),
            kubernetes: std::mem::take(&mut self.world.kubernetes_writes),
        }
    }
}
