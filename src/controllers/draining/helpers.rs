//! Brings the helper Services and their slices in line.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    endpoints::Endpoints,
    faults::has_plain_spec,
    history::Track,
    subject::{Subject, is_slice_of},
};
use crate::{
    model::{
        Reason,
        kubernetes::{
            ObjectRef, Uid,
            helper::{self, Helping, Role},
            helper_change::{Existing, HelperChange, HelperPorts, Policy},
            service::Service,
            slice::{Endpoint, Slice},
            store::Seen,
        },
    },
    plan::{Claim, Job, Planner, Snapshot, Step},
};

/// The most that the API server takes in one slice.
const SLICE_SIZE: usize = 1000;

/// What a helper should be.
pub struct Design {
    pub policy: Policy,
    pub endpoints: Endpoints,
}

/// A helper and its slices are written apart, so that trouble with one holds up nothing of the
/// other.
fn submit(
    planner: &mut Planner<'_>,
    about: &ObjectRef,
    helping: &Helping,
    changes: Vec<HelperChange>,
) {
    let Some(first) = changes.first() else { return };
    let part = match (first, helping.role) {
        (HelperChange::PutService { .. } | HelperChange::DeleteService(_), role) => role.word(),
        (_, Role::Traffic) => "traffic slices",
        (_, Role::Check) => "check slices",
    };
    let claim = Claim::Other(part, helping.owner.0.clone());
    let steps = changes
        .into_iter()
        .map(|change| Step::Helper(change.into()))
        .collect();
    planner.submit(Job::new(about.to_string(), [claim], steps).concerning(about));
}

fn as_seen<T>(object: &Seen<T>) -> Existing {
    (object.reference.clone(), object.version.clone())
}

pub fn put(planner: &mut Planner<'_>, subject: &Subject<'_>, role: Role, design: &Design) {
    let owner = &subject.service.reference;
    let change = service_change(planner, subject, role, design.policy);
    submit(
        planner,
        owner,
        &subject.helping(role),
        Vec::from_iter(change),
    );
    if let Some(helper) = subject.helpers.get(&role) {
        submit(
            planner,
            owner,
            &subject.helping(role),
            slice_changes(subject, role, helper, &design.endpoints),
        );
    }
}

pub fn remove(planner: &mut Planner<'_>, subject: &Subject<'_>, role: Role) {
    let owner = &subject.service.reference;
    if let Some(helper) = subject.helpers.get(&role) {
        submit(
            planner,
            owner,
            &subject.helping(role),
            vec![HelperChange::DeleteService(helper.reference.clone())],
        );
    }
    let slices = subject
        .slices(role)
        .map(|slice| HelperChange::DeleteSlice(slice.reference.clone()));
    submit(planner, owner, &subject.helping(role), slices.collect());
}

/// Whether a missing helper must wait for Hetzner to say which NodePorts the listeners use.
pub fn awaits_listeners(
    snapshot: &Snapshot,
    subject: &Subject<'_>,
    track: Option<&Track>,
    role: Role,
) -> bool {
    let is_remembered =
        |&port: &u16| track.is_some_and(|track| track.last_node_port((role, port)).is_some());
    !subject.helpers.contains_key(&role)
        && !subject.is_looked_up
        && snapshot.ledger.record_of(&subject.uid().0).is_some()
        && !subject.ports.keys().any(is_remembered)
}

fn service_change(
    planner: &mut Planner<'_>,
    subject: &Subject<'_>,
    role: Role,
    policy: Policy,
) -> Option<HelperChange> {
    let snapshot = planner.snapshot;
    let owner = &subject.service.reference;
    let name = subject.helper_name(role);
    let helper = subject.helpers.get(&role);
    let node_ports: BTreeMap<u16, u16> = subject
        .ports
        .keys()
        .map(|&port| (port, node_port(snapshot, subject, role, port).unwrap_or(0)))
        .collect();
    let is_right = helper.is_some_and(|helper| {
        helper.helping.is_some()
            && Policy::of(helper) == policy
            && has_plain_spec(subject, role)
            && helper
                .ports
                .iter()
                .map(|own| (own.port, own.node_port))
                .eq(node_ports.clone())
    });
    let is_needed = subject.is_on || subject.uses(role) && !node_ports.is_empty();
    if is_right || !is_needed {
        return None;
    }
    if awaits_listeners(snapshot, subject, subject.track, role) {
        if let Some(failure) = snapshot.read_failure(&subject.source) {
            let message = format!(
                "Helper Service {name} is made once the listeners' NodePorts are known. {failure}"
            );
            planner.warn(owner, Reason::ZeroDowntimeUnavailable, message);
        }
        return None;
    }
    if helper.is_none()
        && let Some(namesake) = helper::namesake(&snapshot.objects.services, owner, role)
    {
        if is_left_over(snapshot, namesake) {
            return Some(HelperChange::DeleteService(namesake.reference.clone()));
        }
        let message = format!(
            "Cannot make helper Service {name}: one of that name already exists, and is not this \
             Service's. Delete or rename it"
        );
        planner.warn(owner, Reason::ZeroDowntimeUnavailable, message);
        return None;
    }
    Some(HelperChange::PutService {
        name,
        helping: subject.helping(role),
        owner: owner.clone(),
        ports: HelperPorts { node_ports, policy },
        existing: helper.map(|helper| as_seen(helper)),
    })
}

