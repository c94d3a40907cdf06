//! Which Nodes are targets, and how each is reached.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use super::Situation;
use crate::{
    config::annotations::Annotations,
    controllers::{
        fleet::{Fleet, Identity, Machine},
        load_balancers::blocker::warn_all,
        services::{
            eligibility::{EXCLUDED_LABEL, exclusion, hosts, start_exclusion, zone_exclusion},
            request::Request,
        },
    },
    model::{
        ProviderId, Reason,
        hetzner::{LoadBalancer, NetworkId, Server, Target},
        kubernetes::{
            node::{EXTERNAL_IP, INTERNAL_IP, Node},
            store::Seen,
        },
        ledger::TargetKey,
    },
    plan::{Remarks, Snapshot, Source},
    text::join,
};

/// Only with policy Local does it matter where the pods are.
pub fn endpoint_sources(services: &[&Request<'_>]) -> impl Iterator<Item = Source> {
    let local = services.iter().filter(|one| one.service.local_traffic);
    local.map(|one| Source::Endpoints(one.reference().clone()))
}

/// Empty until every Service's endpoints have been asked for: a Node may be the only one of
/// another's.
pub fn known_hosts<'s>(snapshot: &'s Snapshot, services: &[&Request<'_>]) -> BTreeSet<&'s str> {
    let are_known = endpoint_sources(services).all(|source| snapshot.was_tried(&source));
    if are_known {
        hosts(snapshot, services.iter().map(|one| one.service))
    } else {
        BTreeSet::new()
    }
}

/// The surroundings that decide how a Node can be reached.
pub struct Reach<'r> {
    pub wanted: &'r Annotations,
    pub public: bool,
    pub network: Option<NetworkId>,
    pub zone: Option<&'r str>,
    /// `None` for one that is yet to be made.
    pub balancer: Option<&'r LoadBalancer>,
}

impl<'r> Reach<'r> {
    pub fn of(balancer: &'r LoadBalancer, wanted: &'r Annotations) -> Self {
        Self {
            wanted,
            public: balancer.public_enabled,
            network: balancer.network(),
            zone: balancer.location.zone(),
            balancer: Some(balancer),
        }
    }

    fn exclusion(&self, machine: &Machine<'_>) -> Option<String> {
        exclusion(machine.node, self.wanted).or_else(|| zone_exclusion(machine.identity, self.zone))
    }

    fn is_private(&self, server: &Server) -> bool {
        self.wanted
            .use_private_ip
            .unwrap_or(!self.public || server.ipv4.is_none())
    }

    pub fn needs_network(&self, fleet: &Fleet<'_>) -> bool {
        let mut eligible = fleet
            .machines
            .iter()
            .filter(|machine| self.exclusion(machine).is_none());
        let is_private_only =
            |server: &Server| self.is_private(server) && !server.attachments.is_empty();
        self.wanted.use_private_ip == Some(true)
            || !self.public
            || eligible
                .any(|machine| matches!(machine.identity, Identity::Cloud(server) if is_private_only(server)))
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
enum Unreachable {
    #[error("a private target's server must be in the load balancer's network")]
    OutsideNetwork,
    #[error("the server has no public IPv4 address; set use-private-ip=true")]
    NoPublicAddress,
    #[error("a Robot server needs robot.enabled")]
    RobotIsOff,
    #[error(
        "a Robot server needs a public IPv4 address and Robot's credentials, or an InternalIP and \
         use-private-ip=true"
    )]
    RobotAddressUnknown,
}

#[derive(Default)]
pub struct Targets<'a> {
    pub wanted: BTreeMap<Target, &'a Seen<Node>>,
    /// Eligible, but past the limit.
    pub surplus: BTreeMap<Target, &'a Seen<Node>>,
    /// Not wanted, and yet not to be removed: their Nodes are in doubt, or cannot be reached
    /// otherwise.
    pub spared: BTreeSet<TargetKey>,
    pub spares_all_ips: bool,
    /// Nodes whose server is still being looked for.
    pub unidentified: Vec<&'a Seen<Node>>,
    /// Whether some Node should be a target and cannot be reached.
    pub has_unreachable: bool,
    /// Every target that would lead to a Node, wanted or not.
    pub known: BTreeSet<TargetKey>,
    /// They hold for the present network and type, and so only once those are settled.
    pub remarks: Remarks,
}

