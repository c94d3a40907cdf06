//! Carries out what happens to Services.

use serde_json::{Value, json};

use crate::{
    Kind, Stage,
    history::{Change, Exposure, Home, SERVICES, ServiceEvent, Wish},
    model::{Kept, Model, Service},
    scenery::SHARED,
    view::{SERVICE_UID, View, id_of, key_of, list, text},
};

pub async fn apply(
    stage: &mut impl Stage,
    model: &mut Model,
    view: &View,
    slot: usize,
    event: &ServiceEvent,
) {
    let key = SERVICES[slot];
    match (event, &model.services[slot]) {
        (ServiceEvent::Apply(wish), Some(_)) => {
            update(stage, model, view, slot, wish.clone()).await
        }
        (ServiceEvent::Apply(wish), None) if view.service(key).is_none() => {
            create(stage, model, slot, wish.clone()).await;
        }
        (ServiceEvent::Change(change), Some(service)) => {
            let wish = changed(service.wish.clone(), change);
            update(stage, model, view, slot, wish).await;
        }
        (ServiceEvent::Delete, Some(_)) => {
            leave(model, view, slot, false);
            model
                .deleted
                .extend(model.services[slot].take().map(|service| (slot, service)));
            stage.delete(Kind::Service, key).await;
        }
        (ServiceEvent::Force(namesake), Some(_)) => {
            leave(model, view, slot, true);
            model.services[slot] = None;
            stage.delete(Kind::Service, key).await;
            stage
                .patch(
                    Kind::Service,
                    key,
                    json!({"metadata": {"finalizers": null}}),
                )
                .await;
            if let Some(wish) = namesake {
                create(stage, model, slot, wish.clone()).await;
            }
        }
        (ServiceEvent::ToggleName, Some(_)) => toggle_name(stage, model, view, slot).await,
        _ => {}
    }
}

fn changed(mut wish: Wish, change: &Change) -> Wish {
    match change {
        Change::Ports(ports) => wish.ports.clone_from(ports),
        Change::Domain(domain) => wish.domain = *domain,
        Change::ToggleType => wish.cluster_ip ^= true,
        Change::ToggleRetain => wish.retain ^= true,
        Change::TogglePrivate => wish.private ^= true,
        Change::ToggleSelector => wish.pool_only ^= true,
        Change::ToggleInvalid => wish.invalid ^= true,
        Change::Expose(exposure) => wish.exposure = *exposure,
        Change::ToggleLocal => wish.local ^= true,
        Change::ToggleZeroDowntime => wish.zero_downtime ^= true,
    }
    wish
}

pub async fn create(stage: &mut impl Stage, model: &mut Model, slot: usize, wish: Wish) {
    model
        .asked_ports
        .extend(wish.ports.iter().map(|&port| (port, slot)));
    let sealed = wish.ports.iter().copied().collect();
    let mut service = Service {
        wish,
        sealed,
        balancer: reclaim(model, slot),
        is_calm: true,
        ..Service::default()
    };
    let mut object = manifest(model.homes[slot], slot, &service);
    if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
        annotations.retain(|_, value| !value.is_null());
    }
    let object = stage.create(Kind::Service, object).await;
    let metadata = &object["metadata"];
    learn_node_ports(&mut service, &object);
    service.uid = text(&metadata["uid"]).into();
    service.created = text(&metadata["creationTimestamp"]).into();
    model.services[slot] = Some(service);
}

