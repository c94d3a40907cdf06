//! Where a load balancer sends traffic, and how healthy those targets look.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Instant;

use serde_json::{Value, json};

use super::{LoadBalancer, not_attached};
use crate::cloud::fields::Fields;
use crate::cloud::labels::Selector;
use crate::cloud::{Call, Project, Server};
use crate::data_plane::Status;
use crate::error::{ApiError, Result};
use crate::{Behaviour, NewTargetHealth, Options};

#[derive(Clone)]
pub struct Target {
    pub backend: Backend,
    pub(super) use_private_ip: bool,
    since: Instant,
}

#[derive(Clone)]
pub enum Backend {
    Server {
        id: u64,
        ip: Option<IpAddr>,
    },
    Selector {
        text: String,
        selector: Selector,
    },
    Ip {
        ip: IpAddr,
        robot_number: Option<u64>,
    },
}

impl Backend {
    pub fn from_request(call: &Call, body: &Fields) -> Result<Self> {
        let kind = body.required("type", |body, key| {
            body.one_of(key, &["server", "label_selector", "ip"])
        })?;
        let details = body.required(kind, Fields::object)?;
        Ok(match kind {
            "server" => Self::Server {
                id: details.required("id", Fields::id)?,
                ip: details.address("ip")?,
            },
            "ip" => {
                let ip = details.required("ip", Fields::address)?;
                let owner = call.robot.servers.values().find(|server| server.holds(ip));
                Self::Ip {
                    ip,
                    robot_number: owner.map(|server| server.number),
                }
            }
            _ => {
                let text =
                    details.required("selector", |details, key| details.text(key, 1..=1000))?;
                let selector = Selector::parse(&text)
                    .ok_or_else(|| details.invalid("selector", "is malformed"))?;
                Self::Selector { text, selector }
            }
        })
    }

    /// A server is one target however it is reached, since `remove_target` names only its id.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Server { id: a, .. }, Self::Server { id: b, .. }) => a == b,
            (Self::Selector { text: a, .. }, Self::Selector { text: b, .. }) => a == b,
            (Self::Ip { ip: a, .. }, Self::Ip { ip: b, .. }) => a == b,
            _ => false,
        }
    }
}

