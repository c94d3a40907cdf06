//! The actions on an existing load balancer. Each is validated first, and yields an edit.

use std::net::IpAddr;
use std::time::Instant;

use serde_json::Value;

use super::targets::Backend;
use super::{LoadBalancer, Service, Target, not_attached, read_algorithm, read_type};
use crate::EffectsShow;
use crate::cloud::actions::Completion;
use crate::cloud::fields::Fields;
use crate::cloud::networks::Placement;
use crate::cloud::project::Kind;
use crate::cloud::{Call, labels};
use crate::error::{ApiError, Result};

type Edit = Box<dyn Fn(&mut LoadBalancer) + Send>;

pub fn delete(call: &mut Call, id: u64) -> Result<Value> {
    if call
        .project
        .load_balancers
        .get(&id)
        .is_some_and(|balancer| balancer.protected)
    {
        return Err(ApiError::new(
            423,
            "protected",
            "the load balancer is protected from deletion",
        ));
    }
    let resource = Kind::LoadBalancer.with_id(id);
    if call.lands() && call.options.behaviour.effects_show == EffectsShow::AtStart {
        call.project.load_balancers.remove(&id);
    }
    // Even where it is gone at once, its addresses are held until the action ends.
    let completion: Completion = Box::new(move |project| {
        project.load_balancers.remove(&id);
        project.release_primary_ips(resource);
        Ok(())
    });
    let duration = call.options.action_time;
    Ok(call.schedule("delete_load_balancer", resource, duration, completion))
}

pub fn act(call: &mut Call, id: u64, name: &str, body: &Fields) -> Result<Value> {
    let balancer = call
        .project
        .load_balancers
        .get(&id)
        .ok_or_else(|| ApiError::not_found("load balancer"))?;
    let edit: Edit = match name {
        "add_service" => {
            let service = Service::addable(call, balancer, body)?;
            within_limits(call, balancer, move |balancer| {
                balancer.services.push(service.clone())
            })?
        }
        "update_service" => update_service(call, balancer, body)?,
        "delete_service" => {
            let port = existing_service(balancer, body)?.listen_port;
            Box::new(move |balancer| {
                balancer
                    .services
                    .retain(|service| service.listen_port != port)
            })
        }
        "add_target" => {
            let target = Target::addable(call, balancer, body)?;
            within_limits(call, balancer, move |balancer| {
                balancer.targets.push(target.clone())
            })?
        }
        "remove_target" => remove_target(call, balancer, body)?,
        "attach_to_network" => {
            let placement = Placement::from_request(body, Kind::LoadBalancer, balancer.location)?;
            return attach(call, id, placement);
        }
        "detach_from_network" => detach(call, balancer, body)?,
        "enable_public_interface" => Box::new(|balancer| balancer.public_interface = true),
        "disable_public_interface" => disable_public_interface(balancer)?,
        "change_type" => {
            let kind = read_type(body)?;
            within_limits(call, balancer, move |balancer| balancer.kind = kind).map_err(|_| {
                ApiError::refused(
                    "invalid_load_balancer_type",
                    "the type is too small for this load balancer",
                )
            })?
        }
        "change_algorithm" => {
            let algorithm = read_algorithm(body)?;
            Box::new(move |balancer| balancer.algorithm = algorithm)
        }
        "change_protection" => {
            let protected = body.boolean("delete")?.unwrap_or(balancer.protected);
            Box::new(move |balancer| balancer.protected = protected)
        }
        "change_dns_ptr" => change_dns_ptr(balancer, body)?,
        _ => return Err(ApiError::not_found("action")),
    };
    Ok(
        call.start_action(name, Kind::LoadBalancer.with_id(id), move |project| {
            if let Some(balancer) = project.load_balancers.get_mut(&id) {
                edit(balancer);
            }
        }),
    )
}

fn within_limits(
    call: &Call,
    balancer: &LoadBalancer,
    edit: impl Fn(&mut LoadBalancer) + Send + 'static,
) -> Result<Edit> {
    let mut proposed = balancer.clone();
    edit(&mut proposed);
    proposed.check_limits(call)?;
    Ok(Box::new(edit))
}