async fn update(stage: &mut impl Stage, model: &mut Model, view: &View, slot: usize, wish: Wish) {
    let Some(mut service) = model.services[slot].take() else {
        return;
    };
    if service.wish.cluster_ip && !wish.cluster_ip {
        service.balancer = reclaim(model, slot);
    }
    // hccmd may not have let it go yet, and then acts on the newer wish.
    if service.wish.cluster_ip && !wish.retain {
        model.kept.remove(&slot);
        service.balancer = None;
    }
    model
        .asked_ports
        .extend(wish.ports.iter().map(|&port| (port, slot)));
    let is_as_closed =
        wish.exposure == service.wish.exposure || service.wish.exposure == Exposure::Restricted;
    // A helper may keep its NodePort for a port that has come back.
    let is_new = |port: &u16| !service.node_ports.contains_key(port) && !model.has_pods;
    let is_sealed = |port: &u16| is_new(port) || is_as_closed && service.sealed.contains(port);
    service.sealed = wish.ports.iter().copied().filter(is_sealed).collect();
    service.wish = wish;
    service.is_calm = false;
    let patch = manifest(model.homes[slot], slot, &service);
    let leaves = service.wish.cluster_ip;
    model.services[slot] = Some(service);
    if leaves {
        leave(model, view, slot, false);
    }
    stage.patch(Kind::Service, SERVICES[slot], patch).await;
    let object = stage
        .list(Kind::Service)
        .await
        .into_iter()
        .find(|one| key_of(one) == SERVICES[slot]);
    model.services[slot]
        .iter_mut()
        .zip(&object)
        .for_each(|(service, object)| learn_node_ports(service, object));
}

/// An owner renames its load balancer. An adopter moves, and so does a guest.
async fn toggle_name(stage: &mut impl Stage, model: &mut Model, view: &View, slot: usize) {
    let home = model.homes[slot];
    let Some(object) = view.service(SERVICES[slot]) else {
        return;
    };
    let former = home.name().and_then(|name| view.balancer_named(name));
    let former = former.filter(|balancer| view.ports_served(balancer, object).next().is_some());
    let is_guest = former.is_some_and(|balancer| {
        let owner = &balancer["labels"][SERVICE_UID];
        model
            .balanced()
            .any(|(other, service)| other != slot && *owner == service.uid)
    });
    let Some(service) = &mut model.services[slot] else {
        return;
    };
    let is_served_at_home = former.is_some() && !service.wish.cluster_ip;
    if is_served_at_home && (home.is_adopted() || is_guest) {
        service.moved_from = former.map(id_of);
        service.balancer = None;
    } else if home != Home::Own {
        return;
    }
    service.is_renamed ^= true;
    service.has_been_renamed = true;
    stage
        .patch(Kind::Service, SERVICES[slot], manifest(home, slot, service))
        .await;
}

/// After a restore of etcd, the slot holds what it held at the backup.
pub fn go_back(model: &mut Model, view: &View, slot: usize, mut restored: Option<Service>) {
    let current = model.services[slot].clone();
    // A deletion that hccmd has not finished is cut short, as by force.
    let stored = view.service(SERVICES[slot]);
    let is_unfinished =
        |deleted: &Service| stored.is_some_and(|object| object["metadata"]["uid"] == deleted.uid);
    if let Some(deleted) = model.deleted.remove(&slot).filter(is_unfinished) {
        model.services[slot] = Some(deleted);
    }
    let is_same = |now: &Service| restored.as_ref().is_some_and(|then| then.uid == now.uid);
    let survivor = current.as_ref().filter(|now| is_same(now));
    // To hccmd, a Service that is no longer there was removed by force, and one that is back may
    // have left.
    let owed = survivor.and_then(|now| now.balancer);
    let stays_served =
        owed.is_some() && restored.as_ref().is_some_and(|then| then.balancer == owed);
    if !stays_served {
        leave(model, view, slot, true);
        model.kept.remove(&slot);
    }
    if let Some(then) = &mut restored {
        then.is_calm = false;
        then.balancer = if stays_served { owed } else { None };
        then.may_show_former_address = !stays_served;
        then.has_been_renamed |= survivor.is_none_or(|now| now.has_been_renamed);
        then.moved_from = then.moved_from.or(survivor.and_then(|now| now.moved_from));
        let is_as_closed = survivor.is_some_and(|now| now.wish.exposure == then.wish.exposure);
        then.sealed
            .retain(|port| is_as_closed && survivor.is_some_and(|now| now.sealed.contains(port)));
    }
    model.services[slot] = restored;
}

fn reclaim(model: &mut Model, slot: usize) -> Option<u64> {
    model
        .kept
        .remove(&slot)
        .filter(|kept| kept.is_retained)
        .map(|kept| kept.balancer)
}

