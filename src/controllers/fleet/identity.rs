//! Finds one Node's server, and asks for the reads that would settle a doubt.

use std::{cell::LazyCell, time::Duration};

use super::{
    Fleet, Identity, Machine,
    evidence::Host,
    matching::{Index, Match, Mismatch},
    network,
};
use crate::{
    model::{
        ProviderId, Reason,
        hetzner::{Kind, Presence, RobotNumber, RobotServer, Server, ServerId},
        kubernetes::{
            node::{FOREIGN_LABEL, INFERRED, Node},
            store::Seen,
        },
    },
    plan::{Planner, Source, Wait},
};

/// How long a Cloud match waits to learn whether Robot has a server of the same name.
const ROBOT_PATIENCE: Duration = Duration::from_secs(2);

/// It is only built once some Node needs it.
type LazyIndex<'a, F> = LazyCell<Index<'a>, F>;

pub fn find<'a, F: FnOnce() -> Index<'a>>(
    planner: &mut Planner<'a>,
    index: &LazyIndex<'a, F>,
    node: &'a Seen<Node>,
) -> Machine<'a> {
    let stated = node.provider_id.as_deref().and_then(ProviderId::parse);
    let has_asked = node.provider_id.is_none() && node.is_uninitialised();
    let inferred = if stated.is_some() {
        node.annotations.contains_key(INFERRED)
    } else {
        !has_asked
    };
    let mut machine = Machine {
        node,
        identity: Identity::Foreign,
        inferred,
        has_twin: false,
    };
    match stated {
        _ if node.is_foreign() => {}
        Some(ProviderId::Cloud(id)) => machine.identity = look_up_server(planner, node, id),
        Some(ProviderId::Robot(number)) => {
            machine.identity = look_up_robot_server(planner, node, number)
        }
        None => search(planner, index, &mut machine),
    }
    machine
}

fn look_up_server<'a>(planner: &mut Planner<'a>, node: &Seen<Node>, id: ServerId) -> Identity<'a> {
    let snapshot = planner.snapshot;
    let first_look = || snapshot.wait_for_read(Source::item::<Server>(id), node.first_seen);
    let wait = match snapshot.inventory.servers.presence(id) {
        Presence::Gone => return Identity::Gone(ProviderId::Cloud(id)),
        // A new server gets its network moments before it joins, so an older read will not do.
        Presence::Listed(server) if !node.is_uninitialised() || first_look().is_none() => {
            return Identity::Cloud(server);
        }
        Presence::Listed(_) | Presence::Unknown => first_look(),
    };
    planner.wait(wait.unwrap_or(Wait::Reliance(Source::item::<Server>(id))));
    Identity::Pending(Some(ProviderId::Cloud(id)))
}

fn look_up_robot_server<'a>(
    planner: &mut Planner<'a>,
    node: &Seen<Node>,
    number: RobotNumber,
) -> Identity<'a> {
    let snapshot = planner.snapshot;
    let id = ProviderId::Robot(number);
    if !snapshot.has_robot_login {
        if node.is_uninitialised() {
            let message =
                "Initialising a Robot server needs robot.enabled and Robot's user and password";
            planner.warn(&node.reference, Reason::InstanceLookupFailed, message);
        }
        return Identity::Robot(number, None);
    }
    let server = match snapshot.inventory.robot_servers.presence(number) {
        Presence::Listed(server) => server,
        Presence::Gone => return Identity::Gone(id),
        Presence::Unknown => return Identity::Pending(Some(id)),
    };
    let is_renamed_away =
        snapshot.settings.robot_rename_means_gone && !node.ready && server.name != node.name();
    if !is_renamed_away {
        return Identity::Robot(number, Some(server));
    }
    if let Some(wait) = snapshot.wait_for_read(Source::all::<RobotServer>(), node.turned) {
        planner.wait(wait);
        return Identity::Pending(None);
    }
    Identity::Gone(id)
}

