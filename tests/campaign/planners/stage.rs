//! Turns a history into changes of the world, and runs the process in virtual time.

use std::{
    pin::pin,
    sync::{Arc, LazyLock},
    time::Duration,
};

use campaign::{Complaints, Fault, History, Kind, Project, Right, Stage, Writes, list};
use hccmd::config::Settings;
use hetzner_simulator::{Options, Simulator};
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};

use super::{
    api_server::Etcd,
    cloud::Cloud,
    process::Process,
    world::{Handle, World},
};

/// Shorter than the defaults, so that a round holds one of each.
const TIMINGS: [(&str, &str); 3] = [
    ("nodes.refresh_period", "60"),
    ("robot.refresh_period", "60"),
    ("load_balancers.certificate_grace", "30"),
];
/// A little longer than between two looks of the leader at its ledger.
const LEDGER_POLL: Duration = Duration::from_secs(6);
const HOUR: Duration = Duration::from_secs(3600);
/// Far more than any history needs, so that a busy loop fails instead of hanging.
const MAX_TURNS: usize = 100_000;

pub struct InProcess {
    seed: u64,
    settings: Arc<Settings>,
    simulator: Arc<Simulator>,
    world: Handle,
    /// `None` while it is starting.
    process: Option<Process>,
    /// Whose token is in the file. Whether a running process takes it up is not the engine's
    /// decision.
    offered: Project,
    backup: Option<Etcd>,
}

impl InProcess {
    pub async fn new(history: &History, pages: u32, is_traced: bool) -> Self {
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
        let simulator = Arc::new(Simulator::start(OPTIONS.clone()).await.unwrap());
        let cloud = Cloud::new(simulator.clone(), &settings, pages);
        Self {
            seed: history.seed,
            settings: settings.into(),
            simulator,
            world: Handle::new(World::new(cloud, history.seed, is_traced)),
            process: None,
            offered: Project::Ours,
            backup: None,
        }
    }

    pub fn into_trace(self) -> Vec<String> {
        self.world
            .with(|world| world.trace.take().unwrap_or_default())
    }

    /// Does something to the world, and says so in the trace.
    fn act<T>(&self, what: impl FnOnce() -> String, act: impl FnOnce(&mut World) -> T) -> T {
        self.world.with(|world| {
            world.trace(|| format!("* {}", what()));
            act(world)
        })
    }

    fn restart(&mut self) {
        self.process = None;
        self.act(
            || "a new process starts".into(),
            |world| {
                world.cloud.project = self.offered;
                world.warnings.clear();
                world.watches.iter_mut().for_each(|watch| watch.resume());
            },
        );
    }

    async fn turn(&mut self) {
        match &mut self.process {
            Some(process) => process.turn().await,
            None => {
                self.process = Some(Process::start(self.settings.clone(), self.world.clone()).await)
            }
        }
    }
}

impl Stage for InProcess {
    const ROUND: Duration = Duration::from_secs(65);
    /// Twice the longest backoff.
    const PATIENCE: usize = 30;

    fn hetzner(&self) -> &Simulator {
        &self.simulator
    }

    async fn list(&mut self, kind: Kind) -> Vec<Json> {
        self.world.with(|world| world.api.list(kind))
    }

    async fn create(&mut self, kind: Kind, object: Json) -> Json {
        let key = campaign::key_of(&object);
        let create = |world: &mut World| world.api.create(kind, object, world.wall_clock());
        self.act(|| format!("create {key}"), create)
            .expect("its name is free")
    }

    async fn patch(&mut self, kind: Kind, key: &str, patch: Json) {
        self.act(
            || format!("patch {key}"),
            |world| world.api.patch(kind, key, &patch),
        );
    }

    async fn delete(&mut self, kind: Kind, key: &str) {
        let delete = |world: &mut World| {
            if kind == Kind::Pod {
                world.api.terminate_pod(key, world.wall_clock());
            } else {
                world.api.delete(kind, key, &Json::Null);
            }
        };
        self.act(|| format!("delete {key}"), delete);
    }

    async fn remove_pod(&mut self, key: &str) {
        self.act(
            || format!("remove {key}"),
            |world| world.api.delete(Kind::Pod, key, &Json::Null),
        );
    }

    async fn set_ready(&mut self, node: &str, ready: bool) {
        let status = if ready { "True" } else { "Unknown" };
        let since = self.world.with(|world| {
            let object = json!(world.api.get(Kind::Node, node));
            let mut conditions = list(&object["status"]["conditions"]).iter();
            match conditions.find(|one| one["type"] == "Ready" && one["status"] == status) {
                Some(same) => same["lastTransitionTime"].clone(),
                None => json!(world.wall_clock().strftime("%FT%TZ").to_string()),
            }
        });
        let condition = json!({"type": "Ready", "status": status, "lastTransitionTime": since});
        let patch = json!({"status": {"conditions": [condition]}});
        self.act(
            || format!("{node} is Ready: {ready}"),
            |world| world.api.patch_condition(Kind::Node, node, &patch),
        );
    }

    async fn ask(&mut self, name: &str, asker: &str, node: &str, names: &[String]) {
        let mut request = rig::serving_request(name, node, names);
        request["spec"]["username"] = json!(format!("system:node:{asker}"));
        request["spec"]["groups"] = json!(["system:nodes"]);
        self.create(Kind::SigningRequest, request).await;
    }