fn existing_service<'a>(balancer: &'a LoadBalancer, body: &Fields) -> Result<&'a Service> {
    let port = body.required("listen_port", Fields::port)?;
    balancer
        .services
        .iter()
        .find(|service| service.listen_port == port)
        .ok_or_else(|| ApiError::not_found("service"))
}

fn update_service(call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Edit> {
    let updated = existing_service(balancer, body)?.updated(call, balancer, body)?;
    within_limits(call, balancer, move |balancer| {
        if let Some(service) = balancer
            .services
            .iter_mut()
            .find(|found| found.listen_port == updated.listen_port)
        {
            service.clone_from(&updated);
        }
    })
}

fn remove_target(call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Edit> {
    let backend = Backend::from_request(call, body)?;
    if !balancer
        .targets
        .iter()
        .any(|target| target.backend.is_same(&backend))
    {
        let status = if call.options.behaviour.missing_target_is_404 {
            404
        } else {
            422
        };
        return Err(ApiError::new(
            status,
            "load_balancer_target_not_found",
            "target not found",
        ));
    }
    Ok(Box::new(move |balancer| {
        balancer
            .targets
            .retain(|target| !target.backend.is_same(&backend))
    }))
}

fn attach(call: &mut Call, id: u64, placement: Placement) -> Result<Value> {
    if call
        .project
        .load_balancers
        .get(&id)
        .is_some_and(|balancer| balancer.attachment.is_some())
    {
        return Err(ApiError::refused(
            "load_balancer_already_attached",
            "the load balancer already has a network",
        ));
    }
    placement.check(call)?;
    // The address is picked when the change lands, so two pending attachments never share one.
    Ok(call.start_action(
        "attach_to_network",
        Kind::LoadBalancer.with_id(id),
        move |project| {
            if let (Ok(attachment), Some(balancer)) = (
                placement.assign(project),
                project.load_balancers.get_mut(&id),
            ) {
                balancer.attachment = Some(attachment);
            }
        },
    ))
}

fn detach(call: &Call, balancer: &LoadBalancer, body: &Fields) -> Result<Edit> {
    if balancer.network() != Some(body.required("network", Fields::id)?) {
        return Err(not_attached());
    }
    if !call.options.behaviour.detach_drops_private_targets
        && balancer.targets.iter().any(Target::is_private)
    {
        return Err(body.invalid("network", "is still used by targets"));
    }
    Ok(Box::new(|balancer| {
        balancer.detached = balancer
            .attachment
            .take()
            .map(|attachment| (attachment, Instant::now()));
    }))
}

fn disable_public_interface(balancer: &LoadBalancer) -> Result<Edit> {
    if balancer.attachment.is_none() {
        return Err(not_attached());
    }
    if !balancer.targets.iter().all(Target::is_private) {
        return Err(ApiError::refused(
            "targets_without_use_private_ip",
            "some targets use the public interface",
        ));
    }
    Ok(Box::new(|balancer| balancer.public_interface = false))
}

fn change_dns_ptr(balancer: &LoadBalancer, body: &Fields) -> Result<Edit> {
    let ip: IpAddr = body.required("ip", Fields::address)?;
    if ![balancer.ipv4.ip, balancer.ipv6.ip].contains(&Some(ip)) {
        return Err(body.invalid("ip", "is not a public address of this load balancer"));
    }
    let name = body.string("dns_ptr")?.map(str::to_owned);
    if !body.mentions("dns_ptr") || !name.as_deref().is_none_or(labels::is_host_name) {
        return Err(body.invalid(
            "dns_ptr",
            "must be null or a host name without a trailing dot",
        ));
    }
    Ok(Box::new(move |balancer| {
        let address = if ip.is_ipv4() {
            &mut balancer.ipv4
        } else {
            &mut balancer.ipv6
        };
        address.dns_ptr.clone_from(&name);
    }))
}
