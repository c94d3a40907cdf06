//! Which Nodes are targets, and how each is reached.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use super::{
    annotations::Annotations,
    editor::{Editor, warn_all},
    request::Request,
};
use crate::{
    cluster::{
        ledger::TargetKey,
        node::{INTERNAL_IP, Node},
        store::Seen,
    },
    config::{text::join, value::Value},
    hetzner::{
        model::{Health, LoadBalancer, NetworkId, Server, Target},
        write::Change,
    },
    node::{
        ProviderId,
        fleet::{Fleet, Identity},
        may_match,
    },
    plan::{Planner, Source},
};

const EXCLUDED_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const AUTOSCALER_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
const UNREACHABLE: &str = "NodeNotTargetable";
const HEALTH_PERIOD: Duration = Duration::from_secs(10);

/// Why a Node is no target, in words that follow a count.
pub fn exclusion(node: &Node, wanted: &Annotations) -> Option<String> {
    if node.deleting {
        Some("being deleted".into())
    } else if node.has_taint(AUTOSCALER_TAINT) {
        Some(format!("tainted {AUTOSCALER_TAINT}"))
    } else if node
        .labels
        .get(EXCLUDED_LABEL)
        .is_some_and(|value| !matches!(value, "0" | "f" | "F" | "false" | "False" | "FALSE"))
    {
        Some(format!("labelled {EXCLUDED_LABEL}"))
    } else {
        let selector = wanted.node_selector.as_ref().filter(|selector| !selector.matches(&node.labels))?;
        Some(format!("not matching the node-selector `{}`", selector.show()))
    }
}

/// The surroundings that decide how a Node can be reached.
pub struct Reach<'r> {
    pub wanted: &'r Annotations,
    pub public: bool,
    pub network: Option<NetworkId>,
}

impl Reach<'_> {
    fn is_private(&self, server: &Server) -> bool {
        self.wanted.use_private_ip.unwrap_or(!self.public || server.ipv4.is_none())
    }

    pub fn needs_network(&self, fleet: &Fleet<'_>) -> bool {
        let mut eligible =
            fleet.machines.iter().filter(|machine| exclusion(machine.node, self.wanted).is_none());
        let is_private_only = |server: &Server| self.is_private(server) && !server.attachments.is_empty();
        self.wanted.use_private_ip == Some(true)
            || !self.public
            || eligible
                .any(|machine| matches!(machine.identity, Identity::Cloud(server) if is_private_only(server)))
    }
}

#[derive(Default)]
pub struct Targets<'a> {
    pub wanted: BTreeMap<Target, &'a Seen<Node>>,
    /// Not wanted, and yet not to be removed: their Nodes are in doubt, or cannot be reached otherwise.
    spared: BTreeSet<TargetKey>,
    spares_all_ips: bool,
    /// Nodes whose server is still being looked for.
    unidentified: Vec<&'a Seen<Node>>,
}

