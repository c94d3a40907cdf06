//! Whose a load balancer is, and which Services may use it.

use jiff::SignedDuration;

use super::{binding::Group, moves::Progress, owner::OtherOwner, release::release};
use crate::{
    controllers::{
        fleet::Fleet,
        services::{
            request::Request,
            status::{self, Fate},
        },
    },
    model::{Reason, hetzner::labels, ledger::Origin},
    plan::Planner,
};

/// Our clock is the API server's and the load balancer's is Hetzner's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

pub struct Membership<'a> {
    pub origin: Origin,
    pub namespace: String,
    /// Oldest first.
    pub members: Vec<&'a Request<'a>>,
    /// Services that used it and are being deleted, or have another type.
    pub leavers: Vec<&'a Request<'a>>,
    /// Services that used it and now name another.
    pub movers: Vec<(&'a Request<'a>, Progress)>,
    /// Some Service names it and has no place on it yet.
    pub is_awaited: bool,
    /// From another cluster, or from this one before it was rebuilt.
    pub is_taken_over: bool,
    /// From another namespace.
    pub is_handed_over: bool,
}

impl<'a> Membership<'a> {
    /// `None` if the load balancer must be left alone. Services that get no place are dealt with here.
    pub fn decide(planner: &mut Planner<'_>, fleet: &Fleet<'_>, group: &Group<'a>) -> Option<Self> {
        let Group {
            balancer,
            record,
            requests,
            ..
        } = group;
        let holds_label = |request: &Request<'_>| {
            labels::has(&balancer.labels, labels::SERVICE_UID, request.uid())
        };
        let is_incumbent = |request: &Request<'_>| {
            record.is_some_and(|record| record.members.contains_key(request.uid()))
                || holds_label(request)
                || request.is_served_by(balancer)
                || balancer.name == request.default_name()
                    && labels::kept_for(&balancer.labels).is_none()
        };

        let other_owner = OtherOwner::of(
            planner,
            fleet,
            group,
            requests.iter().any(|request| is_incumbent(request)),
        );
        if let Some(owner) = &other_owner
            && !requests
                .iter()
                .any(|request| owner.yields_to(request, &planner.cluster))
        {
            for request in requests {
                if request.is_leaving() {
                    release(planner, request, Fate::None);
                } else {
                    request.warn(
                        planner,
                        Reason::LoadBalancerNotOurs,
                        owner.refusal(&balancer.name, &planner.cluster),
                    );
                }
            }
            return None;
        }

        let (leaving, live): (Vec<&Request<'_>>, Vec<&Request<'_>>) =
            requests.iter().partition(|request| request.is_leaving());
        let (leavers, strangers): (Vec<&Request<'_>>, Vec<&Request<'_>>) = leaving
            .into_iter()
            .partition(|request| is_incumbent(request));
        strangers
            .into_iter()
            .for_each(|request| release(planner, request, Fate::None));
        live.iter()
            .for_each(|request| request.warn_of_limits(planner, is_incumbent(request)));
        let candidates: Vec<&Request<'_>> = live
            .iter()
            .copied()
            .filter(|request| is_incumbent(request) || request.may_start())
            .collect();
        let mut movers = Vec::new();
        for mover in &group.movers {
            let (progress, remarks) = mover.progress(planner.snapshot, group);
            planner.note(remarks);
            movers.push((mover.request, progress));
        }

        let owner = requests
            .iter()
            .find(|request| holds_label(request))
            .or_else(|| requests.iter().find(|request| is_incumbent(request)));
        let home = record
            .map(|record| record.namespace.as_str())
            .or_else(|| owner.map(|request| request.namespace()))
            .or_else(|| labels::home(&balancer.labels))
            .or_else(|| candidates.first().map(|request| request.namespace()))?;
        let lingering = movers
            .iter()
            .filter(|(_, progress)| *progress == Progress::Lingers);
        let lingering: Vec<&Request<'_>> = lingering.map(|(mover, _)| *mover).collect();
        let is_used_by_home = live
            .iter()
            .chain(&lingering)
            .any(|request| request.namespace() == home);
        // Only the annotation counts, because the setting lists clusters, and a namespace may be
        // named like one.
        let asks_for_it = |request: &Request<'_>| {
            request.gives("hccmd/take-over-from") && request.takes_over_from(home)
        };
        let heir = if is_used_by_home {
            None
        } else {
            candidates.iter().find(|candidate| asks_for_it(candidate))
        };
        let namespace = heir.map_or(home, |heir| heir.namespace());

        let members = admit(
            planner,
            &balancer.name,
            namespace,
            &candidates,
            &lingering,
            &is_incumbent,
        );
        if record.is_none() && members.is_empty() && leavers.is_empty() {
            return None;
        }
        let origin = match record.map(|record| record.origin) {
            // We put no label on what we adopt, so HCCM has run it since.
            Some(Origin::Adopted) if requests.iter().any(|request| holds_label(request)) => {
                Origin::Inherited
            }
            Some(recorded) => recorded,
            None => origin(group, owner.copied()),
        };
        Some(Self {
            origin,
            namespace: namespace.into(),
            is_awaited: members.len() < live.len(),
            members,
            leavers,
            movers,
            is_taken_over: other_owner.is_some(),
            is_handed_over: heir.is_some(),
        })
    }

    /// The movers that have got so far.
    pub fn movers_at(&self, progress: Progress) -> Vec<&'a Request<'a>> {
        self.movers
            .iter()
            .filter(|(_, own)| *own == progress)
            .map(|(mover, _)| *mover)
            .collect()
    }

    /// Every Service that has a listener here, or may have.
    pub fn users(&self) -> Vec<&'a Request<'a>> {
        let movers = self.movers.iter().map(|(mover, _)| mover);
        self.members
            .iter()
            .chain(&self.leavers)
            .chain(movers)
            .copied()
            .collect()
    }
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

/// The home namespace's Services decide who else may join. Once they are gone, those inside stay
/// and decide.
pub fn admit<'a>(
    planner: &mut Planner<'_>,
    name: &str,
    home: &str,
    candidates: &[&'a Request<'a>],
    moving_out: &[&'a Request<'a>],
    is_incumbent: &dyn Fn(&Request<'_>) -> bool,
) -> Vec<&'a Request<'a>> {
    let present = || candidates.iter().chain(moving_out).copied();
    let mut hosts: Vec<&Request<'_>> = present()
        .filter(|request| request.namespace() == home)
        .collect();
    if hosts.is_empty() {
        hosts = present().filter(|request| is_incumbent(request)).collect();
    }
    let is_admitted = |request: &Request<'_>| {
        hosts.iter().any(|host| {
            host.shares_with(request.namespace()) || !host.is_valid() && is_incumbent(request)
        })
    };
    let (members, refused): (Vec<&Request<'_>>, Vec<&Request<'_>>) =
        candidates.iter().partition(|request| is_admitted(request));
    for request in refused {
        let message = format!(
            "Load balancer {name:?} belongs to namespace {home}. A Service of it there must list \
             {} in its annotation hccmd/share-with. Or annotate this one \
             hccmd/take-over-from={home}, to get it once {home} no longer uses it",
            request.namespace()
        );
        request.warn(planner, Reason::LoadBalancerNotShared, message);
        status::withdraw(planner, request, name);
    }
    members
}
