//! A fresh control plane and simulator for one controller, and the steps that workloads are made
//! of.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, stream};
use hetzner_simulator::{LoggedRequest, Options, ServerSpec};
use rig::{Daemon, NodeSpec, ServiceSpec, World};
use serde_json::Value;
use tokio::time::sleep;

use crate::program::Program;
use crate::watch::Watch;

const LATENCY: Duration = Duration::from_millis(30);
const ACTION_TIME: Duration = Duration::from_secs(1);
/// Longer than any pause within one piece of work: an action, and then the poll that finds it
/// ended.
const SILENCE: Duration = Duration::from_secs(3);
/// No time is taken from polling, so it can be slow.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(900);
const PORTS: [u16; 2] = [80, 443];

pub struct Stage<'a> {
    pub world: World,
    program: &'a Program,
    network: u64,
    has_routes: bool,
    has_robot: bool,
}

/// What one piece of work took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub requests: usize,
}

impl<'a> Stage<'a> {
    pub async fn new(program: &'a Program) -> Result<Self> {
        let options = Options {
            latency: LATENCY,
            action_time: ACTION_TIME,
            load_balancer_quota: 1000,
            ..Options::default()
        };
        let world = World::try_private(program.binary(), options).await?;
        let network = world
            .hetzner
            .add_network("cluster", "10.0.0.0/8", "10.0.0.0/16");
        // An API server is still busy starting for a moment after it says that it is ready.
        sleep(SILENCE).await;
        Ok(Self {
            world,
            program,
            network,
            has_routes: false,
            has_robot: false,
        })
    }

    pub fn with_routes(self) -> Self {
        Self {
            has_routes: true,
            ..self
        }
    }

    pub fn with_robot(self) -> Self {
        Self {
            has_robot: true,
            ..self
        }
    }

