//! Primary IPs. Only a new load balancer can take one, so on any other they are only compared.

mod asked;
mod obstacles;

use std::time::Duration;

use self::{
    asked::{Asked, Family, Search},
    obstacles::{Unusable, why_not, why_not_found},
};
use super::Situation;
use crate::{
    config::annotations::Annotations,
    controllers::{
        load_balancers::blocker::{Blocker, warn_all},
        services::request::Request,
    },
    model::{
        Reason,
        hetzner::{LoadBalancer, Location, PrimaryIp, PrimaryIpId},
        ledger::Origin,
    },
    plan::{Remarks, Snapshot, Source},
    text::join,
};

const LONGEST_POLL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Chosen {
    pub ipv4: Option<PrimaryIpId>,
    pub ipv6: Option<PrimaryIpId>,
    pub location: Option<Location>,
}

/// A load balancer with another address than was asked for could never be put right, so any doubt
/// blocks it.
pub fn choose<'a>(
    snapshot: &Snapshot,
    wanted: &'a Annotations,
    members: &[&'a Request<'a>],
    remarks: &mut Remarks,
) -> Result<Chosen, Blocker> {
    let mut chosen = Chosen::default();
    let changed = members.iter().map(|member| member.service.changed).max();
    let since = changed.unwrap_or(snapshot.now);
    for asked in Asked::all(wanted, members) {
        let Search { source, found } = asked.search(snapshot);
        let poll = snapshot.next_poll(source.clone(), since, LONGEST_POLL);
        let unusable = |cause: String| Blocker::AddressUnusable {
            cause,
            poll: poll.clone().into(),
        };
        let blocked = |cause: Unusable| unusable(format!("{asked} {cause}"));
        if asked.is_field() {
            let address = asked
                .address()
                .ok_or_else(|| blocked(Unusable::NoAddress))?;
            if Some(address) == wanted.private_ipv4.map(Into::into) {
                continue;
            }
        }
        remarks.wait(poll.clone());
        if !snapshot.is_read_since(&source, since) {
            let failure = snapshot.read_failure(&source);
            return Err(failure.map_or(Blocker::Unread, unusable));
        }
        let Some(ip) = found else {
            return Err(blocked(why_not_found(snapshot, &asked, since, remarks)?));
        };
        if let Some(cause) = why_not(snapshot, &asked, ip, &chosen, wanted, members, remarks) {
            return Err(blocked(cause));
        }
        match Family::of(ip.range.addr()) {
            Family::V4 => chosen.ipv4 = Some(ip.id),
            Family::V6 => chosen.ipv6 = Some(ip.id),
        }
        chosen.location = Some(ip.location.clone());
    }
    Ok(chosen)
}

/// Says where an existing load balancer lacks an address that is asked for, or would take it along.
pub fn remark(
    snapshot: &Snapshot,
    situation: &Situation<'_>,
    wanted: &Annotations,
    remarks: &mut Remarks,
) {
    let balancer = situation.balancer();
    let members = situation.membership.members.as_slice();
    let is_retained = members.iter().any(|member| member.retains());
    let goes_with_its_services = situation.membership.origin == Origin::Created && !is_retained;
    for asked in Asked::all(wanted, members) {
        let Some(own) = own_address(snapshot, balancer, &asked, remarks) else {
            continue;
        };
        match own {
            Own::Other => {
                let message = format!(
                    "{asked} has no effect: Hetzner cannot change a load balancer's addresses, and \
                     this one has {}. Ask for those or for none, or recreate the Service to give \
                     them up",
                    join([balancer.ipv4.ip, balancer.ipv6.ip].into_iter().flatten())
                );
                warn_all(remarks, members, Reason::PrimaryIPNotChanged, &message);
            }
            Own::Primary(ip) if ip.auto_delete && goes_with_its_services => {
                let message = format!(
                    "Primary IP {:?} has auto_delete set, so it is lost with the load balancer. \
                     Run: hcloud primary-ip update --auto-delete=false {}",
                    ip.name, ip.id
                );
                warn_all(remarks, members, Reason::PrimaryIPAutoDelete, &message);
            }
            Own::Primary(_) | Own::Plain => {}
        }
    }
}

/// What an asked address is to an existing load balancer.
enum Own<'a> {
    Primary(&'a PrimaryIp),
    /// Its own, and no Primary IP.
    Plain,
    Other,
}

/// `None` until that has been read. Its own Primary IPs tell, so no other is searched for.
fn own_address<'s>(
    snapshot: &'s Snapshot,
    balancer: &LoadBalancer,
    asked: &Asked<'_>,
    remarks: &mut Remarks,
) -> Option<Own<'s>> {
    let own = match asked.family.or(asked.address().map(Family::of)) {
        Some(Family::V4) => &balancer.ipv4,
        Some(Family::V6) => &balancer.ipv6,
        None => return Some(Own::Other),
    };
    // A new one shows its addresses only once it is made.
    own.ip?;
    let has_it = asked.address().is_some_and(|ip| balancer.has_address(ip));
    if has_it && (own.id.is_none() || asked.address() != own.ip) {
        return Some(Own::Plain);
    }
    let Some(id) = own.id else {
        return Some(Own::Other);
    };
    let source = Source::item::<PrimaryIp>(id);
    let known = snapshot.inventory.primary_ips.get(id);
    // So that the warning ends soon after its fix.
    let period = if known.is_some_and(|ip| ip.auto_delete) {
        snapshot.settings.refresh_period.0
    } else {
        source.refresh_period(&snapshot.settings)
    };
    remarks.wait(snapshot.next_refresh_within(source, period));
    if snapshot.inventory.primary_ips.is_unknown(id) {
        remarks.wait(snapshot.look_for::<PrimaryIp>(id));
    }
    let ip = known?;
    Some(if asked.means(ip) {
        Own::Primary(ip)
    } else {
        Own::Other
    })
}