/// By name and address.
fn search<'a>(planner: &mut Planner<'a>, index: &Index<'a>, machine: &mut Machine<'a>) {
    let snapshot = planner.snapshot;
    let node = machine.node;
    machine.identity = Identity::Pending(None);
    // An older read may hold a deleted server of the same name.
    let by_name = Source::named::<Server>(node.name());
    if let Some(wait) = snapshot.wait_for_read(by_name.clone(), node.first_seen) {
        return planner.wait(wait);
    }
    planner.rely_on(by_name);
    if network::is_awaited(snapshot) {
        return;
    }
    let found = index.find(node, !machine.inferred);
    let is_robot_awaited =
        snapshot.has_robot_login && !snapshot.was_tried(&Source::all::<RobotServer>());
    if found.is_ok()
        && is_robot_awaited
        && let Some(wait) = snapshot.wait_until(node.first_seen + ROBOT_PATIENCE)
    {
        return planner.wait(wait);
    }
    let is_in_cloud = found
        .as_ref()
        .is_ok_and(|found| matches!(found.host, Host::Cloud(_)));
    let depends_on_robot = snapshot.has_robot_login && !is_in_cloud;
    if depends_on_robot
        && let Some(wait) = snapshot.wait_for_read(Source::all::<RobotServer>(), node.first_seen)
    {
        return planner.wait(wait);
    }
    if !matches!(found, Ok(Match { is_plain: true, .. })) {
        if let Some(wait) = snapshot.wait_for_read(Source::all::<Server>(), node.first_seen) {
            return planner.wait(wait);
        }
        planner.keep_fresh(Source::all::<Server>());
    }
    match found.map(|found| found.host) {
        Ok(Host::Cloud(server)) => machine.identity = Identity::Cloud(server),
        Ok(Host::Robot(server)) => machine.identity = Identity::Robot(server.number, Some(server)),
        Err(mismatch) => {
            if !index.knows_home() {
                planner.keep_fresh(Source::Metadata);
                if !snapshot.was_read(&Source::Metadata) {
                    return;
                }
            }
            machine.identity = Identity::Unmatched;
            machine.has_twin = mismatch.has_twin;
            report_mismatch(planner, node, &mismatch);
        }
    }
}

fn report_mismatch(planner: &mut Planner<'_>, node: &Seen<Node>, mismatch: &Mismatch) {
    let snapshot = planner.snapshot;
    let by_name = Source::named::<Server>(node.name());
    planner.keep_fresh(by_name.clone());
    let consequence = if node.is_uninitialised() {
        for source in [by_name, Source::all::<Server>()] {
            planner.poll(source, node.first_seen, snapshot.settings.refresh_period.0);
        }
        "It stays tainted"
    } else {
        "It is left alone and is no target"
    };
    let places = if snapshot.has_robot_login {
        "the Cloud project and Robot"
    } else {
        "the Cloud project, and not Robot, which needs robot.enabled (ROBOT_ENABLED) and a login"
    };
    let message = format!(
        "{}; searched {places}. {consequence}. Name the server like the Node and report no public \
         address but the server's, or give the kubelet --provider-id; label the Node \
         {FOREIGN_LABEL}=true if it is not at Hetzner",
        mismatch.searched
    );
    let reason = if node.provider_id.is_some() {
        Reason::UnknownProviderIDPrefix
    } else {
        Reason::InstanceLookupFailed
    };
    planner.warn(&node.reference, reason, message);
}

