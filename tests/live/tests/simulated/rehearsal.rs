//! The real program against a simulator whose servers run its backend, all on loopback.

use std::collections::BTreeMap;
use std::fmt;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hetzner_simulator::{Behaviour, DataPlane, Options, Simulator, TrafficSwitches};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::sleep;

use crate::gateway;

const BACKEND: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/backend.py");
const KINDS: [&str; 7] = [
    "firewalls",
    "floating_ips",
    "servers",
    "load_balancers",
    "networks",
    "certificates",
    "primary_ips",
];
const PAUSE: Duration = Duration::from_millis(100);

pub struct Rehearsal {
    pub hetzner: Simulator,
    behaviour: Behaviour,
}

pub struct Run {
    pub has_passed: bool,
    pub table: String,
    pub log: String,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.log, self.table)
    }
}

impl Rehearsal {
    pub async fn plain() -> Self {
        Self::new(Behaviour::default(), TrafficSwitches::default()).await
    }

    pub async fn new(behaviour: Behaviour, switches: TrafficSwitches) -> Self {
        // Addresses follow from ids, so each simulator needs its own.
        static NEXT_ID: AtomicU64 = AtomicU64::new(1001);
        let options = Options {
            first_id: NEXT_ID.fetch_add(100, Ordering::Relaxed),
            action_time: Duration::from_millis(300),
            loopback_addresses: true,
            data_plane: Some(DataPlane {
                check_second: Duration::from_millis(250),
                switches,
                ..DataPlane::default()
            }),
            behaviour: behaviour.clone(),
            ..Options::default()
        };
        let hetzner = Simulator::start(options).await.unwrap();
        Self { hetzner, behaviour }
    }

    pub async fn run(&self, arguments: &[&str], answer: &str) -> Run {
        let mut child = self.spawn(arguments);
        let mut input = child.stdin.take().unwrap();
        // It may have ended without asking.
        let _ = input.write_all(answer.as_bytes()).await;
        drop(input);
        tokio::select! {
            run = self.finish(child) => run,
            () = self.boot_servers() => unreachable!(),
            () = self.deliver_floating_ips() => unreachable!(),
        }
    }

    /// Signals it once its load balancer exists, and again while it cleans up.
    pub async fn interrupt_with(&self, signal: Signal) -> Run {
        let child = self.spawn(&["--yes"]);
        let pid = Pid::from_raw(child.id().unwrap().cast_signed());
        rig::eventually("a load balancer is made", async || {
            !self.made("/load_balancers").is_empty()
        })
        .await;
        kill(pid, signal).unwrap();
        if signal != Signal::SIGKILL {
            let is_deleting = async || {
                self.hetzner
                    .writes()
                    .iter()
                    .any(|write| write.method == "DELETE")
            };
            rig::eventually("the cleanup has begun", is_deleting).await;
            kill(pid, signal).unwrap();
        }
        self.finish(child).await
    }

    /// The bodies of the creations that were accepted.
    pub fn made(&self, path: &str) -> Vec<Value> {
        let writes = self.hetzner.writes().into_iter();
        let accepted = writes.filter(|write| write.path == path && write.status == 201);
        accepted.map(|write| write.body).collect()
    }

    pub fn assert_all_was_labelled(&self) {
        for body in KINDS.iter().flat_map(|kind| self.made(&format!("/{kind}"))) {
            let labels = &body["labels"];
            assert!(
                labels["hccmd-live"] == "true" || labels["hccmd/cluster"] == "hccmd-live",
                "{body}"
            );
        }
    }

    /// The kinds that the project still has something of.
    pub fn left(&self) -> Vec<&'static str> {
        KINDS
            .into_iter()
            .filter(|kind| !self.list(kind).is_empty())
            .collect()
    }

    fn list(&self, kind: &str) -> Vec<Value> {
        let page = self.hetzner.call("GET", &format!("/{kind}"), Value::Null);
        page.unwrap()[kind].as_array().unwrap().clone()
    }

    fn spawn(&self, arguments: &[&str]) -> Child {
        Command::new(env!("CARGO_BIN_EXE_live"))
            .args(["--endpoint", &self.hetzner.cloud_url()])
            .args(arguments)
            .env("HCLOUD_TOKEN", self.hetzner.token())
            .env("HCLOUD_READ_ONLY_TOKEN", self.hetzner.read_only_token())
            .env("NO_PROXY", "127.0.0.0/8")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    async fn finish(&self, child: Child) -> Run {
        let output = child.wait_with_output().await.unwrap();
        let run = Run {
            has_passed: output.status.success(),
            table: String::from_utf8(output.stdout).unwrap(),
            log: String::from_utf8(output.stderr).unwrap(),
        };
        for token in [self.hetzner.token(), self.hetzner.read_only_token()] {
            assert!(!run.to_string().contains(&token), "{run}");
        }
        run
    }

    /// Stands in for cloud-init, with the simulator's metadata service for the one that the user
    /// data names.
    async fn boot_servers(&self) {
        let mut running = BTreeMap::new();
        loop {
            for server in self.list("servers") {
                let id = server["id"].as_u64().unwrap();
                if server["public_net"]["ipv4"].is_null() {
                    self.hetzner.set_metadata_host(id);
                }
                if let Some(address) = self.hetzner.loopback_of(id) {
                    running
                        .entry(id)
                        .or_insert_with(|| self.boot(id, &address.to_string()));
                }
            }
            sleep(PAUSE).await;
        }
    }

    /// The first server is the one that has them all.
    async fn deliver_floating_ips(&self) {
        while self.made("/servers").is_empty() {
            sleep(PAUSE).await;
        }
        let first = &self.made("/servers")[0];
        let addresses = gateway::added_addresses(first["user_data"].as_str().unwrap());
        let serve = |(address, _)| {
            gateway::serve(&self.hetzner, &self.behaviour, address, |id| {
                self.user_data(id)
            })
        };
        futures::future::join_all(addresses.into_iter().map(serve)).await;
    }

    /// Empty for a server that is gone, or that the run did not make.
    fn user_data(&self, id: u64) -> String {
        let servers = self.list("servers");
        let name = servers
            .iter()
            .find(|one| one["id"] == id)
            .map(|one| &one["name"]);
        let made = self.made("/servers");
        let body = made.iter().find(|body| Some(&body["name"]) == name);
        body.map_or("", |body| body["user_data"].as_str().unwrap())
            .to_owned()
    }

    fn boot(&self, id: u64, address: &str) -> Child {
        let script = std::fs::read_to_string(BACKEND).unwrap();
        for server in self.made("/servers") {
            assert!(server["user_data"].as_str().unwrap().contains(&script));
        }
        let user_data = self.user_data(id);
        let command = user_data.lines().last().unwrap_or_default();
        let watched = command
            .split_whitespace()
            .skip_while(|word| !word.starts_with("http:"));
        let watched = watched
            .skip(1)
            .map(|word| gateway::on_loopback(word.parse().unwrap()).to_string());
        let metadata = format!("{}/hetzner/v1/metadata", self.hetzner.metadata_url());
        Command::new("python3")
            .args([BACKEND, address, &metadata])
            .args(watched)
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("python3 is needed")
    }
}