    pub fn spawn(&self) -> Daemon {
        let launch = self
            .world
            .hccmd()
            .env("HCLOUD_NETWORK", "cluster")
            .env("HCLOUD_NETWORK_ROUTES_ENABLED", self.has_routes.to_string())
            .env("HCLOUD_LOAD_BALANCERS_LOCATION", "fsn1")
            .env("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "true");
        let launch = if self.has_robot {
            launch.robot()
        } else {
            launch
        };
        self.program.spawn(&self.world, launch)
    }

    pub fn add_server(&self, number: usize) -> u64 {
        let ip = format!("10.0.{}.{}", 1 + number / 250 % 250, 1 + number % 250);
        self.world
            .hetzner
            .add_server(ServerSpec::new(node_name(number)).private_ip(self.network, &ip))
    }

    pub async fn add_node(&self, number: usize) {
        let mut node = NodeSpec::new(&node_name(number));
        if self.has_routes {
            node = node.pod_cidr(&format!("10.244.{}.0/24", number % 256));
        }
        self.world.kube.add_node(node).await;
    }

    /// Registers Nodes, starts the controller, and times it from then until all are initialised.
    pub async fn start_with_nodes(&self, count: usize) -> Result<(Daemon, Cost)> {
        stream::iter(0..count)
            .for_each_concurrent(16, |number| self.add_node(number))
            .await;
        let watch = Watch::initialised_nodes(&self.world, count).await?;
        self.world.clear_requests();
        let started = Instant::now();
        let daemon = self.spawn();
        let finished = supervise(&daemon, watch.finished()).await??;
        let requests = self.settle(&daemon).await?;
        Ok((
            daemon,
            Cost {
                seconds: (finished - started).as_secs_f64(),
                requests: requests.len(),
            },
        ))
    }

    /// Returns once the controller has initialised so many Nodes, and has fallen silent.
    pub async fn start_cluster(&self, nodes: usize) -> Result<Daemon> {
        for number in 0..nodes {
            self.add_server(number);
        }
        Ok(self.start_with_nodes(nodes).await?.0)
    }

    /// Those since they were last taken. A controller that has ended makes none, and must not pass
    /// for a frugal one.
    pub fn requests_of(&self, daemon: &Daemon) -> Result<Vec<LoggedRequest>> {
        ensure!(
            daemon.is_running(),
            "{} ended:\n{}",
            self.program,
            daemon.log()
        );
        Ok(self.world.hetzner.take_requests())
    }

    /// Times new Services until each has its address, and its load balancer's last action has
    /// ended.
    pub async fn serve(
        &self,
        daemon: &Daemon,
        services: Vec<ServiceSpec>,
        targets: usize,
    ) -> Result<Cost> {
        let count = services.len();
        let watch = Watch::published_services(&self.world, count).await?;
        self.world.clear_requests();
        let started = Instant::now();
        stream::iter(services)
            .for_each_concurrent(16, async |one| drop(self.world.kube.add_service(one).await))
            .await;
        let published = supervise(daemon, watch.finished()).await??;
        until(daemon, || self.complete_load_balancers(targets) == count).await?;
        let requests = self.settle(daemon).await?;
        let builds = |request: &LoggedRequest| {
            ["/load_balancers", "/add_service", "/add_target"]
                .iter()
                .any(|end| request.path.ends_with(end))
        };
        let built = last_accepted(requests.iter().filter(|request| builds(request)))? + ACTION_TIME;
        Ok(Cost {
            seconds: (published.max(built) - started).as_secs_f64(),
            requests: requests.len(),
        })
    }

    /// How many have both listeners, and exactly this many targets, all private.
    pub fn complete_load_balancers(&self, targets: usize) -> usize {
        let is_complete = |balancer: &Value| {
            let list = |key: &str| balancer[key].as_array().map_or(&[][..], Vec::as_slice);
            list("services").len() == PORTS.len()
                && list("targets").len() == targets
                && list("targets")
                    .iter()
                    .all(|target| target["use_private_ip"] == true)
        };
        self.world
            .hetzner
            .load_balancers()
            .iter()
            .filter(|balancer| is_complete(balancer))
            .count()
    }

    /// Waits until the controller leaves Hetzner alone. Returns its requests since they were last
    /// cleared.
    pub async fn settle(&self, daemon: &Daemon) -> Result<Vec<LoggedRequest>> {
        let mut requests = Vec::new();
        let mut last_activity = Instant::now();
        until(daemon, || {
            let new = self.world.hetzner.take_requests();
            if !new.is_empty() || self.world.hetzner.running_actions() > 0 {
                last_activity = Instant::now();
            }
            requests.extend(new);
            last_activity.elapsed() >= SILENCE
        })
        .await?;
        ensure!(
            requests.iter().all(|request| request.status != 429),
            "{} ran out of requests",
            self.program
        );
        Ok(requests)
    }
}

pub fn node_name(number: usize) -> String {
    format!("node-{number}")
}

pub fn service_name(number: usize) -> String {
    format!("service-{number}")
}

pub fn service(number: usize) -> ServiceSpec {
    PORTS
        .into_iter()
        .fold(ServiceSpec::new(&service_name(number)), ServiceSpec::port)
}

/// When the simulator accepted the last write among these requests.
pub fn last_accepted<'a>(requests: impl Iterator<Item = &'a LoggedRequest>) -> Result<Instant> {
    let accepted = requests.filter(|request| request.method == "POST" && request.status == 201);
    accepted
        .map(|request| request.at)
        .max()
        .context("no write was accepted")
}

pub async fn until(daemon: &Daemon, mut is_done: impl FnMut() -> bool) -> Result<()> {
    supervise(daemon, async {
        while !is_done() {
            sleep(POLL_INTERVAL).await;
        }
    })
    .await
}

/// Gives up on `work`, with the controller's last words, if the controller ends or takes too long.
pub async fn supervise<T>(daemon: &Daemon, work: impl Future<Output = T>) -> Result<T> {
    let started = Instant::now();
    let failure = async {
        while daemon.is_running() && started.elapsed() < PATIENCE {
            sleep(POLL_INTERVAL).await;
        }
    };
    tokio::select! {
        output = work => Ok(output),
        () = failure => {
            let log = daemon.log();
            let lines: Vec<&str> = log.lines().collect();
            let last_words = lines[lines.len().saturating_sub(20)..].join("\n");
            bail!("the controller had not finished after {:?}:\n{last_words}", started.elapsed())
        }
    }
}
