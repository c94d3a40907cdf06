//! Firewalls. What a change takes away is gone as it starts, and what it allows comes as it ends.

mod rules;

use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

pub use self::rules::Rule;
use super::fields::Fields;
use super::labels::Selector;
use super::project::Kind;
use super::{Call, Identity, Project, Server};
use crate::EffectsShow;
use crate::error::{ApiError, Result};

/// In milliseconds, as logged against the live API.
const APPLY_TIME: Range<u64> = 4000..5000;
const PER_PROJECT: usize = 50;
const PER_SERVER: usize = 5;

pub struct Firewall {
    pub identity: Identity,
    shown: State,
    in_force: State,
}

#[derive(Clone, Default)]
struct State {
    rules: Vec<Rule>,
    places: Vec<Place>,
}

#[derive(Clone, PartialEq)]
enum Place {
    Server(u64),
    Selector(String),
}

impl Firewall {
    pub fn render(&self, project: &Project) -> Value {
        let resource = |id: u64| json!({"type": "server", "server": {"id": id}});
        let place = |place: &Place| match place {
            Place::Server(id) => project.servers.contains_key(id).then(|| resource(*id)),
            Place::Selector(text) => {
                let reached = project.servers.values().filter(|server| {
                    place.selects(server)
                        && project.firewalls_of(server).contains(&self.identity.id)
                });
                let reached: Value = reached.map(|server| resource(server.identity.id)).collect();
                Some(
                    json!({"type": "label_selector", "label_selector": {"selector": text}, "applied_to_resources": reached}),
                )
            }
        };
        self.identity.render(json!({
            "rules": self.shown.rules.iter().map(Rule::render).collect::<Value>(),
            "applied_to": self.shown.places.iter().filter_map(place).collect::<Value>(),
        }))
    }
}

impl Place {
    fn selects(&self, server: &Server) -> bool {
        let Self::Selector(text) = self else {
            return false;
        };
        is_public(server)
            && Selector::parse(text).is_some_and(|one| one.matches(&server.identity.labels))
    }

    fn from_request(body: &Fields) -> Result<Self> {
        let kinds = ["server", "label_selector"];
        let kind = body.required("type", |body, key| body.one_of(key, &kinds))?;
        let inner = body.required(kind, Fields::object)?;
        if kind == "server" {
            return inner.required("id", Fields::id).map(Self::Server);
        }
        let text = inner.required("selector", Fields::string)?;
        Selector::parse(text).ok_or_else(|| inner.invalid("selector", "is malformed"))?;
        Ok(Self::Selector(text.into()))
    }
}

fn is_public(server: &Server) -> bool {
    server.ipv4.is_some() || server.ipv6.is_some()
}

impl Project {
    /// As the API shows them.
    pub fn firewalls_of(&self, server: &Server) -> Vec<u64> {
        self.reaching(server, |firewall| &firewall.shown)
    }

    /// What gets through to a server now. `None` if it has no firewall.
    pub fn rules_in_force(&self, server: &Server) -> Option<Vec<&Rule>> {
        let ids = self.reaching(server, |firewall| &firewall.in_force);
        let rules = ids.iter().flat_map(|id| &self.firewalls[id].in_force.rules);
        (!ids.is_empty()).then(|| rules.collect())
    }

    /// A selector silently skips a server that has five.
    fn reaching(&self, server: &Server, state: fn(&Firewall) -> &State) -> Vec<u64> {
        let direct = Place::Server(server.identity.id);
        let mut all = Vec::new();
        for (&id, firewall) in &self.firewalls {
            let places = &state(firewall).places;
            if places.contains(&direct) {
                all.insert(0, id);
            } else if places.iter().any(|place| place.selects(server)) {
                all.push(id);
            }
        }
        all.truncate(PER_SERVER);
        all
    }
}

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    let id = identity.id;
    if call.project.firewalls.len() >= PER_PROJECT {
        return Err(ApiError::limit_exceeded("firewalls"));
    }
    let mut state = State {
        rules: rules::from_request(body, call.options.behaviour.firewall_limit)?,
        places: Vec::new(),
    };
    add_places(call.project, &mut state, body)?;
    let firewall = Firewall {
        identity,
        shown: state.clone(),
        in_force: State::default(),
    };
    let rendered = firewall.render(call.project);
    if call.lands() {
        call.project.firewalls.insert(id, firewall);
    }
    let applied = state.places.len();
    let actions = change(call, id, state, "set_firewall_rules", applied);
    Ok(json!({"firewall": rendered, "actions": actions}))
}

