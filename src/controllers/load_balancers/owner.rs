//! Load balancers that bear the mark of another cluster, or of this one before it was rebuilt.

use super::binding::Group;
use crate::{
    controllers::{fleet::Fleet, services::request::Request},
    model::hetzner::labels,
    plan::Planner,
};

pub enum OtherOwner<'a> {
    Cluster(&'a str),
    /// The UID of a Service that this cluster does not have. HCCM leaves no cluster's name, so it
    /// may be anyone's.
    Service(&'a str),
    /// The same, on a load balancer that bears our name or targets our servers.
    Predecessor(&'a str),
}

pub fn rebuild_hint(cluster: &str) -> String {
    format!(
        "If it was this cluster's before a rebuild, and no other cluster uses it, set \
         load_balancers.take_over_from={cluster}"
    )
}

impl<'a> OtherOwner<'a> {
    pub fn of(
        planner: &Planner<'_>,
        fleet: &Fleet<'_>,
        group: &Group<'a>,
        has_incumbent: bool,
    ) -> Option<Self> {
        let balancer = group.balancer;
        let cluster = balancer
            .labels
            .get(labels::CLUSTER)
            .or(group.record.map(|record| &record.cluster));
        if let Some(other) = cluster.filter(|name| **name != planner.cluster) {
            return Some(Self::Cluster(other));
        }
        if group.record.is_some() || has_incumbent {
            return None;
        }
        let service = balancer.labels.get(labels::SERVICE_UID)?;
        let targets_a_node = || {
            balancer.targets.iter().any(|&target| {
                fleet
                    .machines
                    .iter()
                    .any(|machine| machine.is_behind(target))
            })
        };
        Some(if cluster.is_some() || targets_a_node() {
            Self::Predecessor(service)
        } else {
            Self::Service(service)
        })
    }

    pub fn yields_to(&self, request: &Request<'_>, cluster: &str) -> bool {
        match *self {
            Self::Cluster(owner) | Self::Service(owner) => request.takes_over_from(owner),
            Self::Predecessor(owner) => {
                request.takes_over_from(owner) || request.takes_over_from(cluster)
            }
        }
    }

    pub fn refusal(&self, balancer: &str, cluster: &str) -> String {
        let (Self::Cluster(owner) | Self::Service(owner) | Self::Predecessor(owner)) = self;
        let message = format!(
            "Load balancer {balancer:?} belongs to another cluster or Service ({owner}) and is \
             left alone. Choose another name, or stop using it there and set the annotation \
             hccmd/take-over-from={owner}"
        );
        match self {
            Self::Predecessor(_) => format!("{message}. {}", rebuild_hint(cluster)),
            Self::Cluster(_) | Self::Service(_) => message,
        }
    }
}