impl<'a> Targets<'a> {
    pub fn choose(
        planner: &mut Planner<'_>,
        fleet: &Fleet<'a>,
        reach: &Reach<'_>,
        members: &[&Request<'_>],
    ) -> Self {
        let mut targets =
            Self { spares_all_ips: !planner.snapshot.settings.robot_enabled, ..Self::default() };
        let (mut excluded, mut unreachable) =
            (BTreeMap::<String, usize>::new(), BTreeMap::<&str, Vec<&str>>::new());
        for machine in &fleet.machines {
            let node = machine.node;
            let is_unknown =
                matches!(machine.identity, Identity::Foreign | Identity::Unmatched | Identity::Gone(_));
            if let Some(reason) = exclusion(node, reach.wanted)
                .or_else(|| is_unknown.then(|| "without a Hetzner server".into()))
            {
                *excluded.entry(reason).or_default() += 1;
                continue;
            }
            match targets.reach(planner, reach, node, machine.identity) {
                Ok(target) => targets.wanted.extend(target.map(|target| (target, node))),
                Err(cause) => unreachable.entry(cause).or_default().push(node.name()),
            }
        }
        for (cause, names) in unreachable {
            warn_all(planner, members, UNREACHABLE, format!("Cannot target {}: {cause}", some_of(&names)));
        }
        if excluded.values().sum::<usize>() == fleet.machines.len() {
            let reasons = join(excluded.iter().map(|(reason, count)| format!("{count} {reason}")));
            let reasons = if reasons.is_empty() { "the cluster has none".into() } else { reasons };
            warn_all(
                planner,
                members,
                "UnAvailableLoadBalancer",
                format!("No Node can be a target: {reasons}"),
            );
        }
        targets
    }

    fn reach(
        &mut self,
        planner: &mut Planner<'_>,
        reach: &Reach<'_>,
        node: &'a Seen<Node>,
        identity: Identity<'_>,
    ) -> Result<Option<Target>, &'static str> {
        match identity {
            Identity::Cloud(server) => {
                let private = reach.is_private(server);
                let cause = if private && reach.network.is_none_or(|network| server.ip_in(network).is_none())
                {
                    "a private target's server must be in the load balancer's network"
                } else if !private && server.ipv4.is_none() {
                    "the server has no public IPv4 address; set use-private-ip=true"
                } else {
                    return Ok(Some(Target::Server { id: server.id, private }));
                };
                planner.poll(Source::Servers, node.first_seen, planner.snapshot.settings.refresh_period.0);
                self.spared.insert(TargetKey::Server(server.id));
                Err(cause)
            }
            Identity::Robot(..) if !planner.snapshot.settings.robot_enabled => {
                Err("a Robot server needs robot.enabled")
            }
            Identity::Robot(_, server) => {
                let wants_private = reach.wanted.use_private_ip.unwrap_or(!reach.public);
                let private = node.ips_of_type(INTERNAL_IP).find(IpAddr::is_ipv4).filter(|_| wants_private);
                let public = server.and_then(|server| server.ipv4).map(IpAddr::V4);
                if wants_private && private.is_none() {
                    planner.warn(
                        &node.reference,
                        "InternalIPNotConfigured",
                        "A private target needs the vSwitch address as the kubelet's --node-ip",
                    );
                }
                self.spares_all_ips |= private.or(public).is_none();
                let cause = "a Robot server needs a public IPv4 address and Robot's credentials, or an InternalIP and use-private-ip=true";
                private.or(public).map(|ip| Some(Target::Ip(ip))).ok_or(cause)
            }
            Identity::Pending(Some(ProviderId::Cloud(id))) => {
                self.spared.insert(TargetKey::Server(id));
                Ok(None)
            }
            _ => {
                self.unidentified.push(node);
                self.spares_all_ips = true;
                Ok(None)
            }
        }
    }

    /// Drops what the load balancer reaches through a target that is not ours.
    pub fn leave_out_covered(&mut self, balancer: &LoadBalancer, is_ours: &dyn Fn(Target) -> bool) {
        let present: BTreeMap<TargetKey, bool> =
            balancer.targets.iter().map(|&target| (target.into(), is_ours(target))).collect();
        self.wanted.retain(|&target, _| match (present.get(&target.into()), target) {
            (Some(&ours), _) => ours,
            (None, Target::Server { id, .. }) => !balancer.selected.contains(&id),
            (None, Target::Ip(_)) => true,
        });
    }

