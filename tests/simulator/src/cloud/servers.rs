//! Cloud servers.

use std::net::Ipv4Addr;
use std::time::Instant;

use ipnet::Ipv6Net;
use serde_json::{Value, json};

use super::fields::Fields;
use super::networks::{self, Attachment, Placement};
use super::project::Kind;
use super::{Call, Identity, Location, Project, addresses, aliases, catalog};
use crate::error::{ApiError, Result};

#[derive(Clone)]
pub struct Server {
    pub identity: Identity,
    pub status: String,
    pub location: &'static Location,
    pub server_type: String,
    pub ipv4: Option<Ipv4Addr>,
    pub ipv6: Option<Ipv6Net>,
    pub private_net: Vec<Attachment>,
    /// Where the data plane finds it, whichever address a target names.
    pub loopback: Option<Ipv4Addr>,
    pub since: Instant,
}

impl Server {
    pub fn new(identity: Identity, location: &'static Location, server_type: String) -> Self {
        Self {
            status: "running".to_owned(),
            location,
            server_type,
            ipv4: Some(addresses::server_ipv4(identity.id)),
            ipv6: Some(addresses::server_ipv6(identity.id)),
            private_net: Vec::new(),
            loopback: None,
            since: Instant::now(),
            identity,
        }
    }

    pub fn attachment(&self, network: u64) -> Option<&Attachment> {
        self.private_net
            .iter()
            .find(|attachment| attachment.network == network)
    }

    /// For IPv4 and IPv6, far from any id that is counted out.
    pub fn primary_ip_ids(&self) -> [u64; 2] {
        [self.identity.id ^ (1 << 40), self.identity.id ^ (1 << 41)]
    }

    /// Interface 0 is the public one.
    pub fn mac_address(&self, interface: u32) -> String {
        let [.., a, b, c] = self.identity.id.to_be_bytes();
        format!("86:00:{interface:02x}:{a:02x}:{b:02x}:{c:02x}")
    }

    pub fn render(&self, project: &Project) -> Value {
        let id = self.identity.id;
        let [ipv4_id, ipv6_id] = self.primary_ip_ids();
        let ipv4 = self.ipv4.map(|ip| {
            json!({"id": ipv4_id, "ip": ip, "blocked": false, "dns_ptr": format!("static.{ip}.example.net")})
        });
        let ipv6 = self
            .ipv6
            .map(|prefix| json!({"id": ipv6_id, "ip": prefix, "blocked": false, "dns_ptr": []}));
        let private_net = (1..).zip(&self.private_net).map(|(interface, attachment)| {
            json!({
                "network": attachment.network,
                "ip": attachment.ip,
                "alias_ips": attachment.alias_ips,
                "mac_address": self.mac_address(interface),
            })
        });
        let held = project
            .floating_ips
            .values()
            .filter(|ip| ip.server == Some(id));
        let floating_ips: Vec<u64> = held.map(|ip| ip.identity.id).collect();
        let applied = project.firewalls_of(self).into_iter();
        let firewalls: Value = applied
            .map(|id| json!({"id": id, "status": "applied"}))
            .collect();
        let balancers = project
            .load_balancers
            .values()
            .filter(|balancer| balancer.targets_server(self));
        self.identity.render(json!({
            "status": self.status,
            "location": self.location.render(),
            "server_type": catalog::render_server_type(&self.server_type),
            "public_net": {"ipv4": ipv4, "ipv6": ipv6, "floating_ips": floating_ips, "firewalls": firewalls},
            "private_net": private_net.collect::<Value>(),
            "load_balancers": balancers.map(|balancer| balancer.identity.id).collect::<Value>(),
            "locked": project.actions.is_running_on(Kind::Server.with_id(id)),
            "protection": {"delete": false, "rebuild": false},
            "image": null,
            "iso": null,
            "placement_group": null,
            "backup_window": null,
            "rescue_enabled": false,
            "volumes": [],
            "primary_disk_size": 40,
            "included_traffic": catalog::INCLUDED_TRAFFIC,
            "ingoing_traffic": 0,
            "outgoing_traffic": 0,
        }))
    }
}

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    if body.string("datacenter")?.is_some() {
        return Err(body.invalid("datacenter", "has been removed; use location"));
    }
    body.required("image", Fields::id_or_name)?;
    let location = match body.id_or_name("location")? {
        Some(name) => {
            Location::find(&name).ok_or_else(|| body.invalid("location", "is unknown"))?
        }
        None => Location::first(),
    };
    let id = identity.id;
    let mut server = Server::new(identity, location, server_type(body)?.to_owned());
    if call.options.loopback_addresses {
        server.ipv4 = server.ipv4.map(addresses::on_loopback);
        server.loopback = server.ipv4;
    }
    if let Some(public_net) = body.object("public_net")? {
        let has_ipv4 = public_net.boolean("enable_ipv4")?.unwrap_or(true);
        let has_ipv6 = public_net.boolean("enable_ipv6")?.unwrap_or(true);
        if !has_ipv4 {
            server.ipv4 = None;
        }
        if !has_ipv6 {
            server.ipv6 = None;
        }
    }
    for network in body
        .list("networks", "ids", Value::as_u64)?
        .unwrap_or_default()
    {
        if server.attachment(network).is_none() {
            let placement = Placement::anywhere(network, Kind::Server, location);
            server.private_net.push(placement.check(call)?);
        }
    }
    let status = if body.boolean("start_after_create")? == Some(false) {
        "off"
    } else {
        "running"
    };
    "initializing".clone_into(&mut server.status);
    let rendered = server.render(call.project);
    if call.lands() {
        call.project.servers.insert(id, server);
    }
    let action = change(call, id, "create_server", move |server| {
        status.clone_into(&mut server.status)
    });
    Ok(json!({"server": rendered, "action": action, "next_actions": [], "root_password": null}))
}

