//! Carries out what happens to Services.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    Kind, Stage,
    history::{Change, Home, SERVICES, ServiceEvent, Wish},
    model::{Kept, Model, Service},
    scenery::{OTHER_CLUSTERS, SHARED, TERRAFORM},
    view::{View, key_of, list, text},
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
        (ServiceEvent::Apply(wish), Some(_)) => update(stage, model, view, slot, wish.clone()).await,
        (ServiceEvent::Apply(wish), None) if view.service(key).is_none() => {
            create(stage, model, slot, wish.clone()).await;
        }
        (ServiceEvent::Change(change), Some(service)) => {
            let wish = changed(service.wish.clone(), change);
            update(stage, model, view, slot, wish).await;
        }
        (ServiceEvent::Delete, Some(_)) => {
            leave(model, view, slot, false);
            model.services[slot] = None;
            stage.delete(Kind::Service, key).await;
        }
        (ServiceEvent::Force(namesake), Some(_)) => {
            leave(model, view, slot, true);
            model.services[slot] = None;
            stage.delete(Kind::Service, key).await;
            stage.patch(Kind::Service, key, json!({"metadata": {"finalizers": null}})).await;
            if let Some(wish) = namesake {
                create(stage, model, slot, wish.clone()).await;
            }
        }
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
    }
    wish
}

async fn create(stage: &mut impl Stage, model: &mut Model, slot: usize, wish: Wish) {
    let mut service = Service {
        uid: String::new(),
        created: String::new(),
        wish,
        node_ports: BTreeMap::new(),
        balancer: reclaim(model, slot),
        is_calm: true,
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
    let Some(mut service) = model.services[slot].take() else { return };
    if service.wish.cluster_ip && !wish.cluster_ip {
        service.balancer = reclaim(model, slot);
    }
    // hccmd may not have let it go yet, and then acts on the newer wish.
    if service.wish.cluster_ip && !wish.retain {
        model.kept.remove(&slot);
        service.balancer = None;
    }
    (service.wish, service.is_calm) = (wish, false);
    let (patch, leaves) = (manifest(model.homes[slot], slot, &service), service.wish.cluster_ip);
    model.services[slot] = Some(service);
    if leaves {
        leave(model, view, slot, false);
    }
    stage.patch(Kind::Service, SERVICES[slot], patch).await;
    let object = stage.list(Kind::Service).await.into_iter().find(|one| key_of(one) == SERVICES[slot]);
    model.services[slot]
        .iter_mut()
        .zip(&object)
        .for_each(|(service, object)| learn_node_ports(service, object));
}

fn reclaim(model: &mut Model, slot: usize) -> Option<u64> {
    model.kept.remove(&slot).filter(|kept| kept.is_retained).map(|kept| kept.balancer)
}

/// Notes what may and must outlive a Service that stops wanting its load balancer.
fn leave(model: &mut Model, view: &View, slot: usize, by_force: bool) {
    let (home, Some(service)) = (model.homes[slot], &mut model.services[slot]) else { return };
    let balancer = service.balancer.take();
    if !service.wish.retain && !by_force {
        return;
    }
    let name = if home == Home::Shared { SHARED.into() } else { service.default_name() };
    model.keepable.insert((name, slot));
    // One that was kept before still bears the name that it got for an earlier Service.
    let reclaimed = balancer.and_then(|id| view.balancer(id)).filter(|_| home == Home::Own);
    model.keepable.extend(reclaimed.map(|balancer| (text(&balancer["name"]).into(), slot)));
    // Force is a race: hccmd may act on the deletion before the finalizer goes, or never see it.
    let must_stay = service.wish.retain && (!by_force || home == Home::Own);
    if let Some(balancer) = balancer.filter(|_| must_stay) {
        model.kept.insert(slot, Kept { balancer, is_retained: !by_force });
    }
}

fn learn_node_ports(service: &mut Service, object: &Value) {
    let number = |value: &Value| u16::try_from(value.as_u64()?).ok().filter(|&number| number != 0);
    let pair = |port: &Value| Some((number(&port["port"])?, number(&port["nodePort"])?));
    service.node_ports = list(&object["spec"]["ports"]).iter().filter_map(pair).collect();
}

/// As a merge patch, it also removes what is no longer wished for.
fn manifest(home: Home, slot: usize, service: &Service) -> Value {
    let (wish, (namespace, name)) = (&service.wish, SERVICES[slot].split_once('/').unwrap_or_default());
    let balancer = match home {
        Home::Shared => Some(SHARED),
        Home::Terraform => Some(TERRAFORM),
        Home::OtherCluster => Some(OTHER_CLUSTERS),
        Home::Own | Home::OtherClass => None,
    };
    let annotations = json!({
        "load-balancer.hetzner.cloud/name": balancer,
        "load-balancer.hetzner.cloud/use-private-ip": wish.private.then_some("true"),
        "load-balancer.hetzner.cloud/node-selector": wish.pool_only.then_some("pool=true"),
        "load-balancer.hetzner.cloud/health-check-retries": wish.invalid.then_some("often"),
        "load-balancer.hetzner.cloud/certificate-type": wish.domain.map(|_| "managed"),
        "load-balancer.hetzner.cloud/http-managed-certificate-domains": wish.domain,
        "hccmd/port.443.protocol": wish.domain.map(|_| "https"),
        "hccmd/retain": wish.retain.then_some("true"),
        "hccmd/share-with": balancer.map(|_| "*"),
    });
    let port = |port: &u16| {
        let node_port = service.node_ports.get(port).filter(|_| !wish.cluster_ip).unwrap_or(&0);
        json!({"name": format!("p{port}"), "protocol": "TCP", "port": port, "nodePort": node_port})
    };
    json!({
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "spec": {
            "type": if wish.cluster_ip { "ClusterIP" } else { "LoadBalancer" },
            "loadBalancerClass": (home == Home::OtherClass && !wish.cluster_ip).then_some("example.com/other"),
            "ports": wish.ports.iter().map(port).collect::<Vec<Value>>(),
        },
    })
}
