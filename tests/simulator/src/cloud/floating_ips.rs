//! Floating IPs.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Range;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::fields::Fields;
use super::project::Kind;
use super::{Call, Identity, Location, Project, addresses, labels};
use crate::error::{ApiError, Result};

/// In milliseconds, as logged against the live API.
const ASSIGN_TIME: Range<u64> = 3000..4000;
const UNASSIGN_TIME: Range<u64> = 1000..3000;

#[derive(Clone)]
pub struct FloatingIp {
    pub identity: Identity,
    pub range: IpNet,
    home: &'static Location,
    /// What the API shows. It changes as an action starts.
    pub server: Option<u64>,
    /// Where packets go. It follows when the action ends.
    pub delivered_to: Option<u64>,
    pub blocked: bool,
    protected: bool,
    dns_ptr: BTreeMap<IpAddr, String>,
}

impl FloatingIp {
    pub fn render(&self) -> Value {
        let (family, ip) = match self.range {
            IpNet::V4(range) => ("ipv4", range.addr().to_string()),
            IpNet::V6(range) => ("ipv6", range.to_string()),
        };
        let pointers = self.dns_ptr.iter();
        let pointers = pointers.map(|(ip, name)| json!({"ip": ip, "dns_ptr": name}));
        self.identity.render(json!({
            "type": family,
            "ip": ip,
            "description": null,
            "home_location": self.home.render(),
            "server": self.server,
            "blocked": self.blocked,
            "protection": {"delete": self.protected},
            "dns_ptr": pointers.collect::<Value>(),
        }))
    }
}

impl Project {
    /// A deleted server leaves them unassigned.
    pub fn release_floating_ips(&mut self, server: u64) {
        for ip in self.floating_ips.values_mut() {
            ip.server.take_if(|holder| *holder == server);
            ip.delivered_to.take_if(|holder| *holder == server);
        }
    }
}

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    let id = identity.id;
    let family = body.required("type", |body, key| body.one_of(key, &["ipv4", "ipv6"]))?;
    let server = body.id("server")?;
    let home = match server {
        Some(server) => {
            let found = call.project.servers.get(&server);
            found.ok_or_else(|| ApiError::not_found("server"))?.location
        }
        None => Location::find(&body.required("home_location", Fields::id_or_name)?)
            .ok_or_else(|| body.invalid("home_location", "is unknown"))?,
    };
    if call.project.floating_ips.len() >= call.options.floating_ip_quota {
        let error = ApiError::new(403, "resource_limit_exceeded", "Floating IP limit exceeded");
        return Err(error.with_details(json!({"limits": [{"name": "floating_ip_limit"}]})));
    }
    let mut dns_ptr = BTreeMap::new();
    let range = if family == "ipv4" {
        let mut ip = addresses::floating_ipv4(id);
        if call.options.loopback_addresses {
            ip = addresses::on_loopback(ip);
        }
        dns_ptr.insert(ip.into(), format!("static.{ip}.example.net"));
        IpAddr::V4(ip).into()
    } else {
        addresses::floating_ipv6(id).into()
    };
    let new = FloatingIp {
        identity,
        range,
        home,
        server: None,
        delivered_to: None,
        blocked: false,
        protected: false,
        dns_ptr,
    };
    if let Some(server) = server {
        check_holder(call, &new, server)?;
    }
    call.project.floating_ips.insert(id, new);
    let action = server.map(|server| start_move(call, id, Some(server)));
    Ok(json!({"floating_ip": call.project.floating_ips[&id].render(), "action": action}))
}

pub fn delete(call: &mut Call, id: u64) -> Result<()> {
    let ip = &call.project.floating_ips[&id];
    if ip.protected {
        return Err(ApiError::new(423, "protected", "the IP is protected"));
    }
    if ip.server.is_some() {
        let message = "the IP is assigned";
        return Err(ApiError::refused("must_be_unassigned", message));
    }
    call.project.floating_ips.remove(&id);
    Ok(())
}

