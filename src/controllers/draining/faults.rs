//! The ways in which a helper, as it is now, would misdirect traffic.
//!
//! It is judged by what it holds, not by how our writes ended: one can be refused, rewritten or
//! undone.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

use super::{
    cluster_policy,
    endpoints::{self, Endpoints, of_pods},
    subject::Subject,
};
use crate::{
    model::kubernetes::{
        helper::{Role, port_name},
        slice::Endpoint,
    },
    plan::Snapshot,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Pods or slices cannot be listed.
    Blind,
    /// The helper is missing, or lacks the NodePort for one of the Service's ports.
    NoPort(Role, u16),
    /// It has a selector, or the wrong policy, protocol or port names.
    Altered(Role),
    NoSlice(Role),
    Lacks(Role, Ipv4Addr),
    Stray(Role, Ipv4Addr),
}

impl Fault {
    /// Whether kube-proxy has more to learn, once it is mended, than a pod that came or went.
    pub fn is_structural(&self) -> bool {
        !matches!(self, Self::Lacks(..) | Self::Stray(..))
    }

    pub fn describe(&self, subject: &Subject<'_>) -> String {
        let helper = |role: &Role| format!("Helper Service {}", subject.helper_name(*role));
        match self {
            Self::Blind => "The helper Services cannot be kept current".into(),
            Self::NoPort(role, _) => format!("{} cannot be set up", helper(role)),
            Self::Altered(role) => {
                format!("{} cannot be given the spec that it needs", helper(role))
            }
            Self::NoSlice(role) | Self::Lacks(role, _) | Self::Stray(role, _) => {
                format!("{} cannot be given the right endpoints", helper(role))
            }
        }
    }
}

/// Whether a check with policy Local is in order under a Service with policy Cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Drain {
    MayBeUnderWay,
    Over,
}

pub fn find(snapshot: &Snapshot, subject: &Subject<'_>, drain: Drain) -> BTreeSet<Fault> {
    let mut faults = BTreeSet::new();
    for &role in subject.roles() {
        for &port in subject.ports.keys() {
            let present = subject.node_port(role, port);
            let has_moved = subject
                .used_ports
                .get(&(role, port))
                .is_some_and(|&used| Some(used) != present);
            if present.is_none() || has_moved {
                faults.insert(Fault::NoPort(role, port));
            }
        }
        let Some(helper) = subject.helpers.get(&role) else {
            continue;
        };
        let has_right_policy = if subject.follows_pods() {
            helper.local_traffic
        } else {
            !helper.local_traffic
                || drain == Drain::MayBeUnderWay
                || cluster_policy::ends_at_kubelets(subject)
        };
        if !has_right_policy || !has_plain_spec(subject, role) {
            faults.insert(Fault::Altered(role));
        }
        if !subject
            .slices(role)
            .any(|slice| slice.service == helper.name())
        {
            faults.insert(Fault::NoSlice(role));
        }
        faults.extend(in_endpoints(snapshot, subject, role));
    }
    faults
}

/// Whether kube-proxy joins the helper's ports to those of our slices, and to no others.
pub fn has_plain_spec(subject: &Subject<'_>, role: Role) -> bool {
    subject.helpers.get(&role).is_some_and(|helper| {
        helper.selector.is_empty()
            && helper
                .ports
                .iter()
                .all(|own| own.protocol == "TCP" && own.name == port_name(own.port))
    })
}

/// Which pods a check holds is a matter of timing, so only its bounds are judged.
struct Bounds {
    least: Endpoints,
    most: Endpoints,
}

fn bounds(snapshot: &Snapshot, subject: &Subject<'_>, role: Role) -> Bounds {
    let exactly = |endpoints: Endpoints| Bounds {
        least: endpoints.clone(),
        most: endpoints,
    };
    let pods = || subject.pods.iter().copied();
    if role == Role::Traffic {
        exactly(endpoints::traffic(subject))
    } else if subject.follows_pods() {
        let mut most = of_pods(
            subject,
            pods().filter(|pod| endpoints::is_eligible(subject, pod)),
        );
        most.values_mut()
            .flatten()
            .for_each(|endpoint| endpoint.terminating = false);
        Bounds {
            least: of_pods(subject, pods().filter(|pod| endpoints::stays(subject, pod))),
            most,
        }
    } else if cluster_policy::ends_at_kubelets(subject) {
        exactly(cluster_policy::of_kubelets(snapshot, subject))
    } else if subject
        .helpers
        .get(&role)
        .is_some_and(|helper| helper.local_traffic)
    {
        exactly(cluster_policy::of_staying_pods(subject))
    } else {
        exactly(cluster_policy::of_all_pods(subject))
    }
}

/// An endpoint, as far as kube-proxy and the gates care.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Destination<'a> {
    ip: Ipv4Addr,
    node: &'a str,
    is_pod: bool,
    terminating: bool,
    ports: &'a BTreeMap<u16, u16>,
}

impl<'a> Destination<'a> {
    fn of(ports: &'a BTreeMap<u16, u16>, endpoint: &'a Endpoint) -> Self {
        Self {
            ip: endpoint.ip,
            node: &endpoint.node,
            is_pod: endpoint.pod.is_some(),
            terminating: endpoint.terminating,
            ports,
        }
    }

    fn all(endpoints: &'a Endpoints) -> BTreeSet<Self> {
        endpoints
            .iter()
            .flat_map(|(ports, all)| all.iter().map(|one| Self::of(ports, one)))
            .collect()
    }
}

fn in_endpoints(snapshot: &Snapshot, subject: &Subject<'_>, role: Role) -> Vec<Fault> {
    let bounds = bounds(snapshot, subject, role);
    let present: BTreeSet<Destination<'_>> = subject
        .endpoints(role)
        .into_iter()
        .map(|(slice, one)| Destination::of(&slice.ports, one))
        .collect();
    let least = Destination::all(&bounds.least);
    let most = Destination::all(&bounds.most);
    let lacking = least
        .difference(&present)
        .map(|one| Fault::Lacks(role, one.ip));
    lacking
        .chain(
            present
                .difference(&most)
                .map(|one| Fault::Stray(role, one.ip)),
        )
        .collect()
}
