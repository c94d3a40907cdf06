//! Asynchronous actions, and the locks they hold.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::identity::render_time;
use super::project::{Kind, Resource};
use super::{Call, Project, listing};
use crate::error::{ApiError, Result};
use crate::{BusyCode, EffectsShow};

/// How the action that a call starts will run.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Normal,
    /// Done before the reply, whatever locks exist.
    Immediate,
    Failing(&'static str),
    Stuck,
}

#[derive(Clone, Serialize)]
pub struct Failure {
    code: String,
    message: String,
}

impl Failure {
    pub fn new(code: &str, message: &str) -> Self {
        Self {
            code: code.to_owned(),
            message: message.to_owned(),
        }
    }
}

/// Runs when an action ends. Its resource may be gone by then.
pub type Completion = Box<dyn FnOnce(&mut Project) -> Result<(), Failure> + Send>;

struct Action {
    command: String,
    resource: Resource,
    started: Timestamp,
    finished: Option<Timestamp>,
    failure: Option<Failure>,
}

impl Action {
    fn status(&self) -> &'static str {
        match (self.finished, &self.failure) {
            (None, _) => "running",
            (_, None) => "success",
            (_, Some(_)) => "error",
        }
    }

    fn render(&self, id: u64) -> Value {
        json!({
            "id": id,
            "command": self.command,
            "status": self.status(),
            "progress": if self.finished.is_some() { 100 } else { 0 },
            "started": render_time(self.started),
            "finished": self.finished.map(render_time),
            "resources": [self.resource.render()],
            "error": self.failure,
        })
    }
}

struct Running {
    id: u64,
    resource: Resource,
    since: Instant,
    duration: Duration,
    stuck: bool,
    completion: Completion,
}

#[derive(Default)]
pub struct Actions {
    first_id: u64,
    history: BTreeMap<u64, Action>,
    running: Vec<Running>,
}

impl Actions {
    pub fn new(first_id: u64) -> Self {
        Self {
            first_id,
            ..Self::default()
        }
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn is_running_on(&self, resource: Resource) -> bool {
        self.running
            .iter()
            .any(|running| running.resource == resource)
    }
}

impl Project {
    pub fn finish_due_actions(&mut self) {
        self.finish_actions(|running| {
            !running.stuck && running.since.elapsed() >= running.duration
        });
    }

    pub fn release_stuck_actions(&mut self) {
        self.finish_actions(|running| running.stuck);
    }

    pub fn finish_all_actions(&mut self) {
        self.finish_actions(|_| true);
    }

    fn finish_actions(&mut self, is_over: impl Fn(&Running) -> bool) {
        let over: Vec<Running> = self
            .actions
            .running
            .extract_if(.., |running| is_over(running))
            .collect();
        for running in over {
            let failure = (running.completion)(self).err();
            self.drop_dangling_targets();
            if let Some(action) = self.actions.history.get_mut(&running.id) {
                action.finished = Some(Timestamp::now());
                action.failure = failure;
            }
        }
    }
}

impl Call<'_> {
    pub(super) fn require_idle(&self, resource: Resource) -> Result<()> {
        let behaviour = &self.options.behaviour;
        let locks = |running: &Running| {
            running.resource == resource && (!running.stuck || behaviour.stuck_action_holds_lock)
        };
        if self.pace == Pace::Immediate || !self.project.actions.running.iter().any(locks) {
            return Ok(());
        }
        let kind = resource.kind.name().replace('_', " ");
        Err(match behaviour.busy_code {
            BusyCode::Locked => ApiError::new(
                423,
                "locked",
                format!("an action is already running on this {kind}"),
            ),
            BusyCode::Conflict => ApiError::new(
                409,
                "conflict",
                format!("{kind} has changed during request"),
            ),
        })
    }

    /// Whether this change waits its turn behind the running ones, rather than being refused.
    pub(super) fn queues(&self, resource: Resource, path: &[&str]) -> bool {
        let mut running = self.project.actions.running.iter();
        self.options.behaviour.route_changes_queue
            && matches!(path, ["actions", "add_route" | "delete_route"])
            && !running.any(|other| other.resource == resource && other.stuck)
    }

