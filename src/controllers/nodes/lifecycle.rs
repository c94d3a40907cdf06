//! Nodes whose server is off or gone.

use std::time::Duration;

use crate::{
    controllers::fleet::{Fleet, Identity, Machine},
    model::{
        ProviderId, Reason,
        hetzner::{Kind, Presence, RobotPower, RobotServer, Server},
        kubernetes::{Notice, node::NodeChange},
        ledger::{self, Mark},
    },
    plan::{Claim, Job, Planner, Remarks, Snapshot, Source, Step, Wait},
};

/// What each watched Node adds to the pause between polls. Together they stay within a third of the
/// Cloud API's budget, and within Robot's 500 reads an hour.
const CLOUD_SHARE: Duration = Duration::from_secs(3);
const ROBOT_SHARE: Duration = Duration::from_secs(12);
const SHORTEST_POLL: Duration = Duration::from_secs(2);
/// A Node that has never been seen Ready is most likely still starting.
const SHORTEST_POLL_AT_START: Duration = Duration::from_secs(15);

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
            if snapshot.is_read_since(&Source::item::<Server>(server.id), node.turned) =>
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

/// Polls the servers of the Nodes that are not Ready.
pub fn keep_watch(planner: &mut Planner<'_>, fleet: &Fleet<'_>) {
    let mut in_cloud = Vec::new();
    let mut at_robot = Vec::new();
    for machine in fleet.machines.iter().filter(|machine| !machine.node.ready) {
        match machine.identity {
            Identity::Cloud(server) if !fleet.is_halted() => {
                in_cloud.push((machine.node, server.id))
            }
            Identity::Robot(number, Some(_)) => at_robot.push((machine.node, number)),
            _ => {}
        }
    }
    let snapshot = planner.snapshot;
    let settings = &snapshot.settings;
    let period = settings.monitor_period.0;
    let count = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);

    let cloud_share = if snapshot.is_large(Kind::Server) {
        CLOUD_SHARE * count(in_cloud.len()).min(snapshot.inventory.servers.pages())
    } else {
        Duration::ZERO
    };
    for (node, id) in in_cloud {
        let shortest = if node.turned == node.first_seen {
            SHORTEST_POLL_AT_START
        } else {
            SHORTEST_POLL
        };
        let shortest = shortest.min(period).max(cloud_share);
        let source = Source::item::<Server>(id);
        planner.wait(snapshot.next_poll_between(source, node.turned, shortest, period));
    }

    let power_period = period.max(ROBOT_SHARE * count(at_robot.len()));
    for (node, number) in at_robot {
        let list = Source::all::<RobotServer>();
        planner.poll(list, node.turned, settings.robot_refresh_period.0);
        planner.poll(Source::one::<RobotPower>(number), node.turned, power_period);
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
        let kept_because = |cause: &str| {
            let message = format!("Server {id} is gone, but the Node stays because {cause}");
            Notice::new(&node.reference, Reason::ServerNotFound, message)
        };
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
            let wait = Wait::Until(snapshot.now + wait.max(Duration::from_secs(1)));
            let notice = kept_because(
                "nodes.max_deletions Nodes were already deleted in this nodes.deletion_period",
            );
            return planner.note(Remarks::until(notice, wait, None));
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
        let notice = kept_because(reason_to_keep);
        planner.warn(&notice.object, notice.reason, notice.message);
    }
}
