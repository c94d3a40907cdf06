//! As much of Kubernetes as hccmd relies on: UIDs, versions, finalizers, preconditions and backups.

use std::{collections::BTreeMap, time::Duration};

use campaign::{Kind, MAX_ANNOTATION_BYTES, key_of, list};
use hccmd::{Labels, model::kubernetes::service::API_SERVICE};
use jiff::Timestamp;
use kube::runtime::watcher::Event;
use serde_json::{Value as Json, json};

use super::requests::refusal;

/// The ledger's.
#[derive(Clone, Default, PartialEq)]
pub struct Lease {
    pub uid: u64,
    pub version: u64,
    pub annotations: Labels,
}

#[derive(Clone, Default)]
pub struct Etcd {
    objects: BTreeMap<(Kind, String), Json>,
    version: u64,
    pub lease: Option<Lease>,
}

#[derive(Default)]
pub struct ApiServer {
    pub etcd: Etcd,
    /// Unlike the version, these never go back.
    writes: u64,
    leases_made: u64,
    node_ports_taken: u16,
    /// Changes that no watch has been given yet.
    pub changes: Vec<(Kind, Event<Json>)>,
}

impl ApiServer {
    pub fn new(now: Timestamp) -> Self {
        let mut server = Self::default();
        let (namespace, name) = API_SERVICE.split_once('/').unwrap();
        server.create(
            Kind::Service,
            json!({"metadata": {"namespace": namespace, "name": name}}),
            now,
        );
        server
    }

    pub fn get(&self, kind: Kind, key: &str) -> Option<&Json> {
        self.etcd.objects.get(&(kind, key.into()))
    }

    pub fn list(&self, kind: Kind) -> Vec<Json> {
        self.etcd
            .objects
            .iter()
            .filter(|((own, _), _)| *own == kind)
            .map(|(_, object)| object.clone())
            .collect()
    }

    pub fn create(&mut self, kind: Kind, manifest: Json, now: Timestamp) -> Option<Json> {
        if self.get(kind, &key_of(&manifest)).is_some() {
            return None;
        }
        let mut object = Json::Null;
        merge(&mut object, &manifest);
        object["metadata"]["uid"] =
            json!(format!("{:08}-0000-4000-8000-000000000000", self.writes));
        // A Node that fails in its first minute looks, after a restart, as if it had never been Ready.
        let age = Duration::from_secs(if kind == Kind::Node { 3600 } else { 0 });
        let created = now - age;
        object["metadata"]["creationTimestamp"] = json!(created.strftime("%FT%TZ").to_string());
        Some(self.store(kind, object))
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
        Some(if object == *before {
            object
        } else {
            self.store(kind, object)
        })
    }

    pub fn patch(&mut self, kind: Kind, key: &str, patch: &Json) -> Option<Json> {
        self.edit(kind, key, &patch["metadata"], |object| merge(object, patch))
    }

    /// A strategic merge patch of one condition.
    pub fn patch_condition(&mut self, kind: Kind, key: &str, patch: &Json) -> Option<Json> {
        let mut condition = patch["status"]["conditions"][0].clone();
        // hccmd's come from the real clock, and a seed must replay.
        if condition["type"] != "Ready" {
            condition
                .as_object_mut()?
                .retain(|field, _| !field.ends_with("Time"));
        }
        self.edit(kind, key, &patch["metadata"], |object| {
            let others = list(&object["status"]["conditions"])
                .iter()
                .filter(|one| one["type"] != condition["type"]);
            let own = Some(&condition).filter(|condition| condition["$patch"] != "delete");
            object["status"]["conditions"] = others.chain(own).cloned().collect();
        })
    }

    pub fn delete(&mut self, kind: Kind, key: &str, pins: &Json) -> Option<Json> {
        self.edit(kind, key, pins, |object| {
            object["metadata"]["deletionTimestamp"] =
                object["metadata"]["creationTimestamp"].clone();
            merge(
                object,
                &json!({"metadata": {"deletionGracePeriodSeconds": null}}),
            );
        })
    }