pub fn delete(call: &mut Call, id: u64) -> Value {
    call.start_action("delete_server", Kind::Server.with_id(id), move |project| {
        project.servers.remove(&id);
        project.release_floating_ips(id);
    })
}

pub fn act(call: &mut Call, id: u64, name: &str, body: &Fields) -> Result<Value> {
    let server = call
        .project
        .servers
        .get(&id)
        .cloned()
        .ok_or_else(|| ApiError::not_found("server"))?;
    match name {
        "poweron" => Ok(change(call, id, "start_server", |server| {
            server.status = "running".to_owned()
        })),
        "poweroff" => Ok(change(call, id, "stop_server", |server| {
            server.status = "off".to_owned()
        })),
        "shutdown" => Ok(change(call, id, "shutdown_server", |server| {
            server.status = "off".to_owned()
        })),
        "change_type" => {
            let server_type = server_type(body)?;
            body.required("upgrade_disk", Fields::boolean)?;
            if server.status != "off" {
                return Err(ApiError::refused(
                    "server_not_stopped",
                    "the server must be off",
                ));
            }
            Ok(change(call, id, "change_server_type", move |server| {
                server.server_type = server_type.to_owned()
            }))
        }
        "attach_to_network" => attach(call, &server, body),
        "detach_from_network" => {
            let network = attached_network(&server, body)?;
            Ok(change(call, id, name, move |server| {
                server.private_net.retain(|found| found.network != network)
            }))
        }
        "change_alias_ips" => {
            let network = attached_network(&server, body)?;
            let alias_ips = body.required("alias_ips", |body, _| {
                aliases::from_request(call, &server, network, body)
            })?;
            Ok(aliases::change(call, &server, network, alias_ips))
        }
        _ => Err(ApiError::not_found("action")),
    }
}

fn attach(call: &mut Call, server: &Server, body: &Fields) -> Result<Value> {
    let placement = Placement::from_request(body, Kind::Server, server.location)?;
    if server.attachment(placement.network).is_some() {
        return Err(ApiError::refused(
            "server_already_attached",
            "the server is already in this network",
        ));
    }
    let planned = placement.check(call)?;
    let alias_ips =
        aliases::from_request(call, server, placement.network, body)?.unwrap_or_default();
    if alias_ips.contains(&planned.ip) {
        return Err(networks::ip_not_available());
    }
    let id = server.identity.id;
    Ok(call.start_action(
        "attach_to_network",
        Kind::Server.with_id(id),
        move |project| {
            if let (Ok(attachment), Some(server)) =
                (placement.assign(project), project.servers.get_mut(&id))
            {
                server.private_net.push(Attachment {
                    alias_ips,
                    ..attachment
                });
            }
        },
    ))
}

fn attached_network(server: &Server, body: &Fields) -> Result<u64> {
    let attachment = server.attachment(body.required("network", Fields::id)?);
    let problem = || {
        ApiError::refused(
            "server_not_attached_to_network",
            "the server is not in this network",
        )
    };
    attachment
        .map(|attachment| attachment.network)
        .ok_or_else(problem)
}

fn server_type(body: &Fields) -> Result<&'static str> {
    let name = body.required("server_type", Fields::id_or_name)?;
    catalog::find_server_type(&name).ok_or_else(|| body.invalid("server_type", "is unknown"))
}

fn change(
    call: &mut Call,
    id: u64,
    command: &str,
    edit: impl FnOnce(&mut Server) + Send + 'static,
) -> Value {
    call.start_action(command, Kind::Server.with_id(id), move |project| {
        if let Some(server) = project.servers.get_mut(&id) {
            edit(server);
        }
    })
}
