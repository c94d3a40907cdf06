//! Where metrics and probes are served.

use std::{net::SocketAddr, time::Duration};

use futures::future::join_all;
use tokio::time::sleep;
use tracing::{info, warn};

use crate::{clients::hetzner::metadata, config::Settings, telemetry::server};

/// A server may be attached to its network only after it has booted.
const RETRY: Duration = Duration::from_secs(10);

pub async fn serve(settings: &Settings) {
    if !settings.metrics_enabled {
        return;
    }
    let address = settings.metrics_address;
    let privately = async {
        if settings.metrics_private && !address.ip().is_unspecified() {
            let mut others = private_addresses(settings).await;
            others.retain(|other| *other != address);
            join_all(others.into_iter().map(server::serve)).await;
        }
    };
    tokio::join!(server::serve(address), privately);
}

/// Waits until there is one. An interface's address may be public, so only Hetzner's word counts.
async fn private_addresses(settings: &Settings) -> Vec<SocketAddr> {
    let port = settings.metrics_address.port();
    let mut reported = None;
    loop {
        let cause = match metadata::read_wiring(settings).await {
            Ok(Some(wiring)) => {
                let ips = wiring.attachments.iter().map(|attachment| attachment.ip);
                let private = ips.filter(|ip| ip.is_private());
                let found: Vec<SocketAddr> = private.map(|ip| (ip, port).into()).collect();
                if !found.is_empty() {
                    info!("serving metrics on {found:?} too");
                    return found;
                }
                "this server is in no private network; attach it to one".into()
            }
            Ok(None) => {
                "this is no Cloud server; put its private address in metrics.address".into()
            }
            Err(error) => format!("the metadata service fails: {error}"),
        };
        if reported.as_ref() != Some(&cause) {
            warn!("metrics.private has no effect yet: {cause}");
            reported = Some(cause);
        }
        sleep(RETRY).await;
    }
}
