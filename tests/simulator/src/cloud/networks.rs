//! Private networks, their subnets, and the addresses of their members.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::fields::Fields;
use super::project::{Kind, Resource};
use super::routes::Route;
use super::{Call, Identity, Location, Project, listing};
use crate::error::{ApiError, Result};
use crate::{Behaviour, NetworkLimitError};

const MAX_MEMBERS: usize = 100;
const MAX_SUBNETS: usize = 50;

#[derive(Clone)]
pub struct Network {
    pub identity: Identity,
    pub ip_range: Ipv4Net,
    pub subnets: Vec<Subnet>,
    pub routes: Vec<Route>,
    pub expose_routes_to_vswitch: bool,
    protected: bool,
}

#[derive(Clone)]
pub struct Subnet {
    kind: &'static str,
    pub ip_range: Ipv4Net,
    network_zone: &'static str,
    pub vswitch_id: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub network: u64,
    pub ip: Ipv4Addr,
    pub alias_ips: Vec<Ipv4Addr>,
}

impl Network {
    pub fn gateway(&self) -> Ipv4Addr {
        first_host(self.ip_range)
    }

    pub fn subnet_of(&self, ip: Ipv4Addr) -> Option<&Subnet> {
        self.subnets
            .iter()
            .find(|subnet| subnet.ip_range.contains(&ip))
    }

    pub fn render(&self, project: &Project) -> Value {
        let subnets = self.subnets.iter().map(|subnet| {
            json!({
                "type": subnet.kind,
                "ip_range": subnet.ip_range,
                "network_zone": subnet.network_zone,
                "gateway": if subnet.vswitch_id.is_some() { first_host(subnet.ip_range) } else { self.gateway() },
                "vswitch_id": subnet.vswitch_id,
            })
        });
        let members = |kind| -> Value {
            let members =
                members_of(project, self.identity.id).filter(|(member, _)| member.kind == kind);
            members.map(|(member, _)| member.id).collect()
        };
        self.identity.render(json!({
            "ip_range": self.ip_range,
            "subnets": subnets.collect::<Value>(),
            "routes": self.routes,
            "servers": members(Kind::Server),
            "load_balancers": members(Kind::LoadBalancer),
            "expose_routes_to_vswitch": self.expose_routes_to_vswitch,
            "protection": {"delete": self.protected},
        }))
    }

    fn addable_subnet(&self, body: &Fields, behaviour: &Behaviour) -> Result<Subnet> {
        let kind = body.required("type", |body, key| {
            body.one_of(key, &["cloud", "server", "vswitch"])
        })?;
        let zone = Location::in_zone(body.required("network_zone", Fields::string)?);
        let network_zone = zone
            .ok_or_else(|| body.invalid("network_zone", "is unknown"))?
            .network_zone;
        if self
            .subnets
            .iter()
            .any(|subnet| subnet.network_zone != network_zone)
        {
            return Err(body.invalid("network_zone", "must be the same for all subnets"));
        }
        if kind == "vswitch" && network_zone != "eu-central" {
            return Err(body.invalid("network_zone", "must be eu-central for a vSwitch"));
        }
        let vswitch_id = (kind == "vswitch")
            .then(|| body.required("vswitch_id", Fields::id))
            .transpose()?;
        let is_free = |range: &Ipv4Net| {
            !self
                .subnets
                .iter()
                .any(|subnet| overlap(subnet.ip_range, *range))
                && !self
                    .routes
                    .iter()
                    .any(|route| route.collides_with(*range, behaviour))
        };
        let ip_range = body
            .address("ip_range")?
            .or_else(|| self.ip_range.subnets(24).ok()?.find(is_free))
            .filter(|range| *range == range.trunc() && range.prefix_len() <= 30)
            .filter(|range| self.ip_range.contains(range) && is_free(range))
            .ok_or_else(|| {
                body.invalid("ip_range", "must be a free part of the network's range")
            })?;
        check_room("subnets", self.subnets.len(), MAX_SUBNETS, behaviour)?;
        Ok(Subnet {
            kind,
            ip_range,
            network_zone,
            vswitch_id,
        })
    }
}

/// A server's or load balancer's wish for an address.
#[derive(Clone, Copy)]
pub struct Placement {
    pub network: u64,
    kind: Kind,
    location: &'static Location,
    ip: Option<Ipv4Addr>,
    ip_range: Option<Ipv4Net>,
}

