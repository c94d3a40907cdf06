//! Nodes: what each should say about its server, and when it must go.

mod addresses;
mod labels;
mod lifecycle;

use crate::{
    controllers::{
        fleet::{Fleet, Identity, Machine},
        routes::Routed,
    },
    model::{
        ProviderId, Reason,
        kubernetes::{
            Notice,
            node::{INFERRED, NodeChange, NodeEdit, SHUTDOWN_TAINT, Taint, UNINITIALIZED_TAINT},
        },
    },
    plan::{Job, Planner, Step},
};

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, routed: &Routed<'_>) {
    let mut deletions = lifecycle::Deletions::new(planner.snapshot);
    for machine in &fleet.machines {
        match machine.identity {
            Identity::Foreign => untaint_foreign(planner, machine),
            // What Robot says of its own servers holds, whatever the Cloud token is.
            _ if fleet.is_halted()
                && !matches!(machine.identity.provider_id(), Some(ProviderId::Robot(_))) => {}
            Identity::Gone(id) => deletions.consider(planner, machine, id),
            Identity::Cloud(_) | Identity::Robot(_, Some(_)) => {
                update(
                    planner,
                    fleet,
                    machine,
                    routed.get(machine.node.uid()).copied(),
                );
            }
            Identity::Robot(_, None) | Identity::Pending(_) | Identity::Unmatched => {}
        }
    }
}

fn untaint_foreign(planner: &mut Planner<'_>, Machine { node, .. }: &Machine<'_>) {
    if node.is_uninitialised() && planner.snapshot.settings.initialises_nodes() {
        let taints = node
            .taints
            .iter()
            .filter(|taint| taint.key != UNINITIALIZED_TAINT)
            .cloned()
            .collect();
        let edit = NodeEdit {
            taints: Some(taints),
            initialises: true,
            ..NodeEdit::default()
        };
        planner.submit(Job::on(
            &node.reference,
            vec![Step::node(node, NodeChange::Edit(edit.into()))],
        ));
    }
}

fn update(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    machine: &Machine<'_>,
    routed: Option<bool>,
) {
    let (node, settings) = (machine.node, &planner.snapshot.settings);
    let (mut steps, mut edit) = (Vec::new(), NodeEdit::default());
    let mut initialised = false;

    if settings.initialises_nodes() {
        // A Node that never asked for a cloud provider has its addresses from its kubelet.
        let owns_addresses = node.is_uninitialised() || !machine.inferred;
        let addresses = if owns_addresses {
            addresses::wanted(planner, fleet, machine)
        } else {
            None
        };
        initialised = node.is_uninitialised() && addresses.is_some();
        if let Some(addresses) =
            addresses.filter(|wanted| addresses::differ(wanted, &node.addresses))
        {
            steps.push(Step::node(node, NodeChange::Addresses(addresses)));
        }
        if initialised || !node.is_uninitialised() {
            labels::edit(settings, machine, &mut edit);
            edit.provider_id = machine
                .identity
                .provider_id()
                .filter(|_| node.provider_id.is_none())
                .map(|id| id.to_string());
            if edit.provider_id.is_some() && machine.inferred {
                edit.annotations.insert(INFERRED, Some("true".into()));
            }
        }
    }

    let shut_down = if settings.monitors_nodes() {
        lifecycle::is_shut_down(planner, fleet, machine)
    } else {
        None
    };
    if initialised || shut_down.is_some_and(|off| off != node.has_taint(SHUTDOWN_TAINT)) {
        let mut taints = node.taints.clone();
        taints.retain(|taint| !(initialised && taint.key == UNINITIALIZED_TAINT));
        taints.retain(|taint| shut_down != Some(false) || taint.key != SHUTDOWN_TAINT);
        if shut_down == Some(true) && !node.has_taint(SHUTDOWN_TAINT) {
            taints.push(Taint::no_schedule(SHUTDOWN_TAINT));
        }
        (edit.taints, edit.initialises) = (Some(taints), initialised);
    }

    if edit != NodeEdit::default() {
        steps.push(Step::node(node, NodeChange::Edit(edit.into())));
    }
    if initialised {
        steps.push(Step::Announce(Notice::new(
            &node.reference,
            Reason::Synced,
            "The Node is initialised",
        )));
    }
    if let Some(routed) = routed
        && !node.is_network_plugins
        && node.network_unavailable != Some(!routed)
    {
        steps.push(Step::node(node, NodeChange::NetworkUnavailable(!routed)));
    }
    if !steps.is_empty() {
        planner.submit(Job::on(&node.reference, steps));
    }
}
