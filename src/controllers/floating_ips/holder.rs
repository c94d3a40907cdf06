//! Chooses the Node that a Floating IP is assigned to.

use std::{cmp::Reverse, collections::BTreeMap, net::IpAddr, time::Duration};

use super::{admission::Facts, binding::Group};
use crate::{
    controllers::{
        fleet::{Identity, Machine},
        services::{
            eligibility::{exclusion, zone_exclusion},
            request::Request,
        },
    },
    model::{
        Family, Reason,
        hetzner::{
            FloatingIp, Server, ServerId,
            write::{FloatingChange, Write},
        },
        probe::{Targets, Verdict},
    },
    plan::{Planner, Snapshot},
    text::join,
};

/// How long the agents may take to report a new address before the first to do so gets it.
const AGENT_PATIENCE: Duration = Duration::from_secs(3);
/// How many Nodes are probed beside the holder, and tried if Hetzner refuses.
const ALTERNATIVES: usize = 3;
const NOT_HELD: &str = "without an agent that holds it";
const SILENT: &str = "silent to probes";

pub struct Holders {
    /// How many addresses each server has, or is about to.
    load: BTreeMap<ServerId, usize>,
    pub probed: Targets,
}

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub machine: &'a Machine<'a>,
    pub server: &'a Server,
    /// How many of the address's Services it can serve.
    serves: usize,
    is_silent: bool,
}

/// A Service that has published its address.
type User<'a> = (&'a Request<'a>, IpAddr);

/// Why a Node cannot serve a Service on an address, in words that follow a count.
pub fn unfitness(
    snapshot: &Snapshot,
    machine: &Machine<'_>,
    ip: &FloatingIp,
    (request, address): User<'_>,
) -> Option<String> {
    let node = machine.node;
    let Identity::Cloud(server) = machine.identity else {
        return Some("not known to be a Cloud server".into());
    };
    let excluded = exclusion(node, &request.annotations)
        .or_else(|| zone_exclusion(machine.identity, ip.home.zone()));
    let has_family = match ip.family() {
        Family::V4 => server.ipv4.is_some(),
        Family::V6 => server.ipv6.is_some(),
    };
    if excluded.is_some() {
        excluded
    } else if !has_family {
        Some(format!("without a public {} address", ip.family()))
    } else if !node.ready {
        Some("not Ready".into())
    } else if snapshot.settings.require_agent && !node.held_addresses.contains(&address) {
        Some(NOT_HELD.into())
    } else if !has_backend(snapshot, request, ip.family(), node.name()) {
        Some("without a ready pod".into())
    } else {
        None
    }
}

/// Also true where that cannot be told, so that a dead holder is left all the same.
fn has_backend(snapshot: &Snapshot, request: &Request<'_>, family: Family, node: &str) -> bool {
    if !request.service.local_traffic || lacks_backends(snapshot, request) {
        return true;
    }
    snapshot.objects.backends.iter().any(|slice| {
        slice.service == request.service.name()
            && slice.reference.namespace == request.reference().namespace
            && slice.family == family
            && slice.nodes.contains(node)
    })
}

fn lacks_backends(snapshot: &Snapshot, request: &Request<'_>) -> bool {
    request.service.local_traffic && !snapshot.backend_scope.contains(request.service.name())
}

impl Holders {
    pub fn new(facts: &Facts<'_>) -> Self {
        let mut load = BTreeMap::new();
        for server in facts.ips().filter_map(|ip| ip.server) {
            *load.entry(server).or_default() += 1;
        }
        let probed = Targets::new();
        Self { load, probed }
    }

    /// Where the address should move. `None` if it stays.
    pub fn choose<'a>(
        &mut self,
        planner: &mut Planner<'_>,
        facts: &Facts<'a>,
        group: &Group<'a>,
    ) -> Option<Candidate<'a>> {
        let ip = group.ip;
        let is_published =
            |(request, address): &User<'_>| request.service.published(*address).is_some();
        let users: Vec<User<'a>> = group.served().filter(is_published).collect();
        if users.is_empty() {
            return None;
        }
        let mut ranked = self.rank(facts, ip, &users);
        if self.probe(facts, ip, &ranked) {
            ranked.retain(|candidate| !candidate.is_silent);
        }
        if must_wait(planner, facts, ip, &users) {
            let uids = users.iter().map(|(one, _)| one.reference().uid.clone());
            planner.kept_conditions.extend(uids);
            return None;
        }

        let most = ranked.iter().map(|one| one.serves).max().unwrap_or(0);
        let holder = ranked.iter().find(|one| Some(one.server.id) == ip.server);
        let stays = most == 0 || holder.is_some_and(|holder| holder.serves == most);
        let mut chosen = None;
        if !stays {
            let best = ranked.iter().filter(|one| one.serves == most);
            chosen = first_unhindered(planner, ip, &users, best.take(ALTERNATIVES));
        }
        if let Some(candidate) = chosen {
            *self.load.entry(candidate.server.id).or_default() += 1;
        }
        if stays || chosen.is_some() {
            tell(planner, facts, ip, &users, chosen.or(holder.copied()));
        }
        chosen
    }

    /// The best first.
    fn rank<'a>(
        &self,
        facts: &Facts<'a>,
        ip: &FloatingIp,
        users: &[User<'a>],
    ) -> Vec<Candidate<'a>> {
        let snapshot = facts.snapshot;
        let mut ranked = Vec::new();
        for machine in facts.fleet.machines.iter().filter(|one| one.node.ready) {
            let Identity::Cloud(server) = machine.identity else {
                continue;
            };
            let is_served = |user: &&User<'_>| unfitness(snapshot, machine, ip, **user).is_none();
            ranked.push(Candidate {
                machine,
                server,
                serves: users.iter().filter(is_served).count(),
                is_silent: snapshot.verdicts.get(&server.id) == Some(&Verdict::Silent),
            });
        }
        ranked.sort_by_key(|one| {
            let is_abroad = one.server.location.name != ip.home.name;
            let load = self.load.get(&one.server.id).copied().unwrap_or(0);
            (one.is_silent, Reverse(one.serves), is_abroad, load)
        });
        ranked
    }

    /// Returns whether silence counts. While none answers, the fault may be this host's.
    fn probe(&mut self, facts: &Facts<'_>, ip: &FloatingIp, ranked: &[Candidate<'_>]) -> bool {
        let mut has_answer = false;
        for (
            place,
            &Candidate {
                server, is_silent, ..
            },
        ) in ranked.iter().enumerate()
        {
            if place >= ALTERNATIVES && !is_silent && Some(server.id) != ip.server {
                continue;
            }
            let private = facts.fleet.network.id().and_then(|id| server.ip_in(id));
            let public = server.ipv4.map(IpAddr::V4);
            let public = public.or(server.host_ipv6().map(IpAddr::V6));
            let ips = private.map(IpAddr::V4).into_iter().chain(public);
            self.probed.insert(server.id, ips.collect());
            has_answer |= facts.snapshot.verdicts.get(&server.id) == Some(&Verdict::Answers);
        }
        has_answer
    }
}

