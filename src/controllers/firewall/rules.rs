//! The firewall's rules: all that is needed and fits, and what is still in use.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::{
    Audience,
    need::{EFFECTIVE_RULES, Need, addresses_of, balancer_of},
};
use crate::{
    controllers::fleet::Fleet,
    model::{
        Reason,
        hetzner::{
            Firewall, Listener, LoadBalancer, PortRange, Presence, Rule, Target, Transport, labels,
            write::{FirewallChange, Write},
        },
    },
    plan::{Blame, Job, Planner, Source, Step},
};

const FULL: &str = "Its ports are not opened, because their rules do not fit within Hetzner's \
                    limit of 500 for a firewall";

pub fn job(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    firewall: &Firewall,
    needs: &[Need],
) -> Option<Job> {
    let (met, unmet): (Vec<&Need>, Vec<&Need>) = needs
        .iter()
        .partition(|need| need.is_met_by(Some(firewall)));
    let mut settled: Vec<Rule> = met.iter().flat_map(|need| need.rules()).flatten().collect();
    let in_use = firewall
        .rules
        .iter()
        .filter(|rule| is_in_use(planner, rule, needs));
    settled.extend(in_use.cloned());
    let draft = Draft {
        firewall,
        settled,
        unmet,
    };

    let mut fitting = Vec::new();
    for &need in &draft.unmet {
        fitting.push(need);
        if need.rules().is_none() || count_sources(&draft.rules(&fitting)) > EFFECTIVE_RULES {
            fitting.pop();
            for service in &need.services {
                planner.warn(service, Reason::FirewallFull, FULL);
            }
        }
    }
    let whole = draft.write(&fitting)?;
    let step = if blame(planner, &whole).is_some() && !fitting.is_empty() {
        draft.one_by_one(planner, fleet, &fitting)
    } else {
        Audience::of(fleet, fitting).attempt(planner, whole)
    };
    Some(super::job(firewall.id, vec![step?]))
}

struct Draft<'a> {
    firewall: &'a Firewall,
    /// The rules that stay, whatever else is opened.
    settled: Vec<Rule>,
    unmet: Vec<&'a Need>,
}

impl Draft<'_> {
    /// With the `chosen` needs met. The others keep what they have and still call for.
    fn rules(&self, chosen: &[&Need]) -> BTreeSet<Rule> {
        let mut rules = self.settled.clone();
        for &need in &self.unmet {
            if chosen.iter().any(|one| one.description == need.description) {
                rules.extend(need.rules().into_iter().flatten());
            } else {
                rules.extend(
                    self.firewall
                        .rules
                        .iter()
                        .filter_map(|rule| need.part_of(rule)),
                );
            }
        }
        rules.sort();
        rules.dedup_by(|a, b| a.ports == b.ports && a.sources == b.sources);
        rules.into_iter().collect()
    }

    /// `None` if it would change nothing.
    fn write(&self, chosen: &[&Need]) -> Option<Write> {
        let rules = self.rules(chosen);
        let differs = rules != self.firewall.rules || self.firewall.other_rules > 0;
        let write = Write::ChangeFirewall(self.firewall.id, FirewallChange::Rules(rules));
        differs.then_some(write)
    }

    /// How Hetzner counts towards its limit is not known, so its refusals tell who does not fit.
    /// What is to be closed goes first, since it makes room.
    fn one_by_one(
        &self,
        planner: &mut Planner<'_>,
        fleet: &Fleet<'_>,
        needs: &[&Need],
    ) -> Option<Step> {
        let closing = self.write(&[]);
        let closing = closing.and_then(|write| Audience::of(fleet, []).attempt(planner, write));
        let mut possible = Vec::new();
        for &need in needs {
            let Some(write) = self.write(&[need]) else {
                continue;
            };
            match planner.snapshot.obstacle(&write) {
                None => possible.push(write),
                Some(obstacle) if blame(planner, &write) == Some(Blame::Limit) => {
                    for service in &need.services {
                        planner.note(obstacle.saying(FULL).remarks(service, Reason::FirewallFull));
                    }
                }
                Some(obstacle) => Audience::of(fleet, [need]).tell(planner, &obstacle),
            }
        }
        let opening = possible
            .into_iter()
            .min_by_key(|write| blame(planner, write).is_some());
        closing.or(opening.map(Step::Hetzner))
    }
}

/// `None` unless Hetzner last refused it for what it holds.
pub fn blame(planner: &Planner<'_>, write: &Write) -> Option<Blame> {
    let blame = planner.snapshot.writes.last(write)?.outcome.blame()?;
    matches!(blame, Blame::Content | Blame::Limit).then_some(blame)
}

fn count_sources(rules: &BTreeSet<Rule>) -> usize {
    let sources: BTreeSet<&IpNet> = rules.iter().flat_map(|rule| &rule.sources).collect();
    sources.len()
}

/// A load balancer's port is closed only once it is seen not to use it.
fn is_in_use(planner: &mut Planner<'_>, rule: &Rule, needs: &[Need]) -> bool {
    let snapshot = planner.snapshot;
    let Some(id) = balancer_of(rule) else {
        return false;
    };
    let balancer = match snapshot.inventory.load_balancers.presence(id) {
        Presence::Listed(balancer) => balancer,
        Presence::Gone => return false,
        Presence::Unknown => {
            planner.wait(snapshot.look_for::<LoadBalancer>(id));
            return true;
        }
    };
    planner.rely_on(Source::item::<LoadBalancer>(id));
    if balancer.unreadable {
        return true;
    }
    let mut targets = balancer.targets.iter().chain(&balancer.selected);
    let has_public_target = targets.any(|one| matches!(one, Target::Server { private: false, .. }));
    // Its first public target may be on its way, on the strength of this rule.
    let wants_one = needs.iter().any(|one| one.description == rule.description);
    let listeners = balancer.listeners.values();
    let mut ports = listeners.flat_map(Listener::ports_on_targets);
    let has_port = ports.any(|port| rule.ports == PortRange::one(Transport::Tcp, port));
    let is_used =
        (has_public_target || wants_one) && has_port && serves_the_cluster(planner, balancer);
    rule.sources == addresses_of(balancer) && (is_used || snapshot.is_changing::<LoadBalancer>(id))
}

fn serves_the_cluster(planner: &Planner<'_>, balancer: &LoadBalancer) -> bool {
    let snapshot = planner.snapshot;
    let mut published = snapshot
        .objects
        .services
        .iter()
        .flat_map(|one| one.published_ips());
    snapshot.ledger.load_balancers.contains_key(&balancer.id)
        || labels::has(&balancer.labels, labels::CLUSTER, &planner.cluster)
        || published.any(|ip| balancer.has_address(ip))
}
