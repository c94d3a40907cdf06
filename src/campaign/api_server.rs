//! As much of Kubernetes as hccmd relies on: UIDs, versions, finalizers, preconditions and watches.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use campaign::{Kind, key_of, list};
use jiff::Timestamp;
use kube::runtime::watcher::Event;
use serde_json::{Value as Json, json};

use crate::{Labels, cluster::service::API_SERVICE};

#[derive(Default)]
pub struct ApiServer {
    objects: BTreeMap<(Kind, String), Json>,
    version: u64,
    node_ports_taken: u16,
    /// The ledger's version and annotations.
    pub lease: (u64, Labels),
    /// Changes that no watch has been given yet.
    pub changes: Vec<(Kind, Event<Json>)>,
}

impl ApiServer {
    pub fn new(now: Timestamp) -> Self {
        let (mut server, (namespace, name)) = (Self::default(), API_SERVICE.split_once('/').unwrap());
        server.create(Kind::Service, json!({"metadata": {"namespace": namespace, "name": name}}), now);
        server
    }

    pub fn get(&self, kind: Kind, key: &str) -> Option<&Json> {
        self.objects.get(&(kind, key.into()))
    }

    pub fn list(&self, kind: Kind) -> Vec<Json> {
        self.objects.iter().filter(|((own, _), _)| *own == kind).map(|(_, object)| object.clone()).collect()
    }

    pub fn create(&mut self, kind: Kind, mut object: Json, now: Timestamp) -> Json {
        assert!(self.get(kind, &key_of(&object)).is_none(), "{} exists", key_of(&object));
        object["metadata"]["uid"] = json!(format!("{:08}-0000-4000-8000-000000000000", self.version));
        object["metadata"]["creationTimestamp"] = json!(now.strftime("%FT%TZ").to_string());
        self.store(kind, object)
    }

    /// Changes an object, unless it is gone or differs from the UID or version in `pins`.
    pub fn edit(
        &mut self,
        kind: Kind,
        key: &str,
        pins: &Json,
        change: impl FnOnce(&mut Json),
    ) -> Option<Json> {
        let before = self.pinned(kind, key, pins)?;
        let mut object = before.clone();
        change(&mut object);
        if kind == Kind::Service && object["spec"]["type"] != "LoadBalancer" {
            object["status"]["loadBalancer"] = json!({});
        }
        Some(if object == *before { object } else { self.store(kind, object) })
    }

    pub fn patch(&mut self, kind: Kind, key: &str, patch: &Json) -> Option<Json> {
        self.edit(kind, key, &patch["metadata"], |object| merge(object, patch))
    }

    /// A strategic merge patch of one condition.
    pub fn patch_condition(&mut self, kind: Kind, key: &str, patch: &Json) -> Option<Json> {
        let mut condition = patch["status"]["conditions"][0].clone();
        // They come from the real clock, and a seed must replay.
        condition.as_object_mut()?.retain(|field, _| !field.ends_with("Time"));
        self.edit(kind, key, &patch["metadata"], |object| {
            let others =
                list(&object["status"]["conditions"]).iter().filter(|one| one["type"] != condition["type"]);
            let own = Some(&condition).filter(|condition| condition["$patch"] != "delete");
            object["status"]["conditions"] = others.chain(own).cloned().collect();
        })
    }

    pub fn delete(&mut self, kind: Kind, key: &str, pins: &Json) -> Option<Json> {
        self.edit(kind, key, pins, |object| {
            object["metadata"]["deletionTimestamp"] = object["metadata"]["creationTimestamp"].clone();
        })
    }

    fn pinned(&self, kind: Kind, key: &str, pins: &Json) -> Option<&Json> {
        let holds = |object: &Json, pin: &str| pins[pin].is_null() || pins[pin] == object["metadata"][pin];
        self.get(kind, key).filter(|object| holds(object, "uid") && holds(object, "resourceVersion"))
    }

    fn store(&mut self, kind: Kind, mut object: Json) -> Json {
        self.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        if object["spec"]["type"] == "LoadBalancer" {
            for port in object["spec"]["ports"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .filter(|port| port["nodePort"] == 0)
            {
                self.node_ports_taken += 1;
                port["nodePort"] = json!(30_000 + self.node_ports_taken);
            }
        }
        let (key, metadata) = ((kind, key_of(&object)), &object["metadata"]);
        if metadata["deletionTimestamp"].is_string() && list(&metadata["finalizers"]).is_empty() {
            self.objects.remove(&key);
            self.changes.push((kind, Event::Delete(object.clone())));
        } else {
            self.objects.insert(key, object.clone());
            self.changes.push((kind, Event::Apply(object.clone())));
        }
        object
    }
}

fn merge(target: &mut Json, patch: &Json) {
    let Json::Object(fields) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in fields {
        match value {
            Json::Null => drop(target.as_object_mut().unwrap().remove(key)),
            _ => merge(&mut target[key], value),
        }
    }
}

/// One kind's events on their way to hccmd.
pub struct Watch {
    kind: Kind,
    queue: VecDeque<(Instant, Event<Json>)>,
    silent_until: Instant,
    must_list: bool,
}

impl Watch {
    pub fn new(kind: Kind, now: Instant) -> Self {
        Self { kind, queue: VecDeque::new(), silent_until: now, must_list: true }
    }

    pub fn send(&mut self, event: Event<Json>, arrival: Instant) {
        self.queue.push_back((arrival, event));
    }

    pub fn stall(&mut self, now: Instant, lasts: Duration, relists: bool) {
        self.silent_until = self.silent_until.max(now + lasts);
        self.must_list |= relists;
    }

    pub fn resume(&mut self, now: Instant) {
        self.silent_until = now;
    }

    pub fn due(&self) -> Option<Instant> {
        let next = self.queue.front().map(|(arrival, _)| self.silent_until.max(*arrival));
        if self.must_list { Some(self.silent_until) } else { next }
    }

    pub fn receive(&mut self, server: &ApiServer) -> Vec<Event<Json>> {
        if !std::mem::take(&mut self.must_list) {
            return self.queue.pop_front().map(|(_, event)| event).into_iter().collect();
        }
        self.queue.clear();
        let listed = server.list(self.kind).into_iter().map(Event::InitApply);
        [Event::Init].into_iter().chain(listed).chain([Event::InitDone]).collect()
    }
}
