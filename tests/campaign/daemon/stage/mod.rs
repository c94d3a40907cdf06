//! Plays a history on the real binary, a real API server and the simulator.

mod copies;
mod faults;
mod paths;
mod writes;

use std::fs;
use std::time::{Duration, Instant};

use campaign::{
    Complaints, Fault, History, Kind, NAMESPACES, Project, Right, Stage, Theme, Writes, text,
};
use hetzner_simulator::{Behaviour, EffectsShow, Options, Simulator};
use rig::{CONTROLLER_USER, Daemon, Proxy, World};
use serde_json::{Value, json};

use self::paths::{LEDGER, group, path};
use crate::rights::{self, Revoked};

const HCCMD: &str = env!("CARGO_BIN_EXE_hccmd");
/// A little more than the leader takes to read the ledger again.
const LEDGER_POLL: Duration = Duration::from_secs(7);
/// hccmd's least, which no setting shortens.
const PATIENCE_WITH_HELPERS: Duration = Duration::from_secs(5);
const TIMINGS: [(&str, &str); 13] = [
    ("robot.refresh_period", "1"),
    ("zero_downtime.detection_time", "1"),
    ("zero_downtime.report_lag", "0"),
    ("hetzner.request_timeout", "2"),
    ("hetzner.action_timeout", "2"),
    // After a 429 that no later reply corrects, the default holds routine reads for 6 minutes.
    ("hetzner.budget_reserve", "0"),
    ("nodes.refresh_period", "1"),
    ("nodes.monitor_period", "1"),
    ("load_balancers.drift_period", "1"),
    ("load_balancers.certificate_grace", "1"),
    ("leader_election.lease_duration", "6"),
    ("leader_election.renew_deadline", "5"),
    ("leader_election.retry_period", "250ms"),
];
const POLL: Duration = Duration::from_millis(5);

pub struct Real {
    /// The newest is last. Those before it are dead, or deposed and standing by.
    copies: Vec<Daemon>,
    /// hccmd's way to the API server.
    link: Proxy,
    world: World,
    settings: Vec<(&'static str, String)>,
    has_robot: bool,
    revoked: Option<Revoked>,
    /// A restore takes Events away, and the next process rightly sends them again.
    has_lost_events: bool,
    crash_at_write: Option<usize>,
    /// The write to Kubernetes after which the connections break.
    break_at_write: Option<usize>,
    cut_until: Option<Instant>,
    /// When hccmd will have tried the ledger again, after the last outage.
    ledger_retried_by: Instant,
    /// How many writes to Hetzner and to Kubernetes have been reported.
    reported: (usize, usize),
}

/// A history's pauses are sized for hccmd's default periods, and these are shorter.
fn shortened(time: Duration) -> Duration {
    (time / 6).min(Duration::from_millis(1200))
}

impl Real {
    pub async fn new(history: &History) -> Self {
        let effects_show = if history.seed.is_multiple_of(2) {
            EffectsShow::AtStart
        } else {
            EffectsShow::AtFinish
        };
        let options = Options {
            // Long enough to kill hccmd between a write and its reply.
            latency: 4 * POLL,
            behaviour: Behaviour {
                effects_show,
                ..Behaviour::default()
            },
            ..Options::default()
        };
        let stops_api_server = history.has(Theme::EtcdRestore)
            || history.has_fault(|fault| matches!(fault, Fault::RestartApiServer(_)));
        let world = if stops_api_server {
            World::try_private(HCCMD.as_ref(), options).await.unwrap()
        } else {
            World::with_options(HCCMD, options).await
        };
        for name in NAMESPACES {
            world
                .kube
                .status_of(
                    "POST",
                    "/api/v1/namespaces",
                    Some(json!({"metadata": {"name": name}})),
                )
                .await;
        }
        if history.has(Theme::Access) {
            world.kube.allow_signing_requests().await;
            world.kube.allow_approval().await;
        }
        let link = world.api_proxy().await;
        world.write_kubeconfig(world.kubeconfig(), CONTROLLER_USER, &link.url());
        // Waiting out the Lease after every crash is slow, so only histories that change leader
        // hold one.
        let elects = history.has_fault(|fault| matches!(fault, Fault::ChangeLeader));
        let mut settings = history.settings();
        settings.extend(TIMINGS.map(|(key, text)| (key, text.to_owned())));
        settings.push(("leader_election.enabled", elects.to_string()));
        let mut stage = Self {
            copies: Vec::new(),
            link,
            world,
            settings,
            has_robot: history.has(Theme::Robot),
            revoked: None,
            has_lost_events: false,
            crash_at_write: None,
            break_at_write: None,
            cut_until: None,
            ledger_retried_by: Instant::now(),
            reported: (0, 0),
        };
        stage.offer_token(Project::Ours).await;
        stage
    }
}

impl Stage for Real {
    const ROUND: Duration = Duration::from_secs(100);
    const PATIENCE: usize = 45;