/// Notes what may and must outlive a Service that stops wanting its load balancer.
fn leave(model: &mut Model, view: &View, slot: usize, by_force: bool) {
    let home = model.homes[slot];
    let Some(service) = &mut model.services[slot] else {
        return;
    };
    let balancer = service.balancer.take();
    if !service.wish.retain && !by_force {
        return;
    }
    let name = if home == Home::Shared {
        SHARED.into()
    } else {
        service.default_name()
    };
    model.keepable.insert((name, slot));
    if service.has_been_renamed {
        model.keepable.insert((service.new_name(), slot));
    }
    // One that was kept before still bears the name that it got for an earlier Service.
    let is_its_own = home == Home::Own;
    if is_its_own && let Some(reclaimed) = balancer.and_then(|id| view.balancer(id)) {
        model
            .keepable
            .insert((text(&reclaimed["name"]).into(), slot));
    }
    // Force is a race: hccmd may act on the deletion before the finalizer goes, or never see it.
    let must_stay = service.wish.retain && (!by_force || is_its_own);
    if must_stay && let Some(balancer) = balancer {
        model.kept.insert(
            slot,
            Kept {
                balancer,
                is_retained: !by_force,
            },
        );
    }
}

fn learn_node_ports(service: &mut Service, object: &Value) {
    let number = |value: &Value| {
        u16::try_from(value.as_u64()?)
            .ok()
            .filter(|&number| number != 0)
    };
    let pair = |port: &Value| Some((number(&port["port"])?, number(&port["nodePort"])?));
    service.node_ports = list(&object["spec"]["ports"])
        .iter()
        .filter_map(pair)
        .collect();
}

/// As a merge patch, it also removes what is no longer wished for.
fn manifest(home: Home, slot: usize, service: &Service) -> Value {
    let wish = &service.wish;
    let (namespace, name) = SERVICES[slot].split_once('/').unwrap_or_default();
    let disables_public_network = match wish.exposure {
        Exposure::Private => Some("true"),
        Exposure::Public => Some("false"),
        Exposure::Unstated | Exposure::Restricted | Exposure::RangesIgnored => None,
    };
    let has_ranges = matches!(
        wish.exposure,
        Exposure::Restricted | Exposure::RangesIgnored
    ) && !wish.cluster_ip;
    let annotations = json!({
        "load-balancer.hetzner.cloud/name": service.asked_name(home),
        "load-balancer.hetzner.cloud/disable-public-network": disables_public_network,
        "load-balancer.hetzner.cloud/use-private-ip": wish.private.then_some("true"),
        "load-balancer.hetzner.cloud/node-selector": wish.pool_only.then_some("pool=true"),
        "load-balancer.hetzner.cloud/health-check-retries": wish.invalid.then_some("often"),
        "load-balancer.hetzner.cloud/certificate-type": wish.domain.map(|_| "managed"),
        "load-balancer.hetzner.cloud/http-managed-certificate-domains": wish.domain,
        "load-balancer.hetzner.cloud/location": wish.names_location.then_some("fsn1"),
        "hccmd/port.443.protocol": wish.domain.map(|_| "https"),
        "hccmd/retain": wish.retain.then_some("true"),
        "hccmd/share-with": home.name().map(|_| "*"),
        "hccmd/ignore-source-ranges": (wish.exposure == Exposure::RangesIgnored).then_some("true"),
        "hccmd/zero-downtime": wish.zero_downtime.then_some("true"),
    });
    let port = |port: &u16| {
        let has_node_ports = !wish.cluster_ip;
        let node_port = if has_node_ports {
            service.node_ports.get(port).unwrap_or(&0)
        } else {
            &0
        };
        json!({"name": format!("p{port}"), "protocol": "TCP", "port": port, "nodePort": node_port})
    };
    json!({
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "spec": {
            "type": if wish.cluster_ip { "ClusterIP" } else { "LoadBalancer" },
            "loadBalancerClass": (home == Home::OtherClass && !wish.cluster_ip).then_some("example.com/other"),
            "loadBalancerSourceRanges": has_ranges.then_some(["192.0.2.0/24"]),
            "externalTrafficPolicy": (!wish.cluster_ip).then_some(if wish.local { "Local" } else { "Cluster" }),
            "selector": {"app": name},
            "ports": wish.ports.iter().map(port).collect::<Vec<Value>>(),
        },
    })
}