impl<'a> Targets<'a> {
    pub fn choose(
        snapshot: &Snapshot,
        fleet: &Fleet<'a>,
        reach: &Reach<'_>,
        members: &[&Request<'_>],
    ) -> Self {
        let mut targets = Self {
            spares_all_ips: !snapshot.settings.robot_enabled,
            ..Self::default()
        };
        let mut excluded = BTreeMap::<String, usize>::new();
        let mut unreachable = BTreeMap::<Unreachable, Vec<&str>>::new();
        for machine in &fleet.machines {
            let node = machine.node;
            targets.known.extend(keys_of(node, machine.identity));
            let is_unknown = matches!(
                machine.identity,
                Identity::Foreign | Identity::Unmatched | Identity::Gone(_)
            );
            if let Some(reason) = reach
                .exclusion(machine)
                .or_else(|| start_exclusion(snapshot, machine, reach.balancer))
                .or_else(|| is_unknown.then(|| "without a Hetzner server".into()))
            {
                *excluded.entry(reason).or_default() += 1;
                continue;
            }
            match targets.aim(snapshot, reach, node, machine.identity) {
                Ok(target) => targets.wanted.extend(target.map(|target| (target, node))),
                Err(cause) => unreachable.entry(cause).or_default().push(node.name()),
            }
        }
        targets.has_unreachable = !unreachable.is_empty();
        for (cause, names) in unreachable {
            warn_all(
                &mut targets.remarks,
                members,
                Reason::NodeNotTargetable,
                &format!("Cannot target {}: {cause}", some_of(&names)),
            );
        }
        if excluded.values().sum::<usize>() == fleet.machines.len() {
            warn_all(
                &mut targets.remarks,
                members,
                Reason::UnAvailableLoadBalancer,
                &no_targets(&excluded),
            );
        }
        targets
    }

    fn aim(
        &mut self,
        snapshot: &Snapshot,
        reach: &Reach<'_>,
        node: &'a Seen<Node>,
        identity: Identity<'_>,
    ) -> Result<Option<Target>, Unreachable> {
        match identity {
            Identity::Cloud(server) => {
                let private = reach.is_private(server);
                let cause = if private
                    && reach
                        .network
                        .is_none_or(|network| server.ip_in(network).is_none())
                {
                    Unreachable::OutsideNetwork
                } else if !private && server.ipv4.is_none() {
                    Unreachable::NoPublicAddress
                } else {
                    return Ok(Some(Target::Server {
                        id: server.id,
                        private,
                    }));
                };
                self.remarks.wait(snapshot.next_poll(
                    Source::item::<Server>(server.id),
                    node.first_seen,
                    snapshot.settings.refresh_period.0,
                ));
                self.spared.insert(TargetKey::Server(server.id));
                Err(cause)
            }
            Identity::Robot(..) if !snapshot.settings.robot_enabled => Err(Unreachable::RobotIsOff),
            Identity::Robot(_, server) => {
                let wants_private = reach.wanted.use_private_ip.unwrap_or(!reach.public);
                let private = if wants_private {
                    node.ips_of_type(INTERNAL_IP).find(IpAddr::is_ipv4)
                } else {
                    None
                };
                let public = server.and_then(|server| server.ipv4).map(IpAddr::V4);
                if wants_private && private.is_none() {
                    self.remarks.warn(
                        &node.reference,
                        Reason::InternalIPNotConfigured,
                        "A private target needs the vSwitch address as the kubelet's --node-ip",
                    );
                }
                self.spares_all_ips |= private.or(public).is_none();
                private
                    .or(public)
                    .map(|ip| Some(Target::Ip(ip)))
                    .ok_or(Unreachable::RobotAddressUnknown)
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

    /// Drops what the load balancer reaches through a target that is not ours, and says where that
    /// is not the way that was asked for.
    pub fn leave_out_covered(&mut self, situation: &Situation<'_>, reach: &Reach<'_>) {
        let balancer = situation.balancer();
        let selected = balancer.selected.iter().map(|&target| (target, false));
        let direct = balancer.targets.iter();
        let direct = direct.map(|&target| (target, situation.owns(target)));
        let present: BTreeMap<TargetKey, (Target, bool)> = selected
            .chain(direct)
            .map(|(target, is_ours)| (target.into(), (target, is_ours)))
            .collect();
        let mut otherwise = Vec::new();
        self.wanted.retain(|&target, node| {
            let Some(&(foreign, false)) = present.get(&target.into()) else {
                return true;
            };
            if foreign != target {
                otherwise.push(node.name());
            }
            false
        });
        let asked = reach
            .wanted
            .use_private_ip
            .or((!reach.public).then_some(true));
        let Some(wants_private) = asked else { return };
        if otherwise.is_empty() {
            return;
        }
        let message = format!(
            "Targets that hccmd did not make reach {} {}, and the Service asks for the other way. \
             Set use_private_ip={wants_private} on them where the load balancer is managed, or \
             remove them",
            some_of(&otherwise),
            if wants_private {
                "publicly"
            } else {
                "privately"
            }
        );
        let members = &situation.membership.members;
        warn_all(
            &mut self.remarks,
            members,
            Reason::ForeignTargetsDiffer,
            &message,
        );
    }

    /// Past the limit, Nodes with local endpoints come first and current targets next, so the
    /// choice is stable.
    pub fn limit(
        &mut self,
        snapshot: &Snapshot,
        room: usize,
        balancer: &LoadBalancer,
        members: &[&Request<'_>],
    ) {
        let present: BTreeSet<TargetKey> = balancer
            .targets
            .iter()
            .map(|&target| target.into())
            .collect();
        // What is there already fits, however Hetzner counts.
        let room = room.max(
            self.wanted
                .keys()
                .filter(|&&target| present.contains(&target.into()))
                .count(),
        );
        if self.wanted.len() <= room {
            return;
        }
        for source in endpoint_sources(members) {
            self.remarks.wait(snapshot.next_refresh(source));
        }
        let hosts = known_hosts(snapshot, members);
        let mut ranked: Vec<(Target, &Seen<Node>)> =
            std::mem::take(&mut self.wanted).into_iter().collect();
        ranked.sort_by_key(|&(target, node)| {
            (
                Reverse((
                    hosts.contains(node.name()),
                    present.contains(&target.into()),
                    node.ready,
                )),
                node.name(),
            )
        });
        let preference = if endpoint_sources(members).next().is_some() {
            "; those with endpoints come first"
        } else {
            ""
        };
        let message = format!(
            "The load balancer's type has room for only {room} of the eligible Nodes{preference}. \
             Set a larger type, load_balancers.max_type or a node-selector"
        );
        warn_all(
            &mut self.remarks,
            members,
            Reason::MaxTargetsReached,
            &message,
        );
        self.surplus = ranked.split_off(room).into_iter().collect();
        self.wanted = ranked.into_iter().collect();
    }

    /// Existing targets keep their way in, and none goes for failing the selector.
    pub fn hold(&mut self, situation: &Situation<'a>, users: &[&Request<'_>]) {
        let balancer = situation.balancer();
        let fleet = situation.fleet;
        let may_add = !users.iter().any(|user| user.is_invalid_in("node-selector"));
        let everyone = Annotations::default();
        let staying = fleet
            .machines
            .iter()
            .filter(|machine| exclusion(machine.node, &everyone).is_none());
        for machine in staying {
            if let Some(ProviderId::Cloud(id)) = machine.identity.provider_id() {
                self.spared.insert(TargetKey::Server(id));
            } else if matches!(machine.identity, Identity::Pending(_)) {
                self.unidentified.push(machine.node);
            }
        }
        self.spares_all_ips = true;
        let is_switch = |target: Target| {
            target
                .other_way()
                .is_some_and(|other| balancer.targets.contains(&other))
        };
        self.wanted.retain(|&target, _| {
            balancer.targets.contains(&target) || may_add && !is_switch(target)
        });
    }
}

/// `excluded` counts the Nodes by what `exclusion` says of them.
fn no_targets(excluded: &BTreeMap<String, usize>) -> String {
    if excluded.is_empty() {
        return "No Node can be a target: the cluster has none".into();
    }
    let reasons = join(
        excluded
            .iter()
            .map(|(reason, count)| format!("{count} {reason}")),
    );
    let mut message = format!("No Node can be a target: {reasons}");
    if excluded
        .keys()
        .any(|reason| reason.contains(EXCLUDED_LABEL))
    {
        message.push_str(
            ". To let control planes be targets, remove that label; on Talos, from the machine \
             configuration",
        );
    }
    message
}

fn keys_of(node: &Node, identity: Identity<'_>) -> Vec<TargetKey> {
    match identity.provider_id() {
        Some(ProviderId::Cloud(id)) => vec![TargetKey::Server(id)],
        Some(ProviderId::Robot(_)) => node
            .ips_of_type(INTERNAL_IP)
            .chain(node.ips_of_type(EXTERNAL_IP))
            .map(TargetKey::Ip)
            .collect(),
        None => Vec::new(),
    }
}

fn some_of(names: &[&str]) -> String {
    let more = if names.len() > 5 { " and others" } else { "" };
    format!("{}{more}", join(names.iter().take(5)))
}
