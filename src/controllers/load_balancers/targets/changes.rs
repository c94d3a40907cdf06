//! The changes that take a load balancer from its present targets to the wanted ones, with no gap in service.

use std::{collections::BTreeSet, time::Duration};

use super::{Targets, other_way, read_hosts};
use crate::{
    controllers::{fleet::may_match, load_balancers::editor::Editor, services::request::Request},
    model::{
        Reason,
        hetzner::{Health, LoadBalancer, Target, write::Change},
    },
    plan::Source,
};

const HEALTH_PERIOD: Duration = Duration::from_secs(10);

impl Targets<'_> {
    /// Adds before it removes, where there is room.
    pub fn edit(
        &self,
        editor: &mut Editor<'_, '_>,
        is_ours: &dyn Fn(Target) -> bool,
        members: &[&Request<'_>],
    ) {
        let (balancer, inventory) = (editor.balancer, &editor.planner.snapshot.inventory);
        let is_spared = |target: Target| match target {
            // Hetzner drops a deleted server's target itself, so an unlisted server is one the list missed.
            Target::Server { id, .. } => {
                self.spared.contains(&target.into())
                    || inventory.servers.get(id).is_none_or(|server| {
                        self.unidentified.iter().any(|node| may_match(server, node))
                    })
            }
            Target::Ip(_) => self.spares_all_ips,
        };
        let is_wanted = |target: Target| {
            [Some(target), other_way(target)]
                .into_iter()
                .flatten()
                .any(|way| self.wanted.contains_key(&way))
        };
        let mut unwanted: Vec<Target> = balancer
            .targets
            .iter()
            .copied()
            .filter(|&one| is_ours(one) && !is_wanted(one) && !is_spared(one))
            .collect();
        let mut switches = Vec::new();
        let mut additions = Vec::new();
        let mut refusals = 0;
        for &target in self
            .wanted
            .keys()
            .filter(|target| !balancer.targets.contains(target))
        {
            if let Some(old) = other_way(target).filter(|old| balancer.targets.contains(old)) {
                switches.push((old, target));
            } else if editor.can(&Change::AddTarget(target)) {
                additions.push(target);
            } else {
                refusals += 1;
                // It may be the new address of a Robot server, whose old one then has to serve on.
                unwanted.retain(|old| !matches!((old, target), (Target::Ip(_), Target::Ip(_))));
            }
        }
        if self.lacks_successors(balancer, &unwanted, refusals) {
            unwanted.retain(|&old| !(self.known.contains(&old.into()) && may_serve(balancer, old)));
        }
        if members.iter().any(|member| member.is_draining) {
            unwanted.clear();
        }

        if !additions.is_empty() {
            self.add(editor, additions, &mut unwanted, members);
        }
        for target in unwanted {
            editor.change(Change::RemoveTarget(target));
        }
        if editor.changes.is_empty() && refusals == 0 {
            self.switch_one(editor, &switches, members);
        }
    }

    /// On a full load balancer each takes the place of an unwanted one.
    fn add(
        &self,
        editor: &mut Editor<'_, '_>,
        mut additions: Vec<Target>,
        unwanted: &mut Vec<Target>,
        members: &[&Request<'_>],
    ) {
        let balancer = editor.balancer;
        let mut free = balancer
            .kind
            .max_targets
            .saturating_sub(balancer.targets.len() + balancer.other_targets);
        let lacks_room = additions.len() > free + unwanted.len();
        let is_draining = members.iter().any(|member| member.is_draining);
        let hosts = if lacks_room && is_draining {
            read_hosts(editor.planner, members)
        } else {
            None
        };
        let hosts = hosts.unwrap_or_default();
        let is_host = |target: &Target| {
            self.wanted
                .get(target)
                .is_some_and(|node| hosts.contains(node.name()))
        };
        // A pod's successor cannot wait for a drain that waits for it, so a Node without a pod makes room.
        let mut idle = self.idle(balancer, &hosts);
        additions.sort_by_key(|target| !is_host(target));
        for target in additions {
            if free == 0 {
                let displaced = if is_host(&target) {
                    idle.pop()
                } else {
                    unwanted.pop()
                };
                if !displaced.is_some_and(|old| editor.change(Change::RemoveTarget(old))) {
                    continue;
                }
            }
            free = free.saturating_sub(1);
            editor.change(Change::AddTarget(target));
        }
    }

    /// Whether most of the targets that should take over from the unwanted ones cannot be added. One
    /// refusal among working targets holds nothing up.
    fn lacks_successors(
        &self,
        balancer: &LoadBalancer,
        unwanted: &[Target],
        refusals: usize,
    ) -> bool {
        let staying = balancer
            .targets
            .iter()
            .filter(|target| !unwanted.contains(target));
        let serving = staying
            .filter(|&&target| may_serve(balancer, target))
            .count();
        serving < refusals || serving == 0 && self.has_unreachable
    }

    /// The present targets whose Nodes have no pod, with the most dispensable last.
    fn idle(&self, balancer: &LoadBalancer, hosts: &BTreeSet<&str>) -> Vec<Target> {
        let eligible = self.wanted.iter().chain(&self.surplus);
        let idle = eligible.filter(|(target, node)| {
            balancer.targets.contains(target) && !hosts.contains(node.name())
        });
        idle.map(|(&target, _)| target).collect()
    }

    /// A target cannot be edited, so each is out for a moment. The next waits until the last has proved the new way.
    fn switch_one(
        &self,
        editor: &mut Editor<'_, '_>,
        switches: &[(Target, Target)],
        members: &[&Request<'_>],
    ) {
        let balancer = editor.balancer;
        let health = |target: &Target| balancer.health.get(target).into_iter().flatten();
        let serves = |target: &Target| health(target).any(Health::passes);
        let Some(&(old, new)) = switches.iter().min_by_key(|(old, _)| serves(old)) else {
            return;
        };
        let same_way = |target: &&Target| matches!((target, new), (Target::Server { private: a, .. }, Target::Server { private: b, .. }) if *a == b);
        // A Node that is down fails its check either way, and proves nothing.
        let servers = &editor.planner.snapshot.inventory.servers;
        let is_off = |target: &Target| matches!(target, Target::Server { id, .. } if servers.get(*id).is_some_and(|server| server.off));
        let working = self
            .wanted
            .iter()
            .filter(|(target, node)| node.ready && !is_off(target))
            .map(|(target, _)| target);
        let switched: Vec<&Target> = working
            .filter(same_way)
            .filter(|target| balancer.targets.contains(target))
            .collect();
        let is_unchecked = switched
            .iter()
            .flat_map(|target| health(target))
            .any(|state| !state.passes() && !state.fails());
        // With policy Local, a Node without a pod fails its check either way.
        let may_all_fail = members.iter().all(|member| member.service.local_traffic);
        let has_failed =
            !switched.is_empty() && !may_all_fail && !switched.iter().any(|target| serves(target));

        if serves(&old) && (is_unchecked || has_failed) {
            if is_unchecked {
                editor.planner.keep_fresh(
                    Source::LoadBalancers,
                    HEALTH_PERIOD.min(editor.planner.snapshot.settings.drift_period.0),
                );
            } else {
                let message = "The switch between public and private targets is paused: no switched target passes its health \
                               check. Open the NodePorts to the load balancer's new source address";
                editor.warn(Reason::TargetSwitchPaused, message);
            }
        } else if editor.can(&Change::AddTarget(new)) && editor.change(Change::RemoveTarget(old)) {
            editor.change(Change::AddTarget(new));
        }
    }
}

/// False only if it fails the check of every listener.
fn may_serve(balancer: &LoadBalancer, target: Target) -> bool {
    balancer
        .health
        .get(&target)
        .is_none_or(|states| states.is_empty() || !states.iter().all(Health::fails))
}
