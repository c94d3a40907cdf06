//! The Services' Floating IPs and the API endpoint, as the commands show them. The JSON forms are a
//! public interface.

use std::net::{IpAddr, Ipv4Addr};

use serde::Serialize;

use super::{Survey, survey::View};
use crate::{
    controllers::{
        fleet::{Identity, Machine},
        floating_ips::{Bindings, Facts, Group},
    },
    endpoint::{self, Address, Sighting},
    model::hetzner::{FloatingIpId, ServerId, labels},
    text::{join, plain, table::render},
};

#[derive(Serialize)]
pub struct FloatingRow {
    id: FloatingIpId,
    name: String,
    address: IpAddr,
    location: String,
    server: Option<ServerId>,
    node: Option<String>,
    /// `created` or `adopted`.
    origin: &'static str,
    used_by: Vec<String>,
}

#[derive(Serialize)]
pub struct EndpointRow {
    setting: String,
    address: Option<Ipv4Addr>,
    server: Option<String>,
    error: Option<String>,
}

/// Those that a Service has.
pub fn groups<'a>(survey: &'a Survey, view: &'a View<'a>) -> Vec<Group<'a>> {
    let facts = Facts {
        snapshot: &survey.snapshot,
        cluster: &view.cluster,
        fleet: &view.fleet,
        requests: &view.floating,
    };
    let all = Bindings::of(&facts).groups.into_values();
    all.filter(|group| !group.members.is_empty()).collect()
}

pub fn machine_of<'v, 'a>(view: &'v View<'a>, server: ServerId) -> Option<&'v Machine<'a>> {
    let mut machines = view.fleet.machines.iter();
    machines.find(|one| matches!(one.identity, Identity::Cloud(own) if own.id == server))
}

/// Each address by its setting. An alias is looked for in the networks of a Node's server.
pub async fn sight_endpoint(
    survey: &Survey,
    view: &View<'_>,
) -> Vec<(String, Result<Sighting, endpoint::Error>)> {
    let mut servers = view.fleet.servers();
    let member = servers.find(|server| !server.attachments.is_empty());
    let member = member.cloned().unwrap_or_default();
    let mut sightings = Vec::new();
    for mut address in Address::all(&survey.snapshot.settings) {
        let sighting = address.look(&survey.clients.cloud, &member, None).await;
        sightings.push((format!("api_endpoint.{}", address.kind()), sighting));
    }
    sightings
}

impl FloatingRow {
    pub fn of(view: &View<'_>, group: &Group<'_>) -> Self {
        let ip = group.ip;
        let holder = ip.server.and_then(|server| machine_of(view, server));
        let is_made = ip.labels.contains_key(labels::CLUSTER);
        Self {
            id: ip.id,
            name: ip.name.clone(),
            address: ip.address(),
            location: ip.home.name.clone(),
            server: ip.server,
            node: holder.map(|machine| machine.node.name().into()),
            origin: if is_made { "created" } else { "adopted" },
            used_by: group
                .served()
                .map(|(one, _)| one.reference().key())
                .collect(),
        }
    }

    fn holder(&self) -> String {
        match (&self.node, self.server) {
            (Some(node), _) => format!("Node {node}"),
            (None, Some(server)) => format!("server {server}"),
            (None, None) => "nobody".into(),
        }
    }

    pub fn table(rows: &[Self]) -> String {
        let cells = rows.iter().map(|row| {
            [
                row.name.clone(),
                row.address.to_string(),
                row.holder(),
                join(&row.used_by),
            ]
        });
        render(["FLOATING IP", "ADDRESS", "HELD BY", "USED BY"], cells)
    }

    pub fn lines(&self) -> [String; 3] {
        let Self {
            id,
            name,
            address,
            location,
            origin,
            ..
        } = self;
        [
            format!("Floating IP    {name} ({id}), {address} in {location}, {origin}"),
            format!("Held by        {}", self.holder()),
            format!("Used by        {}", join(&self.used_by)),
        ]
    }
}

impl EndpointRow {
    pub fn of((setting, sighting): (String, Result<Sighting, endpoint::Error>)) -> Self {
        Self {
            setting,
            address: sighting.as_ref().ok().map(|seen| seen.ip),
            error: sighting.as_ref().err().map(ToString::to_string),
            server: sighting
                .ok()
                .and_then(|seen| seen.holder)
                .map(|one| one.name),
        }
    }

    pub fn line(&self) -> String {
        let text = match &self.error {
            Some(error) => format!("{}: {error}", self.setting),
            None => format!(
                "{} on {}",
                join(self.address),
                self.server.as_deref().unwrap_or("no server")
            ),
        };
        format!("API      {}\n", plain(&text))
    }
}
