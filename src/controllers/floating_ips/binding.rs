//! Finds each Service's Floating IPs.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use super::{
    LONGEST_POLL,
    admission::{Facts, is_labelled_for, shown_address},
    wish,
};
use crate::{
    controllers::services::request::Request,
    model::{
        Family, Reason,
        hetzner::{FloatingIp, FloatingIpId, labels},
    },
    plan::{Remarks, Source},
    text::{nearest, quoted},
};

/// A Floating IP, and the address of it to use.
type Choice<'a> = (&'a FloatingIp, IpAddr);

pub struct Member<'a> {
    pub request: &'a Request<'a>,
    /// `None` if it was made for the Service, which does not use it now.
    pub address: Option<IpAddr>,
}

pub struct Group<'a> {
    pub ip: &'a FloatingIp,
    pub namespace: &'a str,
    /// Oldest first. Empty once the last has left.
    pub members: Vec<Member<'a>>,
}

impl<'a> Group<'a> {
    pub fn served(&self) -> impl Iterator<Item = (&'a Request<'a>, IpAddr)> {
        let members = self.members.iter();
        members.filter_map(|member| Some((member.request, member.address?)))
    }

    pub fn address_of(&self, request: &Request<'_>) -> Option<IpAddr> {
        let own = self.served().find(|(one, _)| one.uid() == request.uid());
        own.map(|(_, address)| address)
    }

    pub fn has(&self, uid: &str) -> bool {
        let mut members = self.members.iter();
        members.any(|member| member.request.uid() == uid)
    }
}

#[derive(Default)]
pub struct Bindings<'a> {
    pub groups: BTreeMap<FloatingIpId, Group<'a>>,
    /// Each is to get a new one.
    pub lacking: Vec<(&'a Request<'a>, Family)>,
    /// By the Service's UID: what it has published of this family stays as it is.
    pub undecided: BTreeSet<(&'a str, Family)>,
    pub remarks: Remarks,
}

impl<'a> Bindings<'a> {
    pub fn of(facts: &Facts<'a>) -> Self {
        let mut bindings = Self::default();
        for request in facts.requests.iter().filter(|one| !one.is_leaving()) {
            let named = bindings.resolve_names(facts, request);
            for family in wish::families(request) {
                bindings.bind(facts, request, family, named.as_deref());
            }
            bindings.keep_spares(facts, request);
        }
        for ip in facts.ips() {
            let was_used = facts.record(ip).is_some() || facts.maker(ip).is_some();
            if was_used && let Some(home) = facts.home(ip) {
                bindings.group(ip, home);
            }
        }
        bindings
    }

