//! Keeps what was asked to be private or restricted from being opened.

use super::{Holder, Ports, Situation};
use crate::{
    config::annotations::Annotations,
    controllers::{load_balancers::blocker::warn_all, services::request::Request},
    model::{Reason, hetzner::LoadBalancer, kubernetes::ObjectRef},
    plan::Remarks,
    text::join,
};

/// Whether no port may be opened for the Service. Only what was read counts, and never what was
/// tried.
pub fn is_sealed(request: &Request<'_>, balancer: &LoadBalancer) -> bool {
    request.is_restricted() || request.wants_privacy() && balancer.public_enabled
}

/// What is to become of the public interface.
#[derive(PartialEq)]
pub enum Interface {
    Stays,
    TurnsOff,
    TurnsOn,
    /// It is asked to go on, and that would expose this Service.
    Shields(ObjectRef),
    /// It is asked to go off, and cannot.
    Needed(Dependant),
}

#[derive(PartialEq, thiserror::Error, Debug)]
pub enum Dependant {
    #[error(
        "listeners that hccmd did not make ({}) may need it. Have its owner turn it off, or name \
         another load balancer",
        join(.0)
    )]
    ForeignListeners(Vec<u16>),
    #[error(
        "{0} is public on it. Set disable-public-network there too, or name another load balancer"
    )]
    PublicService(ObjectRef),
    #[error("a Service of it has an invalid annotation. Correct that first")]
    InvalidService,
}

impl Interface {
    pub(super) fn decide(
        situation: &Situation<'_>,
        wanted: &Annotations,
        ports: &Ports<'_>,
    ) -> Self {
        let members = &situation.membership.members;
        let has_listener = |request: &Request<'_>| ports.has_listener(request.uid());
        if !situation.balancer().public_enabled {
            if wanted.disable_public_network != Some(false) {
                return Self::Stays;
            }
            let mut users = situation.membership.users().into_iter();
            return match users.find(|user| user.wants_privacy() && has_listener(user)) {
                Some(private) => Self::Shields(private.reference().clone()),
                None => Self::TurnsOn,
            };
        }
        let Some(first_asker) = members.iter().position(|member| member.wants_privacy()) else {
            return Self::Stays;
        };
        let foreign: Vec<u16> = ports.held_by(Holder::Foreign).collect();
        let older = members[..first_asker]
            .iter()
            .find(|member| has_listener(member));
        let decider = members
            .iter()
            .find(|member| member.gives("disable-public-network"));
        let objector = decider.filter(|member| !member.wants_privacy());
        if !foreign.is_empty() {
            Self::Needed(Dependant::ForeignListeners(foreign))
        } else if let Some(other) = older.or(objector) {
            Self::Needed(Dependant::PublicService(other.reference().clone()))
        } else if members.iter().any(|member| !member.is_valid()) {
            Self::Needed(Dependant::InvalidService)
        } else {
            Self::TurnsOff
        }
    }

    /// Why the interface is not to be as a Service asks.
    pub(super) fn remarks(&self, situation: &Situation<'_>, ports: &Ports<'_>) -> Remarks {
        let mut remarks = Remarks::default();
        match self {
            Self::Needed(need) => remarks = still_public(situation, ports, &need.to_string()),
            Self::Shields(private) => {
                let message = format!(
                    "The public interface stays off, because it would expose {private}. Give one \
                     of them another load balancer"
                );
                warn_all(
                    &mut remarks,
                    &situation.membership.users(),
                    Reason::SettingNotApplied,
                    &message,
                );
            }
            Self::Stays | Self::TurnsOff | Self::TurnsOn => {}
        }
        remarks
    }
}

/// Tells each private Service that the interface is on.
pub fn still_public(situation: &Situation<'_>, ports: &Ports<'_>, cause: &str) -> Remarks {
    let mut remarks = Remarks::default();
    for member in situation
        .membership
        .members
        .iter()
        .filter(|member| member.wants_privacy())
    {
        let effect = if ports.has_listener(member.uid()) {
            "Its listeners are open to everyone, and it gets no further one"
        } else {
            "It gets no listener"
        };
        let message = format!(
            "{effect}: disable-public-network is set, but the public interface of {:?} is on, and \
             {cause}",
            situation.balancer().name
        );
        remarks.warn(member.reference(), Reason::PublicInterfaceOn, message);
    }
    remarks
}