    /// Past the limit, Nodes with endpoints come first and current targets next, so the choice is stable.
    pub fn limit(
        &mut self,
        planner: &mut Planner<'_>,
        room: usize,
        balancer: &LoadBalancer,
        members: &[&Request<'_>],
    ) {
        let present: BTreeSet<TargetKey> = balancer.targets.iter().map(|&target| target.into()).collect();
        // What is there already fits, however Hetzner counts.
        let room = room.max(self.wanted.keys().filter(|&&target| present.contains(&target.into())).count());
        if self.wanted.len() <= room {
            return;
        }
        let mut hosts = BTreeSet::new();
        for member in members {
            planner.keep_fresh(Source::Endpoints(member.reference().clone()), Duration::from_secs(5));
            hosts.extend(
                planner.snapshot.endpoints.get(member.reference()).into_iter().flatten().map(String::as_str),
            );
        }
        let mut ranked: Vec<(Target, &Seen<Node>)> = std::mem::take(&mut self.wanted).into_iter().collect();
        ranked.sort_by_key(|&(target, node)| {
            (
                Reverse((hosts.contains(node.name()), present.contains(&target.into()), node.ready)),
                node.name(),
            )
        });
        let message = format!(
            "The load balancer's type has room for only {room} of the eligible Nodes; those with endpoints come first. \
             Set a larger type, load_balancers.max_type or a node-selector"
        );
        warn_all(planner, members, "MaxTargetsReached", message);
        self.wanted = ranked.into_iter().take(room).collect();
    }

    /// Existing targets keep their way in, and none goes for failing the selector.
    pub fn hold(&mut self, balancer: &LoadBalancer, fleet: &Fleet<'_>, may_add: bool) {
        let everyone = Annotations::default();
        let staying = fleet.machines.iter().filter(|machine| exclusion(machine.node, &everyone).is_none());
        self.spared.extend(staying.filter_map(|machine| match machine.identity.provider_id()? {
            ProviderId::Cloud(id) => Some(TargetKey::Server(id)),
            ProviderId::Robot(_) => None,
        }));
        self.spares_all_ips = true;
        let is_switch =
            |target: Target| other_way(target).is_some_and(|other| balancer.targets.contains(&other));
        self.wanted.retain(|&target, _| balancer.targets.contains(&target) || may_add && !is_switch(target));
    }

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
                    || inventory
                        .servers
                        .get(id)
                        .is_none_or(|server| self.unidentified.iter().any(|node| may_match(server, node)))
            }
            Target::Ip(_) => self.spares_all_ips,
        };
        let is_wanted = |target: Target| {
            [Some(target), other_way(target)].into_iter().flatten().any(|way| self.wanted.contains_key(&way))
        };
        let mut unwanted: Vec<Target> = balancer
            .targets
            .iter()
            .copied()
            .filter(|&one| is_ours(one) && !is_wanted(one) && !is_spared(one))
            .collect();
        if members.iter().any(|member| member.is_draining) {
            unwanted.clear();
        }
        let mut free =
            balancer.kind.max_targets.saturating_sub(balancer.targets.len() + balancer.other_targets);
        let (mut switches, mut is_refused) = (Vec::new(), false);

        for &target in self.wanted.keys().filter(|target| !balancer.targets.contains(target)) {
            if let Some(old) = other_way(target).filter(|old| balancer.targets.contains(old)) {
                switches.push((old, target));
            } else if !editor.can(&Change::AddTarget(target)) {
                is_refused = true;
                // It may be the new address of a Robot server, whose old one then has to serve on.
                unwanted.retain(|old| !matches!((old, target), (Target::Ip(_), Target::Ip(_))));
            } else if free > 0 || unwanted.pop().is_some_and(|old| editor.change(Change::RemoveTarget(old))) {
                free = free.saturating_sub(1);
                editor.change(Change::AddTarget(target));
            }
        }
        for target in unwanted {
            editor.change(Change::RemoveTarget(target));
        }
        if editor.changes.is_empty() && !is_refused {
            self.switch_one(editor, &switches, members);
        }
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
        let Some(&(old, new)) = switches.iter().min_by_key(|(old, _)| serves(old)) else { return };
        let same_way = |target: &&Target| matches!((target, new), (Target::Server { private: a, .. }, Target::Server { private: b, .. }) if *a == b);
        // A Node that is down fails its check either way, and proves nothing.
        let servers = &editor.planner.snapshot.inventory.servers;
        let is_off = |target: &Target| matches!(target, Target::Server { id, .. } if servers.get(*id).is_some_and(|server| server.off));
        let working = self
            .wanted
            .iter()
            .filter(|(target, node)| node.ready && !is_off(target))
            .map(|(target, _)| target);
        let switched: Vec<&Target> =
            working.filter(same_way).filter(|target| balancer.targets.contains(target)).collect();
        let is_unchecked =
            switched.iter().flat_map(|target| health(target)).any(|state| !state.passes() && !state.fails());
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
                editor.warn("TargetSwitchPaused", message);
            }
        } else if editor.can(&Change::AddTarget(new)) && editor.change(Change::RemoveTarget(old)) {
            editor.change(Change::AddTarget(new));
        }
    }
}

fn other_way(target: Target) -> Option<Target> {
    match target {
        Target::Server { id, private } => Some(Target::Server { id, private: !private }),
        Target::Ip(_) => None,
    }
}

fn some_of(names: &[&str]) -> String {
    let more = if names.len() > 5 { " and others" } else { "" };
    format!("{}{more}", join(names.iter().take(5)))
}
