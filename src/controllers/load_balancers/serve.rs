//! The changes to a load balancer that is in use, in the order in which they depend on each other.

use super::{
    attachment,
    binding::Group,
    editor::Editor,
    exposure::{self, Interface},
    listeners::Ports,
    membership::Membership,
    settings,
    sizing::Need,
    targets::{Reach, Targets},
};
use crate::{
    config::annotations::Annotations,
    controllers::{fleet::Fleet, services::request::Request},
    model::{
        hetzner::{LoadBalancer, Target},
        ledger::TargetKey,
    },
};

pub struct Serving<'s> {
    pub fleet: &'s Fleet<'s>,
    pub group: &'s Group<'s>,
    pub membership: &'s Membership<'s>,
    pub ports: &'s Ports<'s>,
    pub is_ours: &'s dyn Fn(Target) -> bool,
}

impl Serving<'_> {
    /// Returns the targets that are wanted.
    pub fn members(&self, editor: &mut Editor<'_, '_>) -> Vec<TargetKey> {
        let Self {
            fleet,
            group,
            membership,
            ports,
            ..
        } = *self;
        let balancer = editor.balancer;
        let members = membership.members.as_slice();
        let mut wanted = settings::merge(editor.planner, members);
        // One invalid value holds back the valid ones beside it. Targets still come and go with the Nodes.
        let is_held = members.iter().any(|member| !member.is_valid());
        if is_held {
            keep_the_way_in(&mut wanted, balancer);
        }
        let interface = Interface::decide(balancer, &wanted, ports, members, &membership.users());
        let public = balancer.public_enabled && interface != Interface::TurnsOff;
        let reach = Reach {
            wanted: &wanted,
            public,
            network: balancer.network(),
        };

        settings::describe(editor, group, membership);
        // Until its label says that it is ours, its last owner may go on using it.
        if membership.is_taken_over && editor.was_hindered {
            return Vec::new();
        }
        settings::remark(editor, &wanted, members);
        if !is_held {
            attachment::edit(editor, fleet, &reach, membership.origin);
        }
        // Targets are judged once the network is as it should be.
        if !editor.changes.is_empty() {
            return Vec::new();
        }
        let mut targets = self.choose_targets(editor, &reach, members, is_held);
        if !is_held {
            let need = Need {
                listeners: ports.count(),
                targets: targets.wanted.len() + self.other_targets(),
            };
            settings::edit(
                editor,
                &wanted,
                membership.origin,
                need,
                interface == Interface::TurnsOn,
            );
        }
        // The limits below depend on those changes, so the next plan goes on from here.
        if !editor.changes.is_empty() {
            return Vec::new();
        }
        self.edit_listeners_and_targets(editor, &mut targets, members);
        if interface == Interface::TurnsOff {
            exposure::turn_off(editor, &targets);
        }
        interface.explain(editor, ports, members);
        targets.wanted.into_keys().map(Into::into).collect()
    }

    /// Only Services that are moving out are left. Their annotations are meant for another load balancer.
    pub fn movers(&self, editor: &mut Editor<'_, '_>, movers: &[&Request<'_>]) -> Vec<TargetKey> {
        let balancer = editor.balancer;
        let mut wanted = settings::merge(editor.planner, movers);
        keep_the_way_in(&mut wanted, balancer);
        let reach = Reach {
            wanted: &wanted,
            public: balancer.public_enabled,
            network: balancer.network(),
        };
        let mut targets = self.choose_targets(editor, &reach, movers, true);
        self.edit_listeners_and_targets(editor, &mut targets, movers);
        targets.wanted.into_keys().map(Into::into).collect()
    }

    fn choose_targets(
        &self,
        editor: &mut Editor<'_, '_>,
        reach: &Reach<'_>,
        users: &[&Request<'_>],
        is_held: bool,
    ) -> Targets<'_> {
        let mut targets = Targets::choose(editor.planner, self.fleet, reach, users);
        targets.leave_out_covered(editor.balancer, self.is_ours);
        if is_held {
            let may_add = !users.iter().any(|user| user.is_invalid_in("node-selector"));
            targets.hold(editor.balancer, self.fleet, may_add);
        }
        targets
    }

    fn other_targets(&self) -> usize {
        let balancer = self.group.balancer;
        balancer.other_targets
            + balancer
                .targets
                .iter()
                .filter(|&&target| !(self.is_ours)(target))
                .count()
    }

    fn edit_listeners_and_targets(
        &self,
        editor: &mut Editor<'_, '_>,
        targets: &mut Targets<'_>,
        users: &[&Request<'_>],
    ) {
        let balancer = editor.balancer;
        let room = balancer
            .kind
            .max_targets
            .saturating_sub(self.other_targets());
        targets.limit(editor.planner, room, balancer, users);
        self.ports.edit(editor);
        targets.edit(editor, self.is_ours, users);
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
