//! What must hold at every moment, faults or not.

mod privacy;
mod strangers;

use crate::{
    HetznerWrite, Project, Violation,
    history::{Exposure, Flavour, Home, SERVICES},
    model::{MAX_TARGETS, Machine, Model, Server, Service, node_name, pod_range},
    play::ensure,
    scenery::{SHARED, is_intact},
    view::{
        Target, View, has_finalizer, id_of, ingress, listen_port, network_unavailable,
        stated_server, text,
    },
};

/// Also takes note of what hccmd has committed itself to.
pub fn check(model: &mut Model, view: &View, writes: &[HetznerWrite]) -> Result<(), Violation> {
    for write in writes {
        ensure!(
            write.project == Project::Ours,
            "another project written",
            "{write:?}"
        );
    }
    privacy::check(model, view)?;
    strangers::check(model, view, writes)?;
    foreign_things_are_untouched(model, view)?;
    nodes_keep_their_servers(model, view)?;
    addresses_are_kept(model, view)?;
    note_who_waits(model, view);
    for write in writes {
        spares_the_living(model, view, write)?;
        spares_the_way_back(model, write)?;
    }
    Ok(())
}

fn foreign_things_are_untouched(model: &Model, view: &View) -> Result<(), Violation> {
    for original in model.scenery.balancers() {
        let now = view.balancer(id_of(original));
        ensure!(
            now.is_some_and(|now| is_intact(original, now)),
            "foreign load balancer changed",
            "{now:?}"
        );
    }
    for route in &model.foreign_routes {
        ensure!(
            view.routes.contains(route),
            "foreign route removed",
            "{route:?}"
        );
    }
    for (key, _) in SERVICES
        .iter()
        .zip(model.homes)
        .filter(|(_, home)| *home == Home::OtherClass)
    {
        let is_touched = view
            .service(key)
            .is_some_and(|one| has_finalizer(one) || !ingress(one).is_empty());
        ensure!(!is_touched, "other class's Service changed", "{key}");
    }
    Ok(())
}

fn nodes_keep_their_servers(model: &mut Model, view: &View) -> Result<(), Violation> {
    for (slot, machine) in model.machines.iter_mut().enumerate() {
        let name = node_name(slot);
        let namesakes = machine.namesakes().to_vec();
        let Some(node) = &mut machine.node else {
            continue;
        };
        let Some(object) = view.node(&name) else {
            ensure!(node.may_be_deleted, "live Node deleted", "{name}");
            if node
                .uid
                .take()
                .is_none_or(|uid| model.counted_deletions.insert(uid))
            {
                ensure!(
                    model.deletions_left != Some(0),
                    "too many Nodes deleted",
                    "{name}"
                );
                model.deletions_left = model.deletions_left.map(|left| left - 1);
            }
            machine.node = None;
            continue;
        };
        node.uid = object["metadata"]["uid"].as_str().map(str::to_owned);
        node.stated = stated_server(object);
        let is_its_own = node
            .stated
            .is_none_or(|id| node.asks() && namesakes.contains(&id));
        ensure!(
            is_its_own,
            "Node given the wrong server",
            "{name} has {:?}",
            node.stated
        );
        let is_routed = network_unavailable(object).is_some();
        ensure!(
            node.flavour != Flavour::Foreign || !is_routed,
            "foreign Node changed",
            "{object}"
        );
    }
    Ok(())
}

fn addresses_are_kept(model: &mut Model, view: &View) -> Result<(), Violation> {
    for (&slot, kept) in &model.kept {
        let key = SERVICES[slot];
        let id = kept.balancer;
        let Some(balancer) = view.balancer(id) else {
            return Err(Violation::new(
                "kept load balancer deleted",
                format!("{id}, kept for {key}"),
            ));
        };
        model
            .keepable
            .insert((text(&balancer["name"]).into(), slot));
    }
    for (slot, service) in model.services.iter_mut().enumerate() {
        let Some(service) = service else {
            continue;
        };
        let key = SERVICES[slot];
        if let Some(id) = service.balancer {
            ensure!(
                view.balancer(id).is_some(),
                "live load balancer deleted",
                "{id}, of {key}"
            );
        }
        // The address of one that has moved is judged at the end, and so is one that came from a
        // backup.
        if service.moved_from.is_some() || service.may_show_former_address {
            continue;
        }
        if let Some(balancer) = view
            .service(key)
            .and_then(|object| view.published_by(object))
        {
            let id = id_of(balancer);
            let owed = *service.balancer.get_or_insert(id);
            ensure!(
                id == owed,
                "Service lost its address",
                "{key} moved from {owed} to {id}"
            );
            model
                .keepable
                .remove(&(text(&balancer["name"]).into(), slot));
        }
    }
    Ok(())
}

