//! What must hold at every moment, faults or not.

use crate::{
    HetznerWrite, Violation,
    history::{Flavour, Home, SERVICES},
    model::{Model, node_name, pod_range},
    play::ensure,
    scenery::is_intact,
    view::{View, has_finalizer, id_of, ingress, network_unavailable, stated_server, text},
};

/// Also takes note of what hccmd has committed itself to.
pub fn check(model: &mut Model, view: &View, writes: &[HetznerWrite]) -> Result<(), Violation> {
    foreign_things_are_untouched(model, view)?;
    nodes_keep_their_servers(model, view)?;
    addresses_are_kept(model, view)?;
    writes.iter().try_for_each(|write| spares_the_living(model, view, write))
}

fn foreign_things_are_untouched(model: &Model, view: &View) -> Result<(), Violation> {
    for original in [&model.scenery.terraform, &model.scenery.other_clusters] {
        let now = view.balancer(id_of(original));
        ensure!(now.is_some_and(|now| is_intact(original, now)), "foreign load balancer changed", "{now:?}");
    }
    for route in &model.foreign_routes {
        ensure!(view.routes.contains(route), "foreign route removed", "{route:?}");
    }
    for (key, _) in SERVICES.iter().zip(model.homes).filter(|(_, home)| *home == Home::OtherClass) {
        let is_touched = view.service(key).is_some_and(|one| has_finalizer(one) || !ingress(one).is_empty());
        ensure!(!is_touched, "other class's Service changed", "{key}");
    }
    Ok(())
}

fn nodes_keep_their_servers(model: &mut Model, view: &View) -> Result<(), Violation> {
    for (slot, machine) in model.machines.iter_mut().enumerate() {
        let (name, Some(node)) = (node_name(slot), &mut machine.node) else { continue };
        let Some(object) = view.node(&name) else {
            ensure!(node.may_be_deleted, "live Node deleted", "{name}");
            machine.node = None;
            continue;
        };
        node.stated = stated_server(object);
        let is_its_own = node.stated.is_none_or(|id| node.asks() && node.namesakes.contains(&id));
        ensure!(is_its_own, "Node given the wrong server", "{name} has {:?}", node.stated);
        let is_routed = network_unavailable(object).is_some();
        ensure!(node.flavour != Flavour::Foreign || !is_routed, "foreign Node changed", "{object}");
    }
    Ok(())
}

fn addresses_are_kept(model: &mut Model, view: &View) -> Result<(), Violation> {
    for (&slot, kept) in &model.kept {
        let (key, id) = (SERVICES[slot], kept.balancer);
        let Some(balancer) = view.balancer(id) else {
            return Err(Violation::new("kept load balancer deleted", format!("{id}, kept for {key}")));
        };
        model.keepable.insert((text(&balancer["name"]).into(), slot));
    }
    for (slot, service) in model.services.iter_mut().enumerate() {
        let (key, Some(service)) = (SERVICES[slot], service) else { continue };
        if let Some(id) = service.balancer {
            ensure!(view.balancer(id).is_some(), "live load balancer deleted", "{id}, of {key}");
        }
        if let Some(balancer) = view.service(key).and_then(|object| view.published_by(object)) {
            let (id, owed) = (id_of(balancer), *service.balancer.get_or_insert(id_of(balancer)));
            ensure!(id == owed, "Service lost its address", "{key} moved from {owed} to {id}");
            model.keepable.remove(&(text(&balancer["name"]).into(), slot));
        }
    }
    Ok(())
}

/// hccmd may act on an old state, so this is about things that have been wanted in every state.
fn spares_the_living(model: &Model, view: &View, write: &HetznerWrite) -> Result<(), Violation> {
    let is_on = |id: u64| write.path.split('/').take(3).eq(["", "load_balancers", &id.to_string()]);
    ensure!(
        !is_on(id_of(&model.scenery.other_clusters)),
        "other cluster's load balancer written",
        "{write:?}"
    );

    let mut calm_machines = model.machines.iter().filter_map(|machine| {
        let node = machine.node.as_ref().filter(|node| node.flavour != Flavour::Foreign)?;
        Some((node, machine.server.as_ref().filter(|server| server.is_calm && node.stated.is_some())?))
    });
    let calm_service = model.balanced().map(|(_, service)| service).find(|service| {
        service.is_calm && view.balancer_named(&service.default_name()).is_some_and(|own| is_on(id_of(own)))
    });
    let body = &write.body;
    let harms = match (write.path.rsplit('/').next(), calm_service) {
        (Some("delete_route"), _) => calm_machines.any(|(node, server)| {
            !server.has_predecessor
                && body["destination"] == pod_range(node.range)
                && body["gateway"] == server.private_ip
        }),
        (Some("delete_service"), Some(service)) => {
            service.wish.ports.iter().any(|&port| body["listen_port"] == port)
        }
        (Some("remove_target"), Some(service)) => {
            !service.wish.pool_only && calm_machines.any(|(_, server)| body["server"]["id"] == server.id)
        }
        _ => false,
    };
    ensure!(!harms, "live route, listener or target removed", "{write:?}");
    Ok(())
}