    fn hetzner(&self) -> &Simulator {
        &self.world.hetzner
    }

    async fn list(&mut self, kind: Kind) -> Vec<Value> {
        self.world
            .kube
            .list(&format!("{}/{}", group(kind), rights::resource(kind)))
            .await
    }

    async fn create(&mut self, kind: Kind, object: Value) -> Value {
        let path = path(kind, &campaign::key_of(&object));
        let status = json!({"status": object["status"]});
        let created = self
            .world
            .kube
            .create(path.rsplit_once('/').unwrap().0, object)
            .await;
        if kind == Kind::Pod {
            self.world
                .kube
                .patch(&format!("{path}/status"), status)
                .await
        } else {
            created
        }
    }

    async fn patch(&mut self, kind: Kind, key: &str, patch: Value) {
        let code = self
            .world
            .kube
            .status_of("PATCH", &path(kind, key), Some(patch.clone()))
            .await;
        assert!(
            matches!(code, 200 | 404),
            "patching {key} with {patch} failed with {code}"
        );
    }

    async fn delete(&mut self, kind: Kind, key: &str) {
        let code = self
            .world
            .kube
            .status_of("DELETE", &path(kind, key), None)
            .await;
        assert!(
            matches!(code, 200 | 404),
            "deleting {key} failed with {code}"
        );
    }

    async fn remove_pod(&mut self, key: &str) {
        self.delete(Kind::Pod, &format!("{key}?gracePeriodSeconds=0"))
            .await;
    }

    async fn set_ready(&mut self, node: &str, ready: bool) {
        let path = path(Kind::Node, node) + "/status";
        // hccmd may change or delete the Node at any moment.
        while let Some(mut object) = self.world.kube.get(&path).await {
            let conditions = object["status"]["conditions"]
                .as_array_mut()
                .into_iter()
                .flatten();
            for condition in conditions.filter(|condition| condition["type"] == "Ready") {
                condition["status"] = json!(if ready { "True" } else { "Unknown" });
            }
            match self.world.kube.status_of("PUT", &path, Some(object)).await {
                200 | 404 => return,
                code => assert_eq!(code, 409, "cannot change the readiness of {node}"),
            }
        }
    }

    async fn ask(&mut self, name: &str, asker: &str, node: &str, names: &[String]) {
        let request = rig::serving_request(name, node, names);
        self.world
            .kubelet(asker)
            .create(rig::SIGNING_REQUESTS, request)
            .await;
    }

    async fn ledger(&mut self) -> Value {
        self.world.kube.get(LEDGER).await.unwrap_or_default()["metadata"]["annotations"].take()
    }

    async fn annotate_ledger(&mut self, key: &str, value: Option<&str>) -> bool {
        let patch = json!({"metadata": {"annotations": {key: value}}});
        self.world
            .kube
            .status_of("PATCH", LEDGER, Some(patch))
            .await
            == 200
    }