    /// Whether a resource that this call creates should exist afterwards.
    pub(super) fn lands(&self) -> bool {
        !matches!(self.pace, Pace::Failing(_))
    }

    /// Starts an action whose `change` has been validated, and returns it rendered.
    pub(super) fn start_action(
        &mut self,
        command: &str,
        resource: Resource,
        change: impl FnOnce(&mut Project) + Send + 'static,
    ) -> Value {
        let completion: Completion =
            if self.lands() && self.options.behaviour.effects_show == EffectsShow::AtStart {
                change(self.project);
                self.project.drop_dangling_targets();
                Box::new(|_| Ok(()))
            } else {
                Box::new(|project| {
                    change(project);
                    Ok(())
                })
            };
        let duration = self.time_until_idle(resource) + self.options.action_time;
        self.schedule(command, resource, duration, completion)
    }

    fn time_until_idle(&self, resource: Resource) -> Duration {
        let running = self.project.actions.running.iter();
        let ahead = running.filter(|other| other.resource == resource && !other.stuck);
        let left = ahead.map(|other| other.duration.saturating_sub(other.since.elapsed()));
        left.max().unwrap_or_default()
    }

    /// Starts an action whose outcome is decided when it ends.
    pub(super) fn schedule(
        &mut self,
        command: &str,
        resource: Resource,
        duration: Duration,
        mut completion: Completion,
    ) -> Value {
        if let Pace::Failing(code) = self.pace {
            completion = Box::new(move |_| Err(Failure::new(code, "injected fault")));
        }
        let actions = &mut self.project.actions;
        let id = actions.first_id + actions.history.len() as u64;
        let started = Timestamp::now();
        actions.history.insert(
            id,
            Action {
                command: command.to_owned(),
                resource,
                started,
                finished: None,
                failure: None,
            },
        );
        let stuck = self.pace == Pace::Stuck;
        actions.running.push(Running {
            id,
            resource,
            since: Instant::now(),
            duration,
            stuck,
            completion,
        });
        if self.pace == Pace::Immediate {
            self.project.finish_actions(|running| running.id == id);
        }
        self.project.actions.history[&id].render(id)
    }
}

pub fn get(call: &Call, kind: Option<Kind>, id: u64) -> Result<Value> {
    let action = call.project.actions.history.get(&id);
    let action = action.filter(|action| {
        !call.hidden.contains(&id) && kind.is_none_or(|kind| action.resource.kind == kind)
    });
    Ok(json!({"action": action.ok_or_else(|| ApiError::not_found("action"))?.render(id)}))
}

/// Whether a poll of several actions is refused for one that is unknown.
pub fn poll_fails(call: &Call) -> bool {
    let is_unknown = |id: &&str| id.parse().is_ok_and(|id| get(call, None, id).is_err());
    call.options.behaviour.unknown_action_fails_poll && call.query.all("id").iter().any(is_unknown)
}

pub fn get_many(call: &Call) -> Result<Value> {
    let ids = call.query.all("id");
    if ids.is_empty() {
        return Err(super::removed_endpoint());
    }
    let mut actions = Vec::new();
    for id in ids {
        let id = id
            .parse()
            .map_err(|_| ApiError::invalid("id", "must be an id"))?;
        let is_hidden = call.hidden.contains(&id);
        if !is_hidden && let Some(action) = call.project.actions.history.get(&id) {
            actions.push(action.render(id));
        }
    }
    Ok(json!({"actions": actions}))
}

pub fn list(call: &Call, kind: Kind, resource_id: Option<u64>) -> Result<Value> {
    let wanted = |(id, action): &(&u64, &Action)| {
        action.resource.kind == kind
            && resource_id.is_none_or(|wanted| wanted == action.resource.id)
            && !call.hidden.contains(id)
            && call.query.allows("status", action.status())
            && call.query.allows("id", &id.to_string())
    };
    let history = call.project.actions.history.iter();
    let mut actions: Vec<Value> = history
        .filter(wanted)
        .map(|(&id, action)| action.render(id))
        .collect();
    if call.options.behaviour.newest_first {
        actions.reverse();
    }
    listing::sort_rendered(
        call,
        &mut actions,
        &["id", "command", "status", "started", "finished"],
    )?;
    listing::page(call, "actions", &actions, Value::clone)
}
