//! Nodes: what each should say about its server, and when it must go.

mod addresses;
mod kubelet_certificate;
mod labels;
mod lifecycle;

use self::lifecycle::Power;
use crate::{
    controllers::{
        fleet::{Fleet, Identity, Machine},
        routes::{RouteState, Routed},
    },
    model::{
        ProviderId, Reason,
        kubernetes::{
            Notice,
            node::{
                INFERRED, Node, NodeChange, NodeEdit, SHUTDOWN_TAINT, Taint, UNINITIALIZED_TAINT,
            },
        },
    },
    plan::{Job, Planner, Step},
};

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>, routed: &Routed<'_>) {
    if planner.snapshot.settings.monitors_nodes() {
        lifecycle::keep_watch(planner, fleet);
    }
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
    route: Option<RouteState>,
) {
    let snapshot = planner.snapshot;
    let settings = &snapshot.settings;
    let node = machine.node;
    let mut steps = Vec::new();
    let mut edit = NodeEdit::default();

    // A Node that never asked for a cloud provider has its addresses from its kubelet.
    let owns_addresses = node.is_uninitialised() || !machine.inferred;
    if settings.initialises_nodes() && owns_addresses {
        let (addresses, remarks) = addresses::wanted(settings, fleet, machine);
        planner.note(remarks);
        if let Some(addresses) = addresses {
            edit.initialises = node.is_uninitialised();
            if addresses::differ(&addresses, &node.addresses) {
                steps.push(Step::node(node, NodeChange::Addresses(addresses)));
            }
        }
    }
    let initialises = edit.initialises;
    if settings.initialises_nodes() && (initialises || !node.is_uninitialised()) {
        labels::edit(settings, machine, &mut edit);
        fill_in_provider_id(machine, &mut edit);
    }

    let power = if settings.monitors_nodes() {
        lifecycle::power(snapshot, machine)
    } else {
        Power::Unknown
    };
    let taints = wanted_taints(node, initialises, power);
    if taints != node.taints {
        edit.taints = Some(taints);
    }

    if edit != NodeEdit::default() {
        steps.push(Step::node(node, NodeChange::Edit(edit.into())));
    }
    if initialises {
        steps.push(Step::Announce(Notice::new(
            &node.reference,
            Reason::Synced,
            "The Node is initialised",
        )));
    }
    if let Some(unavailable) = network_unavailable(node, route) {
        steps.push(Step::node(
            node,
            NodeChange::NetworkUnavailable(unavailable),
        ));
    }
    if !steps.is_empty() {
        planner.submit(Job::on(&node.reference, steps));
    }
}

fn fill_in_provider_id(machine: &Machine<'_>, edit: &mut NodeEdit) {
    if machine.node.provider_id.is_some() {
        return;
    }
    edit.provider_id = machine.identity.provider_id().map(|id| id.to_string());
    if edit.provider_id.is_some() && machine.inferred {
        edit.annotations.insert(INFERRED, Some("true".into()));
    }
}

fn wanted_taints(node: &Node, initialises: bool, power: Power) -> Vec<Taint> {
    let mut taints = node.taints.clone();
    if initialises {
        taints.retain(|taint| taint.key != UNINITIALIZED_TAINT);
    }
    match power {
        Power::On => taints.retain(|taint| taint.key != SHUTDOWN_TAINT),
        Power::Off if !node.has_taint(SHUTDOWN_TAINT) => {
            taints.push(Taint::no_schedule(SHUTDOWN_TAINT))
        }
        Power::Off | Power::Unknown => {}
    }
    taints
}

/// The value that the condition must change to, if any.
fn network_unavailable(node: &Node, route: Option<RouteState>) -> Option<bool> {
    let unavailable = match route? {
        RouteState::Present => false,
        RouteState::Missing => true,
        RouteState::OnItsWay => return None,
    };
    let must_change = !node.is_network_plugins && node.network_unavailable != Some(unavailable);
    must_change.then_some(unavailable)
}
