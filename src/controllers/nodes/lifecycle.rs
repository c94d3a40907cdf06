//! Nodes whose server is off or gone.

use std::time::Duration;

use crate::{
    controllers::fleet::{Fleet, Identity, Machine},
    model::{
        ProviderId, Reason,
        hetzner::{Presence, RobotPower, RobotServer, Server},
        kubernetes::{Notice, node::NodeChange},
        ledger::{self, Mark},
    },
    plan::{Claim, Job, Planner, Snapshot, Source, Step, Wait},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Power {
    On,
    Off,
    Unknown,
}

pub fn power(snapshot: &Snapshot, machine: &Machine<'_>) -> Power {
    let node = machine.node;
    let is_off = match machine.identity {
        _ if node.ready => false,
        Identity::Cloud(server)
            if snapshot.is_read_since(&Source::all::<Server>(), node.changed) =>
        {
            server.off
        }
        Identity::Robot(number, _) => match snapshot.inventory.robot_power.presence(number) {
            Presence::Listed(power) => power.is_off(),
            Presence::Gone => false,
            Presence::Unknown => return Power::Unknown,
        },
        _ => return Power::Unknown,
    };
    if is_off { Power::Off } else { Power::On }
}

/// Polls the server of a Node that is not Ready.
pub fn keep_watch(planner: &mut Planner<'_>, fleet: &Fleet<'_>, machine: &Machine<'_>) {
    let settings = &planner.snapshot.settings;
    let node = machine.node;
    let period = settings.monitor_period.0;
    match machine.identity {
        _ if node.ready => {}
        Identity::Cloud(_) => planner.poll(Source::all::<Server>(), node.changed, period),
        Identity::Robot(number, _) => {
            let watched = fleet
                .machines
                .iter()
                .filter(|other| !other.node.ready && matches!(other.identity, Identity::Robot(..)));
            // Together they stay within Robot's 500 reads an hour.
            let share =
                Duration::from_secs(12) * u32::try_from(watched.count()).unwrap_or(u32::MAX);
            planner.poll(
                Source::all::<RobotServer>(),
                node.changed,
                settings.robot_refresh_period.0,
            );
            planner.poll(
                Source::one::<RobotPower>(number),
                node.changed,
                period.max(share),
            );
        }
        _ => {}
    }
}

/// Caps deletions per period. The count is in the ledger, so that a crash loop cannot reset it.
pub struct Deletions {
    recent: ledger::Deletions,
    planned: usize,
}

impl Deletions {
    pub fn new(snapshot: &Snapshot) -> Self {
        let mut recent = snapshot.ledger.deletions.clone();
        recent.retain(|_, at| snapshot.age_of(*at) < snapshot.settings.deletion_period.0);
        Self { recent, planned: 0 }
    }

    pub fn consider(&mut self, planner: &mut Planner<'_>, machine: &Machine<'_>, id: ProviderId) {
        let node = machine.node;
        let snapshot = planner.snapshot;
        let settings = &snapshot.settings;
        if node.deleting || !settings.monitors_nodes() {
            return;
        }
        let is_counted = self.recent.contains_key(&node.uid().0);
        let reason_to_keep = if machine.inferred {
            "it was only matched by name and address. Delete it yourself"
        } else if node.ready {
            "it is Ready. If a new server runs it, delete the Node and restart its kubelet"
        } else if !is_counted
            && self.recent.len() + self.planned >= settings.max_deletions.0 as usize
        {
            let age = self
                .recent
                .values()
                .map(|at| snapshot.age_of(*at))
                .max()
                .unwrap_or_default();
            let wait = settings.deletion_period.0.saturating_sub(age);
            planner.wait(Wait::Until(snapshot.now + wait.max(Duration::from_secs(1))));
            "nodes.max_deletions Nodes were already deleted in this nodes.deletion_period"
        } else {
            self.planned += usize::from(!is_counted);
            let mut counted = self.recent.clone();
            counted
                .entry(node.uid().0.clone())
                .or_insert(snapshot.stamp());
            let steps = vec![
                Step::Record(Mark::Deletions(counted)),
                Step::node(node, NodeChange::Delete),
                Step::Announce(Notice::new(
                    &node.reference,
                    Reason::DeletingNode,
                    format!("Its server {id} no longer exists"),
                )),
            ];
            let mut job = Job::on(&node.reference, steps);
            job.claims
                .push(Claim::Other("Node deletion", String::new()));
            return planner.submit(job);
        };
        planner.warn(
            &node.reference,
            Reason::ServerNotFound,
            format!("Server {id} is gone, but the Node stays because {reason_to_keep}"),
        );
    }
}