    pub fn terminate_pod(&mut self, key: &str, now: Timestamp) {
        self.edit(Kind::Pod, key, &Json::Null, |pod| {
            if pod["metadata"]["deletionTimestamp"].is_null() {
                let grace = pod["spec"]["terminationGracePeriodSeconds"]
                    .as_u64()
                    .unwrap();
                let end = now + Duration::from_secs(grace);
                pod["metadata"]["deletionTimestamp"] = json!(end.strftime("%FT%TZ").to_string());
                pod["metadata"]["deletionGracePeriodSeconds"] = json!(grace);
            }
        });
    }

    /// Creates or replaces it, unless its UID and version are no longer the `known` ones.
    pub fn put_lease(
        &mut self,
        known: Option<(u64, u64)>,
        annotations: Labels,
    ) -> kube::Result<&Lease> {
        if self
            .etcd
            .lease
            .as_ref()
            .map(|lease| (lease.uid, lease.version))
            != known
        {
            return Err(refusal(409, "Conflict"));
        }
        let size: usize = annotations
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum();
        if size > MAX_ANNOTATION_BYTES {
            return Err(refusal(422, "metadata.annotations: Too long"));
        }
        self.leases_made += u64::from(known.is_none());
        let (uid, version) = known.unwrap_or((self.leases_made, 0));
        Ok(self.etcd.lease.insert(Lease {
            uid,
            version: version + 1,
            annotations,
        }))
    }

    fn allocate_node_ports(&mut self, spec: &mut Json) {
        let checks_health =
            spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local";
        if !checks_health {
            merge(spec, &json!({"healthCheckNodePort": null}));
        } else if spec["healthCheckNodePort"].is_null() {
            spec["healthCheckNodePort"] = self.next_node_port();
        }
        if spec["type"] == "LoadBalancer" || spec["type"] == "NodePort" {
            for port in spec["ports"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .filter(|port| port["nodePort"] == 0)
            {
                port["nodePort"] = self.next_node_port();
            }
        }
    }

    fn next_node_port(&mut self) -> Json {
        self.node_ports_taken += 1;
        json!(30_000 + self.node_ports_taken)
    }

    fn pinned(&self, kind: Kind, key: &str, pins: &Json) -> Option<&Json> {
        let holds =
            |object: &Json, pin: &str| pins[pin].is_null() || pins[pin] == object["metadata"][pin];
        self.get(kind, key)
            .filter(|object| holds(object, "uid") && holds(object, "resourceVersion"))
    }

    fn store(&mut self, kind: Kind, mut object: Json) -> Json {
        self.writes += 1;
        self.etcd.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.etcd.version.to_string());
        if kind == Kind::Service {
            default_protocols(&mut object["spec"]);
            self.allocate_node_ports(&mut object["spec"]);
        }
        let key = (kind, key_of(&object));
        let metadata = &object["metadata"];
        let is_held = !list(&metadata["finalizers"]).is_empty()
            || !metadata["deletionGracePeriodSeconds"].is_null();
        if metadata["deletionTimestamp"].is_string() && !is_held {
            self.etcd.objects.remove(&key);
            self.changes.push((kind, Event::Delete(object.clone())));
        } else {
            self.etcd.objects.insert(key, object.clone());
            self.changes.push((kind, Event::Apply(object.clone())));
        }
        object
    }
}

fn default_protocols(spec: &mut Json) {
    let ports = spec
        .get_mut("ports")
        .and_then(Json::as_array_mut)
        .into_iter()
        .flatten();
    ports
        .filter(|port| port["protocol"].is_null())
        .for_each(|port| port["protocol"] = json!("TCP"));
}

fn merge(target: &mut Json, patch: &Json) {
    let Json::Object(fields) = patch else {
        return target.clone_from(patch);
    };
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
