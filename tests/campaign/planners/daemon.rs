//! One process's life: the engine's state, with a queue of timed events in place of tasks.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use campaign::{Complaints, Kind, Right};
use hccmd::{
    clients::kubernetes::watch::{Decoded, Intake, map_event},
    config::Settings,
    engine::{
        read::{Failure, Reading},
        state::State,
    },
    model::kubernetes::{
        helper::Slice,
        node::Node,
        pod::{Gate, Pod, Selection},
        service::Service,
        store::{Slim, Store},
    },
    plan::{Snapshot, Source},
};
use kube::runtime::watcher::Event;
use serde_json::Value as Json;

use super::{
    executor::{Run, wire},
    ledger::LedgerStore,
    reads::read,
    watch::Watch,
    world::World,
};

enum Task {
    /// The request is on its way, since this time.
    Read(Source, Instant),
    /// The reply is.
    Reading(Source, Instant, Result<Reading, Failure>),
    Job(Box<Run>),
}

pub struct Daemon {
    /// In the order of [`Kind`].
    pub watches: [Watch; 4],
    intakes: (Intake<Node>, Intake<Service>, Intake<Slice>, Intake<Pod>),
    state: State,
    ledger: LedgerStore,
    /// The pods that are kept, besides those behind a shut gate.
    pod_scope: BTreeSet<Selection>,
    tasks: Vec<(Instant, Task)>,
    read_at: Option<Instant>,
    /// The UIDs of the objects that were told of a job that keeps failing.
    troubled: BTreeSet<String>,
}

impl Daemon {
    pub fn new(settings: Arc<Settings>, world: &mut World) -> Self {
        let [nodes, services] =
            [Kind::Node, Kind::Service].map(|kind| Watch::new(kind, world.now + world.latency()));
        let [pods, slices] = [Kind::Pod, Kind::Slice].map(|kind| Watch::new(kind, world.now));
        let has_robot_login = settings.robot_enabled;
        Self {
            watches: [nodes, services, pods, slices],
            intakes: Default::default(),
            state: State::new(Snapshot {
                now: world.now,
                ..Snapshot::new(settings, has_robot_login)
            }),
            ledger: LedgerStore::open(world),
            pod_scope: BTreeSet::new(),
            tasks: Vec::new(),
            read_at: None,
            troubled: BTreeSet::new(),
        }
    }

    pub fn next_due(&self, world: &World) -> Option<Instant> {
        let timers = self
            .state
            .replan_at()
            .into_iter()
            .chain(self.read_at)
            .chain([self.ledger.look_at]);
        let watches = self.watches.iter().filter_map(|watch| due(watch, world));
        timers
            .chain(watches)
            .chain(self.tasks.iter().map(|task| task.0))
            .min()
    }

    pub fn turn(&mut self, world: &mut World) {
        let now = world.now;
        let is_due = |time: Instant| time <= now;
        if let Some(watch) = self
            .watches
            .iter_mut()
            .find(|watch| due(watch, world).is_some_and(is_due))
        {
            let kind = watch.kind;
            for event in watch.receive(&world.api) {
                if self.observe(kind, event, now) {
                    self.state.outdate_plan(now);
                }
            }
        } else if let Some(index) = self.tasks.iter().position(|(due, _)| is_due(*due)) {
            let (_, task) = self.tasks.remove(index);
            self.advance(task, world);
        } else if is_due(self.ledger.look_at) {
            self.ledger.look(world);
        }
        if std::mem::take(&mut self.ledger.has_news) {
            self.state.outdate_plan(now);
        }
        if self.state.replan_at().is_some_and(is_due) {
            self.replan(world);
        }
        while let Some(job) = self.state.jobs.start_next() {
            self.spawn(Task::Job(Run::new(job).into()), world);
        }
        let (due, next) = self.state.take_due_reads(Duration::ZERO, now);
        due.into_iter()
            .for_each(|source| self.spawn(Task::Read(source, now), world));
        self.read_at = next;
    }

    /// As when a list is refused.
    pub fn go_blind(&mut self, kind: Kind, now: Instant) {
        let snapshot = &mut self.state.snapshot;
        snapshot.objects.nodes.synced &= kind != Kind::Node;
        snapshot.objects.services.synced &= kind != Kind::Service;
        self.watches[kind as usize].stall(now, Duration::ZERO, true);
        self.state.outdate_plan(now);
    }

