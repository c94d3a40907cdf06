//! `POST /load_balancers`.

use std::collections::HashMap;
use std::net::IpAddr;

use serde_json::{Value, json};

use super::{
    LoadBalancer, PublicAddress, Service, Target, not_attached, read_algorithm, read_type,
};
use crate::InlinePrivateTargets;
use crate::cloud::fields::Fields;
use crate::cloud::networks::Placement;
use crate::cloud::project::Kind;
use crate::cloud::{Call, Identity, Location, PrimaryIp, Project, addresses};
use crate::error::{ApiError, Result};

pub fn create(call: &mut Call, identity: Identity, body: &Fields) -> Result<Value> {
    let id = identity.id;
    let bare = LoadBalancer {
        identity,
        kind: read_type(body)?,
        location: read_location(body)?,
        algorithm: body
            .object("algorithm")?
            .as_ref()
            .map_or(Ok("round_robin"), read_algorithm)?,
        protected: false,
        public_interface: body.boolean("public_interface")?.unwrap_or(true),
        ipv4: PublicAddress::default(),
        ipv6: PublicAddress::default(),
        attachment: None,
        detached: None,
        services: Vec::new(),
        targets: Vec::new(),
        pinned_health: HashMap::new(),
        frontends: Default::default(),
    };
    let placement = body
        .id("network")?
        .map(|network| Placement::anywhere(network, Kind::LoadBalancer, bare.location));
    let full = furnish(call, bare.clone(), placement, body)?;
    if call.load_balancers_in_account >= call.options.load_balancer_quota {
        return Err(ApiError::limit_exceeded("load_balancers"));
    }
    if call.lands() {
        call.project.load_balancers.insert(id, bare.clone());
        assign_addresses(call.project, &full);
    }
    let action = call.start_action(
        "create_load_balancer",
        Kind::LoadBalancer.with_id(id),
        move |project| {
            let attachment = placement.and_then(|placement| placement.assign(project).ok());
            if let Some(balancer) = project.load_balancers.get_mut(&id) {
                balancer.ipv4 = full.ipv4;
                balancer.ipv6 = full.ipv6;
                balancer.attachment = attachment;
                balancer.services.extend(full.services);
                balancer.targets.extend(full.targets);
            }
        },
    );
    let balancer = call.project.load_balancers.get(&id).unwrap_or(&bare);
    Ok(json!({"load_balancer": balancer.render(call.project, call.options), "action": action}))
}

/// Adds everything that the creation's action brings about.
fn furnish(
    call: &mut Call,
    mut balancer: LoadBalancer,
    placement: Option<Placement>,
    body: &Fields,
) -> Result<LoadBalancer> {
    let id = balancer.identity.id;
    let mut automatic = addresses::load_balancer_ipv4(id);
    if call.options.loopback_addresses {
        automatic = addresses::on_loopback(automatic);
    }
    balancer.ipv4 = public_address(call, &balancer, body, "ipv4", automatic.into())?;
    balancer.ipv6 = public_address(
        call,
        &balancer,
        body,
        "ipv6",
        addresses::load_balancer_ipv6(id).into(),
    )?;
    balancer.attachment = placement
        .map(|placement| placement.check(call))
        .transpose()?;
    for service in body.objects("services")? {
        balancer
            .services
            .push(Service::addable(call, &balancer, &service)?);
    }
    for target in body.objects("targets")? {
        match (
            target.boolean("use_private_ip")?,
            call.options.behaviour.inline_private_targets,
        ) {
            (Some(true), InlinePrivateTargets::Refused) => return Err(not_attached()),
            (Some(true), InlinePrivateTargets::Ignored) => {}
            _ => balancer
                .targets
                .push(Target::addable(call, &balancer, &target)?),
        }
    }
    balancer.check_limits(call)?;
    Ok(balancer)
}

fn read_location(body: &Fields) -> Result<&'static Location> {
    match (body.id_or_name("location")?, body.string("network_zone")?) {
        (Some(name), None) => {
            Location::find(&name).ok_or_else(|| body.invalid("location", "is unknown"))
        }
        (None, Some(zone)) => {
            Location::in_zone(zone).ok_or_else(|| body.invalid("network_zone", "is unknown"))
        }
        _ => Err(body.invalid(
            "location",
            "exactly one of location and network_zone is required",
        )),
    }
}

fn public_address(
    call: &mut Call,
    balancer: &LoadBalancer,
    body: &Fields,
    family: &str,
    automatic: IpAddr,
) -> Result<PublicAddress> {
    let chosen = body
        .object("public_net")?
        .map(|public_net| public_net.id(family))
        .transpose()?
        .flatten();
    let Some(id) = chosen else {
        let id = call
            .options
            .behaviour
            .load_balancer_ips_are_primary
            .then(|| call.project.next_id());
        return Ok(PublicAddress {
            id,
            ip: Some(automatic),
            ..PublicAddress::default()
        });
    };
    let all = call.project.all_primary_ips();
    let primary = all.iter().find(|ip| ip.identity.id == id);
    let primary = primary.ok_or_else(|| ApiError::not_found("primary IP"))?;
    let is_usable = primary.assignee.is_none()
        && !primary.blocked
        && primary.location == balancer.location
        && primary.ip.is_ipv4() == automatic.is_ipv4();
    if !is_usable || !balancer.public_interface {
        let problem =
            "needs the public interface, and a free Primary IP of this family and location";
        return Err(body.invalid(&format!("public_net.{family}"), problem));
    }
    Ok(PublicAddress {
        id: Some(id),
        ip: Some(primary.ip),
        ..PublicAddress::default()
    })
}

/// Its Primary IPs are taken from the moment that it exists.
fn assign_addresses(project: &mut Project, balancer: &LoadBalancer) {
    let holder = Kind::LoadBalancer.with_id(balancer.identity.id);
    for address in [&balancer.ipv4, &balancer.ipv6] {
        if let Some((id, ip)) = address.id.zip(address.ip) {
            let automatic = PrimaryIp::automatic(id, ip, balancer.location, holder);
            project.primary_ips.entry(id).or_insert(automatic).assignee = Some(holder);
        }
    }
}