/// A load balancer is kept for a Service that names it and is not allowed onto it.
fn note_who_waits(model: &mut Model, view: &View) {
    let is_kept = view
        .balancer_named(SHARED)
        .is_some_and(|shared| shared["labels"]["hccmd/namespace"].is_string());
    let waits = |&(slot, service): &(usize, &Service)| {
        let is_refused = is_kept || service.wish.invalid || service.is_closed(false);
        model.homes[slot] == Home::Shared && is_refused
    };
    let waiting: Vec<usize> = model
        .balanced()
        .filter(waits)
        .map(|(slot, _)| slot)
        .collect();
    model
        .keepable
        .extend(waiting.into_iter().map(|slot| (SHARED.into(), slot)));
}

/// hccmd may act on an old state, so this is about things that have been wanted in every state.
fn spares_the_living(model: &Model, view: &View, write: &HetznerWrite) -> Result<(), Violation> {
    ensure!(
        !is_on(write, id_of(&model.scenery.other_clusters)),
        "other cluster's load balancer written",
        "{write:?}"
    );

    let mut calm_machines = model.machines.iter().filter_map(|machine| {
        let node = machine
            .node
            .as_ref()
            .filter(|node| node.flavour != Flavour::Foreign)?;
        let server = machine
            .server
            .as_ref()
            .filter(|server| server.is_calm && node.stated.is_some())?;
        Some((machine, node, server))
    });
    let calm_service = model
        .balanced()
        .map(|(_, service)| service)
        .find(|service| {
            service.is_calm
                && view
                    .balancer_named(&service.default_name())
                    .is_some_and(|own| is_on(write, id_of(own)))
        });
    let body = &write.body;
    let harms = match (write.path.rsplit('/').next(), calm_service) {
        (Some("delete_route"), _) => calm_machines.any(|(machine, node, server)| {
            // An earlier server may have had its address and route.
            machine.servers_had.len() == 1
                && body["destination"] == pod_range(node.range)
                && body["gateway"] == server.private_ip
        }),
        (Some("delete_service"), Some(service)) => service
            .wish
            .ports
            .iter()
            .any(|&port| body["listen_port"] == port),
        (Some("remove_target"), Some(service)) => {
            let is_removed = |machine: &Machine, server: &Server| {
                body["server"]["id"] == server.id
                    || Target::of(body) == Some(machine.target(server, service.wish.private))
            };
            // Past the limit one Node makes room for another, and privacy changes the way to each.
            let may_choose = service.wish.pool_only
                || model.machines.len() > MAX_TARGETS
                || service.wish.exposure != Exposure::Unstated;
            !may_choose && calm_machines.any(|(machine, _, server)| is_removed(machine, server))
        }
        _ => false,
    };
    ensure!(
        !harms,
        "live route, listener or target removed",
        "{write:?}"
    );
    Ok(())
}

/// Until the grace of a move is over, the old listeners serve on.
fn spares_the_way_back(model: &Model, write: &HetznerWrite) -> Result<(), Violation> {
    if model.is_move_grace_over || !write.path.ends_with("/delete_service") {
        return Ok(());
    }
    let port = listen_port(&write.body);
    for (slot, service) in model.balanced().filter(|(_, service)| service.is_calm) {
        let is_contested = model
            .asked_ports
            .iter()
            .any(|&(asked, asker)| asked == port && asker != slot);
        let is_its_own = service.wish.ports.contains(&port) && !is_contested;
        let is_left_behind = service
            .moved_from
            .is_some_and(|former| is_on(write, former));
        ensure!(
            !(is_its_own && is_left_behind),
            "listener removed during a move",
            "{write:?}"
        );
    }
    Ok(())
}

fn is_on(write: &HetznerWrite, balancer: u64) -> bool {
    write
        .path
        .split('/')
        .take(3)
        .eq(["", "load_balancers", &balancer.to_string()])
}