    /// `None` while what the Service asks for is not clear. It then keeps what it has.
    fn resolve_names(
        &mut self,
        facts: &Facts<'a>,
        request: &Request<'_>,
    ) -> Option<Vec<Choice<'a>>> {
        if !request.is_valid() || request.service.flaw.is_some() {
            return None;
        }
        let mut named: Vec<Choice<'a>> = Vec::new();
        for name in wish::names(request) {
            let found = FloatingIp::called(facts.ips(), name);
            let rival =
                found.and_then(|(ip, _)| named.iter().find(|(one, _)| one.family() == ip.family()));
            let problem = match (found, rival) {
                (None, _) => missing(facts, name),
                (Some((ip, _)), Some((other, _))) if other.id != ip.id => {
                    format!("{other} and {ip} are of one family. Name only one of them")
                }
                (Some((ip, _)), _) if !wish::asked_families(request).contains(&ip.family()) => {
                    format!(
                        "{ip} is {}, which the Service lacks. Add that to ipFamilies",
                        ip.family()
                    )
                }
                (Some(choice), _) => {
                    named.push(choice);
                    continue;
                }
            };
            self.refuse(facts, request, Reason::FloatingIPUnusable, problem);
            return None;
        }
        Some(named)
    }

    fn bind(
        &mut self,
        facts: &Facts<'a>,
        request: &'a Request<'a>,
        family: Family,
        named: Option<&[Choice<'a>]>,
    ) {
        let choices = choices(facts, request, family, named);
        let listing = &facts.snapshot.inventory.floating_ips;
        let mut records = facts.snapshot.ledger.floating_ips.iter();
        // A list can miss the one that it has.
        let may_have_another = records.any(|(&id, record)| {
            record.members.contains_key(request.uid()) && listing.is_unknown(id)
        });
        let mut shown = choices
            .iter()
            .filter_map(|(ip, _)| shown_address(ip, request));
        if may_have_another && shown.next().is_none() {
            self.undecided.insert((request.uid(), family));
            return;
        }
        if choices.is_empty() && named.is_some() {
            self.lacking.push((request, family));
        }
        for (ip, address) in choices {
            match facts.admit(ip, address, request, self.groups.get(&ip.id)) {
                Ok(home) => {
                    let group = self.group(ip, home);
                    group.namespace = home;
                    let address = Some(address);
                    return group.members.push(Member { request, address });
                }
                Err(refusal) => {
                    if refusal.keeps_status && shown_address(ip, request).is_some() {
                        self.undecided.insert((request.uid(), family));
                    }
                    self.refuse(facts, request, refusal.reason, refusal.message);
                }
            }
        }
    }

    /// What was made for a Service stays until it goes, so that no slip loses an address.
    fn keep_spares(&mut self, facts: &Facts<'a>, request: &'a Request<'a>) {
        for ip in facts.ips().filter(|ip| is_labelled_for(ip, request)) {
            if facts.check_owner(ip, request).is_err() {
                continue;
            }
            let group = self.group(ip, facts.home(ip).unwrap_or(request.namespace()));
            if !group.has(request.uid()) {
                let address = None;
                group.members.push(Member { request, address });
            }
        }
    }

    fn group(&mut self, ip: &'a FloatingIp, namespace: &'a str) -> &mut Group<'a> {
        self.groups.entry(ip.id).or_insert_with(|| Group {
            ip,
            namespace,
            members: Vec::new(),
        })
    }

    /// The address may be a moment old, or have just been freed.
    fn refuse(
        &mut self,
        facts: &Facts<'_>,
        request: &Request<'_>,
        reason: Reason,
        message: String,
    ) {
        let list = Source::all::<FloatingIp>();
        let changed = request.service.changed;
        if facts.snapshot.is_read_since(&list, changed) {
            self.remarks.warn(request.reference(), reason, message);
        }
        let poll = facts.snapshot.next_poll(list, changed, LONGEST_POLL);
        self.remarks.wait(poll);
    }
}

/// The one that it should have, and then the one that it serves on with if that is refused.
fn choices<'a>(
    facts: &Facts<'a>,
    request: &Request<'_>,
    family: Family,
    named: Option<&[Choice<'a>]>,
) -> Vec<Choice<'a>> {
    let of_family = facts.ips().filter(|ip| ip.family() == family);
    let shown = of_family
        .clone()
        .find_map(|ip| Some((ip, shown_address(ip, request)?)));
    let find = |test: &dyn Fn(&FloatingIp) -> bool| {
        let first = || {
            of_family
                .clone()
                .find(|ip| test(ip))
                .map(|ip| (ip, ip.address()))
        };
        shown.filter(|(ip, _)| test(ip)).or_else(first)
    };
    let best = named.and_then(|named| {
        let named = named.iter().find(|(ip, _)| ip.family() == family);
        named
            .copied()
            .or_else(|| find(&|ip| is_labelled_for(ip, request)))
            .or(shown)
            .or_else(|| find(&|ip| facts.is_recorded_for(ip, request)))
            .or_else(|| find(&|ip| is_retained_for(facts, ip, request)))
    });
    let mut choices = Vec::from_iter(best.into_iter().chain(shown));
    choices.dedup_by_key(|&mut (_, address)| address);
    choices
}

fn is_retained_for(facts: &Facts<'_>, ip: &FloatingIp, request: &Request<'_>) -> bool {
    let owner = ip.labels.get(labels::CLUSTER);
    let is_ours = owner.is_some_and(|name| name == facts.cluster || request.takes_over_from(name));
    let record = facts.record(ip);
    is_ours
        && labels::retained_by(&ip.labels) == Some(request.reference().key())
        && record.is_none_or(|record| record.namespace == request.namespace())
}

fn missing(facts: &Facts<'_>, name: &str) -> String {
    let known = facts.ips().map(|ip| ip.name.as_str());
    let hint = nearest(name, known).map(|other| format!("; the nearest is {}", quoted(other)));
    format!(
        "The project has no Floating IP {}{}. Create it, or correct hccmd/floating-ip or \
         loadBalancerIP",
        quoted(name),
        hint.unwrap_or_default()
    )
}
