//! Whether a load balancer uses a pod, and what the pod waits for if not.

use std::time::{Duration, Instant};

use super::{subject::Subject, wiring};
use crate::{
    controllers::fleet::Fleet,
    model::{
        hetzner::{Health, LoadBalancer, Target},
        kubernetes::{
            helper::Role,
            pod::{Gate, Pod},
            store::Seen,
        },
    },
    plan::{Priority, Snapshot, Source, Wait},
};

/// One list of load balancers serves every waiting pod, so this caps the reads at 1,200 an hour.
const SHORTEST_POLL: Duration = Duration::from_secs(3);
const LONGEST_POLL: Duration = Duration::from_secs(30);

/// The text stands in the pod's condition.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("waiting for the pod's containers and other gates")]
    NotServing,
    #[error("waiting for the listeners to leave the helper Services. {0}")]
    HelpersSetAside(String),
    #[error("waiting for the helper Services; the Service's Events and hccmd's log say why")]
    NotInCheck,
    #[error("waiting for the load balancer's health checks of Node {node}")]
    Unchecked { node: String },
    #[error("waiting for the load balancer; the Service's Events say why")]
    NoListener,
    #[error("Node {node} is not a target of the load balancer; the Service's Events say why")]
    NoTarget { node: String },
    #[error("waiting for listener {port} to use the helper Services")]
    NotWired { port: u16 },
    #[error(
        "Node {node} is not healthy on listener {port}; can the load balancer reach its port \
         {check}?"
    )]
    Unhealthy { node: String, port: u16, check: u16 },
    #[error("{0}")]
    ReadFailed(String),
    /// What an earlier process said. It stands until we know better.
    #[error("{0}")]
    Inherited(String),
}

pub struct Hold {
    pub cause: Cause,
    pub next_read: Option<Wait>,
}

/// Whether a pod can take over from those that are held for it.
pub enum Confirmation {
    Given,
    Awaited(Option<Wait>),
}

impl Confirmation {
    pub fn next_read(self) -> Option<Wait> {
        match self {
            Self::Given => None,
            Self::Awaited(read) => read,
        }
    }
}

/// `None` if this Service no longer keeps the pod's gate shut.
pub fn find(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Seen<Pod>,
) -> Option<Hold> {
    let held_by = |cause| {
        Some(Hold {
            cause,
            next_read: None,
        })
    };
    if !pod.is_serving {
        return held_by(Cause::NotServing);
    }
    if let Some(cause) = wiring::cause(subject, subject.standing()) {
        return held_by(Cause::HelpersSetAside(cause));
    }
    let inherited = inherited_cause(subject, pod).map(|stated| Cause::Inherited(stated.into()));
    let Some(due) = due_at(snapshot, subject, pod) else {
        return match inherited {
            Some(inherited) if !subject.pods_are_known => held_by(inherited),
            _ => held_by(Cause::NotInCheck),
        };
    };
    let mut hold = judge_from(snapshot, fleet, subject, pod, due)?;
    if matches!(hold.cause, Cause::Unchecked { .. })
        && let Some(inherited) = inherited
    {
        hold.cause = inherited;
    }
    Some(hold)
}

pub fn confirmation(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Seen<Pod>,
    held_since: Instant,
) -> Confirmation {
    let Some(due) = due_at(snapshot, subject, pod) else {
        return Confirmation::Awaited(None);
    };
    if !subject.is_on_ready_node(pod) {
        return Confirmation::Awaited(None);
    }
    let is_open = pod.gate == Gate::Open;
    if is_open && snapshot.read_failure(&subject.source).is_some() {
        let was_in_use = subject.balancer.is_none() || judge(fleet, subject, pod).is_ok();
        return if was_in_use {
            Confirmation::Given
        } else {
            Confirmation::Awaited(None)
        };
    }
    // An open gate tells only of the past, and Kubernetes takes most of a minute to notice a lost
    // Node.
    let due = if is_open {
        held_since
    } else {
        due.max(held_since)
    };
    match judge_from(snapshot, fleet, subject, pod, due) {
        Some(hold) => Confirmation::Awaited(hold.next_read),
        None => Confirmation::Given,
    }
}

