//! Puts the standing warnings on their objects as a condition. Events expire; this does not.

use std::collections::BTreeMap;

use crate::{
    controllers::fleet::{Fleet, Identity},
    model::kubernetes::{Notice, ObjectRef, condition::Warning},
    plan::{Job, Planner, Step},
};

const MAX_MESSAGE_CHARS: usize = 2000;

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    // Warnings lapse while their step is retried or their facts are read, and the condition would
    // flap.
    if fleet.is_halted() || !planner.is_settled() {
        return;
    }
    let mut standing = BTreeMap::<&ObjectRef, Vec<&Notice>>::new();
    planner
        .warnings()
        .iter()
        .for_each(|notice| standing.entry(&notice.object).or_default().push(notice));
    // A working Node that is not at Hetzner is not ours to write on.
    let nodes = fleet.machines.iter().map(|machine| {
        let is_ours = machine.node.is_uninitialised() || machine.identity.provider_id().is_some();
        (
            &machine.node.reference,
            &machine.node.warning.0,
            is_ours && !matches!(machine.identity, Identity::Foreign),
        )
    });
    let services = planner
        .snapshot
        .objects
        .services
        .iter()
        .map(|service| (&service.reference, &service.warning.0, true));

    let mut jobs = Vec::new();
    for (object, current, is_ours) in nodes.chain(services) {
        let notices = if is_ours {
            standing.remove(object)
        } else {
            None
        };
        let wanted = notices.and_then(summary);
        if wanted != *current && !planner.kept_conditions.contains(&object.uid) {
            jobs.push(Job::on(
                object,
                vec![Step::Condition(object.clone(), wanted)],
            ));
        }
    }
    jobs.into_iter().for_each(|job| planner.submit(job));
}

/// All the messages, under the first reason.
fn summary(mut notices: Vec<&Notice>) -> Option<Warning> {
    notices.sort();
    notices.dedup();
    let messages: Vec<&str> = notices
        .iter()
        .map(|notice| notice.message.as_str())
        .collect();
    Some(Warning {
        reason: notices.first()?.reason.name().into(),
        message: messages
            .join(" | ")
            .chars()
            .take(MAX_MESSAGE_CHARS)
            .collect(),
    })
}
