//! A server's alias IPs in a network.

use std::net::Ipv4Addr;
use std::ops::Range;

use serde_json::Value;

use super::fields::Fields;
use super::networks::Placement;
use super::project::Kind;
use super::{Call, Project, Server};
use crate::EffectsShow;
use crate::error::Result;

const MAX_ALIAS_IPS: usize = 5;
/// In milliseconds, as logged against the live API.
const CHANGE_TIME: Range<u64> = 5800..8100;

pub fn from_request(
    call: &Call,
    server: &Server,
    network: u64,
    body: &Fields,
) -> Result<Option<Vec<Ipv4Addr>>> {
    let parse = |value: &Value| value.as_str()?.parse().ok();
    let Some(ips) = body.list("alias_ips", "IPv4 addresses", parse)? else {
        return Ok(None);
    };
    if ips.len() > MAX_ALIAS_IPS {
        let problem = format!("must have at most {MAX_ALIAS_IPS} entries");
        return Err(body.invalid("alias_ips", problem));
    }
    for ip in added(server, network, &ips) {
        if call.project.arriving_aliases.contains(&(network, ip)) {
            return Err(super::networks::ip_not_available());
        }
        Placement::anywhere(network, Kind::Server, server.location)
            .at(ip)
            .assign(call.project)?;
    }
    Ok(Some(ips))
}

/// Replaces the whole list. A new address gets packets only once the action has ended.
pub fn change(call: &mut Call, server: &Server, network: u64, ips: Vec<Ipv4Addr>) -> Value {
    let id = server.identity.id;
    let added = added(server, network, &ips);
    if call.lands() {
        let arriving = added.iter().map(|&ip| (network, ip));
        call.project.arriving_aliases.extend(arriving);
        if call.options.behaviour.effects_show == EffectsShow::AtStart {
            set(call.project, id, network, &ips);
        }
    }
    let arrive = move |project: &mut Project| {
        set(project, id, network, &ips);
        for ip in added {
            project.arriving_aliases.remove(&(network, ip));
        }
        Ok(())
    };
    let duration = call.options.move_time(CHANGE_TIME);
    let resource = Kind::Server.with_id(id);
    call.schedule("change_alias_ips", resource, duration, Box::new(arrive))
}

fn added(server: &Server, network: u64, ips: &[Ipv4Addr]) -> Vec<Ipv4Addr> {
    let attachment = server.attachment(network);
    let is_new = |ip: &Ipv4Addr| attachment.is_none_or(|own| !own.alias_ips.contains(ip));
    ips.iter().copied().filter(is_new).collect()
}

fn set(project: &mut Project, server: u64, network: u64, ips: &[Ipv4Addr]) {
    let server = project.servers.get_mut(&server);
    for attachment in server.into_iter().flat_map(|one| &mut one.private_net) {
        if attachment.network == network {
            attachment.alias_ips = ips.to_vec();
        }
    }
}
