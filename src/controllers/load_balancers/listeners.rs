//! Shares out a load balancer's ports among its Services, and brings the listeners in line.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    editor::Editor,
    exposure,
    listener::{self, Choices},
    owner,
};
use crate::{
    config::Protocol,
    controllers::{
        certificates::{self, Supply},
        services::request::Request,
    },
    model::{
        Reason,
        hetzner::{Listener, LoadBalancer, write::Change},
        ledger::{Origin, Record},
    },
    plan::Planner,
};

/// A redirect takes up this port, although no listener has it.
const REDIRECT_PORT: u16 = 80;
/// Kubernetes's default.
const NODE_PORTS: RangeInclusive<u16> = 30_000..=32_767;

/// Who an existing listener belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder<'a> {
    Service(&'a str),
    /// On a load balancer that is all ours, and wanted by no Service.
    Nobody,
    Foreign,
}

pub struct Wanted<'a> {
    pub owner: &'a Request<'a>,
    /// `None` leaves the port as it is.
    pub listener: Option<Listener>,
}

#[derive(Default)]
pub struct Ports<'a> {
    pub holders: BTreeMap<u16, Holder<'a>>,
    pub wanted: BTreeMap<u16, Wanted<'a>>,
}

impl<'a> Ports<'a> {
    /// `users` are the members, the leavers and the movers.
    pub fn of_existing(
        cluster: &str,
        balancer: &LoadBalancer,
        origin: Origin,
        record: Option<&'a Record>,
        users: &[&'a Request<'a>],
    ) -> Self {
        let holder = |listener: &Listener| {
            let port = listener.listen_port;
            let recorded = record.and_then(|record| {
                record
                    .members
                    .iter()
                    .find(|(_, member)| member.ports.contains(&port))
            });
            let node_port =
                |request: &Request<'_>| request.ports.get(&port).map(|own| own.node_port);
            let forwarded_to = users
                .iter()
                .find(|request| node_port(request) == Some(listener.destination_port));
            // HCCM rewrote every listener on a Service's ports, so those are the Service's.
            let is_open =
                origin == Origin::Created || origin == Origin::Inherited && record.is_none();
            // After a rebuild, only its port and its kind of destination tell that a listener was ours.
            let reclaims = |request: &Request<'_>| {
                request.takes_over_from(cluster) && NODE_PORTS.contains(&listener.destination_port)
            };
            let same_port = || {
                users
                    .iter()
                    .find(|request| node_port(request).is_some() && (is_open || reclaims(request)))
            };
            // Where it leads outweighs the record, which HCCM may have outdated.
            let known = forwarded_to
                .map(|request| request.uid())
                .or(recorded.map(|(uid, _)| uid.as_str()));
            match known.or_else(|| Some(same_port()?.uid())) {
                Some(uid) => Holder::Service(uid),
                None if origin == Origin::Created => Holder::Nobody,
                None => Holder::Foreign,
            }
        };
        Self {
            holders: balancer
                .listeners
                .iter()
                .map(|(&port, listener)| (port, holder(listener)))
                .collect(),
            wanted: BTreeMap::new(),
        }
    }

    pub fn assign(
        &mut self,
        planner: &mut Planner<'_>,
        balancer: &LoadBalancer,
        record: Option<&Record>,
        members: &[&'a Request<'a>],
    ) {
        for member in members.iter().filter(|member| !member.is_valid()) {
            self.freeze(planner, balancer, member);
        }
        let valid = || members.iter().copied().filter(|member| member.is_valid());
        let open: BTreeMap<&str, BTreeSet<u16>> = valid()
            .map(|member| (member.uid(), openable_ports(planner, balancer, member)))
            .collect();
        let may_open = |member: &Request<'_>, port: u16| open[member.uid()].contains(&port);
        let asks_for = |member: &Request<'_>, port: u16| {
            member.ports.contains_key(&port) && may_open(member, port)
        };
        let numbers: BTreeSet<u16> = open.values().flatten().copied().collect();
        for port in numbers.into_iter().filter(|&port| port != REDIRECT_PORT) {
            self.contest(
                planner,
                balancer,
                port,
                valid().filter(|member| asks_for(member, port)).collect(),
            );
        }
        let redirects: BTreeMap<&str, u16> = valid()
            .filter(|member| may_open(member, REDIRECT_PORT))
            .filter_map(|member| Some((member.uid(), self.redirecting_port(balancer, member)?)))
            .collect();
        let needs_80 = |member: &&Request<'_>| {
            asks_for(member, REDIRECT_PORT) || redirects.contains_key(member.uid())
        };
        self.contest(
            planner,
            balancer,
            REDIRECT_PORT,
            valid().filter(needs_80).collect(),
        );

        for member in valid() {
            let redirect = redirects
                .get(member.uid())
                .copied()
                .filter(|_| self.is_won_by(REDIRECT_PORT, member));
            let managed = certificates::managed(planner, member);
            for (&number, port) in &member.ports {
                if !self.is_won_by(number, member) || number == REDIRECT_PORT && redirect.is_some()
                {
                    continue;
                }
                let existing = self.own_listener(balancer, number, member);
                let supply = certificates::for_port(planner, member, port, &managed);
                let proxied = record
                    .and_then(|record| record.members.get(member.uid()))
                    .map(|recorded| &recorded.proxied);
                let choices = Choices {
                    certificates: if let Supply::Ready(ids) = &supply {
                        Some(ids.clone())
                    } else {
                        None
                    },
                    redirect: redirect == Some(number),
                    was_proxied: proxied.is_some_and(|ports| ports.contains(&number)),
                };
                let listener = listener::build(number, port, existing, choices);
                let lacks_certificate = listener.protocol == Protocol::Https
                    && listener
                        .http
                        .as_ref()
                        .is_none_or(|http| http.certificates.is_empty());
                if lacks_certificate && supply == Supply::NoneNamed {
                    let message = format!(
                        "Port {number} is https and needs the annotation http-certificates, or certificate-type=managed"
                    );
                    member.warn(planner, Reason::SyncLoadBalancerFailed, message);
                }
                self.wanted.insert(
                    number,
                    Wanted {
                        owner: member,
                        listener: (!lacks_certificate).then_some(listener),
                    },
                );
            }
        }
    }

    /// Leaves a Service's listeners as they are, for as long as they lead to it. Any other NodePort may
    /// be another Service's by now.
    pub fn freeze(
        &mut self,
        planner: &Planner<'_>,
        balancer: &LoadBalancer,
        member: &'a Request<'a>,
    ) {
        let node_ports = member.node_ports(planner.snapshot);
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

    pub fn has_listener(&self, service: &str) -> bool {
        self.holders
            .values()
            .any(|holder| *holder == Holder::Service(service))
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
        balancer
            .listeners
            .get(&port)
            .filter(|_| self.holders.get(&port) == Some(&Holder::Service(member.uid())))
    }

    /// The older Service wins. Creation times are whole seconds, so a tie goes to whoever has the port.
    fn contest(
        &mut self,
        planner: &mut Planner<'_>,
        balancer: &LoadBalancer,
        port: u16,
        rivals: Vec<&'a Request<'a>>,
    ) {
        let holder = self.holders.get(&port).copied();
        let rank = |rival: &&Request<'_>| {
            (
                rival.service.created,
                holder != Some(Holder::Service(rival.uid())),
            )
        };
        if let Some(winner) = rivals
            .iter()
            .copied()
            .min_by_key(rank)
            .filter(|_| holder != Some(Holder::Foreign))
        {
            self.wanted.entry(port).or_insert(Wanted {
                owner: winner,
                listener: None,
            });
        }
        let winner = self
            .wanted
            .get(&port)
            .map(|wanted| wanted.owner.reference());
        for loser in rivals
            .iter()
            .filter(|rival| Some(rival.reference()) != winner)
        {
            let winner = winner.map_or_else(
                || "a listener that hccmd did not make".into(),
                ToString::to_string,
            );
            let mut message = format!(
                "Port {port} of the load balancer is held by {winner}. Use another port or another load balancer"
            );
            let leads_to_node_port = balancer
                .listeners
                .get(&port)
                .is_some_and(|listener| NODE_PORTS.contains(&listener.destination_port));
            if holder == Some(Holder::Foreign) && leads_to_node_port {
                message += &format!(". {}", owner::rebuild_hint(&planner.cluster));
            }
            loser.warn(planner, Reason::PortConflict, message);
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
        self.listeners().count()
            + self
                .holders
                .values()
                .filter(|holder| **holder == Holder::Foreign)
                .count()
    }

    pub fn edit(&self, editor: &mut Editor<'_, '_>) {
        let balancer = editor.balancer;
        let is_unwanted = |port: &u16, holder: &Holder<'_>| match (holder, self.wanted.get(port)) {
            (Holder::Foreign, _) => false,
            (Holder::Nobody, wanted) => wanted.is_none_or(|wanted| wanted.owner.is_valid()),
            (Holder::Service(uid), wanted) => {
                wanted.is_none_or(|wanted| wanted.owner.uid() != *uid)
            }
        };
        let mut unwanted: BTreeSet<u16> = self
            .holders
            .iter()
            .filter(|(port, holder)| is_unwanted(port, holder))
            .map(|(&port, _)| port)
            .collect();
        let mut present = balancer.listeners.len();

        // Whatever gives up port 80 goes before whatever takes it.
        for port in unwanted.extract_if(.., |port| balancer.listeners[port].redirects()) {
            present -= usize::from(editor.change(Change::RemoveListener(port)));
        }
        let mut wanted: Vec<&Listener> = self.listeners().collect();
        wanted.sort_by_key(|listener| {
            !balancer
                .listeners
                .get(&listener.listen_port)
                .is_some_and(Listener::redirects)
        });

        for listener in wanted {
            let port = listener.listen_port;
            let existing = balancer.listeners.get(&port);
            if existing.is_some() && unwanted.contains(&port) {
                // It changes hands. The next plan adds it, free of the last holder's settings.
                continue;
            }
            let change = match existing {
                Some(existing) if !listener::differ(existing, listener) => continue,
                Some(_) => Change::UpdateListener(listener.clone().into()),
                None => Change::AddListener(listener.clone().into()),
            };
            if !editor.can(&change) {
                continue;
            }
            if listener.redirects() && balancer.listeners.contains_key(&REDIRECT_PORT) {
                unwanted.remove(&REDIRECT_PORT);
                if !editor.change(Change::RemoveListener(REDIRECT_PORT)) {
                    continue;
                }
                present -= 1;
            }
            if existing.is_none() && present >= balancer.kind.max_services {
                if !unwanted
                    .pop_first()
                    .is_some_and(|spare| editor.change(Change::RemoveListener(spare)))
                {
                    let (kind, limit) = (&balancer.kind.name, balancer.kind.max_services);
                    let message = format!(
                        "Port {port} does not fit: type {kind} has {limit} listeners. Set a larger type, or load_balancers.max_type"
                    );
                    self.wanted[&port].owner.warn(
                        editor.planner,
                        Reason::MaxListenersReached,
                        message,
                    );
                    continue;
                }
                present -= 1;
            }
            present += usize::from(existing.is_none());
            editor.change(change);
        }
        for port in unwanted {
            editor.change(Change::RemoveListener(port));
        }
    }
}

/// The ports that may lead to a Service, that of a redirect included. A sealed one keeps only those that already do.
fn openable_ports(
    planner: &Planner<'_>,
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
    let node_ports = member.node_ports(planner.snapshot);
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
