//! Carries out a job as `engine::apply` does, one step at a time.

use std::collections::HashMap;

use campaign::{Kind, Right};
use hccmd::{
    Labels,
    engine::apply::Report,
    model::{
        hetzner::LoadBalancer,
        kubernetes::{
            ObjectRef, Uid,
            condition::Warning,
            helper::{Existing, HelperChange, service_json, slice_json},
            node::{Node, NodeChange, condition_patch},
            service::Service,
            store::{Slim, Update},
        },
    },
    plan::{Check, Job, Outcome, Step},
};
use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::{ledger::LedgerStore, world::World};

pub struct Run {
    pub job: Job,
    next_step: usize,
    versions: HashMap<Uid, String>,
    pub report: Report,
}

const OUTDATED: &str = "the object has changed";

pub fn wire<T: Slim>(object: &Json) -> T::Wire {
    serde::Deserialize::deserialize(object).unwrap()
}

impl Run {
    pub fn new(job: Job) -> Self {
        Self {
            job,
            next_step: 0,
            versions: HashMap::new(),
            report: Report::default(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.next_step == self.job.steps.len()
    }

    pub fn take_step(&mut self, world: &mut World, ledger: &mut LedgerStore) {
        let step = self.job.steps[self.next_step].clone();
        self.next_step += 1;
        let result = self.step(&step, world, ledger);
        if !matches!(step, Step::Announce(_)) {
            world.trace(|| format!("{}: {}: {result:?}", self.job.subject, summary(&step)));
        }
        if let Err(cause) = result {
            self.next_step = self.job.steps.len();
            let was_refused = matches!(
                self.report.writes.last(),
                Some((_, Outcome::Refused { .. }))
            );
            if cause != OUTDATED {
                self.report.trouble = self.job.trouble(&step, &cause);
            }
            self.report.failure = Some(cause).filter(|_| !was_refused);
        }
    }

    fn step(
        &mut self,
        step: &Step,
        world: &mut World,
        ledger: &mut LedgerStore,
    ) -> Result<(), String> {
        match step {
            Step::Hetzner(write) => {
                world.count_write();
                let result = world.cloud.write(write);
                self.report.writes.push((
                    write.clone(),
                    result
                        .as_ref()
                        .map_or_else(Outcome::from, |()| Outcome::Done),
                ));
                result.map_err(|error| error.to_string())?;
            }
            Step::Node(node, version, change) => self.change_node(world, node, version, change)?,
            Step::Service(service, version, change) => {
                let patch = self.pinned(change.merge_patch(), service, version);
                let changed =
                    world.write_kubernetes(Right::Write(Kind::Service), change, |api| {
                        api.patch(Kind::Service, &service.key(), &patch)
                    })?;
                let update = Update::of(wire::<Service>(&changed.ok_or(OUTDATED)?));
                self.versions
                    .insert(service.uid.clone(), update.version().into());
                self.report.services.push(update);
            }
            Step::Condition(object, warning) => {
                let kind = if object.namespace.is_some() {
                    Kind::Service
                } else {
                    Kind::Node
                };
                let patch = pin_uid(Warning::patch(warning.as_ref()), object);
                let changed =
                    world.write_kubernetes(Right::Write(kind), &"set the warning", |api| {
                        api.patch_condition(kind, &object.key(), &patch)
                    })?;
                let changed = changed.ok_or(OUTDATED)?;
                if kind == Kind::Node {
                    self.report.nodes.push(updated(&changed));
                } else {
                    self.report.services.push(updated(&changed));
                }
            }
            Step::Record(mark) => ledger.write(world, mark)?,
            Step::Verify(check) => verify(world, check)?.then_some(()).ok_or(OUTDATED)?,
            Step::Announce(_) => {}
            Step::Helper(change) => self.change_helper(world, change)?,
            Step::Gate(pod, change) => {
                let patch = pin_uid(change.patch(), pod);
                let changed =
                    world.write_kubernetes(Right::Write(Kind::Pod), &"set the gate", |api| {
                        api.patch_condition(Kind::Pod, &pod.key(), &patch)
                    })?;
                self.report.pods.push(updated(&changed.ok_or(OUTDATED)?));
            }
        }
        Ok(())
    }

    fn change_helper(&mut self, world: &mut World, change: &HelperChange) -> Result<(), String> {
        let Report {
            services, slices, ..
        } = &mut self.report;
        match change {
            HelperChange::PutService {
                name,
                helping,
                owner,
                ports,
                existing,
            } => {
                let object = service_json(name, helping, owner, ports);
                services.push(put(world, Kind::Service, owner, object, existing.as_ref())?);
            }
            HelperChange::PutSlice {
                name,
                slice,
                helper,
                existing,
            } => {
                let object = slice_json(name, slice, helper);
                slices.push(put(world, Kind::Slice, helper, object, existing.as_ref())?);
            }
            HelperChange::DeleteService(helper) => {
                services.push(delete(world, Kind::Service, helper)?)
            }
            HelperChange::DeleteSlice(slice) => slices.push(delete(world, Kind::Slice, slice)?),
        }
        Ok(())
    }

    fn change_node(
        &mut self,
        world: &mut World,
        node: &ObjectRef,
        version: &str,
        change: &NodeChange,
    ) -> Result<(), String> {
        let name = &node.name;
        let pinned = |patch: Json| self.pinned(patch, node, version);
        let changed =
            world.write_kubernetes(Right::Write(Kind::Node), change, |api| match change {
                NodeChange::Addresses(all) => api.patch(
                    Kind::Node,
                    name,
                    &pinned(json!({"status": {"addresses": all}})),
                ),
                NodeChange::NetworkUnavailable(unavailable) => api.patch_condition(
                    Kind::Node,
                    name,
                    &pin_uid(condition_patch(*unavailable), node),
                ),
                NodeChange::Edit(edit) => api.patch(Kind::Node, name, &pinned(edit.merge_patch())),
                NodeChange::Delete => api.delete(Kind::Node, name, &pinned(json!({}))["metadata"]),
            })?;
        let changed = changed.ok_or(OUTDATED)?;
        let update = match change {
            NodeChange::Delete => Update::deleted(node.clone(), version.into()),
            _ => Update::of(wire::<Node>(&changed)),
        };
        self.versions
            .insert(node.uid.clone(), update.version().into());
        self.report.nodes.push(update);
        Ok(())
    }

    fn pinned(&self, patch: Json, object: &ObjectRef, planned: &str) -> Json {
        let mut patch = pin_uid(patch, object);
        patch["metadata"]["resourceVersion"] = json!(
            self.versions
                .get(&object.uid)
                .map_or(planned, String::as_str)
        );
        patch
    }
}

fn updated<T: Slim>(object: &Json) -> Update<T> {
    Update::of(wire::<T>(object))
}

fn put<T: Slim>(
    world: &mut World,
    kind: Kind,
    neighbour: &ObjectRef,
    mut object: Json,
    existing: Option<&Existing>,
) -> Result<Update<T>, String> {
    object["metadata"]["namespace"] = json!(neighbour.namespace);
    let now = world.wall_clock();
    let Some((seen, version)) = existing else {
        let created = world.write_kubernetes(Right::Write(kind), &"make a helper", |api| {
            api.create(kind, object, now)
        })?;
        return Ok(Update::created(wire::<T>(&created.ok_or(OUTDATED)?)));
    };
    let mut patch = pin_uid(object, seen);
    patch["metadata"]["resourceVersion"] = json!(version);
    let changed = world.write_kubernetes(Right::Write(kind), &"change a helper", |api| {
        api.patch(kind, &seen.key(), &patch)
    })?;
    Ok(updated(&changed.ok_or(OUTDATED)?))
}

fn delete<T: Slim>(world: &mut World, kind: Kind, object: &ObjectRef) -> Result<Update<T>, String> {
    let pins = json!({"uid": object.uid.0});
    let deleted = world.write_kubernetes(Right::Write(kind), &"delete a helper", |api| {
        api.delete(kind, &object.key(), &pins)
    })?;
    deleted.ok_or(OUTDATED)?;
    Ok(Update::deleted(object.clone(), String::new()))
}

fn pin_uid(mut patch: Json, object: &ObjectRef) -> Json {
    patch["metadata"]["uid"] = json!(object.uid.0);
    patch
}

fn summary(step: &Step) -> String {
    match step {
        Step::Record(mark) => {
            let mut written = Labels::new();
            mark.apply(&mut written);
            written.remove("hccmd/format");
            written.pop_first().map_or_else(
                || format!("{mark:?}"),
                |(key, value)| format!("{key}={value}"),
            )
        }
        Step::Verify(Check::LoadBalancerUnchanged(balancer)) => {
            format!("read {} again", balancer.id)
        }
        _ => step.describe().unwrap_or_else(|| format!("{step:?}")),
    }
}

fn verify(world: &mut World, check: &Check) -> Result<bool, String> {
    Ok(match check {
        Check::LoadBalancerUnchanged(planned) => {
            let current = world
                .cloud
                .find::<LoadBalancer>(planned.id)
                .map_err(|error| error.to_string())?;
            current.is_some_and(|current| current.is_configured_as(planned))
        }
        Check::ServiceLeft(service) => {
            let found = world.reach_kubernetes()?.get(Kind::Service, &service.key());
            let same = found.filter(|found| found["metadata"]["uid"] == service.uid.0);
            !same
                .map(wire::<Service>)
                .and_then(Service::slim)
                .is_some_and(|found| found.wants_load_balancer)
        }
        Check::PodRangeUnused { node, range } => {
            let found = world
                .reach_kubernetes()?
                .get(Kind::Node, node)
                .map(wire::<Node>)
                .and_then(Node::slim);
            !found.is_some_and(|found| found.pod_cidrs.contains(&IpNet::V4(*range)))
        }
    })
}
