//! Shares out a load balancer's ports among its Services.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Situation, exposure,
    holder::{Holder, NODE_PORTS, holder},
    listener::{self, Choices},
};
use crate::{
    config::Protocol,
    controllers::{
        certificates::{self, Supply},
        load_balancers::{moves::Progress, owner},
        services::request::Request,
    },
    model::{
        Reason,
        hetzner::{Listener, LoadBalancer},
        ledger::{Member, Record},
    },
    plan::{Planner, Remarks, Snapshot},
};

/// A redirect takes up this port, although no listener has it.
pub const REDIRECT_PORT: u16 = 80;

pub struct Wanted<'a> {
    pub owner: &'a Request<'a>,
    /// `None` leaves the port as it is.
    pub listener: Option<Listener>,
}

/// What one valid Service may have.
struct Bid<'a> {
    member: &'a Request<'a>,
    openable: BTreeSet<u16>,
    /// The port of its listener that answers port 80 with a redirect.
    redirecting: Option<u16>,
}

impl Bid<'_> {
    fn needs(&self, port: u16) -> bool {
        let asks = self.member.ports.contains_key(&port) && self.openable.contains(&port);
        asks || port == REDIRECT_PORT && self.redirecting.is_some()
    }
}

#[derive(Default)]
pub struct Ports<'a> {
    pub holders: BTreeMap<u16, Holder<'a>>,
    pub wanted: BTreeMap<u16, Wanted<'a>>,
}

impl<'a> Ports<'a> {
    pub(super) fn of_existing(
        planner: &Planner<'_>,
        situation: &Situation<'a>,
        remarks: &mut Remarks,
    ) -> Self {
        let Situation {
            group, membership, ..
        } = *situation;
        let balancer = situation.balancer();
        let users = membership.users();
        let mut ports = Self::default();
        for (&port, listener) in &balancer.listeners {
            ports
                .holders
                .insert(port, holder(&planner.cluster, situation, &users, listener));
        }
        for mover in membership.movers_at(Progress::Lingers) {
            ports.freeze(planner.snapshot, balancer, mover);
        }
        ports.assign(
            planner,
            balancer,
            group.record,
            &membership.members,
            remarks,
        );
        ports
    }

    pub(super) fn assign(
        &mut self,
        planner: &Planner<'_>,
        balancer: &LoadBalancer,
        record: Option<&Record>,
        members: &[&'a Request<'a>],
        remarks: &mut Remarks,
    ) {
        let snapshot = planner.snapshot;
        let mut bids = Vec::new();
        for &member in members {
            if member.is_valid() {
                bids.push(Bid {
                    member,
                    openable: openable_ports(snapshot, balancer, member),
                    redirecting: None,
                });
            } else {
                self.freeze(snapshot, balancer, member);
                self.leave_helpers(snapshot, balancer, member);
            }
        }
        let numbers: BTreeSet<u16> = bids
            .iter()
            .flat_map(|bid| bid.openable.iter().copied())
            .collect();
        for port in numbers.into_iter().filter(|&port| port != REDIRECT_PORT) {
            self.contest(&planner.cluster, balancer, port, &bids, remarks);
        }
        // Only a listener that was won can redirect, and so need port 80.
        for bid in &mut bids {
            if bid.openable.contains(&REDIRECT_PORT) {
                bid.redirecting = self.redirecting_port(balancer, bid.member);
            }
        }
        self.contest(&planner.cluster, balancer, REDIRECT_PORT, &bids, remarks);
        for bid in &bids {
            let recorded = record.and_then(|record| record.members.get(bid.member.uid()));
            self.design_listeners(planner, balancer, recorded, bid, remarks);
        }
    }

    fn design_listeners(
        &mut self,
        planner: &Planner<'_>,
        balancer: &LoadBalancer,
        recorded: Option<&Member>,
        bid: &Bid<'a>,
        remarks: &mut Remarks,
    ) {
        let member = bid.member;
        let redirecting = if self.is_won_by(REDIRECT_PORT, member) {
            bid.redirecting
        } else {
            None
        };
        for (&number, port) in &member.ports {
            let is_redirected = number == REDIRECT_PORT && redirecting.is_some();
            if is_redirected || !self.is_won_by(number, member) {
                continue;
            }
            let supply = certificates::for_port(planner, member, port);
            let names_none = matches!(supply, Supply::NoneNamed);
            let certificates = match supply {
                Supply::Ready(ids) => Some(ids),
                Supply::NotYet(why) => {
                    remarks.append(why);
                    None
                }
                Supply::NoneNamed => None,
            };
            let choices = Choices {
                certificates,
                redirect: redirecting == Some(number),
                was_proxied: recorded.is_some_and(|recorded| recorded.proxied.contains(&number)),
            };
            let listener = listener::build(
                number,
                port,
                self.own_listener(balancer, number, member),
                choices,
            );
            let lacks_certificate = listener.protocol == Protocol::Https
                && listener
                    .http
                    .as_ref()
                    .is_none_or(|http| http.certificates.is_empty());
            if lacks_certificate && names_none {
                let message = format!(
                    "Port {number} is https and needs the annotation http-certificates, or \
                     certificate-type=managed"
                );
                remarks.warn(member.reference(), Reason::SyncLoadBalancerFailed, message);
            }
            let listener = if lacks_certificate {
                None
            } else {
                Some(listener)
            };
            self.wanted.insert(
                number,
                Wanted {
                    owner: member,
                    listener,
                },
            );
        }
    }

