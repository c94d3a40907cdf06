//! Whether each listener uses the helpers, or the Service's own NodePort as it would with the mode
//! off.

use std::time::Duration;

use super::{
    faults::Fault,
    subject::{ANNOTATION, Subject},
    trust::{Standing, Trust},
};
use crate::{
    config::Protocol,
    controllers::services::request::{Port, Request},
    model::{Reason, hetzner::Listener, kubernetes::helper::Role},
    plan::{Planner, Priority, Snapshot, Wait},
    text::value::{Number, Span},
};

/// In seconds: the fastest check that Hetzner allows.
pub const CHECK_INTERVAL: u32 = 3;
/// How long a new load balancer waits for its helpers, to be spared a second round of changes.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a listener waits for a helper to get its NodePort back. Any Service may be given it
/// meanwhile.
const VACANCY: Duration = Duration::from_secs(3);

/// The NodePorts that one listener points at.
#[derive(Clone, Copy, PartialEq)]
struct Wires {
    traffic: u16,
    check: u16,
}

impl Wires {
    fn of(listener: &Listener) -> Self {
        Self {
            traffic: listener.destination_port,
            check: listener.health_check.port,
        }
    }

    fn through(
        subject: &Subject<'_>,
        own: &Port,
        node_port: impl Fn(Role) -> Option<u16>,
    ) -> Option<Self> {
        let traffic = if subject.service.local_traffic {
            node_port(Role::Traffic)?
        } else {
            own.node_port
        };
        Some(Self {
            traffic,
            check: node_port(Role::Check)?,
        })
    }

    fn apply(self, port: &mut Port) {
        port.node_port = self.traffic;
        let wanted = &mut port.annotations;
        // It ends at the pod, so PROXY makes no difference.
        wanted.check_protocol = Some(Protocol::Tcp);
        wanted.check_port = Some(Number(self.check.into()));
        wanted.check_interval = Some(Span::of(CHECK_INTERVAL.into()));
        wanted.check_timeout = Some(Span::of(2));
        wanted.check_retries = Some(Number(2));
    }
}

/// Where one listener is to point.
struct Choice {
    /// `None` for the Service's own NodePort.
    wires: Option<Wires>,
    /// When time alone changes that.
    until: Option<Wait>,
}

impl Choice {
    const OWN_PORT: Self = Self {
        wires: None,
        until: None,
    };
}

pub fn plan(planner: &mut Planner<'_>, request: &mut Request<'_>, subject: &Subject<'_>) {
    let snapshot = planner.snapshot;
    let Some(track) = subject.track else { return };
    let trust = &track.trust;
    if let Some(time) = trust.review_at {
        planner.wait(Wait::Until(time));
    }
    if let Some(time) = trust.trials.read_due {
        planner.wait(Wait::Read(subject.source.clone(), Priority::Needed, time));
    }
    let is_frozen = !request.is_valid();
    for (&number, port) in &mut request.ports {
        let choice = choose(snapshot, subject, trust, number, port, is_frozen);
        match choice.wires {
            Some(wires) => wires.apply(port),
            None => port.leaves_helpers = is_diverted(subject, number, port),
        }
        if let Some(wait) = choice.until {
            planner.wait(wait);
        }
    }
    let is_sound = matches!(trust.standing, Standing::Sound(_));
    if !is_sound && let Some(wait) = snapshot.wait_until(subject.service.first_seen + PATIENCE) {
        planner.wait(wait);
        request.awaits_helpers = true;
    }
    if let Some(cause) = cause(subject, &trust.standing) {
        request.warn(planner, Reason::ZeroDowntimeUnavailable, cause);
    }
}

fn choose(
    snapshot: &Snapshot,
    subject: &Subject<'_>,
    trust: &Trust,
    number: u16,
    own: &Port,
    is_frozen: bool,
) -> Choice {
    if matches!(
        trust.standing,
        Standing::Failed(_) | Standing::Unanswered(_)
    ) {
        return Choice::OWN_PORT;
    }
    let present = subject
        .balancer
        .and_then(|balancer| balancer.listeners.get(&number))
        .map(Wires::of);
    let used = Wires::through(subject, own, |role| {
        subject.used_ports.get(&(role, number)).copied()
    });
    if used.is_some() && used == present {
        let vacancies = subject
            .roles()
            .iter()
            .filter_map(|&role| trust.fault_since(&Fault::NoPort(role, number)));
        let Some(vacant_since) = vacancies.min() else {
            return Choice {
                wires: used,
                until: None,
            };
        };
        return match snapshot.wait_until(vacant_since + VACANCY) {
            Some(wait) => Choice {
                wires: used,
                until: Some(wait),
            },
            None => Choice::OWN_PORT,
        };
    }
    // The listener of an invalid Service changes only to get back to its own NodePort.
    if is_frozen {
        return Choice::OWN_PORT;
    }
    let Standing::Sound(since) = trust.standing else {
        return Choice::OWN_PORT;
    };
    // A port that carries traffic moves only after kube-proxy has had time to learn the helpers.
    if present.is_some()
        && let Some(wait) = snapshot.wait_until(since + snapshot.settings.report_lag.0)
    {
        return Choice {
            wires: None,
            until: Some(wait),
        };
    }
    Choice {
        wires: Wires::through(subject, own, |role| subject.node_port(role, number)),
        until: None,
    }
}

/// Whether the port's listener points anywhere but at the Service's own NodePort.
fn is_diverted(subject: &Subject<'_>, number: u16, own: &Port) -> bool {
    let mut listeners = subject.listeners.iter();
    let leads_elsewhere = listeners.any(|listener| {
        listener.listen_port == number && listener.destination_port != own.node_port
    });
    leads_elsewhere || subject.used_ports.contains_key(&(Role::Check, number))
}

/// Why the helpers are set aside, if they are.
pub fn cause(subject: &Subject<'_>, standing: &Standing) -> Option<String> {
    const EFFECT: &str =
        "so the listeners are to use the Service's own NodePorts, as with the mode off";
    match standing {
        Standing::Failed(fault) => Some(format!(
            "{}, {EFFECT}. Let hccmd's writes through RBAC, quotas and admission unchanged; the \
             Service's other Events and hccmd's log say what stops them",
            fault.describe(subject)
        )),
        Standing::Unanswered(node_port) => Some(format!(
            "No target passed the health check at NodePort {node_port}, {EFFECT}. Allow the helper \
             Services' NodePorts in every firewall, then turn {ANNOTATION} off and on again"
        )),
        Standing::OnProbation if !subject.uses_helpers() => Some(
            "The helper Services work again, and are used once they have done so for a while"
                .into(),
        ),
        Standing::OnProbation | Standing::CatchingUp | Standing::Sound(_) => None,
    }
}
