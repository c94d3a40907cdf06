//! The jobs of one Floating IP: its move, labels and reverse DNS at Hetzner, and its record.
//!
//! The record is a job of its own, so that no failover waits for the ledger.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    LONGEST_POLL,
    admission::{Facts, Holding, held_outside, is_labelled_for},
    binding::Group,
    departure::{self, Departure, Manner},
    holder::{Candidate, Holders},
    wish,
};
use crate::{
    controllers::services::request::Request,
    model::{
        Family, Reason,
        hetzner::{
            FloatingIp, FloatingIpId, Presence, ServerId, labels,
            write::{FloatingChange, Write},
        },
        kubernetes::{Notice, ObjectRef},
        ledger::{FloatingRecord, Mark},
    },
    plan::{Check, Claim, Job, Planner, Source, Step},
};

/// Asks for each recorded one that the list lacks, and forgets it once it is proved gone.
pub fn settle_unlisted(planner: &mut Planner<'_>) {
    let snapshot = planner.snapshot;
    for (&id, record) in &snapshot.ledger.floating_ips {
        match snapshot.inventory.floating_ips.presence(id) {
            Presence::Listed(_) => {}
            Presence::Gone => planner.submit(record_job(id, None, true, [])),
            Presence::Unknown => {
                let one = Source::one::<FloatingIp>(id);
                let services = record.members.values();
                let services = services.filter_map(|key| snapshot.objects.services.get(key));
                if let Some(failure) = snapshot.read_failure(&one) {
                    for service in services {
                        planner.warn(&service.reference, Reason::FloatingIPFailed, &failure);
                    }
                }
                planner.read_now(one);
            }
        }
    }
}

pub fn plan<'a>(
    planner: &mut Planner<'_>,
    facts: &Facts<'a>,
    holders: &mut Holders,
    group: &Group<'a>,
) {
    let ip = group.ip;
    let departures = departure::departures(facts, group);
    if group.members.is_empty() {
        return release(planner, facts, group, &departures);
    }
    warn(planner, facts, group);
    let holding = facts.holding(ip);
    let mut target = None;
    if matches!(holding, Holding::Free | Holding::Ours(_)) {
        target = holders.choose(planner, facts, group);
    }
    let relabelling = relabelling(facts, group, &departures);
    let is_marked = relabelling.is_none();
    let members = group.members.iter().map(|one| one.request.reference());
    let audience: Vec<&ObjectRef> = members
        .chain(departures.iter().map(|one| &one.service))
        .collect();
    if let Some(target) = target {
        planner.submit(job(ip, &audience, moving(group, target)));
    } else {
        let mut changes = Vec::from_iter(relabelling);
        changes.extend(reverse_dns(planner, facts, group));
        if group.served().next().is_none() && matches!(holding, Holding::Ours(_)) {
            changes.push(FloatingChange::Unassign);
        }
        let writes = changes
            .into_iter()
            .map(|change| Write::ChangeFloatingIp(ip.id, change));
        let writes = writes.filter(|write| is_unhindered(planner, write, &audience));
        let steps = verified(ip, Vec::new(), writes.collect());
        planner.submit(job(ip, &audience, steps));
    }
    let record = record(facts, group, target.map(|one| one.server.id), is_marked);
    if record.members.is_empty() {
        return;
    }
    let earlier = facts.record(ip);
    let mut widened = record.clone();
    widened
        .holders
        .extend(earlier.iter().flat_map(|one| &one.holders));
    if earlier != Some(&widened) {
        planner.submit(record_job(ip.id, Some(widened), false, audience));
    } else if record != widened && target.is_none() {
        planner.submit(record_job(ip.id, Some(record), true, audience));
    }
}

