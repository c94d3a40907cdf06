//! The wish for a load balancer that does not exist yet.

use super::{
    Ports, Targets, attachment, placement, primary_ips, settings,
    sizing::{self, Need},
    targets::Reach,
};
use crate::{
    Labels,
    controllers::{fleet::Fleet, load_balancers::blocker::Blocker, services::request::Request},
    model::{
        hetzner::{
            LoadBalancer, Target, labels,
            write::{NewLoadBalancer, Placement},
        },
        ledger::Origin,
    },
    plan::{Planner, Remarks},
};

pub fn design<'a>(
    planner: &Planner<'_>,
    fleet: &Fleet<'_>,
    name: &str,
    members: &[&'a Request<'a>],
    remarks: &mut Remarks,
) -> Result<NewLoadBalancer, Blocker> {
    let snapshot = planner.snapshot;
    let wanted = settings::merge(snapshot, members, remarks);
    let addresses = primary_ips::choose(snapshot, &wanted, members, remarks)?;
    let placement = match &addresses.location {
        Some(location) => Placement::Location(location.name.clone()),
        None => placement::choose(snapshot, fleet, &wanted, remarks)?,
    };
    let mut reach = Reach {
        wanted: &wanted,
        public: wanted.disable_public_network != Some(true),
        network: None,
        zone: placement::zone_of(snapshot, fleet, &placement, remarks)?,
        balancer: None,
    };
    reach.network = attachment::network_for(fleet, &reach, Origin::Created)?;
    if let Some((network, ip)) = reach.network.zip(wanted.private_ipv4) {
        attachment::check_address(snapshot, network, ip, None, remarks)?;
    }
    let nothing = LoadBalancer {
        public_enabled: reach.public,
        ..LoadBalancer::default()
    };
    let mut ports = Ports::default();
    ports.assign(planner, &nothing, None, members, remarks);
    let mut targets = Targets::choose(snapshot, fleet, &reach, members);
    let need = Need {
        listeners: ports.count(),
        targets: targets.wanted.len(),
    };
    let kind = sizing::for_new(snapshot, wanted.kind.as_ref(), need, remarks)?;
    targets.limit(snapshot, kind.max_targets, &nothing, members);
    remarks.append(targets.remarks);

    // Creation cannot choose an address or subnet, so that attachment and what needs it come later.
    let attaches_later = wanted.private_ipv4.is_some() || wanted.private_subnet.is_some();
    let network = if attaches_later { None } else { reach.network };
    let is_possible = |target: &Target| {
        network.is_some() || matches!(target, Target::Server { private: false, .. })
    };
    Ok(NewLoadBalancer {
        name: name.into(),
        placement: placement.clone(),
        labels: first_labels(&planner.cluster, members),
        algorithm: wanted.algorithm,
        public: reach.public,
        ipv4: addresses.ipv4,
        ipv6: addresses.ipv6,
        network,
        listeners: ports.listeners().take(kind.max_services).cloned().collect(),
        targets: targets.wanted.into_keys().filter(is_possible).collect(),
        kind: kind.name,
    })
}

fn first_labels(cluster: &str, members: &[&Request<'_>]) -> Labels {
    let mut labels = Labels::new();
    if let Some(lead) = members.first() {
        labels::own(&mut labels, cluster, lead.uid());
    }
    let retainer = members
        .iter()
        .find(|member| member.retains())
        .map(|member| member.reference().key());
    labels::set_retained_by(&mut labels, retainer.as_deref());
    labels
}