/// A restore from a backup gives a Service a new UID, and brings back the helpers of its old one.
fn is_left_over(snapshot: &Snapshot, namesake: &Service) -> bool {
    let is_plain = namesake.selector.is_empty() && !namesake.wants_load_balancer;
    is_plain
        && namesake
            .labelled_as
            .as_ref()
            .is_some_and(|helping| owner_of(snapshot, helping).is_none())
}

fn owner_of<'a>(snapshot: &'a Snapshot, helping: &Helping) -> Option<&'a ObjectRef> {
    snapshot
        .objects
        .services
        .iter()
        .map(|service| &service.reference)
        .find(|service| service.uid == helping.owner)
}

/// The listeners' comes first, since they cannot follow while Hetzner's API is down.
fn node_port(snapshot: &Snapshot, subject: &Subject<'_>, role: Role, port: u16) -> Option<u16> {
    let used = subject.used_ports.get(&(role, port)).copied();
    used.or(subject.node_port(role, port)).or_else(|| {
        // A listener may have been moved to it since the last list.
        let last = subject.track?.last_node_port((role, port))?;
        let is_listed_since = snapshot
            .read_time(&subject.source)
            .is_some_and(|at| last.seen_at < at);
        (!is_listed_since && !subject.is_taken(last.number)).then_some(last.number)
    })
}

fn slice_changes(
    subject: &Subject<'_>,
    role: Role,
    helper: &Seen<Service>,
    endpoints: &Endpoints,
) -> Vec<HelperChange> {
    let slice = |ports: &BTreeMap<u16, u16>, endpoints: &[Endpoint]| Slice {
        helping: subject.helping(role),
        service: helper.name().into(),
        is_owned: true,
        ports: ports.clone(),
        endpoints: endpoints.to_vec(),
    };
    let mut wanted = Vec::new();
    for (ports, all) in endpoints {
        wanted.extend(
            all.chunks(SLICE_SIZE)
                .map(|chunk| slice(ports, chunk))
                .enumerate(),
        );
    }
    // An empty slice shows that the helper has been filled, if with nothing.
    if wanted.is_empty() {
        wanted.push((0, slice(&BTreeMap::new(), &[])));
    }

    let mut present: BTreeMap<&str, &Seen<Slice>> =
        subject.slices(role).map(|one| (one.name(), one)).collect();
    let mut changes = Vec::new();
    for (number, slice) in wanted {
        let name = helper::slice_name(helper.name(), &slice.ports, number);
        let existing = present.remove(name.as_str());
        if existing.is_none_or(|existing| existing.object != slice) {
            let helper = helper.reference.clone();
            changes.push(HelperChange::PutSlice {
                name,
                slice,
                helper,
                existing: existing.map(as_seen),
            });
        }
    }
    changes.extend(
        present
            .into_values()
            .map(|slice| HelperChange::DeleteSlice(slice.reference.clone())),
    );
    changes
}

/// Removes the helpers of Services that are out of zero-downtime mode, or gone. Copies are left
/// alone.
pub fn remove_unused(planner: &mut Planner<'_>, in_use: &BTreeSet<&Uid>) {
    let snapshot = planner.snapshot;
    for slice in snapshot
        .objects
        .slices
        .iter()
        .filter(|slice| !in_use.contains(&slice.helping.owner))
    {
        let owner = owner_of(snapshot, &slice.helping);
        let is_ours = match owner {
            Some(owner) => is_slice_of(owner, slice),
            None => {
                slice.is_owned
                    && helper::is_slice_name(&slice.service, slice.name())
                    && !is_in_use(snapshot, slice)
            }
        };
        if is_ours {
            let helper = ObjectRef {
                name: slice.service.clone(),
                ..slice.reference.clone()
            };
            let deletion = HelperChange::DeleteSlice(slice.reference.clone());
            submit(
                planner,
                owner.unwrap_or(&helper),
                &slice.helping,
                vec![deletion],
            );
        }
    }
    for service in snapshot.objects.services.iter() {
        let Some(helping) = service
            .labelled_as
            .as_ref()
            .filter(|one| !in_use.contains(&one.owner))
        else {
            continue;
        };
        let owner = owner_of(snapshot, helping);
        let is_ours = match owner {
            Some(owner) => helper::find(&snapshot.objects.services, owner, helping.role)
                .is_some_and(|own| own.uid() == service.uid()),
            None => service.helping.is_some(),
        };
        if is_ours {
            let deletion = HelperChange::DeleteService(service.reference.clone());
            submit(
                planner,
                owner.unwrap_or(&service.reference),
                helping,
                vec![deletion],
            );
        }
    }
}

/// Whether it has come to feed the helper of another Service, which then rewrites it.
fn is_in_use(snapshot: &Snapshot, slice: &Seen<Slice>) -> bool {
    let fed = snapshot.objects.services.get(
        &ObjectRef {
            name: slice.service.clone(),
            ..slice.reference.clone()
        }
        .key(),
    );
    fed.and_then(|fed| fed.labelled_as.as_ref())
        .is_some_and(|helping| helping.owner != slice.helping.owner)
}
