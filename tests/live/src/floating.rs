//! The Floating IPs that the probes share, and how the servers hold them.

use std::net::{IpAddr, Ipv6Addr};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::Api;
use crate::project::Offer;
use crate::scene::create;

pub struct FloatingIp {
    pub path: String,
    pub address: IpAddr,
}

/// A server answers ARP and NDP only for an address on its public interface. One on `lo` is
/// therefore reached only if the gateway does not ask.
pub struct FloatingIps {
    pub answered: FloatingIp,
    pub unanswered: FloatingIp,
    /// Its first address is answered for.
    pub range: FloatingIp,
    unanswered_in_range: IpAddr,
}

impl FloatingIps {
    pub async fn make(api: &Api, offer: &Offer) -> Result<Self> {
        let make = async |name: &str, family: &str| {
            let body = json!({"type": family, "home_location": offer.location});
            create(api, "floating_ip", name, body).await
        };
        let answered = make("answered", "ipv4").await?;
        let unanswered = make("unanswered", "ipv4").await?;
        let range = make("range", "ipv6").await?;
        let network: Ipv6Addr = address_text(&range)?.parse()?;
        let in_range = |host: u128| IpAddr::V6(Ipv6Addr::from_bits(network.to_bits() | host));
        Ok(Self {
            answered: FloatingIp::at(&answered, address_text(&answered)?.parse()?),
            unanswered: FloatingIp::at(&unanswered, address_text(&unanswered)?.parse()?),
            range: FloatingIp::at(&range, in_range(1)),
            unanswered_in_range: in_range(2),
        })
    }

    /// Shell lines for a server that is to hold only the address that moves.
    pub fn hold_moving(&self) -> String {
        format!("ip address add {} dev eth0\n", self.answered.address)
    }

    pub fn hold_all(&self) -> String {
        // A deprecated address is not taken as the source of the server's own connections.
        format!(
            "sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2\n{}\
             ip address add {} dev lo\n\
             ip address add {} dev eth0 preferred_lft 0\n\
             ip address add {} dev lo preferred_lft 0\n",
            self.hold_moving(),
            self.unanswered.address,
            self.range.address,
            self.unanswered_in_range
        )
    }

    /// What another server is to try, since the operator's machine may have no IPv6.
    pub fn watched(&self) -> String {
        format!("{} {}", self.range.address, self.unanswered_in_range)
    }
}

impl FloatingIp {
    fn at(made: &Value, address: IpAddr) -> Self {
        Self {
            path: format!("/floating_ips/{}", made["id"]),
            address,
        }
    }
}

fn address_text(made: &Value) -> Result<&str> {
    let text = made["ip"]
        .as_str()
        .context("a Floating IP has no address")?;
    Ok(text.trim_end_matches("/64"))
}
