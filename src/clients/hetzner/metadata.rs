//! The metadata service's client.

use std::{
    fs,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use ipnet::IpNet;
use reqwest::ClientBuilder;
use serde::Deserialize;
use tracing::debug;

use super::{Error, http};
use crate::{
    config::Settings,
    model::hetzner::{Host, NetworkId, ServerId},
    text::value::{Keyword, Value},
};

const DEFAULT_ENDPOINT: &str = "http://169.254.169.254";
const PATH: &str = "/hetzner/v1/metadata";
/// It is link-local: it answers at once or not at all.
const TIMEOUT: Duration = Duration::from_secs(2);

pub async fn read(settings: &Settings) -> Host {
    let Some(base_url) = endpoint(settings, vendor) else {
        return Host::default();
    };
    let text = async |key: &str| {
        let request = http::client(base_url, TIMEOUT, ClientBuilder::no_proxy)?
            .get(format!("{base_url}{PATH}/{key}"));
        Ok(String::from_utf8_lossy(&http::send(request).await?.checked()?.body).into_owned())
    };
    let or_empty = |text: Result<String, Error>| {
        text.inspect_err(|error| debug!(%error, "no metadata"))
            .unwrap_or_default()
    };
    let (zone, networks, name, id) = tokio::join!(
        text("availability-zone"),
        text("private-networks"),
        text("hostname"),
        text("instance-id")
    );
    Host {
        name: or_empty(name).trim().into(),
        server: or_empty(id).trim().parse().ok().map(ServerId),
        ..parse(&or_empty(zone), &or_empty(networks))
    }
}

fn vendor() -> String {
    fs::read_to_string("/sys/class/dmi/id/sys_vendor").unwrap_or_default()
}

/// On any other vendor's machine the default address is someone else's service.
fn endpoint(settings: &Settings, vendor: impl FnOnce() -> String) -> Option<&str> {
    match &settings.metadata_endpoint {
        Some(endpoint) => Some(endpoint.0.trim_end_matches(PATH)),
        None => (vendor().trim() == "Hetzner").then_some(DEFAULT_ENDPOINT),
    }
}

pub fn parse(zone: &str, networks: &str) -> Host {
    #[derive(Deserialize)]
    struct Interface {
        network_id: NetworkId,
    }
    let location = zone
        .trim()
        .split_once('-')
        .and_then(|(location, _)| Keyword::read(location));
    let interfaces: Vec<Interface> = serde_saphyr::from_str(networks).unwrap_or_default();
    Host {
        location: location.map(|name| name.0).filter(|name| !name.is_empty()),
        networks: interfaces
            .into_iter()
            .map(|interface| interface.network_id)
            .collect(),
        ..Host::default()
    }
}

/// How a Cloud server is connected, which the installer passes on to k3s.
pub struct Wiring {
    pub attachments: Vec<Attachment>,
    pub public_ipv6: Option<Ipv6Addr>,
}

#[derive(Deserialize)]
pub struct Attachment {
    pub ip: Ipv4Addr,
    pub mac_address: String,
    pub network_id: NetworkId,
    #[serde(default)]
    pub network_name: String,
}

/// `None` on another vendor's machine. Unlike `read`, it tells a failure from a server with no network.
pub async fn read_wiring(settings: &Settings) -> Result<Option<Wiring>, Error> {
    let Some(base_url) = endpoint(settings, vendor) else {
        return Ok(None);
    };
    let client = http::client(base_url, TIMEOUT, ClientBuilder::no_proxy)?;
    let get = async |key: &str| {
        http::send(client.get(format!("{base_url}{PATH}/{key}")))
            .await?
            .checked()
    };

    let networks = get("private-networks").await?;
    let attachments: Option<Vec<Attachment>> = serde_saphyr::from_slice(&networks.body)
        .map_err(|_| networks.unreadable("it is not a list of networks"))?;
    // Only a dual-stack cluster needs this, and reports its absence.
    let public_ipv6 = get("network-config")
        .await
        .ok()
        .and_then(|reply| public_ipv6(&reply.body));
    Ok(Some(Wiring {
        attachments: attachments.unwrap_or_default(),
        public_ipv6,
    }))
}

fn public_ipv6(network_config: &[u8]) -> Option<Ipv6Addr> {
    let document: serde_json::Value = serde_saphyr::from_slice(network_config).ok()?;
    let interfaces = document["config"].as_array()?;
    let mut subnets = interfaces
        .iter()
        .filter_map(|interface| interface["subnets"].as_array())
        .flatten();
    subnets.find_map(
        |subnet| match subnet["address"].as_str()?.parse::<IpNet>().ok()?.addr() {
            IpAddr::V6(ip) => Some(ip),
            IpAddr::V4(_) => None,
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_address_is_only_for_hetzners_machines() {
        let settings = Settings::default();
        assert_eq!(
            endpoint(&settings, || "Hetzner\n".into()),
            Some(DEFAULT_ENDPOINT)
        );
        assert_eq!(endpoint(&settings, || "QEMU\n".into()), None);
    }

    #[test]
    fn reads_location_and_networks_and_shrugs_at_anything_else() {
        let host = parse(
            "hel1-dc2\n",
            "- ip: 10.0.0.2\n  network_id: 7\n  alias_ips: []\n",
        );
        assert_eq!(
            host,
            Host {
                location: Some("hel1".into()),
                networks: vec![NetworkId(7)],
                ..Host::default()
            }
        );
        assert_eq!(parse("<html lang=en-US>", "<html>"), Host::default());
    }
}
