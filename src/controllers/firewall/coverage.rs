//! Which servers have our firewall. It must never be a server's only one.

use std::collections::BTreeMap;

use super::{
    Audience,
    filters::{Filtered, Filters, Standing},
    rules::blame,
};
use crate::{
    controllers::fleet::{Fleet, Identity, Machine},
    model::{
        ProviderId, Reason,
        hetzner::{
            Application, Firewall, FirewallId, ServerId,
            write::{FirewallChange, Write},
        },
    },
    plan::{Check, Job, Planner, Source, Step},
};

/// Removals first, since someone may be locked out.
pub fn jobs(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    filters: &Filters<'_>,
    firewall: &Firewall,
) -> Vec<Job> {
    for machine in &fleet.machines {
        explain(planner, filters, machine);
    }
    let mut last_on = Vec::new();
    let mut strangers = Vec::new();
    for place in &firewall.applied_to {
        let Application::Server(id) = *place else {
            strangers.push(place.clone());
            continue;
        };
        match filters.servers.get(&id) {
            Some(server) if server.standing == Standing::Open => last_on.push(id),
            None if !may_be_a_nodes(fleet, id) => strangers.push(place.clone()),
            _ => {}
        }
    }
    let mut missing = BTreeMap::<FirewallId, Vec<ServerId>>::new();
    for (&id, server) in &filters.servers {
        if let Standing::Beside(other) = server.standing
            && !firewall.applies_to(id)
        {
            missing.entry(other).or_default().push(id);
        }
    }

    let mut jobs = Vec::new();
    for (servers, write) in batches(planner, firewall, FirewallChange::Remove, &last_on) {
        let checks = servers.iter().map(|id| {
            let others = filters.servers[id].others.iter().map(|one| one.id);
            Check::NoOtherFirewall(*id, others.chain([firewall.id]).collect())
        });
        jobs.extend(job(
            planner,
            filters,
            firewall,
            &servers,
            checks.collect(),
            write,
        ));
    }
    if !strangers.is_empty() {
        let write = Write::ChangeFirewall(firewall.id, FirewallChange::Remove(strangers));
        let step = Audience::of(fleet, []).attempt(planner, write);
        jobs.extend(step.map(|step| super::job(firewall.id, vec![step])));
    }
    for (other, servers) in missing {
        for (servers, write) in batches(planner, firewall, FirewallChange::Apply, &servers) {
            let checks = vec![Check::FirewallApplied(other, servers.clone())];
            jobs.extend(job(planner, filters, firewall, &servers, checks, write));
        }
    }
    jobs
}

fn may_be_a_nodes(fleet: &Fleet<'_>, server: ServerId) -> bool {
    fleet.machines.iter().any(|machine| match machine.identity {
        Identity::Pending(id) => id.is_none_or(|id| id == ProviderId::Cloud(server)),
        _ => false,
    })
}

/// One write for all, or one for each if Hetzner has refused that.
fn batches(
    planner: &Planner<'_>,
    firewall: &Firewall,
    change: fn(Vec<Application>) -> FirewallChange,
    servers: &[ServerId],
) -> Vec<(Vec<ServerId>, Write)> {
    let batch = |servers: &[ServerId]| {
        let places = servers.iter().copied().map(Application::Server).collect();
        (
            servers.to_vec(),
            Write::ChangeFirewall(firewall.id, change(places)),
        )
    };
    let is_refused = blame(planner, &batch(servers).1).is_some();
    let size = if is_refused { 1 } else { servers.len().max(1) };
    servers.chunks(size).map(batch).collect()
}

/// The list may be a minute old, or have missed a firewall, hence the checks.
fn job(
    planner: &mut Planner<'_>,
    filters: &Filters<'_>,
    firewall: &Firewall,
    servers: &[ServerId],
    checks: Vec<Check>,
    write: Write,
) -> Option<Job> {
    let nodes = servers.iter().map(|id| &filters.servers[id].node.reference);
    let audience = Audience(nodes.collect());
    let mut steps: Vec<Step> = checks.into_iter().map(Step::Verify).collect();
    steps.push(audience.attempt(planner, write)?);
    Some(super::job(firewall.id, steps).concerning(audience.0.first()?))
}

fn explain(planner: &mut Planner<'_>, filters: &Filters<'_>, machine: &Machine<'_>) {
    let server = match machine.identity {
        Identity::Cloud(server) => filters.servers.get(&server.id),
        _ => None,
    };
    let cause = match server.map(|server: &Filtered<'_>| server.standing) {
        None if matches!(machine.identity, Identity::Robot(..)) => {
            "Cloud firewalls do not apply to Robot servers. Open the Services' ports in Robot's"
        }
        None | Some(Standing::Beside(_)) => return,
        Some(Standing::Unread) => return planner.read_now(Source::all::<Firewall>()),
        Some(Standing::NoPublicInterface) => "it has no public interface, and so needs none",
        Some(Standing::Open) => {
            "it has no firewall of yours, so all its ports are open, and hccmd's alone would shut \
             out SSH and the API. Apply one of your own with `hcloud firewall apply-to-resource`"
        }
        Some(Standing::Crowded) => {
            "it has five already, which is Hetzner's limit. Take one off with `hcloud firewall \
             remove-from-resource`"
        }
    };
    let message = format!("hccmd's firewall is not on this server: {cause}");
    planner.warn(&machine.node.reference, Reason::FirewallNotApplied, message);
}