impl Placement {
    pub fn anywhere(network: u64, kind: Kind, location: &'static Location) -> Self {
        Self {
            network,
            kind,
            location,
            ip: None,
            ip_range: None,
        }
    }

    pub fn at(self, ip: Ipv4Addr) -> Self {
        Self {
            ip: Some(ip),
            ..self
        }
    }

    pub fn from_request(body: &Fields, kind: Kind, location: &'static Location) -> Result<Self> {
        let network = body.required("network", Fields::id)?;
        Ok(Self {
            network,
            kind,
            location,
            ip: body.address("ip")?,
            ip_range: body.address("ip_range")?,
        })
    }

    /// Like [`Self::assign`], but also checks that the network has room for another member.
    pub fn check(self, call: &Call) -> Result<Attachment> {
        let behaviour = &call.options.behaviour;
        let counts = |kind| kind == Kind::Server || behaviour.load_balancers_count_as_members;
        if counts(self.kind) {
            let members =
                members_of(call.project, self.network).filter(|(member, _)| counts(member.kind));
            check_room("network", members.count(), MAX_MEMBERS, behaviour)?;
        }
        self.assign(call.project)
    }

    /// Finds the address that the member would get now.
    pub fn assign(self, project: &Project) -> Result<Attachment> {
        let network = project
            .networks
            .get(&self.network)
            .ok_or_else(|| ApiError::not_found("network"))?;
        let usable = |subnet: &Subnet| {
            subnet.vswitch_id.is_none()
                && subnet.network_zone == self.location.network_zone
                && self.ip_range.is_none_or(|range| range == subnet.ip_range)
        };
        let ranges: Vec<Ipv4Net> = network
            .subnets
            .iter()
            .filter(|subnet| usable(subnet))
            .map(|subnet| subnet.ip_range)
            .collect();
        let taken: HashSet<Ipv4Addr> = members_of(project, self.network)
            .flat_map(|(_, attachment)| attachment.alias_ips.iter().copied().chain([attachment.ip]))
            .chain([network.gateway()])
            .collect();
        let is_free = |ip: &Ipv4Addr| !taken.contains(ip);
        let ip = match self.ip {
            Some(ip) if !ranges.is_empty() => {
                let is_host = ranges
                    .iter()
                    .any(|range| range.network() < ip && ip < range.broadcast());
                Some(
                    Some(ip)
                        .filter(|ip| is_host && is_free(ip))
                        .ok_or_else(ip_not_available)?,
                )
            }
            // From the top, away from the addresses that tests give to servers they seed later.
            _ if self.kind == Kind::LoadBalancer => ranges
                .iter()
                .flat_map(|range| range.hosts().rev())
                .find(is_free),
            _ => ranges.iter().flat_map(Ipv4Net::hosts).find(is_free),
        };
        let ip = ip.ok_or_else(|| {
            ApiError::refused("no_subnet_available", "no subnet in this zone has room")
        })?;
        Ok(Attachment {
            network: self.network,
            ip,
            alias_ips: Vec::new(),
        })
    }
}

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    let ip_range: Ipv4Net = body.required("ip_range", Fields::address)?;
    if !is_private(ip_range) || ip_range.prefix_len() > 24 || ip_range != ip_range.trunc() {
        return Err(body.invalid("ip_range", "must be a private range of /24 or larger"));
    }
    let mut network = Network {
        identity,
        ip_range,
        subnets: Vec::new(),
        routes: Vec::new(),
        expose_routes_to_vswitch: body.boolean("expose_routes_to_vswitch")?.unwrap_or(false),
        protected: false,
    };
    for subnet in body.objects("subnets")? {
        network
            .subnets
            .push(network.addable_subnet(&subnet, &call.options.behaviour)?);
    }
    for route in body.objects("routes")? {
        network
            .routes
            .push(Route::addable(&route, &network, &call.options.behaviour)?);
    }
    let reply = json!({"network": network.render(call.project)});
    call.project.networks.insert(network.identity.id, network);
    Ok(reply)
}

