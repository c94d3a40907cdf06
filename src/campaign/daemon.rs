//! One process's life, as `engine::Engine` leads it, with a queue of timed events in place of tasks.

use std::{
    collections::{BTreeSet, HashSet},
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
        schedule::{Jobs, Reads},
    },
    hetzner::Error,
    plan::{self, Claim, Outcome, Plan, Snapshot, Source},
};

const GAP_BETWEEN_PLANS: Duration = Duration::from_millis(3);

enum Task {
    /// The request is on its way, since this time.
    Read(Source, Instant),
    /// The reply is.
    Reading(Source, Instant, Result<Reading, Error>),
    Job(Box<Run>),
}

pub struct Daemon {
    pub watches: [Watch; 2],
    snapshot: Snapshot,
    plan: Plan,
    jobs: Jobs,
    reads: Reads,
    lease: Lease,
    /// The version of the Lease that the snapshot's ledger was parsed from.
    parsed: Option<u64>,
    tasks: Vec<(Instant, Task)>,
    replan_at: Option<Instant>,
    read_at: Option<Instant>,
}

impl Daemon {
    pub fn new(settings: Arc<Settings>, world: &mut World) -> Self {
        Self {
            watches: [Kind::Node, Kind::Service].map(|kind| Watch::new(kind, world.now + world.latency())),
            snapshot: Snapshot::new(settings, false),
            plan: Plan::default(),
            jobs: Jobs::default(),
            reads: Reads::default(),
            lease: world.api.lease.clone(),
            parsed: None,
            tasks: Vec::new(),
            replan_at: None,
            read_at: None,
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        let timers = [self.replan_at, self.plan.revisit_at, self.read_at].into_iter().flatten();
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
                    0 => observe(&mut self.snapshot.nodes, event, now),
                    _ => observe(&mut self.snapshot.services, event, now),
                };
                if changed {
                    self.outdate_plan(now);
                }
            }
        } else if let Some(index) = self.tasks.iter().position(|(due, _)| *due <= now) {
            let (_, task) = self.tasks.remove(index);
            self.advance(task, world);
        }
        if self.replan_at.into_iter().chain(self.plan.revisit_at).any(|due| due <= now) {
            self.replan(world);
        }
        while let Some(job) = self.jobs.start_next() {
            self.spawn(Task::Job(Run::new(job).into()), world);
        }
        self.read_at = None;
        if self.replan_at.is_none() {
            let (due, next) =
                self.reads.take_due(&self.plan, self.jobs.awaited_sources(), Duration::ZERO, now);
            due.into_iter().for_each(|source| self.spawn(Task::Read(source, now), world));
            self.read_at = next;
        }
    }

    fn spawn(&mut self, task: Task, world: &mut World) {
        let delay = std::mem::take(&mut world.cloud.delay);
        self.tasks.push((world.now + world.latency() + delay, task));
    }

    fn advance(&mut self, task: Task, world: &mut World) {
        match task {
            Task::Read(source, began) => {
                let result = read(&mut world.cloud, &source);
                self.spawn(Task::Reading(source, began, result), world);
            }
            Task::Reading(source, began, result) => self.take_reading(source, began, result, world.now),
            Task::Job(run) if run.is_over() => self.take_report(*run, world.now),
            Task::Job(mut run) => {
                run.take_step(world, &mut self.lease);
                self.spawn(Task::Job(run), world);
            }
        }
    }

    fn outdate_plan(&mut self, now: Instant) {
        self.replan_at.get_or_insert(now + GAP_BETWEEN_PLANS);
    }

    fn replan(&mut self, world: &mut World) {
        let (snapshot, now) = (&mut self.snapshot, world.now);
        let ledger = match self.parsed.replace(self.lease.0) {
            Some(version) if version == self.lease.0 => snapshot.ledger.clone(),
            _ => Arc::new(Ledger::parse(&self.lease.1).unwrap()),
        };
        snapshot.advance(now, world.wall_clock(), ledger);
        let mut plan = plan::plan(snapshot);
        for warning in plan.warnings.iter().filter(|warning| !self.plan.warnings.contains(warning)) {
            world.trace(|| format!("{}: warning: {}", warning.object, warning.message));
        }

        let is_wanted: BTreeSet<&Source> = plan.reads.keys().map(|(source, _)| source).collect();
        snapshot.forget_single_reads(|source| is_wanted.contains(source));
        let planned: HashSet<&Claim> =
            plan.jobs.iter().filter(|job| job.outdates().is_some()).flat_map(|job| &job.claims).collect();
        snapshot.note_at_rest(
            |id| planned.contains(&Claim::LoadBalancer(id)),
            |id| self.jobs.holds(&Claim::LoadBalancer(id)),
        );
        let retry_at = self.jobs.replace_queue(std::mem::take(&mut plan.jobs), now);
        plan.revisit_at = plan.revisit_at.into_iter().chain(retry_at).min();
        (self.plan, self.replan_at) = (plan, None);
    }

    fn take_reading(&mut self, source: Source, began: Instant, result: Result<Reading, Error>, now: Instant) {
        let result = result.map_err(|error| Failure {
            cause: error.to_string(),
            first_pause: Duration::from_millis(500),
            longest_pause: Duration::from_secs(60),
        });
        self.reads.finish(&source, result.as_ref().err(), now);
        match result {
            Ok(reading) => {
                reading(&mut self.snapshot);
                self.snapshot.read_errors.remove(&source);
                self.jobs.settle(&source, began);
                self.snapshot.read_at.insert(source, began);
            }
            Err(failure) => drop(self.snapshot.read_errors.insert(source, failure.cause)),
        }
        self.outdate_plan(now);
    }

    fn take_report(&mut self, run: Run, now: Instant) {
        let snapshot = &mut self.snapshot;
        run.nodes.into_iter().for_each(|update| snapshot.nodes.absorb(update, now));
        run.services.into_iter().for_each(|update| snapshot.services.absorb(update, now));
        for (write, outcome) in run.writes {
            snapshot.writes.record(write, outcome, now);
        }
        self.jobs.finish(&run.job, run.failure.map_or(Outcome::Done, Outcome::Failed), now);
        self.outdate_plan(now);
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
        Source::Metadata => then((), |_, ()| {}),
        _ => panic!("no history makes hccmd read {source}"),
    })
}
