//! Turns a history into changes of the world, and runs the process in virtual time.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use campaign::{Complaints, Fault, History, Kind, Project, Right, Stage, Writes};
use hccmd::config::Settings;
use hetzner_simulator::{Options, Simulator};
use serde_json::{Value as Json, json};

use super::{api_server::Etcd, cloud::Cloud, daemon::Daemon, ledger, world::World};

/// Shorter than the defaults, so that a round holds one of each.
const TIMINGS: [(&str, &str); 2] = [
    ("nodes.refresh_period", "60"),
    ("load_balancers.certificate_grace", "30"),
];
const HOUR: Duration = Duration::from_secs(3600);
/// Far more than any history needs, so that a busy loop fails instead of hanging.
const MAX_TURNS: usize = 100_000;

pub struct InProcess {
    seed: u64,
    settings: Arc<Settings>,
    world: World,
    daemon: Daemon,
    /// Whose token is in the file. Whether a running process takes it up is not the planners' decision.
    offered: Project,
    backup: Option<Etcd>,
}

impl InProcess {
    pub async fn new(history: &History, is_traced: bool) -> Self {
        static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);
        let mut settings = Settings::default();
        let timings = TIMINGS.map(|(key, text)| (key, text.to_owned()));
        for (key, text) in history.settings().into_iter().chain(timings) {
            let entry = Settings::TABLE
                .iter()
                .find(|entry| entry.about.key == key)
                .unwrap();
            (entry.set)(&mut settings, &text).unwrap();
        }
        let settings = Arc::new(settings);
        let cloud = Cloud::new(Simulator::start(OPTIONS.clone()).await.unwrap(), &settings);
        let mut world = World::new(cloud, history.seed, is_traced);
        let daemon = Daemon::new(settings.clone(), &mut world);
        Self {
            seed: history.seed,
            settings,
            world,
            daemon,
            offered: Project::Ours,
            backup: None,
        }
    }

    pub fn into_trace(self) -> Vec<String> {
        self.world.trace.unwrap_or_default()
    }

    fn restart(&mut self) {
        self.world.trace(|| "a new process starts".into());
        self.world.cloud.project = self.offered;
        self.daemon = Daemon::new(self.settings.clone(), &mut self.world);
        let World {
            now,
            api_down_until,
            ..
        } = self.world;
        self.stall_watches(api_down_until.saturating_duration_since(now));
    }

    fn stall_watches(&mut self, lasts: Duration) {
        self.daemon
            .watches
            .iter_mut()
            .for_each(|watch| watch.stall(self.world.now, lasts, true));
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
        self.world
            .trace(|| format!("* create {}", campaign::key_of(&object)));
        let now = self.world.wall_clock();
        self.world
            .api
            .create(kind, object, now)
            .expect("its name is free")
    }

    async fn patch(&mut self, kind: Kind, key: &str, patch: Json) {
        self.world.trace(|| format!("* patch {key}"));
        self.world.api.patch(kind, key, &patch);
    }

    async fn delete(&mut self, kind: Kind, key: &str) {
        self.world.trace(|| format!("* delete {key}"));
        if kind == Kind::Pod {
            let now = self.world.wall_clock();
            self.world.api.terminate_pod(key, now);
        } else {
            self.world.api.delete(kind, key, &Json::Null);
        }
    }

    async fn remove_pod(&mut self, key: &str) {
        self.world.trace(|| format!("* remove {key}"));
        self.world.api.delete(Kind::Pod, key, &Json::Null);
    }

    async fn set_ready(&mut self, node: &str, ready: bool) {
        self.world.trace(|| format!("* {node} is Ready: {ready}"));
        let condition = json!({"type": "Ready", "status": if ready { "True" } else { "Unknown" }});
        self.world.api.patch_condition(
            Kind::Node,
            node,
            &json!({"status": {"conditions": [condition]}}),
        );
    }

    async fn ledger(&mut self) -> Json {
        json!(
            self.world
                .api
                .etcd
                .lease
                .as_ref()
                .map(|lease| &lease.annotations)
        )
    }

    async fn annotate_ledger(&mut self, key: &str, value: Option<&str>) -> bool {
        self.world.trace(|| format!("* change {key} in the ledger"));
        let Some(lease) = self.world.api.etcd.lease.clone() else {
            return false;
        };
        let mut annotations = lease.annotations.clone();
        match value {
            Some(value) => annotations.insert(key.into(), value.into()),
            None => annotations.remove(key),
        };
        self.world.api.put_lease(Some(&lease), annotations).is_ok()
    }

    async fn delete_ledger(&mut self) {
        self.world.trace(|| "* delete the ledger".into());
        self.world.api.etcd.lease = None;
    }

    async fn back_up_etcd(&mut self) {
        self.world.trace(|| "* back up etcd".into());
        self.backup = Some(self.world.api.etcd.clone());
    }

    async fn restore_etcd(&mut self) {
        self.world.trace(|| "* restore etcd".into());
        self.world.api.etcd = self.backup.clone().expect("there is a backup");
        self.world.api.changes.clear();
        self.inject(Fault::RestartApiServer(Duration::from_secs(2)))
            .await;
    }

    async fn set_right(&mut self, right: Right, is_granted: bool) {
        self.world
            .trace(|| format!("* {right:?} is granted: {is_granted}"));
        self.world.lost_right = (!is_granted).then_some(right);
        if let Some(Right::Watch(kind)) = self.world.lost_right {
            self.daemon.go_blind(kind, self.world.now);
        }
    }

    async fn offer_token(&mut self, project: Project) {
        self.world.trace(|| format!("* the token is {project:?}"));
        self.offered = project;
        if project == Project::Ours && self.world.cloud.project == Project::Twin {
            self.restart();
        }
    }

    async fn start(&mut self) {
        self.restart();
    }

    async fn inject(&mut self, fault: Fault) {
        let world = &mut self.world;
        match fault {
            Fault::Hetzner(fault) => world.cloud.faults.push(fault),
            Fault::CrashAfterWrites(more) => world.writes_until_crash = Some(more + 1),
            Fault::RobotFails(times) => world.cloud.robot_failures += times,
            Fault::Crash | Fault::ChangeLeader => self.restart(),
            Fault::StaleWatch {
                kind,
                lasts,
                relists,
            } => {
                self.daemon.watches[kind as usize].stall(world.now, lasts, relists);
            }
            Fault::KubernetesWriteFails { skip, lands } => {
                world.failing_write = Some((skip, lands))
            }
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
        world.cloud.robot_failures = 0;
        world.api_down_until = world.now;
        world.failing_write = None;
        world.writes_until_crash = None;
        self.daemon
            .watches
            .iter_mut()
            .for_each(|watch| watch.resume(world.now));
    }

    async fn pass(&mut self, time: Duration) {
        let end = self.world.now + time;
        // Latencies follow from the pause, so that dropping one event leaves the others' races as they are.
        self.world
            .dice
            .seed(self.seed ^ u64::from(time.subsec_nanos()));
        for _ in 0..MAX_TURNS {
            let world = &mut self.world;
            for (kind, event) in std::mem::take(&mut world.api.changes) {
                self.daemon.watches[kind as usize].send(event, world.now + world.latency());
            }
            let due = self.daemon.next_due(world).filter(|&due| due <= end);
            world.now = world.now.max(due.unwrap_or(end));
            if due.is_none() {
                return;
            }
            self.daemon.turn(world);
            if world
                .writes_until_crash
                .take_if(|left| *left == 0)
                .is_some()
            {
                self.restart();
            }
        }
        panic!("seed {}: the engine never rests", self.seed);
    }

    async fn skip_to_hourly_reads(&mut self) {
        self.pass(HOUR).await;
    }

    /// A process reads the ledger as it starts.
    async fn await_leader(&mut self) {}

    async fn outlast_ledger_poll(&mut self) {
        self.pass(ledger::LOOK_PERIOD + Duration::from_secs(1))
            .await;
    }

    async fn outlast_move_grace(&mut self) {
        self.pass(HOUR).await;
    }

    async fn complaints(&mut self) -> Complaints {
        self.daemon.complaints(&self.world)
    }

    fn take_writes(&mut self) -> Writes {
        Writes {
            hetzner: std::mem::take(&mut self.world.cloud.writes),
            kubernetes: std::mem::take(&mut self.world.kubernetes_writes),
        }
    }
}