/// For a first list of endpoints, or for the agents to hear of a new address.
fn must_wait(
    planner: &mut Planner<'_>,
    facts: &Facts<'_>,
    ip: &FloatingIp,
    users: &[User<'_>],
) -> bool {
    let snapshot = facts.snapshot;
    let mut must_wait = false;
    for &user @ (request, _) in users {
        match &snapshot.backend_watch_error {
            Some(error) if request.service.local_traffic => {
                let message = format!("{ip} cannot follow the pods. {error}");
                request.warn(planner, Reason::FloatingIPFailed, message);
            }
            _ => must_wait |= lacks_backends(snapshot, request),
        }
        let is_behind =
            |machine| unfitness(snapshot, machine, ip, user).is_some_and(|cause| cause == NOT_HELD);
        if ip.server.is_none()
            && let Some(wait) = snapshot.wait_until(request.service.changed + AGENT_PATIENCE)
            && facts.fleet.machines.iter().any(is_behind)
        {
            planner.wait(wait);
            must_wait = true;
        }
    }
    must_wait
}

fn first_unhindered<'c, 'a: 'c>(
    planner: &mut Planner<'_>,
    ip: &FloatingIp,
    users: &[User<'_>],
    candidates: impl Iterator<Item = &'c Candidate<'a>>,
) -> Option<Candidate<'a>> {
    let mut obstacles = Vec::new();
    for candidate in candidates {
        let write = Write::ChangeFloatingIp(ip.id, FloatingChange::Assign(candidate.server.id));
        match planner.snapshot.obstacle(&write) {
            Some(obstacle) => obstacles.push(obstacle),
            None => return Some(*candidate),
        }
    }
    for (request, _) in users {
        for obstacle in &obstacles {
            planner.note(obstacle.remarks(request.reference(), Reason::FloatingIPFailed));
        }
    }
    None
}

/// Warns those whom the holder does not serve.
fn tell(
    planner: &mut Planner<'_>,
    facts: &Facts<'_>,
    ip: &FloatingIp,
    users: &[User<'_>],
    holder: Option<Candidate<'_>>,
) {
    let snapshot = facts.snapshot;
    for &user @ (request, _) in users {
        let serving = holder.filter(|one| unfitness(snapshot, one.machine, ip, user).is_none());
        let Some(Candidate {
            server, machine, ..
        }) = serving
        else {
            let message = format!(
                "{ip} has no Node that serves this Service, and stays where it is. The Nodes: {}",
                tally(facts, ip, user)
            );
            request.warn(planner, Reason::NoFloatingIPHolder, message);
            continue;
        };
        if snapshot.verdicts.get(&server.id) == Some(&Verdict::NeverAnswered) {
            let message = format!(
                "Node {} holds {ip} and has never answered at TCP port {}. If it fails, the address \
                 moves only once the Node is not Ready",
                machine.node.name(),
                snapshot.settings.probe_port.0
            );
            request.warn(planner, Reason::HolderNotProbed, message);
        }
    }
}

fn tally(facts: &Facts<'_>, ip: &FloatingIp, user: User<'_>) -> String {
    let snapshot = facts.snapshot;
    let mut counts = BTreeMap::<String, usize>::new();
    for machine in &facts.fleet.machines {
        let cause =
            unfitness(snapshot, machine, ip, user).unwrap_or_else(|| match machine.identity {
                Identity::Cloud(server)
                    if snapshot.verdicts.get(&server.id) == Some(&Verdict::Silent) =>
                {
                    SILENT.into()
                }
                _ => "fit, but no better for the Services that share the address".into(),
            });
        *counts.entry(cause).or_default() += 1;
    }
    join(
        counts
            .iter()
            .map(|(cause, count)| format!("{count} {cause}")),
    )
}
