//! What the cluster at hand uses.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use crate::{
    Labels,
    controllers::fleet::network::ClusterNetwork,
    inspect::{
        Error, Survey, addresses,
        status::{self, RouteRow},
    },
    model::hetzner::{Certificate, FloatingIp, FloatingIpId, LoadBalancer, LoadBalancerId, labels},
};

pub struct Usage {
    pub cluster: String,
    /// From each Service's UID to its `namespace/name`.
    services: BTreeMap<String, String>,
    users: BTreeMap<LoadBalancerId, BTreeSet<String>>,
    by_asked_name: BTreeMap<String, Vec<String>>,
    floating_users: BTreeMap<FloatingIpId, Vec<String>>,
    pub leftover_routes: Vec<RouteRow>,
}

impl Usage {
    pub fn of(survey: &Survey) -> Result<Self, Error> {
        let view = survey.view()?;
        let snapshot = &survey.snapshot;
        let mut services = BTreeMap::new();
        let mut users = BTreeMap::<LoadBalancerId, BTreeSet<String>>::new();
        let mut by_asked_name = BTreeMap::<String, Vec<String>>::new();
        for request in &view.requests {
            let name = request.reference().key();
            services.insert(request.uid().to_owned(), name.clone());
            // A Service that is moving uses two.
            let recorded = snapshot.ledger.records_of(request.uid()).map(|(id, _)| id);
            for id in recorded.chain(request.balancer(snapshot).map(|one| one.id)) {
                users.entry(id).or_default().insert(name.clone());
            }
            if let Some(asked) = request.asked_name() {
                by_asked_name.entry(asked.into()).or_default().push(name);
            }
        }
        let mut routes = match view.fleet.network {
            ClusterNetwork::Named(network) => status::routes(survey, &view, network),
            _ => Vec::new(),
        };
        routes.retain(|route| {
            let mut ranges = snapshot.settings.cluster_cidr.iter();
            let is_inside = ranges.any(|range| range.contains(&IpNet::V4(route.destination)));
            route.node.is_none() && (is_inside || route.claimed_by.is_some())
        });
        let groups = addresses::groups(survey, &view);
        let floating_users = groups.iter().map(|group| {
            let members = group.members.iter();
            (
                group.ip.id,
                members.map(|one| one.request.reference().key()).collect(),
            )
        });
        Ok(Self {
            cluster: view.cluster.clone(),
            floating_users: floating_users.collect(),
            services,
            users,
            by_asked_name,
            leftover_routes: routes,
        })
    }

    /// HCCM's label names only a Service.
    pub fn owner(&self, labels: &Labels) -> Option<String> {
        self.service_of(labels).map(|_| self.cluster.clone())
    }

    /// One that a Service still waits for counts too, since the unused may well be deleted.
    pub fn users_of(&self, balancer: &LoadBalancer) -> Vec<String> {
        let served = self.users.get(&balancer.id).into_iter().flatten();
        let naming = self.by_asked_name.get(&balancer.name).into_iter().flatten();
        let all = served
            .chain(naming)
            .chain(self.service_of(&balancer.labels));
        BTreeSet::from_iter(all).into_iter().cloned().collect()
    }

    pub fn users_of_floating_ip(&self, ip: &FloatingIp) -> Vec<String> {
        self.floating_users.get(&ip.id).cloned().unwrap_or_default()
    }

    pub fn users_of_certificate(&self, certificate: &Certificate) -> Vec<String> {
        if let Some(service) = self.service_of(&certificate.labels) {
            return vec![service.clone()];
        }
        let balancers = certificate.used_by.iter();
        let users = balancers.filter_map(|one| self.users.get(&one.id));
        users.flatten().cloned().collect()
    }

    fn service_of(&self, labels: &Labels) -> Option<&String> {
        self.services.get(labels.get(labels::SERVICE_UID)?)
    }
}
