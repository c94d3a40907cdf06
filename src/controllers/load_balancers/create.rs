//! A new load balancer, whole in one request where Hetzner allows it.

use std::{collections::BTreeMap, time::Duration};

use super::{
    attachment::{self, Unavailable},
    editor::warn_all,
    listeners::Ports,
    membership, settings,
    sizing::{self, Need},
    targets::{Reach, Targets},
};
use crate::{
    Labels,
    config::annotations::Annotations,
    controllers::{fleet::Fleet, services::request::Request},
    model::{
        Reason,
        hetzner::{
            LoadBalancer, LoadBalancerId, Target, labels,
            write::{NewLoadBalancer, Placement, Write},
        },
        kubernetes::{Notice, Uid, service::ServiceChange},
        ledger::{Mark, Member, Origin, Record},
    },
    plan::{Claim, Job, Outcome, Planner, Source, Step},
};

pub fn plan<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    name: &str,
    requests: &[&'a Request<'a>],
) {
    requests
        .iter()
        .for_each(|request| request.warn_of_limits(planner, false));
    let candidates: Vec<&Request<'_>> = requests
        .iter()
        .copied()
        .filter(|request| request.may_start())
        .collect();
    let Some(&lead) = candidates
        .first()
        .filter(|_| !candidates.iter().any(|one| one.awaits_helpers))
    else {
        return;
    };
    let members = membership::admit(planner, name, lead.namespace(), &candidates, &[], &|_| {
        false
    });

    let write = match design(planner, fleet, name, &members)
        .and_then(|whole| simplest_needed(planner, whole))
    {
        Ok(write) => write,
        Err(cause) => {
            return cause.into_iter().for_each(|cause| {
                warn_all(planner, &members, Reason::SyncLoadBalancerFailed, cause)
            });
        }
    };
    let mut steps = Vec::new();
    for member in &members {
        // The finalizer comes first, so that no load balancer can outlive its Service unnoticed.
        steps.extend(
            (!member.service.has_finalizer())
                .then(|| Step::service(member.service, ServiceChange::claim(member.service))),
        );
        steps.push(Step::Announce(if has_lost_one(planner, fleet, member) {
            Notice::new(
                member.reference(),
                Reason::LoadBalancerDrift,
                "The load balancer no longer exists. A new one is made, with new addresses",
            )
        } else {
            Notice::new(
                member.reference(),
                Reason::EnsuringLoadBalancer,
                format!("Creating load balancer {name:?}"),
            )
        }));
    }
    if !planner.snapshot.ledger.orders.contains_key(lead.uid()) {
        steps.push(Step::Record(Mark::Order(
            lead.uid().into(),
            Some(lead.reference().key()),
        )));
    }
    steps.push(Step::Hetzner(write));
    let claims = members
        .iter()
        .map(|member| Claim::Object(member.service.uid().clone()))
        .chain([Claim::LoadBalancerName(name.into())]);
    planner.submit(Job::new(lead.reference().to_string(), claims, steps));
}

/// A Service that moves still has its own, and k3s's servicelb leaves the Nodes' addresses in the status.
fn has_lost_one(planner: &Planner<'_>, fleet: &Fleet<'_>, request: &Request<'_>) -> bool {
    let service = request.service;
    let is_moving = planner
        .snapshot
        .inventory
        .load_balancers
        .iter()
        .any(|balancer| request.is_served_by(balancer));
    let mut ips = service
        .ingress
        .iter()
        .filter_map(|entry| entry.ip.as_ref()?.parse().ok());
    let shows_a_node = ips.any(|ip| {
        fleet
            .machines
            .iter()
            .any(|machine| machine.node.has_address(ip))
    });
    service.has_finalizer() && !service.ingress.is_empty() && !is_moving && !shows_a_node
}

/// Settles the orders of Services that were removed by force before their load balancer had a record.
/// Returns the load balancers that are getting one, and must be left alone until then.
pub fn recover(planner: &mut Planner<'_>) -> Vec<LoadBalancerId> {
    let (snapshot, mut recovering) = (planner.snapshot, Vec::new());
    for (uid, service) in &snapshot.ledger.orders {
        if snapshot.has_service(service, uid) {
            continue;
        }
        let mut unrecorded = snapshot
            .inventory
            .load_balancers
            .iter()
            .filter(|one| !snapshot.ledger.load_balancers.contains_key(&one.id));
        let mark = unrecorded
            .find(|one| labels::has(&one.labels, labels::SERVICE_UID, uid))
            .map_or(Mark::Order(uid.clone(), None), |made| {
                recovering.push(made.id);
                let record = Record {
                    cluster: made
                        .labels
                        .get(labels::CLUSTER)
                        .unwrap_or(&planner.cluster)
                        .clone(),
                    origin: Origin::Created,
                    namespace: service.split('/').next().unwrap_or_default().into(),
                    members: [(
                        uid.clone(),
                        Member {
                            service: service.clone(),
                            ..Member::default()
                        },
                    )]
                    .into(),
                    targets: Default::default(),
                    kept_for: None,
                };
                Mark::LoadBalancer(made.id, Some(record))
            });
        planner.submit(Job::new(
            format!("service/{service}"),
            [Claim::Object(Uid(uid.clone()))],
            vec![Step::Record(mark)],
        ));
    }
    recovering
}