/// Hetzner's health has no timestamp, so only a read begun long enough after the pod was published
/// can be about this pod. `None` if it is not in the check.
pub fn due_at(snapshot: &Snapshot, subject: &Subject<'_>, pod: &Seen<Pod>) -> Option<Instant> {
    let published = subject.published_at(pod.uid())?;
    Some(published + snapshot.settings.detection_time.0 + snapshot.settings.report_lag.0)
}

fn inherited_cause<'p>(subject: &Subject<'_>, pod: &'p Seen<Pod>) -> Option<&'p str> {
    let Gate::Shut(stated) = &pod.gate else {
        return None;
    };
    if pod.changed != pod.first_seen {
        return None;
    }
    let (_, rest) = stated.split_once(&format!("{}: ", subject.service.reference))?;
    rest.split("; service/").next()
}

/// Judges by a read begun at `due` or later.
fn judge_from(
    snapshot: &Snapshot,
    fleet: &Fleet<'_>,
    subject: &Subject<'_>,
    pod: &Pod,
    due: Instant,
) -> Option<Hold> {
    let cause = if snapshot.is_read_since(&subject.source, due) {
        judge(fleet, subject, pod).err()?
    } else {
        Cause::Unchecked {
            node: pod.node.clone(),
        }
    };
    Some(Hold {
        cause: snapshot
            .read_failure(&subject.source)
            .map_or(cause, Cause::ReadFailed),
        next_read: Some(next_poll(snapshot, subject, due)),
    })
}

fn next_poll(snapshot: &Snapshot, subject: &Subject<'_>, due: Instant) -> Wait {
    // Priced as if every load balancer of ours had a rollout at once.
    let own = u32::try_from(snapshot.ledger.load_balancers.len()).unwrap_or(u32::MAX);
    let pages = snapshot.inventory.load_balancers.pages();
    let source = if own < pages {
        subject.source.clone()
    } else {
        Source::all::<LoadBalancer>()
    };
    let shortest = SHORTEST_POLL * own.clamp(1, pages);
    let mut time = due;
    if let Some(last) = snapshot.read_time(&source) {
        let pause = (last.saturating_duration_since(due) / 2)
            .min(LONGEST_POLL)
            .max(shortest);
        time = due.max(last + pause);
    }
    Wait::Read(source, Priority::Needed, time)
}

fn judge(fleet: &Fleet<'_>, subject: &Subject<'_>, pod: &Pod) -> Result<(), Cause> {
    let balancer = match subject.balancer {
        Some(balancer) if !subject.listeners.is_empty() => balancer,
        _ => return Err(Cause::NoListener),
    };
    let node = pod.node.clone();
    let machine = fleet
        .machines
        .iter()
        .find(|machine| machine.node.name() == node);
    let is_its = |target: Target| machine.is_some_and(|machine| machine.is_behind(target));
    let its_targets = balancer
        .health
        .iter()
        .filter(|(target, _)| is_its(**target));
    if its_targets.clone().next().is_none() {
        return Err(Cause::NoTarget { node });
    }
    let states: Vec<&Health> = its_targets.flat_map(|(_, states)| states).collect();
    let own_ports = subject.pod_ports(pod);
    for listener in &subject.listeners {
        let port = listener.listen_port;
        if !own_ports.contains_key(&port) {
            continue;
        }
        if !subject.is_wired(listener, Role::Check) {
            return Err(Cause::NotWired { port });
        }
        if !states
            .iter()
            .any(|state| state.listen_port == port && state.passes())
        {
            return Err(Cause::Unhealthy {
                node,
                port,
                check: listener.health_check.port,
            });
        }
    }
    Ok(())
}
