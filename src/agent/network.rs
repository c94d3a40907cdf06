//! What the host needs in order to answer for an address.
//!
//! No address is put on an interface, so nothing takes one as its source or as the Node's IP.
//!
//! - A Service's gets a proxy neighbour entry on the public interface, and a route to a device that
//!   leads nowhere. The kernel then answers ARP, and drops whatever kube-proxy does not forward.
//! - The API endpoint gets a local route, so that the host's own ports answer.

use std::{
    collections::BTreeSet,
    fs, io,
    net::{IpAddr, Ipv4Addr},
};

use super::{
    Addresses,
    kernel::{Entry, Error, Kernel, Tables},
};
use crate::model::Family;

const PROXY_NDP: &str = "/proc/sys/net/ipv6/conf/all/proxy_ndp";

/// `None` leaves what the host has.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub services: Addresses,
    pub endpoint: Option<BTreeSet<Ipv4Addr>>,
}

pub struct Outcome {
    /// The Services' addresses that work.
    pub held: BTreeSet<IpAddr>,
    pub trouble: Option<String>,
    /// Nothing of ours is left.
    pub is_idle: bool,
}

pub struct Network(Kernel);

impl Network {
    pub fn open() -> io::Result<Self> {
        Kernel::open().map(Self)
    }

    pub async fn converge(&self, wanted: &Wanted) -> Result<Outcome, Error> {
        let tables = self.0.read().await?;
        let services = wanted
            .services
            .clone()
            .unwrap_or_else(|| tables.sunk().collect());
        let endpoint = wanted
            .endpoint
            .clone()
            .unwrap_or_else(|| tables.local().collect());
        let mut troubles = Vec::new();
        let mut entries: BTreeSet<Entry> = endpoint.iter().copied().map(Entry::Local).collect();
        let mut held = BTreeSet::new();
        for &address in &services {
            match public_interface(&tables, Family::of(address)) {
                Ok(interface) => {
                    entries.extend([Entry::Sink(address), Entry::Proxy(address, interface)]);
                    held.insert(address);
                }
                Err(cause) => troubles.push(cause),
            }
        }
        for &entry in entries.difference(&tables.own) {
            if let Err(error) = self.0.add(entry).await {
                held.remove(&entry.address());
                troubles.push(format!("cannot hold {}: {error}", entry.address()));
            }
        }
        for &entry in tables.own.difference(&entries) {
            if let Err(error) = self.0.remove(entry).await {
                troubles.push(format!("cannot let go of {}: {error}", entry.address()));
            }
        }
        if services.is_empty() {
            self.0.remove_sink().await?;
        }
        if held.iter().any(IpAddr::is_ipv6) {
            troubles.extend(answer_ndp().err());
        }
        if !endpoint.is_empty() && !matches!(setting("ipv4/conf/all/arp_ignore").as_str(), "" | "0")
        {
            troubles.push(
                "the gateway gets no answer for the API endpoint. Set net.ipv4.conf.all.arp_ignore \
                 to 0, which kube-proxy's strictARP changes"
                    .into(),
            );
        }
        Ok(Outcome {
            held,
            trouble: troubles.into_iter().next(),
            is_idle: services.is_empty() && endpoint.is_empty(),
        })
    }
}

fn public_interface(tables: &Tables, family: Family) -> Result<u32, String> {
    let forwarding = format!("{}/conf/all/forwarding", family.key());
    if setting(&forwarding) == "0" {
        return Err(format!("set net.{} to 1", forwarding.replace('/', ".")));
    }
    let interface = tables.default_interface(family);
    interface.ok_or_else(|| format!("the host has no default route for {family}"))
}

/// It matters only if Hetzner's gateway asks for each address of a /64, which is not known.
fn answer_ndp() -> Result<(), String> {
    if fs::read_to_string(PROXY_NDP).is_ok_and(|value| value.trim() == "1") {
        return Ok(());
    }
    fs::write(PROXY_NDP, "1").map_err(|error| {
        format!("IPv6 may not arrive. Set net.ipv6.conf.all.proxy_ndp to 1, which the agent cannot: {error}")
    })
}

/// Empty if it cannot be read.
fn setting(path: &str) -> String {
    let text = fs::read_to_string(format!("/proc/sys/net/{path}"));
    text.unwrap_or_default().trim().into()
}
