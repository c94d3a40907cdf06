//! Labels the Node that holds each address, so that an egress gateway can follow it.

use std::collections::BTreeMap;

use super::binding::Group;
use crate::{
    controllers::fleet::{Fleet, Identity},
    model::{
        hetzner::FloatingIpId,
        kubernetes::{
            floating::{HOLDER_LABEL, holder_label},
            node::{NodeChange, NodeEdit},
        },
    },
    plan::{Job, Planner, Step},
};

pub fn plan(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    groups: &BTreeMap<FloatingIpId, Group<'_>>,
) {
    for machine in &fleet.machines {
        let Identity::Cloud(server) = machine.identity else {
            continue;
        };
        let node = machine.node;
        let is_held = |id: FloatingIpId| {
            let group = groups.get(&id);
            group.is_some_and(|one| one.ip.server == Some(server.id) && !one.members.is_empty())
        };
        let mut edit = NodeEdit::default();
        for key in node.labels.keys() {
            let id = key
                .strip_prefix(HOLDER_LABEL)
                .and_then(|id| id.parse().ok());
            if id.is_some_and(|id| !is_held(FloatingIpId(id))) {
                edit.labels.push((key.clone().into(), None));
            }
        }
        for &id in groups.keys().filter(|&&id| is_held(id)) {
            let key = holder_label(id);
            if !node.labels.contains_key(&key) {
                edit.labels.push((key.into(), Some("true".into())));
            }
        }
        if !edit.labels.is_empty() {
            let step = Step::node(node, NodeChange::Edit(edit.into()));
            planner.submit(Job::on(&node.reference, vec![step]));
        }
    }
}