/// A provider ID cannot change, so a Node that lives on in a new server goes on naming the old one.
pub fn follow_succession<'a, F: FnOnce() -> Index<'a>>(
    planner: &mut Planner<'a>,
    index: &LazyIndex<'a, F>,
    machine: &mut Machine<'a>,
) {
    let snapshot = planner.snapshot;
    let node = machine.node;
    let Some(gone @ ProviderId::Cloud(id)) = machine.identity.provider_id() else {
        return;
    };
    if snapshot.inventory.servers.get(id).is_some() || !node.ready || node.is_uninitialised() {
        return;
    }
    let is_gone = matches!(machine.identity, Identity::Gone(_));
    let successor = index.find_successor(node);
    if network::is_awaited(snapshot) || successor.is_some() && !is_gone {
        if !is_gone {
            planner.read_now(Source::one::<Server>(id));
        }
        machine.identity = Identity::Pending(None);
        return;
    }
    let Some(server) = successor else {
        if is_gone {
            look_for_successor(planner, machine, id);
        }
        return;
    };
    let message = format!(
        "Its server {gone} is gone. Server {} has its name and address, and is used in its place. \
         To give the Node the new provider ID, which volumes need, delete the Node and restart its \
         kubelet",
        server.id
    );
    planner.warn(&node.reference, Reason::ServerReplaced, message);
    machine.identity = Identity::Cloud(server);
}

/// In a small project, the list that missed the server has already shown any successor.
fn look_for_successor(planner: &mut Planner<'_>, machine: &mut Machine<'_>, gone: ServerId) {
    let snapshot = planner.snapshot;
    let node = machine.node;
    let by_name = Source::named::<Server>(node.name());
    if snapshot.is_large(Kind::Server) {
        let old = Source::item::<Server>(gone);
        let gone_at = snapshot.read_time(&old).unwrap_or(node.first_seen);
        planner.rely_on(old);
        planner.rely_on(by_name.clone());
        let wait = snapshot
            .wait_for_read(by_name.clone(), gone_at)
            .or_else(|| snapshot.wait_for_read(Source::all::<Server>(), node.turned));
        if let Some(wait) = wait {
            machine.identity = Identity::Pending(None);
            return planner.wait(wait);
        }
    }
    for source in [by_name, Source::all::<Server>()] {
        planner.poll(source, node.turned, snapshot.settings.monitor_period.0);
    }
}

/// A list can miss a live server, so each one that a Node names is asked for by its ID.
pub fn look_up_missing(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let snapshot = planner.snapshot;
    let is_our_robot_account = fleet
        .machines
        .iter()
        .any(|machine| matches!(machine.identity, Identity::Robot(_, Some(_))));
    for machine @ Machine { node, identity, .. } in &fleet.machines {
        let Identity::Pending(id) = *identity else {
            continue;
        };
        let sources = match id {
            Some(ProviderId::Cloud(id))
                if !fleet.is_halted() && snapshot.inventory.servers.get(id).is_none() =>
            {
                let item = Source::item::<Server>(id);
                let one = Source::one::<Server>(id);
                if snapshot.is_read_since(&item, node.first_seen) {
                    planner.read_now(one.clone());
                }
                [item, one]
            }
            Some(ProviderId::Robot(number)) => {
                let one = Source::one::<RobotServer>(number);
                if let Some(wait) =
                    snapshot.wait_for_read(Source::all::<RobotServer>(), node.first_seen)
                {
                    planner.wait(wait);
                } else if is_our_robot_account {
                    planner.read_now(one.clone());
                } else {
                    let message = "The Robot account has none of this cluster's servers, so this \
                                   Node is left alone. Check ROBOT_USER, or delete the Node if its \
                                   server was cancelled";
                    planner.warn(&node.reference, Reason::InstanceLookupFailed, message);
                }
                [Source::all::<RobotServer>(), one]
            }
            _ => [
                machine.first_look().unwrap_or(Source::all::<Server>()),
                Source::all::<RobotServer>(),
            ],
        };
        let failure = sources
            .iter()
            .find_map(|source| snapshot.read_failure(source));
        if node.is_uninitialised()
            && let Some(failure) = failure
        {
            planner.warn(&node.reference, Reason::InstanceLookupFailed, failure);
        }
    }
}
