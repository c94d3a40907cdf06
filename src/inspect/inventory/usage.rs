//! What the cluster at hand uses.

use std::collections::BTreeMap;

use ipnet::IpNet;

use crate::{
    Labels,
    controllers::fleet::network::ClusterNetwork,
    inspect::{
        Error, Survey,
        status::{self, RouteRow},
    },
    model::hetzner::{Certificate, LoadBalancerId, labels},
};

pub struct Usage {
    pub cluster: String,
    /// From each Service's UID to its `namespace/name`.
    services: BTreeMap<String, String>,
    users: BTreeMap<LoadBalancerId, Vec<String>>,
    pub leftover_routes: Vec<RouteRow>,
}

impl Usage {
    pub fn of(survey: &Survey) -> Result<Self, Error> {
        let view = survey.view()?;
        let snapshot = &survey.snapshot;
        let mut services = BTreeMap::new();
        let mut users = BTreeMap::<LoadBalancerId, Vec<String>>::new();
        for request in &view.requests {
            let name = request.reference().key();
            services.insert(request.uid().to_owned(), name.clone());
            // A Service that is moving uses two.
            let recorded = snapshot.ledger.records_of(request.uid()).map(|(id, _)| id);
            for id in recorded.chain(request.balancer(snapshot).map(|one| one.id)) {
                let known = users.entry(id).or_default();
                if !known.contains(&name) {
                    known.push(name.clone());
                }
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
        Ok(Self {
            cluster: view.cluster,
            services,
            users,
            leftover_routes: routes,
        })
    }

    /// HCCM's label names only a Service.
    pub fn owner(&self, labels: &Labels) -> Option<String> {
        self.service_of(labels).map(|_| self.cluster.clone())
    }

    pub fn users_of(&self, balancer: LoadBalancerId) -> Vec<String> {
        self.users.get(&balancer).cloned().unwrap_or_default()
    }

    pub fn users_of_certificate(&self, certificate: &Certificate) -> Vec<String> {
        if let Some(service) = self.service_of(&certificate.labels) {
            return vec![service.clone()];
        }
        let balancers = certificate.used_by.iter();
        balancers.flat_map(|one| self.users_of(one.id)).collect()
    }

    fn service_of(&self, labels: &Labels) -> Option<&String> {
        self.services.get(labels.get(labels::SERVICE_UID)?)
    }
}
