//! Whose a Floating IP is, and which Services may use it.

use std::net::IpAddr;

use super::{binding::Group, wish};
use crate::{
    controllers::{
        fleet::{Fleet, Identity},
        services::request::Request,
    },
    model::{
        ProviderId, Reason,
        hetzner::{
            FloatingIp, ServerId, labels,
            write::{FloatingChange, Write},
        },
        kubernetes::service::ServicePort,
        ledger::FloatingRecord,
    },
    plan::{Outcome, Snapshot},
};

pub struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    pub cluster: &'a str,
    pub fleet: &'a Fleet<'a>,
    /// Oldest first.
    pub requests: &'a [Request<'a>],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Free,
    Ours(ServerId),
    Outside(ServerId),
    /// Its server may be that of a Node which is still being looked for.
    Undecided,
}

pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    /// A slip in the cluster's name must not stop traffic that works.
    pub keeps_status: bool,
}

impl Refusal {
    fn new(reason: Reason, message: String) -> Self {
        Self {
            reason,
            message,
            keeps_status: false,
        }
    }
}

pub fn shown_address(ip: &FloatingIp, request: &Request<'_>) -> Option<IpAddr> {
    let mut published = request.service.published_ips();
    published.find(|address| ip.range.contains(address))
}

pub fn is_labelled_for(ip: &FloatingIp, request: &Request<'_>) -> bool {
    labels::has(&ip.labels, labels::SERVICE_UID, request.uid())
}

pub fn held_outside(ip: &FloatingIp, server: ServerId) -> String {
    format!(
        "{ip} is assigned to server {server}, which is no Node of this cluster, and is never taken \
         from it. If that server no longer needs it, run `hcloud floating-ip unassign {}`",
        ip.id
    )
}

impl<'a> Facts<'a> {
    pub fn ips(&self) -> impl Iterator<Item = &'a FloatingIp> + Clone + use<'a> {
        self.snapshot
            .inventory
            .floating_ips
            .iter()
            .map(AsRef::as_ref)
    }

