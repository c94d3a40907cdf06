//! What the metadata service says about this host.

use std::{fs, time::Duration};

use reqwest::ClientBuilder;
use serde::Deserialize;
use tracing::debug;

use super::{
    Error, http,
    model::{NetworkId, ServerId},
};
use crate::config::{
    Settings,
    value::{Keyword, Value},
};

const DEFAULT_ENDPOINT: &str = "http://169.254.169.254";
const PATH: &str = "/hetzner/v1/metadata";
/// It is link-local: it answers at once or not at all.
const TIMEOUT: Duration = Duration::from_secs(2);

/// Empty where the host reveals nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub location: Option<String>,
    pub networks: Vec<NetworkId>,
    pub name: String,
    pub server: Option<ServerId>,
}

pub async fn read(settings: &Settings) -> Host {
    let vendor = || fs::read_to_string("/sys/class/dmi/id/sys_vendor").unwrap_or_default();
    let Some(base_url) = endpoint(settings, vendor) else { return Host::default() };
    let text = async |key: &str| {
        let request =
            http::client(base_url, TIMEOUT, ClientBuilder::no_proxy)?.get(format!("{base_url}{PATH}/{key}"));
        Ok(String::from_utf8_lossy(&http::send(request).await?.checked()?.body).into_owned())
    };
    let or_empty = |text: Result<String, Error>| {
        text.inspect_err(|error| debug!(%error, "no metadata")).unwrap_or_default()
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
    let location = zone.trim().split_once('-').and_then(|(location, _)| Keyword::read(location));
    let interfaces: Vec<Interface> = serde_saphyr::from_str(networks).unwrap_or_default();
    Host {
        location: location.map(|name| name.0).filter(|name| !name.is_empty()),
        networks: interfaces.into_iter().map(|interface| interface.network_id).collect(),
        ..Host::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_address_is_only_for_hetzners_machines() {
        let settings = Settings::default();
        assert_eq!(endpoint(&settings, || "Hetzner\n".into()), Some(DEFAULT_ENDPOINT));
        assert_eq!(endpoint(&settings, || "QEMU\n".into()), None);
    }

    #[test]
    fn reads_location_and_networks_and_shrugs_at_anything_else() {
        let host = parse("hel1-dc2\n", "- ip: 10.0.0.2\n  network_id: 7\n  alias_ips: []\n");
        assert_eq!(
            host,
            Host { location: Some("hel1".into()), networks: vec![NetworkId(7)], ..Host::default() }
        );
        assert_eq!(parse("<html lang=en-US>", "<html>"), Host::default());
    }
}
