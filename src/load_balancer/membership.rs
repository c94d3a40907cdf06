//! Whose a load balancer is, and which Services may use it.

use jiff::SignedDuration;

use super::{binding::Group, labels, request::Request, status};
use crate::{cluster::ledger::Origin, plan::Planner};

/// Our clock is the API server's and the load balancer's is Hetzner's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

pub struct Membership<'a> {
    pub origin: Origin,
    pub namespace: String,
    /// Oldest first.
    pub members: Vec<&'a Request<'a>>,
    /// Services that used it and are being deleted, or have another type.
    pub leavers: Vec<&'a Request<'a>>,
    pub is_taken_over: bool,
}

impl<'a> Membership<'a> {
    /// `None` if the load balancer must be left alone. Services that get no place are dealt with here.
    pub fn decide(planner: &mut Planner<'_>, group: &Group<'a>) -> Option<Self> {
        let Group { balancer, record, requests } = group;
        let holds_label =
            |request: &Request<'_>| labels::has(&balancer.labels, labels::SERVICE_UID, request.uid());
        let is_incumbent = |request: &Request<'_>| {
            record.is_some_and(|record| record.members.contains_key(request.uid()))
                || holds_label(request)
                || request.is_served_by(balancer)
                || balancer.name == request.default_name() && labels::kept_for(&balancer.labels).is_none()
        };

        let other_owner = other_owner(planner, group, requests.iter().any(|request| is_incumbent(request)));
        if let Some(owner) =
            other_owner.filter(|owner| !requests.iter().any(|request| request.takes_over_from(owner)))
        {
            for request in requests {
                if request.is_leaving() {
                    status::release(planner, request, false);
                } else {
                    let message = format!(
                        "Load balancer {:?} belongs to another cluster or Service ({owner}) and is left alone. Choose another \
                         name, or stop using it there and set the annotation hccmd/take-over-from={owner}",
                        balancer.name
                    );
                    request.warn(planner, "LoadBalancerNotOurs", message);
                }
            }
            return None;
        }

        let (leaving, live): (Vec<&Request<'_>>, Vec<&Request<'_>>) =
            requests.iter().partition(|request| request.is_leaving());
        let (leavers, strangers): (Vec<&Request<'_>>, Vec<&Request<'_>>) =
            leaving.into_iter().partition(|request| is_incumbent(request));
        strangers.into_iter().for_each(|request| status::release(planner, request, false));
        let has_address =
            |request: &Request<'_>| request.service.has_finalizer() && !request.service.ingress.is_empty();
        let candidates: Vec<&Request<'_>> = live
            .into_iter()
            .filter(|request| {
                request
                    .is_servable(planner, is_incumbent(request) || has_address(request) && request.is_valid())
            })
            .collect();

        let owner = requests
            .iter()
            .find(|request| holds_label(request))
            .or_else(|| requests.iter().find(|request| is_incumbent(request)));
        let namespace = record
            .map(|record| record.namespace.as_str())
            .or_else(|| owner.map(|request| request.namespace()))
            .or_else(|| balancer.labels.get(labels::NAMESPACE).map(String::as_str))
            .or_else(|| candidates.first().map(|request| request.namespace()))?;
        let members = admit(planner, &balancer.name, namespace, &candidates, &is_incumbent);
        if record.is_none() && members.is_empty() && leavers.is_empty() {
            return None;
        }
        let origin = record.map_or_else(|| origin(group, owner.copied()), |record| record.origin);
        Some(Self {
            origin,
            namespace: namespace.into(),
            members,
            leavers,
            is_taken_over: other_owner.is_some(),
        })
    }
}

/// The other cluster's name, or the UID of a Service that this cluster does not have.
fn other_owner<'a>(planner: &Planner<'_>, group: &Group<'a>, has_incumbent: bool) -> Option<&'a String> {
    let labelled = group.balancer.labels.get(labels::CLUSTER);
    let cluster =
        labelled.or(group.record.map(|record| &record.cluster)).filter(|name| **name != planner.cluster);
    // HCCM leaves no cluster's name, so its label for an unknown Service may be anyone's.
    let stranger =
        group.balancer.labels.get(labels::SERVICE_UID).filter(|_| group.record.is_none() && !has_incumbent);
    cluster.or(stranger)
}

fn origin(group: &Group<'_>, owner: Option<&Request<'_>>) -> Origin {
    let balancer = group.balancer;
    let label = balancer.labels.get(labels::SERVICE_UID);
    if balancer.labels.contains_key(labels::CLUSTER)
        || owner.is_some_and(|owner| balancer.name == owner.default_name())
    {
        return Origin::Created;
    }
    // HCCM labels what it adopts just like what it creates. Only their age tells them apart.
    let was_made_for = |owner: &Request<'_>| {
        label.is_some_and(|uid| uid == owner.uid())
            && balancer
                .created
                .is_some_and(|created| owner.service.created.duration_since(created) < CLOCK_SKEW)
    };
    match label {
        Some(_) if owner.is_some_and(was_made_for) => Origin::Created,
        Some(_) => Origin::Inherited,
        None => Origin::Adopted,
    }
}

/// The home namespace's Services decide who else may join. Once they are gone, those inside stay and decide.
pub fn admit<'a>(
    planner: &mut Planner<'_>,
    name: &str,
    home: &str,
    candidates: &[&'a Request<'a>],
    is_incumbent: &dyn Fn(&Request<'_>) -> bool,
) -> Vec<&'a Request<'a>> {
    let mut hosts: Vec<&Request<'_>> =
        candidates.iter().copied().filter(|request| request.namespace() == home).collect();
    if hosts.is_empty() {
        hosts = candidates.iter().copied().filter(|request| is_incumbent(request)).collect();
    }
    let is_admitted = |request: &&Request<'_>| {
        hosts
            .iter()
            .any(|host| host.shares_with(request.namespace()) || !host.is_valid() && is_incumbent(request))
    };
    let (members, refused): (Vec<&Request<'_>>, Vec<&Request<'_>>) =
        candidates.iter().partition(|request| is_admitted(request));
    for request in refused {
        let message = format!(
            "Load balancer {name:?} belongs to namespace {home}. A Service of it there must list {} in its annotation hccmd/share-with",
            request.namespace()
        );
        request.warn(planner, "LoadBalancerNotShared", message);
        status::withdraw(planner, request);
    }
    members
}