pub fn delete(call: &mut Call, id: u64) -> Result<()> {
    let project = &mut *call.project;
    if project
        .networks
        .get(&id)
        .is_some_and(|network| network.protected)
    {
        return Err(ApiError::new(
            423,
            "protected",
            "the network is protected from deletion",
        ));
    }
    project.networks.remove(&id);
    for server in project.servers.values_mut() {
        server
            .private_net
            .retain(|attachment| attachment.network != id);
    }
    for balancer in project.load_balancers.values_mut() {
        balancer
            .attachment
            .take_if(|attachment| attachment.network == id);
    }
    project.drop_dangling_targets();
    Ok(())
}

pub fn act(call: &mut Call, id: u64, name: &str, body: &Fields) -> Result<Value> {
    let network = call
        .project
        .networks
        .get(&id)
        .ok_or_else(|| ApiError::not_found("network"))?;
    let edit: Box<dyn FnOnce(&mut Network) + Send> = match name {
        "add_route" => {
            let route = Route::addable(body, network, &call.options.behaviour)?;
            Box::new(move |network| network.routes.push(route))
        }
        "delete_route" => {
            let route = Route::from_request(body)?;
            if !network.routes.contains(&route) {
                return Err(ApiError::refused("service_error", "the route is unknown"));
            }
            Box::new(move |network| network.routes.retain(|other| *other != route))
        }
        "add_subnet" => {
            let subnet = network.addable_subnet(body, &call.options.behaviour)?;
            Box::new(move |network| network.subnets.push(subnet))
        }
        "change_protection" => {
            let protected = body.boolean("delete")?.unwrap_or(network.protected);
            Box::new(move |network| network.protected = protected)
        }
        _ => return Err(ApiError::not_found("action")),
    };
    Ok(
        call.start_action(name, Kind::Network.with_id(id), move |project| {
            if let Some(network) = project.networks.get_mut(&id) {
                edit(network);
            }
        }),
    )
}

pub fn members(call: &Call, id: u64) -> Result<Value> {
    let network = call
        .project
        .networks
        .get(&id)
        .ok_or_else(|| ApiError::not_found("network"))?;
    let render = |(member, attachment): (Resource, &Attachment)| {
        json!({
            "type": member.kind.name(),
            "id": member.id,
            "ip": attachment.ip,
            "alias_ips": attachment.alias_ips,
            "subnet": network.subnet_of(attachment.ip).map_or(network.ip_range, |subnet| subnet.ip_range),
            "status": "ok",
        })
    };
    let mut members: Vec<Value> = members_of(call.project, id).map(render).collect();
    for filter in ["type", "subnet", "status"] {
        members.retain(|member| {
            call.query
                .allows(filter, member[filter].as_str().unwrap_or(""))
        });
    }
    listing::sort_rendered(call, &mut members, &["id", "type", "status", "ip"])?;
    listing::page(call, "members", &members, Value::clone)
}

fn members_of(project: &Project, network: u64) -> impl Iterator<Item = (Resource, &Attachment)> {
    let servers = project.servers.iter().filter_map(move |(&id, server)| {
        Some((Kind::Server.with_id(id), server.attachment(network)?))
    });
    let balancers = project
        .load_balancers
        .iter()
        .filter_map(move |(&id, balancer)| {
            Some((
                Kind::LoadBalancer.with_id(id),
                balancer
                    .attachment
                    .as_ref()
                    .filter(|found| found.network == network)?,
            ))
        });
    servers.chain(balancers)
}

pub fn check_room(what: &str, used: usize, limit: usize, behaviour: &Behaviour) -> Result<()> {
    match behaviour.network_limit_error {
        _ if used < limit => Ok(()),
        NetworkLimitError::ResourceLimitExceeded => Err(ApiError::limit_exceeded(what)),
        NetworkLimitError::InvalidInput => Err(ApiError::invalid(
            what,
            format!("the limit of {limit} is reached"),
        )),
    }
}

pub fn ip_not_available() -> ApiError {
    ApiError::refused(
        "ip_not_available",
        "the IP address is taken or outside the network's subnets",
    )
}

pub fn is_private(range: Ipv4Net) -> bool {
    range.prefix_len() >= 8 && range.network().is_private() && range.broadcast().is_private()
}

pub fn overlap(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

fn first_host(range: Ipv4Net) -> Ipv4Addr {
    range.hosts().next().unwrap_or(range.network())
}