impl Target {
    /// Reads a new target and checks that `balancer` can reach it.
    pub fn addable(call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Self> {
        let behaviour = &call.options.behaviour;
        let target = Self {
            backend: Backend::from_request(call, body)?,
            use_private_ip: body.boolean("use_private_ip")?.unwrap_or(false),
            since: Instant::now(),
        };
        if balancer
            .targets
            .iter()
            .any(|other| other.backend.is_same(&target.backend))
        {
            return Err(ApiError::refused(
                "target_already_defined",
                "the target is already defined",
            ));
        }
        if target.use_private_ip
            && matches!(
                target.backend,
                Backend::Ip { .. } | Backend::Server { ip: Some(_), .. }
            )
        {
            return Err(body.invalid("use_private_ip", "cannot be combined with an IP address"));
        }
        if target.is_private() && balancer.attachment.is_none() {
            return Err(not_attached());
        }
        if !target.is_private() && !balancer.public_interface {
            return Err(ApiError::refused(
                "load_balancer_public_interface_disabled",
                "the public interface is off",
            ));
        }
        match &target.backend {
            Backend::Server { id, .. } => {
                let server = call
                    .project
                    .servers
                    .get(id)
                    .ok_or_else(|| ApiError::not_found("server"))?;
                target.check_server(balancer, server, behaviour)?;
            }
            Backend::Selector { selector, .. } if !behaviour.selector_skips_unreachable => {
                let mut matches = call
                    .project
                    .servers
                    .values()
                    .filter(|found| selector.matches(&found.identity.labels));
                matches.try_for_each(|server| target.check_server(balancer, server, behaviour))?;
            }
            Backend::Selector { .. } => {}
            Backend::Ip { ip, robot_number } => {
                check_ip(call, balancer, *ip, robot_number.is_some())?
            }
        }
        Ok(target)
    }

    pub fn is_private(&self) -> bool {
        self.use_private_ip
            || matches!(self.backend, Backend::Ip { ip: IpAddr::V4(ip), .. } if ip.is_private())
    }

    pub fn still_resolves(&self, servers: &BTreeMap<u64, Server>, network: Option<u64>) -> bool {
        match self.backend {
            Backend::Server { id, .. } => servers
                .get(&id)
                .is_some_and(|server| !self.use_private_ip || is_in(server, network)),
            _ => !self.is_private() || network.is_some(),
        }
    }

    pub fn reaches(&self, balancer: &LoadBalancer, server: &Server) -> bool {
        match &self.backend {
            Backend::Server { id, .. } => *id == server.identity.id,
            Backend::Selector { selector, .. } => {
                selector.matches(&server.identity.labels)
                    && server.location.network_zone == balancer.location.network_zone
                    && if self.use_private_ip {
                        is_in(server, balancer.network())
                    } else {
                        server.ipv4.is_some()
                    }
            }
            Backend::Ip { .. } => false,
        }
    }

    pub fn addresses(
        &self,
        balancer: &LoadBalancer,
        servers: &BTreeMap<u64, Server>,
    ) -> Vec<IpAddr> {
        if let Backend::Ip { ip, .. } = self.backend {
            return vec![ip];
        }
        let reached = servers
            .values()
            .filter(|server| self.reaches(balancer, server));
        reached
            .filter_map(|server| self.address_of(balancer, server))
            .collect()
    }

    fn address_of(&self, balancer: &LoadBalancer, server: &Server) -> Option<IpAddr> {
        if self.use_private_ip {
            let private = server.attachment(balancer.network()?)?.ip;
            return Some(server.loopback.unwrap_or(private).into());
        }
        self.chosen_ip().or(server.ipv4.map(IpAddr::V4))
    }

    fn chosen_ip(&self) -> Option<IpAddr> {
        if let Backend::Server { ip, .. } = self.backend {
            ip
        } else {
            None
        }
    }

    fn check_server(
        &self,
        balancer: &LoadBalancer,
        server: &Server,
        behaviour: &Behaviour,
    ) -> Result<()> {
        if server.location.network_zone != balancer.location.network_zone {
            return Err(ApiError::refused(
                "unsupported_error",
                "the server is in another network zone",
            ));
        }
        let (code, message) = match self.chosen_ip() {
            _ if self.use_private_ip && is_in(server, balancer.network()) => return Ok(()),
            _ if self.use_private_ip && behaviour.outside_network_is_service_error => {
                ("service_error", "the server is not in the network")
            }
            _ if self.use_private_ip => (
                "resolve_cloud_private_targets_error",
                "the server is not in the network",
            ),
            Some(IpAddr::V4(ip)) if server.ipv4 == Some(ip) => return Ok(()),
            Some(IpAddr::V6(ip)) if server.ipv6.is_some_and(|prefix| prefix.contains(&ip)) => {
                return Ok(());
            }
            Some(_) => (
                "ip_not_assigned_to_server",
                "the server does not have this address",
            ),
            None if server.ipv4.is_some() => return Ok(()),
            None if behaviour.missing_ipv4_is_invalid_input => {
                return Err(ApiError::invalid("server", "has no public IPv4 address"));
            }
            None => (
                "resolve_cloud_public_targets_error",
                "the server has no public IPv4 address",
            ),
        };
        Err(ApiError::refused(code, message))
    }

    fn render_server(&self, balancer: &LoadBalancer, server: &Server, options: &Options) -> Value {
        let id = server.identity.id;
        let mut reference = json!({"id": id});
        let address = self.address_of(balancer, server);
        if !self.use_private_ip
            && let Some(ip) = address
        {
            reference["ip"] = json!(ip);
        }
        let pinned = balancer.pinned_health.get(&id).map(String::as_str);
        let known = pinned.or((server.status == "off").then_some("unhealthy"));
        json!({
            "type": "server",
            "server": reference,
            "use_private_ip": self.use_private_ip,
            "health_status": render_health(balancer, address, known, self.since.max(server.since), options),
        })
    }
}

fn is_in(server: &Server, network: Option<u64>) -> bool {
    network.is_some_and(|network| server.attachment(network).is_some())
}

fn check_ip(call: &Call, balancer: &LoadBalancer, ip: IpAddr, is_owned: bool) -> Result<()> {
    if balancer.location.network_zone != "eu-central" {
        return Err(ApiError::refused(
            "unsupported_error",
            "IP targets need a load balancer in eu-central",
        ));
    }
    match ip {
        IpAddr::V4(ip) if ip.is_private() => {
            let network = balancer
                .network()
                .and_then(|id| call.project.networks.get(&id))
                .ok_or_else(not_attached)?;
            if network
                .subnets
                .iter()
                .all(|subnet| subnet.vswitch_id.is_none())
            {
                Err(ApiError::refused(
                    "network_has_no_vswitch_subnet",
                    "the network has no vSwitch subnet",
                ))
            } else if network
                .subnet_of(ip)
                .is_none_or(|subnet| subnet.vswitch_id.is_none())
            {
                Err(ApiError::refused(
                    "ip_not_in_vswitch_subnet",
                    "the address is not in a vSwitch subnet",
                ))
            } else {
                Ok(())
            }
        }
        IpAddr::V6(_) if !call.options.behaviour.ipv6_targets_accepted => {
            Err(ApiError::invalid("ip", "must be an IPv4 address"))
        }
        _ if is_owned => Ok(()),
        _ => Err(ApiError::refused(
            "ip_not_owned",
            "the address belongs to none of the owner's dedicated servers",
        )),
    }
}

fn count_direct(balancer: &LoadBalancer) -> usize {
    balancer
        .targets
        .iter()
        .filter(|target| !matches!(target.backend, Backend::Selector { .. }))
        .count()
}

/// How many targets count against the limit when a change is requested.
pub fn count(balancer: &LoadBalancer, project: &Project, behaviour: &Behaviour) -> usize {
    if !behaviour.selector_overflow_refused {
        return count_direct(balancer);
    }
    let ips = balancer
        .targets
        .iter()
        .filter(|target| matches!(target.backend, Backend::Ip { .. }));
    ips.count()
        + project
            .servers
            .values()
            .filter(|server| balancer.targets_server(server))
            .count()
}

pub fn render(balancer: &LoadBalancer, project: &Project, options: &Options) -> Value {
    // Selectors get whatever room the direct targets leave.
    let mut room = balancer
        .kind
        .limits(&options.behaviour)
        .targets
        .saturating_sub(count_direct(balancer));
    let render_target = |target: &Target| match &target.backend {
        Backend::Server { id, .. } => {
            Some(target.render_server(balancer, project.servers.get(id)?, options))
        }
        Backend::Selector { text, .. } => {
            let matches = project
                .servers
                .values()
                .filter(|server| target.reaches(balancer, server))
                .take(room);
            let nested: Vec<Value> = matches
                .map(|server| target.render_server(balancer, server, options))
                .collect();
            room -= nested.len();
            Some(json!({
                "type": "label_selector",
                "label_selector": {"selector": text},
                "use_private_ip": target.use_private_ip,
                "targets": nested,
            }))
        }
        Backend::Ip { ip, robot_number } => {
            let pinned = robot_number.and_then(|number| balancer.pinned_health.get(&number));
            let health = render_health(
                balancer,
                Some(*ip),
                pinned.map(String::as_str),
                target.since,
                options,
            );
            Some(json!({"type": "ip", "ip": {"ip": ip}, "health_status": health}))
        }
    };
    balancer.targets.iter().filter_map(render_target).collect()
}

fn render_health(
    balancer: &LoadBalancer,
    address: Option<IpAddr>,
    known: Option<&str>,
    since: Instant,
    options: &Options,
) -> Value {
    let statuses = balancer.services.iter().map(|service| {
        if let (Some(data_plane), None) = (&options.data_plane, known) {
            let frontend = balancer.frontends.get(&service.listen_port);
            let status = match frontend.and_then(|frontend| frontend.health.get(&address?)) {
                Some(health) => health.reported(Instant::now(), data_plane.report_lag),
                None => Status::of_new_target(data_plane.switches_for(&balancer.identity.name)),
            };
            if status != Status::Unknown {
                return status.render(service.listen_port);
            }
        }
        let settled = options.data_plane.is_none()
            && since.max(service.since).elapsed() >= options.health_delay;
        let status = known.unwrap_or(match options.behaviour.new_target_health {
            NewTargetHealth::Unknown if !settled => "unknown",
            NewTargetHealth::Unhealthy if !settled => "unhealthy",
            _ => "healthy",
        });
        let mut health = json!({"listen_port": service.listen_port, "status": status});
        if status == "unhealthy" {
            health["detail"] = "layer4_no_connection".into();
        }
        health
    });
    statuses.collect()
}