    /// Leaves a Service's listeners as they are, for as long as they lead to it. Any other NodePort
    /// may be another Service's by now.
    fn freeze(&mut self, snapshot: &Snapshot, balancer: &LoadBalancer, member: &'a Request<'a>) {
        let node_ports = member.node_ports(snapshot);
        for (&port, holder) in &self.holders {
            let may_be_its_own = [Holder::Service(member.uid()), Holder::Nobody].contains(holder);
            if may_be_its_own && node_ports.contains(&balancer.listeners[&port].destination_port) {
                self.wanted.insert(
                    port,
                    Wanted {
                        owner: member,
                        listener: None,
                    },
                );
            }
        }
    }

    /// The one change that a frozen listener gets, since broken helpers would cut its traffic off.
    fn leave_helpers(
        &mut self,
        snapshot: &Snapshot,
        balancer: &LoadBalancer,
        member: &'a Request<'a>,
    ) {
        let openable = openable_ports(snapshot, balancer, member);
        for (&number, port) in &member.ports {
            if port.leaves_helpers
                && openable.contains(&number)
                && let Some(existing) = self.own_listener(balancer, number, member)
            {
                let mut listener = existing.clone();
                listener.destination_port = port.node_port;
                listener.health_check.port = port.node_port;
                self.wanted.insert(
                    number,
                    Wanted {
                        owner: member,
                        listener: Some(listener),
                    },
                );
            }
        }
    }

    pub fn held_by(&self, holder: Holder<'_>) -> impl Iterator<Item = u16> {
        self.holders
            .iter()
            .filter(move |(_, own)| **own == holder)
            .map(|(&port, _)| port)
    }

    pub fn has_listener(&self, service: &str) -> bool {
        self.held_by(Holder::Service(service)).next().is_some()
    }

    fn is_won_by(&self, port: u16, member: &Request<'_>) -> bool {
        self.wanted
            .get(&port)
            .is_some_and(|wanted| wanted.owner.uid() == member.uid())
    }

    fn own_listener<'b>(
        &self,
        balancer: &'b LoadBalancer,
        port: u16,
        member: &Request<'_>,
    ) -> Option<&'b Listener> {
        let is_own = self.holders.get(&port) == Some(&Holder::Service(member.uid()));
        if is_own {
            balancer.listeners.get(&port)
        } else {
            None
        }
    }

    /// The older Service wins. Creation times are whole seconds, so a tie goes to whoever has the
    /// port.
    fn contest(
        &mut self,
        cluster: &str,
        balancer: &LoadBalancer,
        port: u16,
        bids: &[Bid<'a>],
        remarks: &mut Remarks,
    ) {
        let rivals = bids
            .iter()
            .filter(|bid| bid.needs(port))
            .map(|bid| bid.member);
        let holder = self.holders.get(&port).copied();
        let is_foreign = holder == Some(Holder::Foreign);
        let first = rivals.clone().min_by_key(|rival| {
            (
                rival.service.created,
                holder != Some(Holder::Service(rival.uid())),
            )
        });
        if !is_foreign && let Some(winner) = first {
            self.wanted.entry(port).or_insert(Wanted {
                owner: winner,
                listener: None,
            });
        }
        let winner = self
            .wanted
            .get(&port)
            .map(|wanted| wanted.owner.reference());
        for loser in rivals.filter(|rival| Some(rival.reference()) != winner) {
            let mut message = match winner {
                Some(winner) => format!(
                    "Port {port} of the load balancer is held by {winner}. Use another port or \
                     another load balancer"
                ),
                None => format!(
                    "Port {port} of the load balancer is held by a listener that hccmd did not \
                     make. Delete that listener where the load balancer is managed, or use another \
                     port"
                ),
            };
            let leads_to_node_port = balancer
                .listeners
                .get(&port)
                .is_some_and(|listener| NODE_PORTS.contains(&listener.destination_port));
            if is_foreign && leads_to_node_port {
                message += &format!(". {}", owner::rebuild_hint(cluster));
            }
            remarks.warn(loser.reference(), Reason::PortConflict, message);
        }
    }

    /// Only one listener can redirect; 443 if it may.
    fn redirecting_port(&self, balancer: &LoadBalancer, member: &Request<'_>) -> Option<u16> {
        let redirects = |number: &u16| {
            let wanted = &member.ports[number].annotations;
            // With the annotation gone it stays on, unless the Service wants port 80 back.
            let kept = !member.ports.contains_key(&REDIRECT_PORT)
                && self
                    .own_listener(balancer, *number, member)
                    .is_some_and(Listener::redirects);
            wanted.protocol == Protocol::Https
                && self.is_won_by(*number, member)
                && wanted.redirect_http.unwrap_or(kept)
        };
        member
            .ports
            .keys()
            .copied()
            .filter(redirects)
            .min_by_key(|&number| number != 443)
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.wanted
            .values()
            .filter_map(|wanted| wanted.listener.as_ref())
    }

    /// The listeners that the load balancer will have.
    pub fn count(&self) -> usize {
        self.listeners().count() + self.held_by(Holder::Foreign).count()
    }
}

/// The ports that may lead to a Service, that of a redirect included. A sealed one keeps only those
/// that already do.
fn openable_ports(
    snapshot: &Snapshot,
    balancer: &LoadBalancer,
    member: &Request<'_>,
) -> BTreeSet<u16> {
    if !exposure::is_sealed(member, balancer) {
        return member
            .ports
            .keys()
            .copied()
            .chain([REDIRECT_PORT])
            .collect();
    }
    let node_ports = member.node_ports(snapshot);
    let mut open = BTreeSet::new();
    for listener in balancer
        .listeners
        .values()
        .filter(|listener| node_ports.contains(&listener.destination_port))
    {
        open.insert(listener.listen_port);
        if listener.redirects() {
            open.insert(REDIRECT_PORT);
        }
    }
    open
}
