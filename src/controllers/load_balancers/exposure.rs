//! Keeps what was asked to be private or restricted from being opened.

use super::{
    editor::Editor,
    listeners::{Holder, Ports},
    targets::Targets,
};
use crate::{
    config::annotations::Annotations,
    controllers::services::request::Request,
    model::{
        Reason,
        hetzner::{LoadBalancer, Target, write::Change},
        kubernetes::ObjectRef,
    },
    text::join,
};

/// Whether no port may be opened for the Service. Only what was read counts, and never what was tried.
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
    /// It is asked to go off, and cannot. The text says why, and what to do.
    Needed(String),
}

impl Interface {
    /// `users` are all the Services that have a listener or want one, and `members` those that decide, oldest first.
    pub fn decide(
        balancer: &LoadBalancer,
        wanted: &Annotations,
        ports: &Ports<'_>,
        members: &[&Request<'_>],
        users: &[&Request<'_>],
    ) -> Self {
        let has_listener = |request: &Request<'_>| ports.has_listener(request.uid());
        if !balancer.public_enabled {
            return match users
                .iter()
                .find(|user| user.wants_privacy() && has_listener(user))
            {
                _ if wanted.disable_public_network != Some(false) => Self::Stays,
                Some(private) => Self::Shields(private.reference().clone()),
                None => Self::TurnsOn,
            };
        }
        let Some(first_asker) = members.iter().position(|member| member.wants_privacy()) else {
            return Self::Stays;
        };
        let foreign = ports
            .holders
            .iter()
            .filter(|(_, holder)| **holder == Holder::Foreign);
        let foreign = join(foreign.map(|(port, _)| port));
        let older = members[..first_asker]
            .iter()
            .find(|member| has_listener(member));
        let objector = members
            .iter()
            .find(|member| member.gives("disable-public-network"));
        if !foreign.is_empty() {
            Self::Needed(format!(
                "listeners that hccmd did not make ({foreign}) may need it. Have its owner turn it off, or name another load balancer"
            ))
        } else if let Some(other) = older.or(objector.filter(|member| !member.wants_privacy())) {
            Self::Needed(format!(
                "{} is public on it. Set disable-public-network there too, or name another load balancer",
                other.reference()
            ))
        } else if members.iter().any(|member| !member.is_valid()) {
            Self::Needed("a Service of it has an invalid annotation. Correct that first".into())
        } else {
            Self::TurnsOff
        }
    }

    /// Says why the interface is not as a Service asks.
    pub fn explain(
        &self,
        editor: &mut Editor<'_, '_>,
        ports: &Ports<'_>,
        members: &[&Request<'_>],
    ) {
        let cause = match self {
            Self::Needed(cause) => cause,
            Self::TurnsOff if editor.changes.is_empty() => {
                "it cannot be turned off yet; the other warnings say why"
            }
            Self::Shields(private) => {
                let message = format!(
                    "The public interface stays off, because it would expose {private}. Give one of them another load balancer"
                );
                return editor.warn(Reason::SettingNotApplied, message);
            }
            _ => return,
        };
        for member in members.iter().filter(|member| member.wants_privacy()) {
            let effect = if ports.has_listener(member.uid()) {
                "Its listeners are open to everyone, and it gets no further one"
            } else {
                "It gets no listener"
            };
            let message = format!(
                "{effect}: disable-public-network is set, but the public interface of {:?} is on, and {cause}",
                editor.balancer.name
            );
            member.warn(editor.planner, Reason::PublicInterfaceOn, message);
        }
    }
}

/// Public targets need the interface, so they are switched first, as far as Hetzner lets them be.
pub fn turn_off(editor: &mut Editor<'_, '_>, targets: &Targets<'_>) {
    let awaits_switch = |target: &Target| {
        let Target::Server { id, private: true } = *target else {
            return false;
        };
        let is_still_public = editor
            .balancer
            .targets
            .contains(&Target::Server { id, private: false });
        is_still_public && !editor.was_refused(&Change::AddTarget(*target))
    };
    if editor.changes.is_empty() && !targets.wanted.keys().any(awaits_switch) {
        editor.change(Change::PublicInterface(false));
    }
}
