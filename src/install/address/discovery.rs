//! Finds this host's private address and interface, from the metadata service and the kernel.

use std::{
    net::{IpAddr, Ipv6Addr},
    time::{Duration, Instant},
};

use super::interfaces::{self, Interface};
use crate::{
    clients::hetzner::metadata::{self, Attachment, Wiring},
    config::Settings,
    install::{Error, host::Host, report},
    text,
};

const PAUSE: Duration = Duration::from_secs(1);

pub struct Discovery<'a> {
    pub host: &'a Host,
    pub settings: &'a Settings,
    /// By name or ID. Without it, a server's only network serves.
    pub network: Option<&'a str>,
    pub patience: Duration,
}

pub enum Found {
    Attached(Private),
    /// Not a Cloud server, or an image.
    NoMetadata,
    NoNetwork,
    /// No network was named, and this is why none could be chosen.
    Undecided(Doubt),
}

#[derive(Debug, thiserror::Error)]
pub enum Doubt {
    #[error("the metadata service does not answer")]
    NoAnswer,

    #[error("this server is in {names}")]
    SeveralNetworks { names: String },
}

pub struct Private {
    pub ip: IpAddr,
    pub public_ipv6: Option<Ipv6Addr>,
    pub mac_address: String,
    pub interface: Option<Interface>,
}

impl Discovery<'_> {
    /// At first boot the network may be attached, and its interface set up, after cloud-init
    /// starts.
    pub fn wait(&self) -> Result<Found, Error> {
        let started = Instant::now();
        let mut has_said_so = false;
        loop {
            let found = self.look();
            let Some(awaited) = awaited(&found) else {
                return found;
            };
            if started.elapsed() >= self.patience {
                return found;
            }
            if !has_said_so {
                report(format_args!(
                    "waiting up to {} s: {awaited}",
                    self.patience.as_secs()
                ));
                has_said_so = true;
            }
            std::thread::sleep(PAUSE);
        }
    }

    pub fn look(&self) -> Result<Found, Error> {
        let wiring = match (self.ask(), self.network) {
            (Ok(Some(wiring)), _) => wiring,
            (Ok(None), _) => return Ok(Found::NoMetadata),
            (Err(error), Some(_)) => return Err(error),
            (Err(_), None) => return Ok(Found::Undecided(Doubt::NoAnswer)),
        };
        let attachments = &wiring.attachments;
        let attachment = match (self.network, &attachments[..]) {
            (Some(network), _) => named(network, attachments)?,
            (None, []) => return Ok(Found::NoNetwork),
            (None, [only]) => only,
            (None, several) => {
                let names = names(several);
                return Ok(Found::Undecided(Doubt::SeveralNetworks { names }));
            }
        };
        Ok(Found::Attached(Private {
            ip: attachment.ip.into(),
            public_ipv6: wiring.public_ipv6,
            mac_address: attachment.mac_address.clone(),
            interface: interfaces::with_mac(self.host, &attachment.mac_address)?,
        }))
    }

    fn ask(&self) -> Result<Option<Wiring>, Error> {
        // The machine that builds an image is not the one that will boot it.
        if !self.host.is_live() && self.settings.metadata_endpoint.is_none() {
            return Ok(None);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::NoMetadata(error.into()))?;
        let wiring = runtime.block_on(metadata::read_wiring(self.settings));
        runtime.shutdown_background();
        wiring.map_err(|error| Error::NoMetadata(error.into()))
    }
}

/// What may yet come right by itself.
fn awaited(found: &Result<Found, Error>) -> Option<String> {
    match found {
        Ok(Found::Attached(private)) => match &private.interface {
            None => Some(format!("{} has no interface", private.ip)),
            Some(interface) if interface.is_down => Some(format!("{} is down", interface.name)),
            Some(_) => None,
        },
        Err(error @ (Error::NotAttached { .. } | Error::NoMetadata(_))) => Some(error.to_string()),
        _ => None,
    }
}

fn named<'a>(network: &str, attachments: &'a [Attachment]) -> Result<&'a Attachment, Error> {
    let network = text::clean(network);
    let by_id = attachments
        .iter()
        .find(|attachment| attachment.network_id.to_string() == network);
    let by_name = attachments
        .iter()
        .find(|attachment| attachment.network_name == network);
    let missing = || Error::NotAttached {
        network: text::quoted(network),
        attached: names(attachments),
    };
    by_id.or(by_name).ok_or_else(missing)
}

fn names(attachments: &[Attachment]) -> String {
    if attachments.is_empty() {
        return "none".into();
    }
    text::join(
        attachments
            .iter()
            .map(|it| format!("{} (ID {})", text::quoted(&it.network_name), it.network_id)),
    )
}
