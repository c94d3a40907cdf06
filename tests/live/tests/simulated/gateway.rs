//! Stands in, on loopback, for Hetzner's gateway and for what the servers' user data configures.

use std::net::{IpAddr, Ipv4Addr};

use hetzner_simulator::{Behaviour, Simulator};
use tokio::net::TcpListener;

const ECHO_PORT: u16 = 30_080;

/// Each address that a script adds, with the interface that it goes on.
pub fn added_addresses(user_data: &str) -> Vec<(IpAddr, String)> {
    let lines = user_data.lines();
    let added = lines.filter_map(|line| line.strip_prefix("ip address add "));
    let parse = |rest: &str| {
        let words: Vec<&str> = rest.split(' ').collect();
        (words[0].parse().unwrap(), words[2].to_owned())
    };
    added.map(parse).collect()
}

pub fn on_loopback(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => {
            let [.., high, low, _, _, _, _, _, _, _, host] = address.octets();
            Ipv4Addr::new(127, 200 + host, high, low).into()
        }
    }
}

/// Echoes at `address` whenever its packets would arrive at a server that has it.
pub async fn serve(
    hetzner: &Simulator,
    behaviour: &Behaviour,
    address: IpAddr,
    user_data_of: impl Fn(u64) -> String,
) {
    let gateway_asks = match address {
        IpAddr::V4(_) => behaviour.gateway_asks_by_arp,
        IpAddr::V6(_) => behaviour.floating_ipv6_on_link,
    };
    let listener = TcpListener::bind((on_loopback(address), ECHO_PORT));
    let listener = listener.await.unwrap();
    loop {
        let (mut connection, client) = listener.accept().await.unwrap();
        let mut destinations = hetzner.destinations().into_iter();
        let Some((_, to)) = destinations.find(|(range, _)| range.contains(&address)) else {
            continue;
        };
        if behaviour.firewalls_filter_floating_ips
            && !hetzner.admits(to.server, client.ip(), "tcp", ECHO_PORT)
        {
            continue;
        }
        let arrives = |(held, interface): &(IpAddr, String)| {
            *held == address && (interface == "eth0" || !gateway_asks)
        };
        if added_addresses(&user_data_of(to.server))
            .iter()
            .any(arrives)
        {
            tokio::spawn(async move {
                let (mut from, mut back) = connection.split();
                let _ = tokio::io::copy(&mut from, &mut back).await;
            });
        }
    }
}
