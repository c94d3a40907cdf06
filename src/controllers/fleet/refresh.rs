//! Keeps the Nodes' servers fresh in a project that is too large to list.

use super::{Fleet, Identity, network::ClusterNetwork};
use crate::{
    model::hetzner::{Kind, Network, PAGE_SIZE, Server},
    plan::{Planner, Source},
};

/// The requests that a round may take in each `refresh_period`, at the least.
const LEAST_ALLOWANCE: usize = 5;
const MOST_PERIODS: usize = 12;

pub fn plan(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let snapshot = planner.snapshot;
    if !snapshot.is_large(Kind::Server) {
        return;
    }
    let period = snapshot.settings.refresh_period.0 * periods_per_round(planner, fleet);
    for machine in &fleet.machines {
        let Identity::Cloud(server) = machine.identity else {
            continue;
        };
        let source = Source::item::<Server>(server.id);
        planner.keep_fresh_within(source.clone(), period);
        // A new type or address takes a stop, so the read that saw the stop may be from before it.
        if server.off && machine.node.ready {
            planner.poll(source.clone(), machine.node.turned, period);
        }
        // The network's members tell of an attachment or a deletion at no further cost.
        if let ClusterNetwork::Named(network) = fleet.network
            && server.ip_in(network.id).is_some() != network.servers.contains(&server.id)
            && let Some(seen) = snapshot.read_time(&Source::item::<Network>(network.id))
            && let Some(wait) = snapshot.wait_for_read(source, seen)
        {
            planner.wait(wait);
        }
    }
}

/// Rounds are spread out until they cost about what they would without the other servers. Only
/// labels change on a running server with no other sign.
fn periods_per_round(planner: &Planner<'_>, fleet: &Fleet<'_>) -> u32 {
    let snapshot = planner.snapshot;
    if !snapshot.settings.copy_labels.is_empty() {
        return 1;
    }
    let own = fleet.servers().count();
    let cost = own.min(snapshot.inventory.servers.pages() as usize);
    let allowance = LEAST_ALLOWANCE.max(2 * own.div_ceil(PAGE_SIZE));
    cost.div_ceil(allowance).clamp(1, MOST_PERIODS) as u32
}
