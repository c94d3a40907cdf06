//! Makes the endpoint's Floating IP, before there is a cluster.

use std::net::{IpAddr, Ipv4Addr};

use super::address::{Error, find_floating_ip, usable_ipv4};
use crate::{
    Labels,
    clients::hetzner::{Cloud, metadata},
    config::Settings,
    model::{
        Family,
        hetzner::{labels, write::Write},
    },
    text::has_token,
};

/// The endpoint's addresses, the public one first. A dry run makes nothing, and leaves that out.
pub async fn provide(
    cloud: &Cloud,
    settings: &Settings,
    tell: impl Fn(&str),
) -> Result<Vec<Ipv4Addr>, Error> {
    if !settings.keeps_api_endpoint() {
        return Err(Error::NotAskedFor);
    }
    let mut addresses = Vec::new();
    if let Some(name) = &settings.endpoint_floating_ip {
        addresses.extend(floating_ip(cloud, settings, &name.0, tell).await?);
    }
    addresses.extend(settings.endpoint_private_ip);
    Ok(addresses)
}

async fn floating_ip(
    cloud: &Cloud,
    settings: &Settings,
    name: &str,
    tell: impl Fn(&str),
) -> Result<Option<Ipv4Addr>, Error> {
    if let Some(found) = find_floating_ip(cloud, name).await? {
        return usable_ipv4(&found).map(Some);
    }
    let means_existing = name.parse::<i64>().is_ok() || name.parse::<IpAddr>().is_ok();
    if means_existing || has_token(name) {
        return Err(Error::NoSuchIp(name.into()));
    }
    let location = match &settings.service_defaults.location {
        Some(location) => location.0.clone(),
        None => metadata::read(settings)
            .await
            .location
            .ok_or(Error::NoLocation)?,
    };
    let mut labels = Labels::from([(labels::API_ENDPOINT.into(), "true".into())]);
    if let Some(cluster) = &settings.cluster_name {
        labels.insert(labels::CLUSTER.into(), cluster.0.clone());
    }
    let write = Write::CreateFloatingIp {
        name: name.into(),
        family: Family::V4,
        location,
        labels,
    };
    if settings.dry_run {
        tell(&format!("would {write}"));
        return Ok(None);
    }
    // The name is the lock: of hosts that ask at once, one is answered and all find the same.
    let written = cloud.write(&write).await;
    match (find_floating_ip(cloud, name).await?, written) {
        (Some(found), written) => {
            if written.is_ok() {
                tell(&format!("created {found}, which Hetzner bills"));
            }
            usable_ipv4(&found).map(Some)
        }
        (None, Err(error)) => Err(error.into()),
        (None, Ok(())) => Err(Error::NoSuchIp(name.into())),
    }
}