fn release<'a>(
    planner: &mut Planner<'_>,
    facts: &Facts<'a>,
    group: &Group<'a>,
    departures: &[Departure],
) {
    let ip = group.ip;
    let audience: Vec<&ObjectRef> = departures.iter().map(|one| &one.service).collect();
    let mut writes = Vec::new();
    if facts.other_owners(ip).next().is_some() {
        if departures.iter().any(|one| one.manner == Manner::MovedOn) {
            return;
        }
    } else if facts.holding(ip) == Holding::Undecided {
        return;
    } else {
        writes = departure::release(facts, group, departures);
    }
    if writes.is_empty() {
        if facts.record(ip).is_some() {
            planner.submit(record_job(ip.id, None, true, audience));
        }
    } else if writes
        .iter()
        .all(|write| is_unhindered(planner, write, &audience))
    {
        let gone = departures
            .iter()
            .filter(|one| one.manner != Manner::MovedOn);
        let checks = gone.map(|one| Check::ServiceLeftAddress(one.service.clone()));
        planner.submit(job(ip, &audience, verified(ip, checks.collect(), writes)));
    }
}

fn warn(planner: &mut Planner<'_>, facts: &Facts<'_>, group: &Group<'_>) {
    let ip = group.ip;
    for (request, _) in group.served() {
        if ip.blocked {
            let message = format!("Hetzner has blocked {ip}, which no move cures. Ask its support");
            request.warn(planner, Reason::FloatingIPUnusable, message);
        }
        if let Holding::Outside(server) = facts.holding(ip) {
            request.warn(
                planner,
                Reason::FloatingIPUnusable,
                held_outside(ip, server),
            );
            let list = Source::all::<FloatingIp>();
            planner.poll(list, request.service.changed, LONGEST_POLL);
        }
    }
    if group.served().next().is_some() {
        return;
    }
    for member in &group.members {
        let family = ip.family();
        let is_withheld = wish::asked_families(member.request).contains(&family)
            && !wish::families(member.request).contains(&family);
        if !is_withheld {
            let message = format!(
                "{ip} was made for this Service, and is billed until the Service is deleted or you \
                 run `hcloud floating-ip delete {}`",
                ip.id
            );
            member
                .request
                .warn(planner, Reason::FloatingIPUnused, message);
        }
    }
}

fn moving(group: &Group<'_>, target: Candidate<'_>) -> Vec<Step> {
    let ip = group.ip;
    let write = Write::ChangeFloatingIp(ip.id, FloatingChange::Assign(target.server.id));
    let mut steps = verified(ip, Vec::new(), vec![write]);
    for (request, _) in group.served() {
        let message = format!("{ip} is on Node {}", target.machine.node.name());
        let notice = Notice::new(request.reference(), Reason::FloatingIPAssigned, message);
        steps.push(Step::Announce(notice));
    }
    steps
}

/// One that bears no cluster's label is someone else's to label.
fn relabelling(
    facts: &Facts<'_>,
    group: &Group<'_>,
    departures: &[Departure],
) -> Option<FloatingChange> {
    let ip = group.ip;
    ip.labels.get(labels::CLUSTER)?;
    let members = group.members.iter().map(|member| member.request);
    let rank = |one: &&Request<'_>| {
        (
            one.namespace() != group.namespace,
            !is_labelled_for(ip, one),
        )
    };
    let owner = members.min_by_key(rank)?;
    let mut wanted = ip.labels.clone();
    labels::own(&mut wanted, facts.cluster, owner.uid());
    labels::set_retained_by(
        &mut wanted,
        departure::retainer(group, departures).as_deref(),
    );
    (wanted != ip.labels).then_some(FloatingChange::Label(wanted))
}