fn design<'a>(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    name: &str,
    members: &[&'a Request<'a>],
) -> Result<NewLoadBalancer, Unavailable> {
    let wanted = settings::merge(planner, members);
    let mut reach = Reach {
        wanted: &wanted,
        public: wanted.disable_public_network != Some(true),
        network: None,
    };
    reach.network = attachment::network_for(fleet, &reach, Origin::Created)?;
    if let Some((network, ip)) = reach.network.zip(wanted.private_ipv4) {
        attachment::check_address(planner, network, ip, None)?;
    }
    let placement = placement(planner, fleet, &wanted)?;
    let nothing = LoadBalancer {
        public_enabled: reach.public,
        ..LoadBalancer::default()
    };
    let mut ports = Ports::default();
    ports.assign(planner, &nothing, None, members);
    let mut targets = Targets::choose(planner, fleet, &reach, members);
    let need = Need {
        listeners: ports.count(),
        targets: targets.wanted.len(),
    };
    let kind = sizing::for_new(planner, wanted.kind.as_ref(), need).ok_or(None)?;
    targets.limit(planner, kind.max_targets, &nothing, members);

    // Creation cannot choose an address or subnet, so that attachment and what needs it come later.
    let network = reach
        .network
        .filter(|_| wanted.private_ipv4.is_none() && wanted.private_subnet.is_none());
    let needs_no_network =
        |target: &Target| matches!(target, Target::Server { private: false, .. });
    let mut labels = Labels::new();
    members
        .iter()
        .take(1)
        .for_each(|lead| labels::own(&mut labels, &planner.cluster, lead.uid()));
    let retainer = members
        .iter()
        .find(|member| member.retains())
        .map(|member| member.reference().key());
    labels::set_retained_by(&mut labels, retainer.as_deref());
    Ok(NewLoadBalancer {
        name: name.into(),
        placement,
        labels,
        algorithm: wanted.algorithm,
        public: reach.public,
        network,
        listeners: ports.listeners().take(kind.max_services).cloned().collect(),
        targets: targets
            .wanted
            .into_keys()
            .filter(|target| network.is_some() || needs_no_network(target))
            .collect(),
        kind: kind.name,
    })
}

/// Each refusal of the content leads to a simpler request. What it leaves out is added step by step,
/// so that the part at fault is named and blocks nothing else.
fn simplest_needed(
    planner: &mut Planner<'_>,
    whole: NewLoadBalancer,
) -> Result<Write, Unavailable> {
    let untargeted = NewLoadBalancer {
        targets: Vec::new(),
        ..whole.clone()
    };
    let bare = NewLoadBalancer {
        listeners: Vec::new(),
        network: None,
        ..untargeted.clone()
    };
    // It has no listener yet, and its public interface is turned off before it gets one.
    let public = NewLoadBalancer {
        public: true,
        ..bare.clone()
    };
    let [whole, untargeted, bare, public] =
        [whole, untargeted, bare, public].map(|new| Write::CreateLoadBalancer(new.into()));
    let was_at_fault = |write: &Write| {
        planner.snapshot.writes.last(write).is_some_and(|last| {
            matches!(
                last.outcome,
                Outcome::Refused {
                    blames_content: true,
                    ..
                }
            )
        })
    };
    let write = [whole, untargeted, bare]
        .into_iter()
        .find(|write| !was_at_fault(write))
        .unwrap_or(public);
    planner
        .obstacle(&write)
        .map_or(Ok(write), |obstacle| Err(Some(obstacle)))
}

fn placement(
    planner: &mut Planner<'_>,
    fleet: &Fleet<'_>,
    wanted: &Annotations,
) -> Result<Placement, Unavailable> {
    match (&wanted.location, &wanted.network_zone) {
        (Some(location), _) => return Ok(Placement::Location(location.0.clone())),
        (None, Some(zone)) => return Ok(Placement::NetworkZone(zone.0.clone())),
        (None, None) => {}
    }
    if !planner.keep_fresh(Source::Metadata, Duration::from_secs(3600)) {
        return Err(None);
    }
    let mut counts = BTreeMap::<&String, usize>::new();
    fleet
        .servers()
        .for_each(|server| *counts.entry(&server.location.name).or_default() += 1);
    let commonest = counts
        .into_iter()
        .rev()
        .max_by_key(|&(_, count)| count)
        .map(|(name, _)| name);
    let location = planner
        .snapshot
        .inventory
        .host
        .location
        .as_ref()
        .or(commonest);
    let cause = "No Cloud server shows where to create it. Set the location annotation, or load_balancers.location";
    location
        .cloned()
        .map(Placement::Location)
        .ok_or_else(|| Some(cause.into()))
}
