//! Tells an edit by hand from a new need.

use std::sync::Arc;

use super::Audience;
use crate::{
    model::{
        Reason,
        hetzner::{
            Firewall, Kind, Rule,
            write::{FirewallChange, Write},
        },
        kubernetes::Notice,
    },
    plan::{Job, Plan, Snapshot, Step},
};

/// The firewall as it was when it last needed no change, unless we have changed it since.
#[derive(Default)]
pub struct AtRest(Option<Arc<Firewall>>);

impl AtRest {
    pub fn note_plan(&mut self, snapshot: &Snapshot, plan: &Plan) {
        let id = snapshot
            .ledger
            .firewall
            .as_ref()
            .and_then(|record| record.id);
        let Some(id) = id else { return };
        let is_planned = || {
            plan.jobs
                .iter()
                .any(|job| job.writes_to() == Some(Kind::Firewall))
        };
        if snapshot.is_changing::<Firewall>(id) {
            self.0 = None;
        } else if !is_planned() {
            self.0 = snapshot.inventory.firewalls.get(id).cloned();
        }
    }

    pub(super) fn is_undone_by(&self, firewall: &Firewall, job: &Job) -> bool {
        let before = self.0.as_ref().filter(|before| before.id == firewall.id);
        let is_foreign = |rule: &Rule| !rule.description.starts_with("hccmd: ");
        job.writes().any(|write| match (write, before) {
            (Write::ChangeFirewall(_, FirewallChange::Label(_)), _) => true,
            (Write::ChangeFirewall(_, FirewallChange::Rules(_)), _) => {
                firewall.other_rules > 0
                    || firewall.rules.iter().any(is_foreign)
                    || before.is_some_and(|before| before.rules != firewall.rules)
            }
            (Write::ChangeFirewall(_, FirewallChange::Apply(places)), Some(before)) => {
                places.iter().any(|place| before.applied_to.contains(place))
            }
            (Write::ChangeFirewall(_, FirewallChange::Remove(places)), Some(before)) => places
                .iter()
                .any(|place| !before.applied_to.contains(place)),
            _ => false,
        })
    }
}

pub fn announcements(audience: &Audience<'_>) -> Vec<Step> {
    let message = "hccmd's firewall was changed or deleted by hand, and is restored. Keep rules of \
                   your own in another firewall";
    let notices = audience
        .0
        .iter()
        .map(|one| Notice::new(one, Reason::FirewallDrift, message));
    notices.map(Step::Announce).collect()
}
