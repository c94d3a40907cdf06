//! `hccmd inventory`: what hccmd or HCCM has made in a project, whose it is, and what it costs.

mod listing;
mod usage;

use std::collections::BTreeMap;

use self::{
    listing::{Cluster, Inventory, Item, ItemKind},
    usage::Usage,
};
use super::{Error, Progress, Survey, connect::open_cloud};
use crate::{
    Labels,
    clients::{fence::Fence, hetzner::Cloud},
    config::Config,
    model::hetzner::{Certificate, Firewall, FloatingIp, LoadBalancer, Pricing, PrimaryIp, labels},
};

/// `only` is a cluster's name.
pub async fn take(
    config: &Config,
    only: Option<&str>,
    progress: &Progress,
) -> Result<Inventory, Error> {
    progress.set("Reading the project");
    let cloud = open_cloud(config, Fence::default()).await?;
    let (balancers, floating_ips, certificates, firewalls) = tokio::try_join!(
        cloud.list::<LoadBalancer>(None),
        cloud.list::<FloatingIp>(None),
        cloud.list::<Certificate>(None),
        cloud.list::<Firewall>(None)
    )?;
    let mut notes = Vec::new();
    let pricing = cloud.pricing().await.unwrap_or_else(|error| {
        notes.push(format!("Prices are left out: {error}"));
        Pricing::default()
    });

    progress.set("Looking for a cluster");
    let usage = Survey::take(config).await.and_then(|one| Usage::of(&one));
    let usage = usage
        .inspect_err(|error| {
            notes.push(format!(
                "No cluster is at hand, so nothing is marked as unused: {error}"
            ));
        })
        .ok();

    progress.set("Reading addresses");
    let mut by_cluster = BTreeMap::<Option<String>, Vec<Item>>::new();
    let owner = |labels: &Labels| {
        let marks = [labels::CLUSTER, labels::SERVICE_UID, labels::API_ENDPOINT];
        let is_ours = marks.iter().any(|mark| labels.contains_key(*mark));
        let labelled = labels.get(labels::CLUSTER).cloned();
        let owner = labelled.or_else(|| usage.as_ref()?.owner(labels));
        let is_asked_for = only.is_none() || only == owner.as_deref();
        (is_ours && is_asked_for).then_some(owner)
    };
    let at_hand = |owner: &Option<String>| {
        let usage = usage.as_ref();
        usage.filter(|usage| Some(&usage.cluster) == owner.as_ref())
    };
    for balancer in &balancers.items {
        let Some(owner) = owner(&balancer.labels) else {
            continue;
        };
        let used_by = at_hand(&owner).map(|usage| usage.users_of(balancer));
        let items = by_cluster.entry(owner).or_default();
        items.push(Item {
            used_by: used_by.clone(),
            ..of_load_balancer(balancer, &pricing)
        });
        for ip in lasting_addresses(&cloud, balancer).await? {
            items.push(Item {
                used_by: used_by.clone(),
                ..of_primary_ip(&ip, &pricing)
            });
        }
    }
    for ip in &floating_ips.items {
        let Some(owner) = owner(&ip.labels) else {
            continue;
        };
        let used_by = if ip.labels.contains_key(labels::API_ENDPOINT) {
            Some(Vec::from_iter(
                ip.server.map(|_| "the Kubernetes API".into()),
            ))
        } else {
            at_hand(&owner).map(|usage| usage.users_of_floating_ip(ip))
        };
        by_cluster.entry(owner).or_default().push(Item {
            used_by,
            ..of_floating_ip(ip, &pricing)
        });
    }
    for certificate in &certificates.items {
        let Some(owner) = owner(&certificate.labels) else {
            continue;
        };
        let used_by = at_hand(&owner).map(|usage| usage.users_of_certificate(certificate));
        by_cluster.entry(owner).or_default().push(Item {
            used_by,
            ..of_certificate(certificate)
        });
    }
    for firewall in firewalls.items.iter().filter(|one| one.maker().is_some()) {
        if let Some(owner) = owner(&firewall.labels) {
            let item = Item::new(ItemKind::Firewall, firewall.id.0, &firewall.name);
            by_cluster.entry(owner).or_default().push(item);
        }
    }
    if let Some(usage) = &usage
        && only.is_none_or(|name| name == usage.cluster)
    {
        by_cluster.entry(Some(usage.cluster.clone())).or_default();
    }

    let clusters = by_cluster.into_iter().map(|(name, items)| {
        let routes = at_hand(&name).map(|usage| usage.leftover_routes.clone());
        Cluster::new(name, items, routes)
    });
    Ok(Inventory {
        clusters: clusters.collect(),
        currency: pricing.currency,
        notes,
    })
}

/// Its Primary IPs that outlive it, and so have a bill of their own.
pub async fn lasting_addresses(
    cloud: &Cloud,
    balancer: &LoadBalancer,
) -> Result<Vec<PrimaryIp>, Error> {
    let mut found = Vec::new();
    for id in balancer.ipv4.id.into_iter().chain(balancer.ipv6.id) {
        found.extend(cloud.find::<PrimaryIp>(id).await?);
    }
    found.retain(|ip| !ip.auto_delete);
    Ok(found)
}

fn of_load_balancer(balancer: &LoadBalancer, pricing: &Pricing) -> Item {
    let public = [balancer.ipv4.ip, balancer.ipv6.ip].into_iter().flatten();
    Item {
        addresses: public.map(|ip| ip.to_string()).collect(),
        kept_for: labels::stays_for(&balancer.labels),
        protected: balancer.protected,
        monthly_price: pricing.of_load_balancer(balancer),
        ..Item::new(ItemKind::LoadBalancer, balancer.id.0, &balancer.name)
    }
}

fn of_primary_ip(ip: &PrimaryIp, pricing: &Pricing) -> Item {
    Item {
        addresses: vec![ip.range.addr().to_string()],
        monthly_price: pricing.of_primary_ip(ip),
        ..Item::new(ItemKind::PrimaryIp, ip.id.0, &ip.name)
    }
}

fn of_floating_ip(ip: &FloatingIp, pricing: &Pricing) -> Item {
    Item {
        addresses: vec![ip.address().to_string()],
        kept_for: labels::retained_by(&ip.labels),
        protected: ip.protection.delete,
        monthly_price: pricing.of_floating_ip(ip),
        ..Item::new(ItemKind::FloatingIp, ip.id.0, &ip.name)
    }
}

fn of_certificate(certificate: &Certificate) -> Item {
    Item {
        addresses: certificate.domain_names.clone(),
        ..Item::new(ItemKind::Certificate, certificate.id.0, &certificate.name)
    }
}