    async fn ledger(&mut self) -> Json {
        self.world.with(|world| {
            json!(
                world
                    .api
                    .etcd
                    .lease
                    .as_ref()
                    .map(|lease| &lease.annotations)
            )
        })
    }

    async fn annotate_ledger(&mut self, key: &str, value: Option<&str>) -> bool {
        let annotate = |world: &mut World| {
            let Some(mut lease) = world.api.etcd.lease.clone() else {
                return false;
            };
            match value {
                Some(value) => lease.annotations.insert(key.into(), value.into()),
                None => lease.annotations.remove(key),
            };
            world
                .api
                .put_lease(Some((lease.uid, lease.version)), lease.annotations)
                .is_ok()
        };
        self.act(|| format!("change {key} in the ledger"), annotate)
    }

    async fn delete_ledger(&mut self) {
        self.act(
            || "delete the ledger".into(),
            |world| world.api.etcd.lease = None,
        );
    }

    async fn back_up_etcd(&mut self) {
        self.backup = Some(self.act(|| "back up etcd".into(), |world| world.api.etcd.clone()));
    }

    async fn restore_etcd(&mut self) {
        let backup = self.backup.clone().expect("there is a backup");
        self.act(|| "restore etcd".into(), |world| world.api.etcd = backup);
        self.inject(Fault::RestartApiServer(Duration::from_secs(2)))
            .await;
    }

    async fn set_right(&mut self, right: Right, is_granted: bool) {
        let set = |world: &mut World| {
            world.lost_right = (!is_granted).then_some(right);
            if let Right::Watch(kind) = right {
                world
                    .watches_of(kind)
                    .for_each(|watch| watch.stall(Duration::ZERO, true));
            }
        };
        self.act(|| format!("{right:?} is granted: {is_granted}"), set);
    }

    async fn offer_token(&mut self, project: Project) {
        self.offered = project;
        let in_use = self.act(
            || format!("the token is {project:?}"),
            |world| world.cloud.project,
        );
        if project == Project::Ours && in_use == Project::Twin {
            self.restart();
        }
    }

    async fn start(&mut self) {
        self.restart();
    }

    async fn inject(&mut self, fault: Fault) {
        if matches!(fault, Fault::Crash | Fault::ChangeLeader) {
            return self.restart();
        }
        self.world.with(|world| match fault {
            Fault::Hetzner(fault) => world.cloud.faults.push(fault),
            Fault::CrashAfterWrites(more) => world.writes_until_crash = Some(more + 1),
            Fault::RobotFails(times) => world.cloud.robot_failures += times,
            Fault::StaleWatch {
                kind,
                lasts,
                relists,
            } => world
                .watches_of(kind)
                .for_each(|watch| watch.stall(lasts, relists)),
            Fault::KubernetesWriteFails { skip, lands } => {
                world.failing_write = Some((skip, lands))
            }
            Fault::RestartApiServer(takes) => {
                world.api_down_until = Instant::now() + takes;
                world
                    .watches
                    .iter_mut()
                    .for_each(|watch| watch.stall(takes, true));
            }
            Fault::Crash | Fault::ChangeLeader => {}
        });
    }

    async fn clear_faults(&mut self) {
        let clear = |world: &mut World| {
            world.cloud.faults.clear();
            world.cloud.locked.clear();
            world.cloud.robot_failures = 0;
            world.api_down_until = Instant::now();
            world.failing_write = None;
            world.writes_until_crash = None;
            world.watches.iter_mut().for_each(|watch| watch.resume());
        };
        self.act(|| "the faults end".into(), clear);
    }

    async fn pass(&mut self, time: Duration) {
        // Latencies follow from the pause, so that dropping one event leaves the others' races as
        // they are.
        let seed = self.seed ^ u64::from(time.subsec_nanos());
        self.world.with(|world| world.dice.seed(seed));
        let crash = self.world.with(|world| world.crash.clone());
        let mut end = pin!(sleep(time));
        for _ in 0..MAX_TURNS {
            let is_over = tokio::select! {
                biased;
                () = crash.notified() => false,
                () = &mut end => true,
                () = self.turn() => false,
            };
            if self
                .world
                .with(|world| world.writes_until_crash.take_if(|left| *left == 0))
                .is_some()
            {
                self.restart();
            }
            if is_over {
                return;
            }
        }
        panic!("seed {}: the engine never rests", self.seed);
    }

    async fn skip_to_hourly_reads(&mut self) {
        self.pass(HOUR).await;
    }

    async fn await_leader(&mut self) {
        if self.process.is_none() {
            self.turn().await;
        }
    }

    async fn outlast_ledger_poll(&mut self) {
        self.pass(LEDGER_POLL).await;
    }

    async fn outlast_move_grace(&mut self) {
        self.pass(HOUR).await;
    }

    async fn outlast_patience_with_helpers(&mut self) {
        self.pass(Self::ROUND).await;
    }

    async fn complaints(&mut self) -> Complaints {
        match &self.process {
            Some(process) => process.complaints(),
            None => Complaints {
                is_unready: true,
                ..Complaints::default()
            },
        }
    }

    fn take_writes(&mut self) -> Writes {
        self.world.with(|world| Writes {
            hetzner: std::mem::take(&mut world.cloud.writes),
            kubernetes: std::mem::take(&mut world.kubernetes_writes),
        })
    }
}
