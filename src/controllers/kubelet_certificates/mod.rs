//! Approves the serving certificates of kubelets. Nothing is ever denied, so that an operator or
//! another approver can still decide.

mod addresses;
mod verdict;

use std::{cell::LazyCell, collections::BTreeMap, time::Duration};

use self::{
    addresses::Owners,
    verdict::{Objection, judge},
};
use crate::{
    controllers::fleet::{Fleet, Machine},
    model::{
        Reason,
        kubernetes::{Notice, kinds::Kind, signing::SigningRequest, store::Seen},
        pkcs10::NODE_PREFIX,
    },
    plan::{Claim, Job, Planner, Step},
};

/// A kubelet gives a request up after 15 minutes. Kubernetes keeps it for a day, and its approved
/// successor only for an hour.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// How long a new process may take to list the requests. It may have no right to.
const FIRST_LIST: Duration = Duration::from_secs(30);

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let snapshot = planner.snapshot;
    let requests = &snapshot.objects.signing_requests;
    if !snapshot.objects.is_synced(Kind::SigningRequest) {
        return keep_inherited_warnings(planner, fleet);
    }
    if fleet.is_halted() || !requests.iter().any(|request| request.is_pending) {
        return;
    }
    let machines = fleet.machines.iter();
    let machines: BTreeMap<&str, &Machine<'_>> =
        machines.map(|one| (one.node.name(), one)).collect();
    let owners = LazyCell::new(|| Owners::new(snapshot, fleet));
    let mut oldest_first: Vec<&Seen<SigningRequest>> = requests.iter().collect();
    oldest_first.sort_by_key(|request| (request.created, request.first_seen));
    // A Node hears of the latest of its own requests, and the latest of those by others.
    let mut latest = BTreeMap::new();
    for request in oldest_first {
        let Some(machine) = addressee(request).and_then(|name| machines.get(name)) else {
            continue;
        };
        let name = machine.node.name();
        let topic = (name, requesting_node(request) == Some(name));
        latest.remove(&topic);
        if !request.is_pending {
            continue;
        }
        match judge(snapshot, &owners, machine, request) {
            Ok(()) => planner.submit(approval(machine, request)),
            Err(Objection::Unread(wait)) => planner.note(wait),
            Err(Objection::Refused(cause)) => _ = latest.insert(topic, (machine, request, cause)),
        }
    }
    for (machine, request, cause) in latest.into_values() {
        let age = snapshot.age_of(request.created.as_second());
        if let Some(wait) = snapshot.wait_until(snapshot.now + ABANDONED_AFTER.saturating_sub(age))
        {
            let message = format!(
                "Certificate request {} stays pending: {cause}",
                request.name()
            );
            planner.warn(
                &machine.node.reference,
                Reason::KubeletCertificatePending,
                message,
            );
            planner.wait(wait);
        }
    }
}

/// They may be about requests, and would otherwise lapse and return with each restart.
fn keep_inherited_warnings(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    for Machine { node, .. } in &fleet.machines {
        if node.warning.0.is_some()
            && let Some(wait) = planner.snapshot.wait_until(node.first_seen + FIRST_LIST)
        {
            planner.wait(wait);
            planner.kept_conditions.insert(node.uid().clone());
        }
    }
}

fn requesting_node(request: &SigningRequest) -> Option<&str> {
    request.requester.strip_prefix(NODE_PREFIX)
}

/// The Node that asks, or else the one in whose name someone else does.
fn addressee(request: &SigningRequest) -> Option<&str> {
    let named = request.content.as_ref().map(|own| own.node.as_str());
    requesting_node(request).or(named.ok())
}

fn approval(machine: &Machine<'_>, request: &Seen<SigningRequest>) -> Job {
    let node = &machine.node.reference;
    let message = format!("Certificate request {} is approved", request.name());
    let steps = vec![
        Step::Approve(request.reference.clone(), request.version.clone()),
        Step::Announce(Notice::new(
            node,
            Reason::KubeletCertificateApproved,
            message,
        )),
    ];
    // By the Node, so that one which floods us takes one place in the schedule.
    let claim = Claim::Other("kubelet certificate", node.name.clone());
    Job::new(node.to_string(), [claim], steps).concerning(node)
}