    /// What the engine would make Events of, and whether it would be ready.
    pub fn complaints(&self, world: &World) -> Complaints {
        let plan = &self.state.plan;
        let standing = plan
            .warnings
            .iter()
            .map(|warning| warning.object.uid.0.clone());
        let is_blind = matches!(world.lost_right, Some(Right::Watch(_)));
        Complaints {
            warned: standing.chain(self.troubled.clone()).collect(),
            is_unready: is_blind || plan.halted.is_some() || plan.ledger_trouble.is_some(),
        }
    }

    fn observe(&mut self, kind: Kind, event: Event<Json>, now: Instant) -> bool {
        let snapshot = &mut self.state.snapshot;
        match kind {
            Kind::Node => store(
                &mut self.intakes.0,
                &mut snapshot.objects.nodes,
                event,
                now,
                |_| true,
            ),
            Kind::Service => store(
                &mut self.intakes.1,
                &mut snapshot.objects.services,
                event,
                now,
                |_| true,
            ),
            Kind::Slice => store(
                &mut self.intakes.2,
                &mut snapshot.objects.slices,
                event,
                now,
                |_| true,
            ),
            Kind::Pod => {
                if matches!(event, Event::InitDone) {
                    snapshot.pod_scope.clone_from(&self.pod_scope);
                }
                let is_selected = |pod: &Pod| {
                    self.pod_scope
                        .iter()
                        .any(|selection| selection.contains(pod))
                };
                store(
                    &mut self.intakes.3,
                    &mut snapshot.objects.pods,
                    event,
                    now,
                    |pod| matches!(pod.gate, Gate::Shut(_)) || is_selected(pod),
                )
            }
        }
    }

    fn spawn(&mut self, task: Task, world: &mut World) {
        let delay = std::mem::take(&mut world.cloud.delay);
        self.tasks.push((world.now + world.latency() + delay, task));
    }

    fn advance(&mut self, task: Task, world: &mut World) {
        match task {
            Task::Read(source, began) => {
                let result = read(world, &source).map_err(|error| Failure::of(&source, &error));
                self.spawn(Task::Reading(source, began, result), world);
            }
            Task::Reading(source, began, result) => {
                self.state.take_reading(source, began, result, world.now)
            }
            Task::Job(run) if run.is_over() => {
                let trouble = self.state.take_report(&run.job, run.report, world.now);
                self.troubled
                    .extend(trouble.into_iter().map(|notice| notice.object.uid.0));
            }
            Task::Job(mut run) => {
                run.take_step(world, &mut self.ledger);
                self.spawn(Task::Job(run), world);
            }
        }
    }

    fn replan(&mut self, world: &mut World) {
        let known = std::mem::take(&mut self.state.plan.warnings);
        self.state
            .replan(world.now, world.wall_clock(), self.ledger.current.clone());
        for warning in self
            .state
            .plan
            .warnings
            .iter()
            .filter(|warning| !known.contains(warning))
        {
            world.trace(|| format!("{}: warning: {}", warning.object, warning.message));
        }
        // A new selection takes a new list.
        if let Some(scope) = self
            .state
            .plan
            .pod_scope
            .as_ref()
            .filter(|scope| **scope != self.pod_scope)
        {
            self.pod_scope.clone_from(scope);
            for kind in [Kind::Pod, Kind::Slice] {
                self.watches[kind as usize].stall(world.now, world.latency(), true);
            }
        }
        self.state.queue_jobs();
    }
}

fn due(watch: &Watch, world: &World) -> Option<Instant> {
    if world.lost_right == Some(Right::Watch(watch.kind)) {
        None
    } else {
        watch.due()
    }
}

fn store<T: Slim>(
    intake: &mut Intake<T>,
    store: &mut Store<T>,
    event: Event<Json>,
    now: Instant,
    matters: impl Fn(&T) -> bool,
) -> bool {
    let event = match event {
        Event::Apply(object) => Event::Apply(wire::<T>(&object)),
        Event::Delete(object) => Event::Delete(wire::<T>(&object)),
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(wire::<T>(&object)),
        Event::InitDone => Event::InitDone,
    };
    intake.take(map_event(event, Decoded::whole), store, now, matters)
}
