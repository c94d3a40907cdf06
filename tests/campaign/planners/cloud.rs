//! The simulator as the Cloud and Robot clients would report it, faults included.

use std::{sync::Arc, time::Duration};

use campaign::{HetznerFault, HetznerWrite, Project, list};
use hccmd::{
    clients::hetzner::{Error, Request, page_path},
    config::Settings,
    model::hetzner::{Api, Cause, Filter, Item, List, write::Write},
};
use hetzner_simulator::{Effect, Simulator};
use serde_json::{Value as Json, json};

pub struct Cloud {
    simulator: Arc<Simulator>,
    /// The one whose token the process uses.
    pub project: Project,
    /// How long each list is said to be.
    pages: u32,
    /// How many of the next requests to Robot fail.
    pub robot_failures: usize,
    pub faults: Vec<HetznerFault>,
    /// The paths of the resources that an endless action holds.
    pub locked: Vec<String>,
    pub writes: Vec<HetznerWrite>,
    /// How much longer than usual the latest request took.
    pub delay: Duration,
    request_timeout: Duration,
    action_timeout: Duration,
}

impl Cloud {
    pub fn new(simulator: Arc<Simulator>, settings: &Settings, pages: u32) -> Self {
        Self {
            simulator,
            project: Project::Ours,
            pages,
            robot_failures: 0,
            faults: Vec::new(),
            locked: Vec::new(),
            writes: Vec::new(),
            delay: Duration::ZERO,
            request_timeout: settings.request_timeout.0,
            action_timeout: settings.action_timeout.0,
        }
    }

    /// One page holds all that a history makes. In a crowded project it is said to be one of many.
    pub fn list<T: Item>(&mut self, filter: Option<&Filter>) -> Result<List<T>, Error> {
        if T::ABOUT.api != Api::Cloud {
            let items = self.list_at_robot()?;
            return Ok(List { items, pages: 1 });
        }
        let reply = self.send("GET", &page_path::<T>(filter, 1), Json::Null)?;
        let listed = list(&reply[format!("{}s", T::ABOUT.key)]);
        Ok(List {
            items: listed.iter().filter_map(decode).collect(),
            pages: self.pages,
        })
    }

    pub fn find<T: Item>(&mut self, id: T::Id) -> Result<Option<T>, Error> {
        if T::ABOUT.api != Api::Cloud {
            return Ok(self
                .list_at_robot::<T>()?
                .into_iter()
                .find(|item| item.id() == id));
        }
        match self.send("GET", &format!("/{}s/{id}", T::ABOUT.key), Json::Null) {
            Err(error) if error.proves_absence() => Ok(None),
            reply => decode(&reply?[T::ABOUT.key])
                .map(Some)
                .ok_or_else(|| unreadable(200)),
        }
    }

    pub fn write(&mut self, write: &Write) -> Result<(), Error> {
        let Request { method, path, body } = Request::of(write);
        let body = body.unwrap_or_default();
        self.writes.push(HetznerWrite {
            project: self.project,
            method: method.to_string(),
            path: path.clone(),
            body: body.clone(),
        });
        self.send(method.as_str(), &path, body).map(drop)
    }

    fn list_at_robot<T: Item>(&mut self) -> Result<Vec<T>, Error> {
        let robot = self.reach_robot()?;
        let mut items = Vec::new();
        for server in robot.robot_servers() {
            let number = server["server_number"].as_u64().unwrap();
            let reset =
                json!({"server_number": number, "operating_status": robot.robot_power(number)});
            items.extend(decode(&json!({"server": server, "reset": reset})));
        }
        Ok(items)
    }

    fn reach_robot(&mut self) -> Result<&Simulator, Error> {
        if self.robot_failures == 0 {
            return Ok(&self.simulator);
        }
        self.robot_failures -= 1;
        Err(refusal(500, "INTERNAL_ERROR", "injected"))
    }

    fn send(&mut self, method: &str, target: &str, body: Json) -> Result<Json, Error> {
        let path = target.split('?').next().unwrap();
        let is_held = |resource: &String| method != "GET" && resource_of(path) == *resource;
        if self.locked.iter().any(is_held) {
            return Err(refusal(423, "locked", "an action is running"));
        }
        let effect = self.fire(method, path);
        // Nobody waits for a certificate's action.
        let is_awaited = !path.starts_with("/certificates");
        match effect {
            Some(Effect::Error(_, "unauthorized")) => return Err(Error::BadToken),
            Some(Effect::Error(status, code)) => return Err(refusal(status, code, "injected")),
            Some(Effect::Html(status)) => return Err(unreadable(status)),
            Some(Effect::Hang) => {
                self.delay = self.request_timeout;
                return Err(Error::Unreachable("timed out".into()));
            }
            Some(Effect::ActionFails(_)) if !is_awaited => return Ok(Json::Null),
            Some(Effect::ActionFails(code)) => {
                return Err(Error::ActionFailed(cause(code, "injected")));
            }
            _ => {}
        }
        let reply = match self.project {
            Project::Ours => self.simulator.call(method, target, body),
            Project::Twin => self.simulator.call_in_other_project(method, target, body),
        };
        let mut reply = reply.map_err(|error| refusal(error.status, &error.code, &error.message));
        match (effect, &mut reply) {
            (Some(Effect::LoseReply), _) => {
                return Err(Error::Unreachable("connection closed".into()));
            }
            (Some(Effect::Truncate), _) => return Err(unreadable(200)),
            (Some(Effect::Delay(delay)), _) => self.delay = delay,
            (Some(Effect::Rewrite(edit)), Ok(json)) => edit(json),
            (Some(Effect::HideFromList(id)), Ok(json)) => {
                json[&path[1..]]
                    .as_array_mut()
                    .unwrap()
                    .retain(|item| item["id"] != id);
            }
            (Some(Effect::ActionNeverEnds), Ok(json)) if is_awaited => {
                let created = json["load_balancer"]["id"]
                    .as_u64()
                    .or(json["floating_ip"]["id"].as_u64())
                    .or(json["firewall"]["id"].as_u64())
                    .map(|id| format!("{path}/{id}"));
                self.locked
                    .push(created.unwrap_or_else(|| resource_of(path)));
                self.delay = self.action_timeout;
                return Err(Error::ActionOverdue);
            }
            _ => {}
        }
        reply
    }

    /// The oldest fault that matches.
    fn fire(&mut self, method: &str, path: &str) -> Option<Effect> {
        self.faults.retain(|fault| fault.times > 0);
        let matches = |fault: &&mut HetznerFault| {
            ["*", method].contains(&fault.method) && ["*", path].contains(&fault.path)
        };
        for fault in self.faults.iter_mut().filter(matches) {
            if fault.skip == 0 {
                fault.times -= 1;
                return Some(fault.effect);
            }
            fault.skip -= 1;
        }
        None
    }
}

fn resource_of(path: &str) -> String {
    path.split("/actions/").next().unwrap_or(path).into()
}

fn decode<T: Item>(json: &Json) -> Option<T> {
    T::deserialize(json)
        .ok()
        .or_else(|| T::stand_in(&json.to_string()))
}

fn cause(code: &str, message: &str) -> Cause {
    Cause {
        code: code.into(),
        message: message.into(),
    }
}

fn refusal(status: u16, code: &str, message: &str) -> Error {
    Error::Api {
        status,
        cause: cause(code, message),
    }
}

fn unreadable(status: u16) -> Error {
    Error::Unreadable {
        status,
        detail: "it is not the expected JSON".into(),
    }
}