pub fn act(call: &mut Call, id: u64, name: &str, body: &Fields) -> Result<Value> {
    let ip = call.project.floating_ips[&id].clone();
    match name {
        "assign" => assign(call, &ip, body.required("server", Fields::id)?),
        "unassign" if ip.server.is_none() => {
            Err(ApiError::refused("service_error", "the IP is not assigned"))
        }
        "unassign" => Ok(start_move(call, id, None)),
        "change_protection" => {
            let protected = body.boolean("delete")?.unwrap_or(ip.protected);
            Ok(change(call, id, name, move |ip| ip.protected = protected))
        }
        "change_dns_ptr" => {
            let address: IpAddr = body.required("ip", Fields::address)?;
            if !ip.range.contains(&address) {
                return Err(body.invalid("ip", "is not part of this Floating IP"));
            }
            let pointer = body.required("dns_ptr", Fields::string)?.to_owned();
            if !labels::is_host_name(&pointer) {
                return Err(body.invalid("dns_ptr", "must be a host name"));
            }
            Ok(change(call, id, name, move |ip| {
                ip.dns_ptr.insert(address, pointer);
            }))
        }
        _ => Err(ApiError::not_found("action")),
    }
}

fn assign(call: &mut Call, ip: &FloatingIp, server: u64) -> Result<Value> {
    let id = ip.identity.id;
    check_holder(call, ip, server)?;
    call.require_idle(Kind::Server.with_id(server))?;
    if ip.server == Some(server) {
        call.pace = super::Pace::Immediate;
    } else if ip.server.is_some() && call.options.behaviour.assign_needs_unassign {
        let message = "the IP is already assigned";
        return Err(ApiError::refused("floating_ip_assigned", message));
    }
    Ok(start_move(call, id, Some(server)))
}

fn check_holder(call: &Call, ip: &FloatingIp, server: u64) -> Result<()> {
    let server = call.project.servers.get(&server);
    let server = server.ok_or_else(|| ApiError::not_found("server"))?;
    if server.location.network_zone != ip.home.network_zone {
        let message = "the server is in another network zone";
        return Err(ApiError::refused("service_error", message));
    }
    let has_family = match ip.range {
        IpNet::V4(_) => server.ipv4.is_some(),
        IpNet::V6(_) => server.ipv6.is_some(),
    };
    let problem = "has no Primary IP of this family";
    if has_family {
        Ok(())
    } else if call.options.behaviour.missing_family_is_invalid_input {
        Err(ApiError::invalid("server", problem))
    } else {
        let message = format!("the server {problem}");
        Err(ApiError::refused("service_error", message))
    }
}

fn start_move(call: &mut Call, id: u64, server: Option<u64>) -> Value {
    let (command, recorded) = match server {
        Some(_) => ("assign_floating_ip", ASSIGN_TIME),
        None => ("unassign_floating_ip", UNASSIGN_TIME),
    };
    let stops = server.is_none() || call.options.behaviour.traffic_stops_during_move;
    if call.lands()
        && let Some(ip) = call.project.floating_ips.get_mut(&id)
    {
        ip.server = server;
        if stops {
            ip.delivered_to = None;
        }
    }
    let arrive = move |project: &mut Project| {
        if let Some(ip) = project.floating_ips.get_mut(&id) {
            ip.delivered_to = ip.server;
        }
        Ok(())
    };
    let duration = call.options.move_time(recorded);
    let resource = Kind::FloatingIp.with_id(id);
    call.schedule(command, resource, duration, Box::new(arrive))
}

fn change(
    call: &mut Call,
    id: u64,
    command: &str,
    edit: impl FnOnce(&mut FloatingIp) + Send + 'static,
) -> Value {
    call.start_action(command, Kind::FloatingIp.with_id(id), move |project| {
        if let Some(ip) = project.floating_ips.get_mut(&id) {
            edit(ip);
        }
    })
}
