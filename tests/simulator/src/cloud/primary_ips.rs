//! Primary IPs: those made by themselves, and those that come with a server or load balancer.

use std::net::IpAddr;

use ipnet::Ipv6Net;
use serde_json::{Value, json};

use super::fields::Fields;
use super::project::{Kind, Resource};
use super::{
    Call, Identity, Location, Project, addresses, labels, listing, method_not_allowed, parse_id,
};
use crate::error::{ApiError, Result};
use crate::exchange::Reply;

#[derive(Clone)]
pub struct PrimaryIp {
    pub identity: Identity,
    /// For IPv6, the address in its /64 that a load balancer takes.
    pub ip: IpAddr,
    pub location: &'static Location,
    pub assignee: Option<Resource>,
    pub auto_delete: bool,
    pub blocked: bool,
}

impl PrimaryIp {
    pub fn new(identity: Identity, ip: IpAddr, location: &'static Location) -> Self {
        Self {
            identity,
            ip,
            location,
            assignee: None,
            auto_delete: false,
            blocked: false,
        }
    }

    /// One that is made with its holder, and goes with it.
    pub fn automatic(id: u64, ip: IpAddr, location: &'static Location, holder: Resource) -> Self {
        let identity = Identity::new(id, format!("primary_ip-{id}"), Default::default());
        Self {
            assignee: Some(holder),
            auto_delete: true,
            ..Self::new(identity, ip, location)
        }
    }

    fn shown_ip(&self) -> String {
        match self.ip {
            IpAddr::V4(ip) => ip.to_string(),
            IpAddr::V6(ip) => Ipv6Net::new_assert(ip, 64).trunc().to_string(),
        }
    }

    fn render(&self) -> Value {
        self.identity.render(json!({
            "type": if self.ip.is_ipv4() { "ipv4" } else { "ipv6" },
            "ip": self.shown_ip(),
            "location": self.location.render(),
            "assignee_id": self.assignee.map(|holder| holder.id),
            "assignee_type": self.assignee.map_or("unassigned", |holder| holder.kind.name()),
            "auto_delete": self.auto_delete,
            "blocked": self.blocked,
            "dns_ptr": [],
            "protection": {"delete": false},
        }))
    }
}

impl Project {
    /// What a holder leaves behind once it is gone.
    pub fn release_primary_ips(&mut self, holder: Resource) {
        self.primary_ips
            .retain(|_, ip| ip.assignee != Some(holder) || !ip.auto_delete);
        for ip in self.primary_ips.values_mut() {
            ip.assignee.take_if(|assignee| *assignee == holder);
        }
    }

    pub fn all_primary_ips(&self) -> Vec<PrimaryIp> {
        let mut all: Vec<PrimaryIp> = self.primary_ips.values().cloned().collect();
        for (&id, server) in &self.servers {
            let holder = Kind::Server.with_id(id);
            let [ipv4_id, ipv6_id] = server.primary_ip_ids();
            let ipv4 = server.ipv4.map(|ip| (ipv4_id, ip.into()));
            let ipv6 = server.ipv6.map(|range| (ipv6_id, range.addr().into()));
            for (id, ip) in ipv4.into_iter().chain(ipv6) {
                all.push(PrimaryIp::automatic(id, ip, server.location, holder));
            }
        }
        all
    }
}

pub fn route(call: &mut Call, method: &str, rest: &[&str], body: &Fields) -> Result<Reply> {
    let all = call.project.all_primary_ips();
    let id = match (method, rest) {
        ("GET", []) => return list(call, &all).map(|page| Reply::json(200, page)),
        ("POST", []) => return create(call, body, &all).map(|reply| Reply::json(201, reply)),
        (_, [id]) => parse_id(id)?,
        _ => return Err(ApiError::not_found("path")),
    };
    let found = all.into_iter().find(|ip| ip.identity.id == id);
    let mut found = found.ok_or_else(|| ApiError::not_found("primary IP"))?;
    match method {
        "GET" => {}
        "PUT" => {
            found.auto_delete = body.boolean("auto_delete")?.unwrap_or(found.auto_delete);
            if let Some(stored) = call.project.primary_ips.get_mut(&id) {
                stored.clone_from(&found);
            }
        }
        "DELETE" if found.assignee.is_some() => {
            return Err(ApiError::refused(
                "must_be_unassigned",
                "the IP is assigned",
            ));
        }
        "DELETE" => {
            call.project.primary_ips.remove(&id);
            return Ok(Reply::no_content());
        }
        _ => return Err(method_not_allowed()),
    }
    Ok(Reply::json(200, json!({"primary_ip": found.render()})))
}

fn list(call: &Call, all: &[PrimaryIp]) -> Result<Value> {
    let matching = all
        .iter()
        .filter(|ip| call.query.allows("ip", &ip.shown_ip()));
    let identities = listing::select(call, matching.map(|ip| &ip.identity).collect())?;
    listing::page(call, "primary_ips", &identities, |identity| {
        let found = all.iter().find(|ip| ip.identity.id == identity.id);
        found.map(PrimaryIp::render).into()
    })
}

fn create(call: &mut Call, body: &Fields, all: &[PrimaryIp]) -> Result<Value> {
    let name = body.required("name", Fields::string)?;
    if all.iter().any(|other| other.identity.name == name) {
        return Err(ApiError::not_unique("name"));
    }
    let location = Location::find(&body.required("location", Fields::id_or_name)?)
        .ok_or_else(|| body.invalid("location", "is unknown"))?;
    let labels = labels::from_request(body)?.unwrap_or_default();
    let family = body.required("type", |body, key| body.one_of(key, &["ipv4", "ipv6"]))?;
    let id = call.project.next_id();
    let ip = match family {
        "ipv4" => addresses::load_balancer_ipv4(id).into(),
        _ => addresses::load_balancer_ipv6(id).into(),
    };
    let primary = PrimaryIp {
        auto_delete: body.boolean("auto_delete")?.unwrap_or(false),
        ..PrimaryIp::new(Identity::new(id, name.into(), labels), ip, location)
    };
    let reply = json!({"primary_ip": primary.render(), "action": null});
    call.project.primary_ips.insert(id, primary);
    Ok(reply)
}