    pub fn record(&self, ip: &FloatingIp) -> Option<&'a FloatingRecord> {
        self.snapshot.ledger.floating_ips.get(&ip.id)
    }

    pub fn is_recorded_for(&self, ip: &FloatingIp, request: &Request<'_>) -> bool {
        let record = self.record(ip);
        record.is_some_and(|record| record.members.contains_key(request.uid()))
    }

    /// Only such a one is ever labelled or deleted.
    pub fn is_made_here(&self, ip: &FloatingIp) -> bool {
        labels::has(&ip.labels, labels::CLUSTER, self.cluster)
    }

    /// The other clusters that its label and its record name.
    pub fn other_owners(&self, ip: &'a FloatingIp) -> impl Iterator<Item = &'a String> {
        let recorded = self.record(ip).map(|record| &record.cluster);
        let owners = ip.labels.get(labels::CLUSTER).into_iter().chain(recorded);
        owners.filter(|owner| *owner != self.cluster)
    }

    pub fn is_named_by(&self, ip: &FloatingIp, request: &Request<'_>) -> bool {
        let mut named = wish::names(request)
            .into_iter()
            .filter_map(|name| FloatingIp::called(self.ips(), name));
        !request.is_leaving() && named.any(|(other, _)| other.id == ip.id)
    }

    /// The Service of its label, if that exists.
    pub fn maker(&self, ip: &FloatingIp) -> Option<&'a Request<'a>> {
        let mut requests = self.requests.iter();
        requests.find(|request| is_labelled_for(ip, request))
    }

    pub fn is_api_endpoint(&self, ip: &FloatingIp) -> bool {
        let name = self.snapshot.settings.endpoint_floating_ip.as_ref();
        let named = name.and_then(|name| FloatingIp::called(self.ips(), &name.0));
        ip.labels.contains_key(labels::API_ENDPOINT)
            || named.is_some_and(|(other, _)| other.id == ip.id)
    }

    pub fn holding(&self, ip: &FloatingIp) -> Holding {
        let Some(server) = ip.server else {
            return Holding::Free;
        };
        let mut is_in_doubt = false;
        for machine in &self.fleet.machines {
            match machine.identity {
                Identity::Pending(Some(ProviderId::Cloud(id))) if id == server => {
                    return Holding::Undecided;
                }
                Identity::Pending(None) => is_in_doubt = true,
                known if known.provider_id() == Some(ProviderId::Cloud(server)) => {
                    return Holding::Ours(server);
                }
                _ => {}
            }
        }
        let record = self.record(ip);
        let is_recorded = record.is_some_and(|record| record.holders.contains(&server));
        if is_in_doubt {
            Holding::Undecided
        } else if is_recorded || self.has_just_assigned(ip, server) {
            Holding::Ours(server)
        } else {
            Holding::Outside(server)
        }
    }

    /// A move does not wait for its record, and the Node may go in between.
    fn has_just_assigned(&self, ip: &FloatingIp, server: ServerId) -> bool {
        let assignment = Write::ChangeFloatingIp(ip.id, FloatingChange::Assign(server));
        let last = self.snapshot.writes.last(&assignment);
        last.is_some_and(|last| last.outcome == Outcome::Done)
    }

    /// Returns the namespace that is its home once the Service has joined. `group` has those
    /// who have joined in this plan.
    pub fn admit(
        &self,
        ip: &'a FloatingIp,
        address: IpAddr,
        request: &'a Request<'a>,
        group: Option<&Group<'a>>,
    ) -> Result<&'a str, Refusal> {
        let is_incumbent = self.is_used_by(ip, request);
        self.check_owner(ip, request)?;
        if let (Holding::Outside(_) | Holding::Undecided, Some(server)) =
            (self.holding(ip), ip.server)
            && !is_incumbent
        {
            let message = held_outside(ip, server);
            return Err(Refusal::new(Reason::FloatingIPUnusable, message));
        }
        let home = group.map(|group| group.namespace).or_else(|| self.home(ip));
        let home = self.check_namespace(ip, request, home.unwrap_or(request.namespace()))?;
        self.check_ports(address, request, group)?;
        Ok(home)
    }

    pub fn check_owner(&self, ip: &'a FloatingIp, request: &Request<'_>) -> Result<(), Refusal> {
        if self.is_api_endpoint(ip) {
            let message = format!("{ip} is an endpoint of the Kubernetes API. Name another");
            return Err(Refusal::new(Reason::FloatingIPUnusable, message));
        }
        let is_of_unknown_service = self.is_made_here(ip)
            && self.record(ip).is_none()
            && self.home(ip).is_none()
            && !request.takes_over_from(self.cluster);
        let mut others = self.other_owners(ip);
        let (owner, whose) = match others.find(|owner| !request.takes_over_from(owner)) {
            Some(owner) => (owner.as_str(), "belongs to"),
            None if is_of_unknown_service => (self.cluster, "was made for an unknown Service of"),
            None => return Ok(()),
        };
        let message = format!(
            "{ip} {whose} the cluster {owner}, and is left alone. If nothing there uses it any \
             more, set hccmd/take-over-from={owner}"
        );
        Err(Refusal {
            keeps_status: true,
            ..Refusal::new(Reason::FloatingIPUnusable, message)
        })
    }

    pub fn home(&self, ip: &'a FloatingIp) -> Option<&'a str> {
        let recorded = self.record(ip).map(|record| record.namespace.as_str());
        let mut requests = self.requests.iter();
        let showing = requests.find(|request| shown_address(ip, request).is_some());
        recorded
            .or_else(|| self.maker(ip).map(Request::namespace))
            .or_else(|| labels::home(&ip.labels))
            .or_else(|| showing.map(Request::namespace))
    }

    fn is_used_by(&self, ip: &FloatingIp, request: &Request<'_>) -> bool {
        self.is_recorded_for(ip, request)
            || is_labelled_for(ip, request)
            || shown_address(ip, request).is_some()
    }

    fn check_namespace(
        &self,
        ip: &FloatingIp,
        request: &'a Request<'a>,
        home: &'a str,
    ) -> Result<&'a str, Refusal> {
        let own = request.namespace();
        let is_host = |other: &&Request<'_>| {
            other.namespace() == home && !other.is_leaving() && self.is_used_by(ip, other)
        };
        let hosts: Vec<&Request<'_>> = self.requests.iter().filter(is_host).collect();
        if hosts.is_empty()
            && request.gives("hccmd/take-over-from")
            && request.takes_over_from(home)
        {
            return Ok(own);
        }
        let has_mistyped_host = hosts
            .iter()
            .any(|one| one.is_invalid_in("hccmd/share-with"));
        let stays = self.is_used_by(ip, request) && (hosts.is_empty() || has_mistyped_host);
        if own == home || stays || hosts.iter().any(|host| host.shares_with(own)) {
            return Ok(home);
        }
        let message = format!(
            "{ip} belongs to the namespace {home}. Annotate a Service that uses it there with \
             hccmd/share-with={own}; if none does, annotate this one hccmd/take-over-from={home}"
        );
        Err(Refusal::new(Reason::FloatingIPUnusable, message))
    }

    /// Who has the address published keeps its ports. Of two that have, the older does.
    fn check_ports(
        &self,
        address: IpAddr,
        request: &Request<'_>,
        group: Option<&Group<'a>>,
    ) -> Result<(), Refusal> {
        let shows =
            |one: &Request<'_>| !one.is_leaving() && one.service.published(address).is_some();
        let mut rivals = Vec::new();
        for (other, served) in group.into_iter().flat_map(Group::served) {
            if served == address {
                rivals.push(other);
            }
        }
        if !shows(request) {
            rivals.extend(self.requests.iter().filter(|other| shows(other)));
        }
        for rival in rivals {
            let is_taken = |port: &&ServicePort| {
                let mut theirs = rival.service.ports.iter();
                theirs.any(|other| other.port == port.port && other.protocol == port.protocol)
            };
            if let Some(port) = request.service.ports.iter().find(is_taken) {
                let message = format!(
                    "{} has port {}/{} of {address}, so this Service does not get that address. \
                     Change the port, or hccmd/floating-ip",
                    rival.reference(),
                    port.port,
                    port.protocol
                );
                return Err(Refusal::new(Reason::PortConflict, message));
            }
        }
        Ok(())
    }
}
