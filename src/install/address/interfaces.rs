//! This host's network interfaces, as the kernel shows them.

use std::{net::IpAddr, path::Path};

use nix::ifaddrs::getifaddrs;

use crate::install::{Error, host::Host};

const INTERFACES: &str = "/sys/class/net";

pub struct Interface {
    pub name: String,
    pub is_down: bool,
}

pub fn with_mac(host: &Host, mac_address: &str) -> Result<Option<Interface>, Error> {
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

pub fn exists(host: &Host, name: &str) -> bool {
    host.has(Path::new(INTERFACES).join(name))
}

/// The interface of the running system that holds an address.
pub fn holding(ip: IpAddr) -> Option<String> {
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
