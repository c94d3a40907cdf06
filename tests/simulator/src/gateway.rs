//! Sends the packets of each Floating and alias IP to its holder, as routes of the present network
//! namespace, and drops there what the firewalls would.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Behaviour, Simulator};

const PERIOD: Duration = Duration::from_millis(10);

/// Where the packets for a Floating or alias IP go now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Destination {
    pub server: u64,
    pub is_private: bool,
}

/// The gateway's ends of one server's cables.
pub struct Cables {
    pub public: String,
    pub private: String,
    /// The server's own, on its public interface.
    pub link_local: Ipv6Addr,
}

impl Simulator {
    /// One that is unassigned, blocked or between two servers has none.
    pub fn destinations(&self) -> BTreeMap<IpNet, Destination> {
        let project = &self.world().main;
        let mut all = BTreeMap::new();
        for ip in project.floating_ips.values().filter(|ip| !ip.blocked) {
            if let Some(server) = ip.delivered_to {
                let is_private = false;
                all.insert(ip.range, Destination { server, is_private });
            }
        }
        for (&server, found) in &project.servers {
            for attachment in &found.private_net {
                for &ip in &attachment.alias_ips {
                    if !project.arriving_aliases.contains(&(attachment.network, ip)) {
                        let is_private = true;
                        all.insert(IpAddr::V4(ip).into(), Destination { server, is_private });
                    }
                }
            }
        }
        all
    }

    /// Runs until `ip` or `nft` fails. Only for a namespace that the caller has made.
    pub async fn run_gateway(&self, cables: &BTreeMap<u64, Cables>) -> Result<()> {
        let mut routes = BTreeMap::<IpNet, String>::new();
        let mut filter = String::new();
        loop {
            let table = self.packet_filter(cables);
            if table != filter {
                // One transaction, and the first line lets the second pass if there was no table.
                let commands =
                    format!("table inet firewalls\ndelete table inet firewalls\n{table}");
                run("nft", "-f", &commands).await?;
                filter = table;
            }
            let wanted = self.gateway_routes(cables);
            let mut commands = String::new();
            for range in routes.keys().filter(|range| !wanted.contains_key(range)) {
                commands += &format!("route replace blackhole {range}\n");
            }
            for (range, hop) in &wanted {
                if routes.get(range) != Some(hop) {
                    // A cached answer would hide a server that gives none.
                    commands += &format!("neighbour flush to {range}\n");
                    commands += &format!("route replace {range} {hop}\n");
                }
            }
            if !commands.is_empty() {
                run("ip", "-batch", &commands).await?;
            }
            routes = wanted;
            tokio::time::sleep(PERIOD).await;
        }
    }

    fn gateway_routes(&self, cables: &BTreeMap<u64, Cables>) -> BTreeMap<IpNet, String> {
        let behaviour = self.world().options.behaviour.clone();
        let mut routes = BTreeMap::new();
        for (range, destination) in self.destinations() {
            if let Some(cables) = cables.get(&destination.server) {
                routes.insert(range, next_hop(range, destination, cables, &behaviour));
            }
        }
        routes
    }
}

/// A route without `via` makes the kernel ask for the address itself, by ARP or NDP.
fn next_hop(range: IpNet, to: Destination, cables: &Cables, behaviour: &Behaviour) -> String {
    let asks = match range {
        _ if to.is_private => return format!("dev {}", cables.private),
        IpNet::V4(_) => behaviour.gateway_asks_by_arp,
        IpNet::V6(_) => behaviour.floating_ipv6_on_link,
    };
    if asks {
        format!("dev {}", cables.public)
    } else {
        format!("via inet6 {} dev {}", cables.link_local, cables.public)
    }
}

/// `flag` makes the program read a file of commands.
async fn run(program: &str, flag: &str, commands: &str) -> Result<()> {
    let mut command = Command::new(program);
    let child = command.args([flag, "-"]).stdin(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {program}"))?;
    let mut input = child.stdin.take().context("no standard input")?;
    input.write_all(commands.as_bytes()).await?;
    drop(input);
    ensure!(
        child.wait().await?.success(),
        "{program} failed on:\n{commands}"
    );
    Ok(())
}
