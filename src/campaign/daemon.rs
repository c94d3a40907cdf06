//! One process's life: the engine's state, with a queue of timed events in place of tasks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use campaign::Kind;
use kube::runtime::watcher::Event;
use serde_json::Value as Json;

use super::{
    api_server::Watch,
    cloud::Cloud,
    executor::{Lease, Run, wire},
    stage::World,
};
use crate::{
    cluster::{
        ledger::Ledger,
        store::{Slim, Store},
    },
    config::Settings,
    engine::{
        read::{Failure, Reading},
        state::State,
    },
    hetzner::Error,
    plan::{Snapshot, Source},
};

enum Task {
    /// The request is on its way, since this time.
    Read(Source, Instant),
    /// The reply is.
    Reading(Source, Instant, Result<Reading, Failure>),
    Job(Box<Run>),
}

pub struct Daemon {
    pub watches: [Watch; 2],
    state: State,
    lease: Lease,
    /// The version of the Lease that the snapshot's ledger was parsed from.
    parsed: Option<u64>,
    tasks: Vec<(Instant, Task)>,
    read_at: Option<Instant>,
}

impl Daemon {
    pub fn new(settings: Arc<Settings>, world: &mut World) -> Self {
        Self {
            watches: [Kind::Node, Kind::Service].map(|kind| Watch::new(kind, world.now + world.latency())),
            state: State::new(Snapshot { now: world.now, ..Snapshot::new(settings, false) }),
            lease: world.api.lease.clone(),
            parsed: None,
            tasks: Vec::new(),
            read_at: None,
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        let timers = self.state.replan_at().into_iter().chain(self.read_at);
        timers
            .chain(self.watches.iter().filter_map(Watch::due))
            .chain(self.tasks.iter().map(|task| task.0))
            .min()
    }

    pub fn turn(&mut self, world: &mut World) {
        let now = world.now;
        if let Some(index) = self.watches.iter().position(|watch| watch.due().is_some_and(|due| due <= now)) {
            for event in self.watches[index].receive(&world.api) {
                let changed = match index {
                    0 => observe(&mut self.state.snapshot.nodes, event, now),
                    _ => observe(&mut self.state.snapshot.services, event, now),
                };
                if changed {
                    self.state.outdate_plan(now);
                }
            }
        } else if let Some(index) = self.tasks.iter().position(|(due, _)| *due <= now) {
            let (_, task) = self.tasks.remove(index);
            self.advance(task, world);
        }
        if self.state.replan_at().is_some_and(|due| due <= now) {
            self.replan(world);
        }
        while let Some(job) = self.state.jobs.start_next() {
            self.spawn(Task::Job(Run::new(job).into()), world);
        }
        let (due, next) = self.state.take_due_reads(Duration::ZERO, now);
        due.into_iter().for_each(|source| self.spawn(Task::Read(source, now), world));
        self.read_at = next;
    }

    fn spawn(&mut self, task: Task, world: &mut World) {
        let delay = std::mem::take(&mut world.cloud.delay);
        self.tasks.push((world.now + world.latency() + delay, task));
    }

    fn advance(&mut self, task: Task, world: &mut World) {
        match task {
            Task::Read(source, began) => {
                let result = read(&mut world.cloud, &source).map_err(|error| Failure::of(&source, &error));
                self.spawn(Task::Reading(source, began, result), world);
            }
            Task::Reading(source, began, result) => self.state.take_reading(source, began, result, world.now),
            Task::Job(run) if run.is_over() => drop(self.state.take_report(&run.job, run.report, world.now)),
            Task::Job(mut run) => {
                run.take_step(world, &mut self.lease);
                self.spawn(Task::Job(run), world);
            }
        }
    }

    fn replan(&mut self, world: &mut World) {
        let ledger = match self.parsed.replace(self.lease.0) {
            Some(version) if version == self.lease.0 => self.state.snapshot.ledger.clone(),
            _ => Arc::new(Ledger::parse(&self.lease.1).unwrap()),
        };
        let known = std::mem::take(&mut self.state.plan.warnings);
        self.state.replan(world.now, world.wall_clock(), ledger);
        for warning in self.state.plan.warnings.iter().filter(|warning| !known.contains(warning)) {
            world.trace(|| format!("{}: warning: {}", warning.object, warning.message));
        }
        self.state.queue_jobs();
    }
}

fn observe<T: Slim>(store: &mut Store<T>, event: Event<Json>, now: Instant) -> bool {
    let event = match event {
        Event::Apply(object) => Event::Apply(wire::<T>(&object)),
        Event::Delete(object) => Event::Delete(wire::<T>(&object)),
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(wire::<T>(&object)),
        Event::InitDone => Event::InitDone,
    };
    store.observe(event, now, |_| true)
}

fn read(cloud: &mut Cloud, source: &Source) -> Result<Reading, Error> {
    fn then<T: Send + 'static>(value: T, store: impl FnOnce(&mut Snapshot, T) + Send + 'static) -> Reading {
        Box::new(|snapshot| store(snapshot, value))
    }
    Ok(match *source {
        Source::Servers => then(cloud.list()?, |to, all| to.inventory.servers.replace(all)),
        Source::Server(id) => then(cloud.find(id)?, move |to, found| to.inventory.servers.learn(id, found)),
        Source::Networks => then(cloud.list()?, |to, all| to.inventory.networks.replace(all)),
        Source::LoadBalancers => then(cloud.list()?, |to, all| to.inventory.load_balancers.replace(all)),
        Source::LoadBalancer(id) => {
            then(cloud.find(id)?, move |to, found| to.inventory.load_balancers.learn(id, found))
        }
        Source::LoadBalancerTypes => {
            then(cloud.list()?, |to, all| to.inventory.load_balancer_types.replace(all))
        }
        Source::Certificates => then(cloud.list()?, |to, all| to.inventory.certificates.replace(all)),
        Source::Certificate(id) => {
            then(cloud.find(id)?, move |to, found| to.inventory.certificates.learn(id, found))
        }
        Source::Metadata => then((), |_, ()| {}),
        _ => panic!("no history makes hccmd read {source}"),
    })
}
