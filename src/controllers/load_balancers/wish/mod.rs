//! The whole desired state of a load balancer, as a value that is computed before any step.

mod attachment;
mod description;
mod exposure;
mod holder;
mod listener;
mod new;
mod placement;
mod ports;
mod primary_ips;
mod settings;
mod sizing;
mod targets;

use self::{sizing::Need, targets::Reach};
use super::{binding::Group, blocker::Blocker, membership::Membership, moves::Progress};
use crate::{
    config::annotations::Annotations,
    controllers::{fleet::Fleet, services::request::Request},
    model::{
        hetzner::{LoadBalancer, Target},
        ledger::Origin,
    },
    plan::{Planner, Remarks, Snapshot},
};

pub use self::{
    attachment::Place,
    description::Description,
    exposure::{Interface, still_public},
    holder::Holder,
    listener::differ,
    new::design,
    ports::{Ports, REDIRECT_PORT},
    settings::Properties,
    targets::{Targets, endpoint_sources, known_hosts},
};

/// A load balancer as it is, and whose it is.
pub struct Situation<'a> {
    pub fleet: &'a Fleet<'a>,
    pub group: &'a Group<'a>,
    pub membership: &'a Membership<'a>,
}

impl<'a> Situation<'a> {
    pub fn balancer(&self) -> &'a LoadBalancer {
        self.group.balancer
    }

    /// Whether a target on the load balancer is ours to change.
    pub fn owns(&self, target: Target) -> bool {
        let origin = self.membership.origin;
        // A record of another origin is from before HCCM last ran the load balancer.
        let record = self.group.record.filter(|record| record.origin == origin);
        let is_recorded = record.is_some_and(|record| record.targets.contains(&target.into()));
        match origin {
            Origin::Created => true,
            // HCCM removed every target that was not a Node, and added those that were, perhaps
            // since our record.
            Origin::Inherited => {
                is_recorded
                    || self
                        .fleet
                        .machines
                        .iter()
                        .any(|machine| machine.is_behind(target))
            }
            Origin::Adopted => is_recorded,
        }
    }

    pub fn own_targets(&self) -> impl Iterator<Item = Target> {
        self.balancer()
            .targets
            .iter()
            .copied()
            .filter(|&target| self.owns(target))
    }

    /// The places that targets of others take.
    fn other_targets(&self) -> usize {
        let balancer = self.balancer();
        balancer.other_targets + balancer.targets.len() - self.own_targets().count()
    }
}

pub struct Wish<'a> {
    pub description: Description,
    /// `None` leaves it where it is.
    pub place: Result<Option<Place>, Blocker>,
    pub properties: Properties,
    pub interface: Interface,
    pub ports: Ports<'a>,
    pub targets: Targets<'a>,
    pub remarks: Remarks,
}

impl<'a> Wish<'a> {
    pub fn of(planner: &Planner<'_>, situation: &Situation<'a>) -> Self {
        let membership = situation.membership;
        let mut remarks = Remarks::default();
        let mut wish = Self {
            description: Description::of(situation.balancer()),
            place: Ok(None),
            properties: Properties::default(),
            interface: Interface::Stays,
            ports: Ports::of_existing(planner, situation, &mut remarks),
            targets: Targets::default(),
            remarks,
        };
        let lingering = membership.movers_at(Progress::Lingers);
        if !membership.members.is_empty() {
            wish.serve_members(planner, situation);
        } else if !lingering.is_empty() {
            wish.serve_movers(planner.snapshot, situation, &lingering);
        }
        wish
    }

    fn serve_members(&mut self, planner: &Planner<'_>, situation: &Situation<'a>) {
        let snapshot = planner.snapshot;
        let balancer = situation.balancer();
        let membership = situation.membership;
        let members = membership.members.as_slice();
        let remarks = &mut self.remarks;

        let mut wanted = settings::merge(snapshot, members, remarks);
        // One invalid value holds back the valid ones beside it. Targets still come and go with the
        // Nodes.
        let is_held = members.iter().any(|member| !member.is_valid());
        if is_held {
            keep_the_way_in(&mut wanted, balancer);
        }
        settings::remark(situation, &wanted, remarks);
        primary_ips::remark(snapshot, situation, &wanted, remarks);
        self.description = Description::in_use(planner, situation, remarks);
        self.interface = Interface::decide(situation, &wanted, &self.ports);
        remarks.append(self.interface.remarks(situation, &self.ports));

        let reach = Reach {
            public: balancer.public_enabled && self.interface != Interface::TurnsOff,
            ..Reach::of(balancer, &wanted)
        };
        self.targets = Targets::choose(snapshot, situation.fleet, &reach, members);
        self.targets.leave_out_covered(situation, &reach);
        if is_held {
            self.targets.hold(situation, members);
        } else {
            self.place = attachment::place(snapshot, situation, &reach, remarks);
            let need = Need {
                listeners: self.ports.count(),
                targets: self.targets.wanted.len() + situation.other_targets(),
            };
            self.properties = Properties::of(snapshot, situation, &wanted, need, remarks);
            self.properties.turns_public = self.interface == Interface::TurnsOn;
        }
        self.limit_targets(snapshot, situation, members);
    }

    /// Only Services that are moving out are left. Their annotations are meant for another load
    /// balancer.
    fn serve_movers(
        &mut self,
        snapshot: &Snapshot,
        situation: &Situation<'a>,
        movers: &[&Request<'_>],
    ) {
        let balancer = situation.balancer();
        let mut wanted = settings::merge(snapshot, movers, &mut self.remarks);
        keep_the_way_in(&mut wanted, balancer);
        let reach = Reach::of(balancer, &wanted);
        self.targets = Targets::choose(snapshot, situation.fleet, &reach, movers);
        self.targets.leave_out_covered(situation, &reach);
        self.targets.hold(situation, movers);
        self.limit_targets(snapshot, situation, movers);
    }

    fn limit_targets(
        &mut self,
        snapshot: &Snapshot,
        situation: &Situation<'_>,
        users: &[&Request<'_>],
    ) {
        let balancer = situation.balancer();
        let room = balancer
            .kind
            .max_targets
            .saturating_sub(situation.other_targets());
        self.targets.limit(snapshot, room, balancer, users);
    }
}

/// New targets are reached as the present ones are.
fn keep_the_way_in(wanted: &mut Annotations, balancer: &LoadBalancer) {
    let ways = balancer.targets.iter().filter_map(|target| match target {
        Target::Server { private, .. } => Some(*private),
        Target::Ip(_) => None,
    });
    if let Some(are_all_private) = ways.min() {
        wanted.use_private_ip = are_all_private.then_some(true);
    }
}
