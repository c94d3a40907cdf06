//! Finds this host's private address and interface, from the metadata service and the kernel.

use std::{
    net::{IpAddr, Ipv6Addr},
    path::Path,
    time::{Duration, Instant},
};

use nix::ifaddrs::getifaddrs;

use crate::{
    clients::hetzner::metadata::{self, Attachment, Wiring},
    config::Settings,
    install::{Error, host::Host, report},
    text,
};

const INTERFACES: &str = "/sys/class/net";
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
    Undecided(String),
}

pub struct Private {
    pub ip: IpAddr,
    pub public_ipv6: Option<Ipv6Addr>,
    pub mac_address: String,
    pub interface: Option<Interface>,
}

pub struct Interface {
    pub name: String,
    pub is_down: bool,
}

impl Discovery<'_> {
    /// At first boot the network may be attached, and its interface set up, after cloud-init starts.
    pub fn wait(&self) -> Result<Found, Error> {
        let started = Instant::now();
        let mut has_said_so = false;
        loop {
            let found = self.look();
            let awaited = match &found {
                Ok(Found::Attached(Private {
                    interface: None,
                    ip,
                    ..
                })) => format!("{ip} has no interface"),
                Ok(Found::Attached(Private {
                    interface: Some(interface),
                    ..
                })) if interface.is_down => {
                    format!("{} is down", interface.name)
                }
                Err(error @ (Error::NotAttached { .. } | Error::NoMetadata(_))) => {
                    error.to_string()
                }
                _ => return found,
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
            (Err(_), None) => {
                return Ok(Found::Undecided(
                    "the metadata service does not answer".into(),
                ));
            }
        };
        let attachments = &wiring.attachments;
        let attachment = match (self.network, &attachments[..]) {
            (Some(network), _) => named(network, attachments)?,
            (None, []) => return Ok(Found::NoNetwork),
            (None, [only]) => only,
            (None, several) => {
                return Ok(Found::Undecided(format!(
                    "this server is in {}",
                    names(several)
                )));
            }
        };
        Ok(Found::Attached(Private {
            ip: attachment.ip.into(),
            public_ipv6: wiring.public_ipv6,
            mac_address: attachment.mac_address.clone(),
            interface: interface_with_mac(self.host, &attachment.mac_address)?,
        }))
    }

    fn ask(&self) -> Result<Option<Wiring>, Error> {
        // The machine that builds an image is not the one that will boot it.
        if !self.host.is_live() && self.settings.metadata_endpoint.is_none() {
            return Ok(None);
        }
        let runtime =
            crate::runtime::build().map_err(|error| Error::NoMetadata(error.to_string()))?;
        let wiring = runtime.block_on(metadata::read_wiring(self.settings));
        runtime.shutdown_background();
        wiring.map_err(|error| Error::NoMetadata(error.to_string()))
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

fn interface_with_mac(host: &Host, mac_address: &str) -> Result<Option<Interface>, Error> {
    // An interface may vanish meanwhile, and not every entry is one.
    let attribute = |path: &Path, name| {
        host.read_text(path.join(name))
            .ok()
            .flatten()
            .unwrap_or_default()
    };
    let mut paths = host.list(Path::new(INTERFACES))?;
    paths.retain(|path| {
        attribute(path, "address")
            .trim()
            .eq_ignore_ascii_case(mac_address)
    });
    // A VLAN shares the address of the card that it is on.
    let card = paths.iter().find(|path| host.has(path.join("device")));
    Ok(card.or(paths.first()).map(|path| Interface {
        name: path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        is_down: attribute(path, "operstate").trim() == "down",
    }))
}

pub fn has_interface(host: &Host, name: &str) -> bool {
    host.has(Path::new(INTERFACES).join(name))
}

/// The interface of the running system that holds an address.
pub fn interface_holding(ip: IpAddr) -> Option<String> {
    let holder = getifaddrs().ok()?.find(|entry| {
        let Some(address) = entry.address else {
            return false;
        };
        let ipv4 = address
            .as_sockaddr_in()
            .map(|address| IpAddr::from(address.ip()));
        let ipv6 = address
            .as_sockaddr_in6()
            .map(|address| IpAddr::from(address.ip()));
        ipv4.or(ipv6) == Some(ip)
    });
    holder.map(|entry| entry.interface_name)
}