/// One that only a selector applies can be deleted.
pub fn delete(call: &mut Call, id: u64) -> Result<()> {
    let project = &mut *call.project;
    let is_on =
        |place: &Place| matches!(place, Place::Server(id) if project.servers.contains_key(id));
    if project.firewalls[&id].shown.places.iter().any(is_on) {
        return Err(ApiError::refused(
            "resource_in_use",
            "the firewall is still applied",
        ));
    }
    project.firewalls.remove(&id);
    Ok(())
}

/// Returns a list of actions.
pub fn act(call: &mut Call, id: u64, name: &str, body: &Fields) -> Result<Value> {
    let mut state = call.project.firewalls[&id].shown.clone();
    let before = state.places.len();
    let (command, further) = match name {
        "set_rules" => {
            state.rules = rules::from_request(body, call.options.behaviour.firewall_limit)?;
            ("set_firewall_rules", before)
        }
        "apply_to_resources" => {
            add_places(call.project, &mut state, body)?;
            (
                "apply_firewall",
                (state.places.len() - before).saturating_sub(1),
            )
        }
        "remove_from_resources" => {
            remove_places(call.project, &mut state, body)?;
            ("remove_firewall", 0)
        }
        _ => return Err(ApiError::not_found("action")),
    };
    Ok(change(call, id, state, command, further))
}

fn add_places(project: &Project, state: &mut State, body: &Fields) -> Result<()> {
    for entry in body.objects("apply_to")? {
        let place = Place::from_request(&entry)?;
        if state.places.contains(&place) {
            return Err(ApiError::refused(
                "firewall_already_applied",
                "it is applied already",
            ));
        }
        if let Place::Server(id) = place {
            let server = project.servers.get(&id).ok_or_else(resource_not_found)?;
            if !is_public(server) {
                let message = "the server has no public interface";
                return Err(ApiError::refused("private_net_only_server", message));
            }
            if project.firewalls_of(server).len() >= PER_SERVER {
                return Err(ApiError::limit_exceeded("firewalls_per_server"));
            }
        }
        state.places.push(place);
    }
    Ok(())
}

fn remove_places(project: &Project, state: &mut State, body: &Fields) -> Result<()> {
    for entry in body.objects("remove_from")? {
        let place = Place::from_request(&entry)?;
        let server = match place {
            Place::Server(id) => Some(project.servers.get(&id).ok_or_else(resource_not_found)?),
            Place::Selector(_) => None,
        };
        if state.places.contains(&place) {
            state.places.retain(|other| *other != place);
        } else if server.is_some_and(|server| state.places.iter().any(|one| one.selects(server))) {
            let message = "a label selector applies it";
            return Err(ApiError::refused(
                "firewall_managed_by_label_selector",
                message,
            ));
        } else {
            return Err(resource_not_found());
        }
    }
    Ok(())
}

fn resource_not_found() -> ApiError {
    ApiError::new(
        404,
        "firewall_resource_not_found",
        "the resource was not found",
    )
}

/// With `further` actions that carry it to the servers. Only the last ends with it in force.
fn change(call: &mut Call, id: u64, state: State, command: &str, further: usize) -> Value {
    let shows_now = call.options.behaviour.effects_show == EffectsShow::AtStart;
    if call.lands()
        && let Some(firewall) = call.project.firewalls.get_mut(&id)
    {
        let State { rules, places } = &mut firewall.in_force;
        *rules = rules.iter().map(|rule| rule.within(&state.rules)).collect();
        places.retain(|place| state.places.contains(place));
        if shows_now {
            firewall.shown = state.clone();
        }
    }
    let resource = Kind::Firewall.with_id(id);
    let mut commands = vec![command];
    commands.resize(1 + further, "apply_firewall");
    let mut actions = Vec::new();
    for command in &commands[..further] {
        actions.push(call.schedule(command, resource, Duration::ZERO, Box::new(|_| Ok(()))));
    }
    let arrive = move |project: &mut Project| {
        if let Some(firewall) = project.firewalls.get_mut(&id) {
            firewall.shown = state.clone();
            firewall.in_force = state;
        }
        Ok(())
    };
    let duration = call.options.move_time(APPLY_TIME);
    actions.push(call.schedule(commands[further], resource, duration, Box::new(arrive)));
    actions.into()
}