/// The oldest Service that names one for an address decides.
fn reverse_dns(
    planner: &mut Planner<'_>,
    facts: &Facts<'_>,
    group: &Group<'_>,
) -> Vec<FloatingChange> {
    let ip = group.ip;
    let mut decided = BTreeSet::new();
    let mut changes = Vec::new();
    for (request, address) in group.served().filter(|(one, _)| one.is_valid()) {
        let wanted = match ip.family() {
            Family::V4 => &request.annotations.ipv4_rdns,
            Family::V6 => &request.annotations.ipv6_rdns,
        };
        let Some(name) = wanted else { continue };
        let decides = decided.insert(address);
        if ip.reverse_dns(address) == Some(&name.0) {
            continue;
        }
        let key = format!("{}-rdns", ip.family().key());
        if !facts.is_made_here(ip) {
            let message = format!("{key} is not applied, because hccmd did not make {ip}");
            request.warn(planner, Reason::SettingNotApplied, message);
        } else if decides {
            changes.push(FloatingChange::ReverseDns(address, name.0.clone()));
        } else {
            let message = format!("An older Service on {address} gives another {key}");
            request.warn(planner, Reason::SettingConflict, message);
        }
    }
    changes
}

/// Those who have left stay in it until the labels say all that they asked for.
fn record(
    facts: &Facts<'_>,
    group: &Group<'_>,
    target: Option<ServerId>,
    is_marked: bool,
) -> FloatingRecord {
    let ip = group.ip;
    let earlier = facts.record(ip);
    let mut members = earlier.map(|one| one.members.clone()).unwrap_or_default();
    members.retain(|uid, _| group.has(uid) || !is_marked);
    for request in group.members.iter().map(|member| member.request) {
        if request.service.has_floating_finalizer() {
            members.insert(request.uid().into(), request.reference().key());
        }
    }
    let mut holders = match facts.holding(ip) {
        Holding::Ours(server) => BTreeSet::from([server]),
        Holding::Undecided => earlier.map(|one| one.holders.clone()).unwrap_or_default(),
        Holding::Free | Holding::Outside(_) => BTreeSet::new(),
    };
    holders.extend(target);
    FloatingRecord {
        cluster: facts.cluster.into(),
        namespace: group.namespace.into(),
        members,
        holders,
    }
}

fn is_unhindered(planner: &mut Planner<'_>, write: &Write, audience: &[&ObjectRef]) -> bool {
    let snapshot = planner.snapshot;
    let Some(obstacle) = snapshot.obstacle(write) else {
        return true;
    };
    for service in audience {
        if snapshot.has_service(&service.key(), &service.uid.0) {
            planner.note(obstacle.remarks(service, Reason::FloatingIPFailed));
        } else {
            planner.note(obstacle.unattached());
        }
    }
    false
}

/// The list may be a minute old, and `assign` takes an address from whoever has it.
fn verified(ip: &FloatingIp, mut checks: Vec<Check>, writes: Vec<Write>) -> Vec<Step> {
    if writes.is_empty() {
        return Vec::new();
    }
    checks.push(Check::FloatingIpUnchanged(Arc::new(ip.clone())));
    let checks = checks.into_iter().map(Step::Verify);
    checks
        .chain(writes.into_iter().map(Step::Hetzner))
        .collect()
}

/// It claims no Service, so that a Service's two addresses move at once.
fn job(ip: &FloatingIp, audience: &[&ObjectRef], steps: Vec<Step>) -> Job {
    let claim = [Claim::item::<FloatingIp>(ip.id)];
    match audience.first() {
        Some(service) => Job::new(service.to_string(), claim, steps).concerning(service),
        None => Job::new(ip.to_string(), claim, steps),
    }
}

fn record_job<'s>(
    id: FloatingIpId,
    record: Option<FloatingRecord>,
    forgets_holder: bool,
    services: impl IntoIterator<Item = &'s ObjectRef>,
) -> Job {
    let mut claims = vec![Claim::Other("Floating IP record", id.to_string())];
    claims.extend(
        services
            .into_iter()
            .map(|one| Claim::Object(one.uid.clone())),
    );
    // An assignment that is under way may be to the server that would be forgotten.
    if forgets_holder {
        claims.push(Claim::item::<FloatingIp>(id));
    }
    let steps = vec![Step::Record(Mark::FloatingIp(id, record))];
    Job::new(format!("Floating IP {id}"), claims, steps)
}
