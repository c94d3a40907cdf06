//! Finding, making and removing the cluster's firewall.

use super::{Audience, Filters, drift};
use crate::{
    Labels,
    model::{
        hetzner::{
            Firewall, Presence, labels,
            write::{FirewallChange, Write},
        },
        ledger::{FirewallRecord, Mark},
    },
    plan::{Claim, Job, Planner, Source, Step},
};

/// One under another name may have come with another cluster's backup.
pub fn record<'a>(planner: &Planner<'a>) -> Option<&'a FirewallRecord> {
    let record = planner.snapshot.ledger.firewall.as_ref();
    record.filter(|record| record.cluster == planner.cluster)
}

/// The recorded one, even if its labels were removed; or else the one with our labels.
pub fn find<'a>(planner: &Planner<'a>) -> Option<&'a Firewall> {
    let firewalls = &planner.snapshot.inventory.firewalls;
    let cluster = planner.cluster.as_str();
    let recorded = record(planner).and_then(|record| firewalls.get(record.id?));
    let recorded = recorded.filter(|one| one.maker().is_none_or(|maker| maker == cluster));
    let labelled = || firewalls.iter().find(|one| one.maker() == Some(cluster));
    recorded.or_else(labelled).map(AsRef::as_ref)
}

pub fn create(planner: &mut Planner<'_>, audience: &Audience<'_>) {
    if is_in_doubt(planner, audience) {
        return;
    }
    // Names are unique, so a request that is repeated makes no second one.
    let name = format!("hccmd-{}", planner.cluster);
    let mut firewalls = planner.snapshot.inventory.firewalls.iter();
    if let Some(namesake) = firewalls.find(|one| one.name == name) {
        let message = format!(
            "The {namesake} has the name that hccmd's needs, and not its labels. Rename or delete it"
        );
        return audience.warn(planner, &message);
    }
    let write = Write::CreateFirewall {
        name,
        labels: labelled(&Labels::new(), &planner.cluster),
    };
    let Some(creation) = audience.attempt(planner, write) else {
        return;
    };
    let earlier = record(planner);
    let mut steps = Vec::new();
    if earlier.is_none() {
        let cluster = planner.cluster.clone();
        steps.push(Step::Record(Mark::Firewall(Some(FirewallRecord {
            cluster,
            id: None,
        }))));
    }
    steps.push(creation);
    if earlier.is_some_and(|record| record.id.is_some()) {
        steps.extend(drift::announcements(audience));
    }
    planner.submit(record_job(steps));
}

/// Keeps its record and its labels.
pub fn upkeep(
    planner: &mut Planner<'_>,
    firewall: &Firewall,
    audience: &Audience<'_>,
) -> Option<Job> {
    let wanted = FirewallRecord {
        cluster: planner.cluster.clone(),
        id: Some(firewall.id),
    };
    if record(planner) != Some(&wanted) {
        planner.submit(record_job(vec![Step::Record(Mark::Firewall(Some(wanted)))]));
    }
    if firewall.maker().is_some() {
        return None;
    }
    let change = FirewallChange::Label(labelled(&firewall.labels, &planner.cluster));
    let step = audience.attempt(planner, Write::ChangeFirewall(firewall.id, change))?;
    Some(super::job(firewall.id, vec![step]))
}

/// For a cluster that has turned it off.
pub fn remove(planner: &mut Planner<'_>, filters: &Filters<'_>, audience: &Audience<'_>) {
    let Some(firewall) = filters.own else {
        if !is_in_doubt(planner, audience) {
            planner.submit(record_job(vec![Step::Record(Mark::Firewall(None))]));
        }
        return;
    };
    let next = Write::removal_of(firewall).into_iter().next();
    let step = next.and_then(|write| audience.attempt(planner, write));
    planner.submit(super::job(firewall.id, Vec::from_iter(step)));
}

/// A list can miss the recorded one, so this asks for it by its ID.
fn is_in_doubt(planner: &mut Planner<'_>, audience: &Audience<'_>) -> bool {
    let snapshot = planner.snapshot;
    let Some(id) = record(planner).and_then(|record| record.id) else {
        return false;
    };
    if !matches!(snapshot.inventory.firewalls.presence(id), Presence::Unknown) {
        return false;
    }
    let one = Source::one::<Firewall>(id);
    if let Some(failure) = snapshot.read_failure(&one) {
        audience.warn(planner, &failure);
    }
    planner.read_now(one);
    true
}

fn labelled(own: &Labels, cluster: &str) -> Labels {
    let mut all = own.clone();
    all.insert(labels::CLUSTER.into(), cluster.into());
    all.insert(labels::FIREWALL.into(), "services".into());
    all
}

fn record_job(steps: Vec<Step>) -> Job {
    let claim = Claim::Other("firewall record", String::new());
    Job::new("firewall".into(), [claim], steps)
}
