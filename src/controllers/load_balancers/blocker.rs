//! Every reason for which a load balancer stays short of its wish, and what its Services hear of
//! each.

use std::{net::Ipv4Addr, time::Duration};

use crate::{
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{LoadBalancer, LoadBalancerId, write::Change},
        kubernetes::{Notice, ObjectRef},
    },
    plan::{Obstacle, Remarks, Snapshot, Source, Wait},
    text::join,
};

const HEALTH_PERIOD: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Blocker {
    /// What would tell is still being read.
    Unread,
    Refused(Obstacle),
    /// Until its labels say that it is ours, its last owner may go on using it.
    NotYetOurs,
    /// The load balancer is adopted.
    UpToItsOwner(Vec<Change>),
    NoLocation,
    /// The public address that is asked for cannot be had.
    AddressUnusable {
        cause: String,
        poll: Box<Wait>,
    },

    NoNetwork {
        cause: String,
    },
    AddressTaken {
        ip: Ipv4Addr,
        holder: String,
    },
    AddressOutsideSubnets {
        ip: Ipv4Addr,
        network: String,
    },
    /// Detaching for an attachment that has already been refused would only cut traffic again.
    WouldStrand(Change),

    NoRoomForListener {
        service: ObjectRef,
        port: u16,
        kind: String,
        listeners: usize,
    },
    /// The firewall has yet to let it through, and says why if that lasts.
    PortShut,
    NoRoomForTarget,
    /// A Node without a pod could make room, so it matters where the pods are.
    FullWhileDraining(Vec<Source>),
    /// A Node may still get connections.
    Draining,
    /// Too few of the targets that should take over can be added.
    NoSuccessors,

    /// Missing targets come before any is switched.
    TargetsMissing,
    SwitchUnchecked(LoadBalancerId),
    SwitchFailing,
    /// They need the public interface.
    PublicTargetsRemain,
}

impl Blocker {
    /// `audience` are the Services that use the load balancer.
    pub fn remarks(&self, snapshot: &Snapshot, audience: &[&Request<'_>]) -> Remarks {
        let mut remarks = Remarks::default();
        if let Some((reason, message)) = self.warning() {
            warn_all(&mut remarks, audience, reason, &message);
        }
        match self {
            Self::Refused(obstacle) if audience.is_empty() => remarks = obstacle.unattached(),
            Self::Refused(obstacle) => {
                for request in audience {
                    let reason = Reason::SyncLoadBalancerFailed;
                    remarks.append(obstacle.remarks(request.reference(), reason));
                }
            }
            Self::AddressUnusable { cause, poll } => {
                let message = format!("No load balancer is made: {cause}");
                for request in audience {
                    let notice =
                        Notice::new(request.reference(), Reason::PrimaryIPUnusable, &message);
                    remarks.append(Remarks::until(notice, Wait::clone(poll), None));
                }
            }
            Self::NoRoomForListener {
                service,
                port,
                kind,
                listeners,
            } => {
                let message = format!(
                    "Port {port} does not fit: type {kind} has {listeners} listeners. Set a larger \
                     type, or load_balancers.max_type"
                );
                remarks.warn(service, Reason::MaxListenersReached, message);
            }
            Self::FullWhileDraining(endpoints) => {
                for source in endpoints {
                    remarks.wait(snapshot.next_refresh(source.clone()));
                }
            }
            Self::SwitchUnchecked(id) => {
                let period = HEALTH_PERIOD.min(snapshot.settings.drift_period.0);
                remarks
                    .wait(snapshot.next_refresh_within(Source::item::<LoadBalancer>(*id), period));
            }
            _ => {}
        }
        remarks
    }

    /// `None` for what passes by itself, follows from another blocker, or is told by `remarks`.
    fn warning(&self) -> Option<(Reason, String)> {
        let failure = |message: String| Some((Reason::SyncLoadBalancerFailed, message));
        match self {
            Self::UpToItsOwner(changes) => {
                let message = format!(
                    "The load balancer is adopted, so it is up to its owner to {}",
                    join(changes)
                );
                Some((Reason::SettingNotApplied, message))
            }
            Self::NoLocation => {
                let message = "No Cloud server shows where to create it. Set the location \
                               annotation, or load_balancers.location";
                failure(message.into())
            }
            Self::NoNetwork { cause } => failure(format!("It needs a network. {cause}")),
            Self::AddressTaken { ip, holder } => {
                failure(format!("The private-ipv4 {ip} is taken by {holder:?}"))
            }
            Self::AddressOutsideSubnets { ip, network } => failure(format!(
                "The private-ipv4 {ip} is in no Cloud subnet of network {network:?}"
            )),
            Self::WouldStrand(attach) => failure(format!(
                "Hetzner refused to {attach}, so the load balancer stays where it is"
            )),
            Self::SwitchFailing => {
                let message = "The switch between public and private targets is paused: no \
                               switched target passes its health check. Open the NodePorts to the \
                               load balancer's new source address";
                Some((Reason::TargetSwitchPaused, message.into()))
            }
            Self::Unread
            | Self::Refused(_)
            | Self::AddressUnusable { .. }
            | Self::NotYetOurs
            | Self::NoRoomForListener { .. }
            | Self::PortShut
            | Self::NoRoomForTarget
            | Self::FullWhileDraining(_)
            | Self::Draining
            | Self::NoSuccessors
            | Self::TargetsMissing
            | Self::SwitchUnchecked(_)
            | Self::PublicTargetsRemain => None,
        }
    }
}

pub fn warn_all(remarks: &mut Remarks, requests: &[&Request<'_>], reason: Reason, message: &str) {
    for request in requests {
        remarks.warn(request.reference(), reason, message);
    }
}
