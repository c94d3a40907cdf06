//! Load balancers: their state, their limits and how they are shown.

mod changes;
mod creation;
mod health_checks;
mod services;
mod targets;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

pub use changes::{act, delete};
pub use creation::create;
pub use health_checks::{HealthCheck, HttpCheck};
pub use services::Service;

use self::targets::Target;
use super::catalog::{self, LoadBalancerType};
use super::fields::Fields;
use super::{Attachment, Call, Identity, Location, Project, Server};
use crate::Options;
use crate::data_plane::Frontend;
use crate::error::{ApiError, Result};

#[derive(Clone)]
pub struct LoadBalancer {
    pub identity: Identity,
    kind: LoadBalancerType,
    location: &'static Location,
    algorithm: &'static str,
    protected: bool,
    public_interface: bool,
    ipv4: PublicAddress,
    ipv6: PublicAddress,
    pub attachment: Option<Attachment>,
    /// The last network and when it was left, for replies that lag behind.
    detached: Option<(Attachment, Instant)>,
    pub services: Vec<Service>,
    pub targets: Vec<Target>,
    /// Health by server id or Robot number, as a test set it.
    pub pinned_health: HashMap<u64, String>,
    /// By listen port. Empty without a data plane.
    pub frontends: BTreeMap<u64, Frontend>,
}

#[derive(Clone, Default, Serialize)]
struct PublicAddress {
    id: Option<u64>,
    ip: Option<IpAddr>,
    dns_ptr: Option<String>,
    blocked: bool,
}

impl LoadBalancer {
    pub fn network(&self) -> Option<u64> {
        self.attachment
            .as_ref()
            .map(|attachment| attachment.network)
    }

    /// Its public address, if this machine can listen on that.
    pub fn loopback(&self) -> Option<IpAddr> {
        self.ipv4.ip.filter(IpAddr::is_loopback)
    }

    pub fn certificates(&self) -> BTreeSet<u64> {
        self.services
            .iter()
            .flat_map(Service::certificates)
            .copied()
            .collect()
    }

    pub fn targets_server(&self, server: &Server) -> bool {
        self.targets
            .iter()
            .any(|target| target.reaches(self, server))
    }

    pub fn target_addresses(&self, servers: &BTreeMap<u64, Server>) -> BTreeSet<IpAddr> {
        self.targets
            .iter()
            .flat_map(|target| target.addresses(self, servers))
            .collect()
    }

    /// Its own address and the server, if it reaches this target at a server's public address.
    pub fn public_way_to(
        &self,
        target: IpAddr,
        servers: &BTreeMap<u64, Server>,
    ) -> Option<(IpAddr, u64)> {
        let server = servers
            .values()
            .find(|one| one.ipv4.is_some_and(|ip| ip == target))?;
        let mut public = self.targets.iter().filter(|one| !one.use_private_ip);
        let is_public = public.any(|one| one.reaches(self, server));
        self.ipv4.ip.zip(is_public.then_some(server.identity.id))
    }

    pub fn render(&self, project: &Project, options: &Options) -> Value {
        let lingering = self
            .detached
            .as_ref()
            .filter(|(_, at)| at.elapsed() < options.detach_lag);
        let shown = self
            .attachment
            .as_ref()
            .or(lingering.map(|(attachment, _)| attachment));
        let private_net = shown
            .iter()
            .map(|attachment| json!({"network": attachment.network, "ip": attachment.ip}));
        self.identity.render(json!({
            "load_balancer_type": self.kind.render(&options.behaviour),
            "location": self.location.render(),
            "algorithm": {"type": self.algorithm},
            "protection": {"delete": self.protected},
            "public_net": {"enabled": self.public_interface, "ipv4": self.ipv4, "ipv6": self.ipv6},
            "private_net": private_net.collect::<Value>(),
            "services": self.services.iter().map(|service| service.render(&options.behaviour)).collect::<Value>(),
            "targets": targets::render(self, project, options),
            "included_traffic": catalog::INCLUDED_TRAFFIC,
            "ingoing_traffic": 0,
            "outgoing_traffic": 0,
        }))
    }

    /// Checks a proposed state against the limits of its type.
    fn check_limits(&self, call: &Call) -> Result<()> {
        let behaviour = &call.options.behaviour;
        let limits = self.kind.limits(behaviour);
        let targets = targets::count(self, call.project, behaviour);
        let usage = [
            ("services", self.services.len(), limits.services),
            ("targets", targets, limits.targets),
            (
                "certificates",
                self.certificates().len(),
                limits.certificates,
            ),
        ];
        match usage.into_iter().find(|(_, used, limit)| used > limit) {
            Some((what, ..)) => Err(ApiError::limit_exceeded(&format!(
                "{what}_per_load_balancer"
            ))),
            None => Ok(()),
        }
    }
}

fn read_type(body: &Fields) -> Result<LoadBalancerType> {
    let name = body.required("load_balancer_type", Fields::id_or_name)?;
    LoadBalancerType::find(&name).ok_or_else(|| body.invalid("load_balancer_type", "is unknown"))
}

fn read_algorithm(body: &Fields) -> Result<&'static str> {
    body.required("type", |body, key| {
        body.one_of(key, &["round_robin", "least_connections"])
    })
}

fn not_attached() -> ApiError {
    ApiError::refused(
        "load_balancer_not_attached_to_network",
        "the load balancer is not attached to a network",
    )
}