    async fn delete_ledger(&mut self) {
        let code = self.world.kube.status_of("DELETE", LEDGER, None).await;
        assert!(
            matches!(code, 200 | 404),
            "deleting the ledger failed with {code}"
        );
    }

    async fn back_up_etcd(&mut self) {
        self.world.back_up_etcd();
    }

    async fn restore_etcd(&mut self) {
        self.world.stop_api_server();
        self.world.restore_etcd();
        self.has_lost_events = true;
        self.world.start_api_server().await;
    }

    async fn set_right(&mut self, right: Right, is_granted: bool) {
        if let Some(revoked) = self.revoked.take() {
            revoked.grant_again(&self.world.kube).await;
        }
        if !is_granted {
            self.revoked = Some(rights::revoke(&self.world.kube, right).await);
            // The API server authorises a watch only as it begins.
            if matches!(right, Right::Watch(_)) {
                self.cut_link(20 * POLL);
            }
        }
    }

    async fn offer_token(&mut self, project: Project) {
        let token = match project {
            Project::Ours => self.hetzner().token(),
            Project::Twin => self.hetzner().other_project_token(),
        };
        let draft = self.token_file().with_extension("new");
        fs::write(&draft, token).unwrap();
        fs::rename(draft, self.token_file()).unwrap();
    }

    async fn start(&mut self) {
        // SIGTERM hands the Lease over at once.
        for copy in self.copies.iter().filter(|copy| copy.is_running()) {
            assert_eq!(copy.stop().await, Some(0));
        }
        self.spawn();
        self.await_read_of_servers().await;
    }

    async fn inject(&mut self, fault: Fault) {
        self.cause(fault).await;
    }

    async fn clear_faults(&mut self) {
        self.crash_at_write = None;
        self.break_at_write = None;
        self.restore_link();
        self.hetzner().clear_faults();
    }

    async fn pass(&mut self, time: Duration) {
        if time == Self::ROUND {
            // Until then, silence is no sign of rest.
            tokio::time::sleep_until(self.ledger_retried_by.into()).await;
            self.await_read_of_servers().await;
            // A round also has to outlast the periods and graces in `TIMINGS` that are a second
            // long.
            tokio::time::sleep(shortened(time)).await;
            self.await_read_of_servers().await;
        } else {
            let end = Instant::now() + shortened(time);
            while Instant::now() < end {
                tokio::time::sleep(POLL).await;
                self.spring_traps();
            }
        }
        assert!(
            self.copies.last().is_some_and(Daemon::is_running),
            "hccmd has ended by itself"
        );
    }

    async fn skip_to_hourly_reads(&mut self) {
        self.start().await;
    }

    async fn await_leader(&mut self) {
        self.await_read_of_servers().await;
    }

    async fn outlast_ledger_poll(&mut self) {
        self.await_read_of_servers().await;
        tokio::time::sleep(LEDGER_POLL).await;
    }

    async fn outlast_move_grace(&mut self) {
        self.settings
            .push(("load_balancers.move_grace", "1".into()));
        self.start().await;
    }

    async fn outlast_patience_with_helpers(&mut self) {
        tokio::time::sleep(PATIENCE_WITH_HELPERS).await;
    }

    async fn complaints(&mut self) -> Complaints {
        let events = self
            .world
            .kube
            .list("/api/v1/events?fieldSelector=type=Warning")
            .await;
        let mut is_unready = false;
        for copy in self.copies.iter().filter(|copy| copy.is_running()) {
            is_unready |= copy.http_get("/readyz").await.0 != 200;
        }
        let warned = events
            .iter()
            .map(|event| text(&event["involvedObject"]["uid"]).to_owned())
            .collect();
        Complaints { warned, is_unready }
    }

    fn take_writes(&mut self) -> Writes {
        self.unreported_writes()
    }
}
