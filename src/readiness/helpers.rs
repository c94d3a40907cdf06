//! Brings the helper Services and their slices in line.

use std::collections::{BTreeMap, BTreeSet};

use super::{endpoints::Endpoints, subject::Subject};
use crate::{
    cluster::{
        ObjectRef, Uid,
        helper::{HelperChange, Helping, Role, Slice},
    },
    config::text::join,
    plan::{Claim, Job, Planner, Step},
};

/// The most that the API server takes in one slice.
const SLICE_SIZE: usize = 1000;

fn submit(planner: &mut Planner<'_>, about: &ObjectRef, helping: &Helping, changes: Vec<HelperChange>) {
    let claim = Claim::Helper(helping.owner.clone(), helping.role.word());
    planner.submit(Job::new(
        about.to_string(),
        [claim],
        changes.into_iter().map(|change| Step::Helper(change.into())).collect(),
    ));
}

fn helper_name(owner: &str, role: Role) -> String {
    let name = format!("{owner}-hccmd-{}", role.word());
    match owner.get(..40).filter(|_| name.len() > 63) {
        Some(start) => format!("{start}{:08x}-hccmd-{}", crate::stable_hash(&[owner]) >> 32, role.word()),
        None => name,
    }
}

/// With no endpoints the helper is not wanted. Returns whether it already is as it should be.
pub fn put(
    planner: &mut Planner<'_>,
    subject: &Subject<'_>,
    role: Role,
    endpoints: Option<Endpoints>,
) -> bool {
    let (snapshot, helping, owner) = (planner.snapshot, subject.helping(role), &subject.service.reference);
    let helper = subject.helpers.get(&role);
    let mut slices: BTreeMap<&str, _> = snapshot
        .slices
        .iter()
        .filter(|slice| slice.helping == helping)
        .map(|slice| (slice.name(), slice))
        .collect();
    let mut changes = Vec::new();

    if let Some(endpoints) = endpoints {
        let ports: BTreeMap<u16, u16> =
            subject.ports.keys().map(|&port| (port, subject.node_port(role, port).unwrap_or(0))).collect();
        let is_right = helper.is_some_and(|helper| {
            helper.local_traffic && helper.ports.iter().map(|own| (own.port, own.node_port)).eq(ports.clone())
        });
        if !is_right && subject.is_on {
            let name = helper.map_or_else(|| helper_name(&owner.name, role), |helper| helper.name().into());
            let existing = helper.map(|helper| (helper.reference.clone(), helper.version.clone()));
            changes.push(HelperChange::PutService {
                name,
                helping: helping.clone(),
                owner: owner.clone(),
                ports,
                existing,
            });
        }
        if let Some(helper) = helper {
            let chunks = endpoints.iter().flat_map(|(ports, all)| {
                all.chunks(SLICE_SIZE)
                    .enumerate()
                    .map(move |(number, chunk)| (number, ports.clone(), chunk.to_vec()))
            });
            // An empty slice shows that the helper has been filled, if with nothing.
            for (number, ports, endpoints) in chunks.chain(endpoints.is_empty().then(Default::default)) {
                // Named after its ports, so that no endpoint moves between slices and is in neither for a moment.
                let hash =
                    crate::stable_hash(&[&join(ports.iter().map(|(own, port)| format!("{own}:{port}")))])
                        >> 32;
                let name = format!("{}-{hash:08x}-{number}", helper.name());
                let slice = Slice { helping: helping.clone(), ports, endpoints };
                let existing = slices.remove(name.as_str());
                if existing.is_none_or(|existing| existing.object != slice) {
                    let existing =
                        existing.map(|existing| (existing.reference.clone(), existing.version.clone()));
                    changes.push(HelperChange::PutSlice {
                        name,
                        slice,
                        helper: helper.reference.clone(),
                        existing,
                    });
                }
            }
        }
    } else {
        changes.extend(helper.map(|helper| HelperChange::DeleteService(helper.reference.clone())));
    }
    changes.extend(slices.into_values().map(|slice| HelperChange::DeleteSlice(slice.reference.clone())));
    let is_current = changes.is_empty();
    submit(planner, owner, &helping, changes);
    is_current
}

/// Removes the helpers of Services that are out of zero-downtime mode, or gone.
pub fn remove_unused<'a>(planner: &mut Planner<'_>, subjects: impl Iterator<Item = &'a Subject<'a>>) {
    let (snapshot, in_use) = (planner.snapshot, subjects.map(Subject::uid).collect::<BTreeSet<&Uid>>());
    let slices = snapshot
        .slices
        .iter()
        .map(|slice| (Some(&slice.helping), &slice.reference, HelperChange::DeleteSlice as fn(_) -> _));
    let services = snapshot.services.iter().map(|service| {
        (service.helping.as_ref(), &service.reference, HelperChange::DeleteService as fn(_) -> _)
    });
    for (helping, object, delete) in slices.chain(services) {
        if let Some(helping) = helping.filter(|helping| !in_use.contains(&helping.owner)) {
            submit(planner, object, helping, vec![delete(object.clone())]);
        }
    }
}
