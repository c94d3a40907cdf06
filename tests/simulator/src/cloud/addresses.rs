//! Public addresses, derived from ids. They lie in the benchmarking range 198.18.0.0/15 and the
//! documentation range 2001:db8::/32, which the internet does not route.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::Ipv6Net;

pub fn server_ipv4(id: u64) -> Ipv4Addr {
    ipv4(Ipv4Addr::new(198, 18, 0, 0), 256, id)
}

pub fn load_balancer_ipv4(id: u64) -> Ipv4Addr {
    ipv4(Ipv4Addr::new(198, 19, 0, 0), 128, id)
}

/// No load balancer has the same id.
pub fn floating_ipv4(id: u64) -> Ipv4Addr {
    load_balancer_ipv4(id)
}

pub fn floating_ipv6(id: u64) -> Ipv6Net {
    ipv6(0x4000, id)
}

pub fn on_loopback(ip: Ipv4Addr) -> Ipv4Addr {
    let [_, b, c, d] = ip.octets();
    Ipv4Addr::new(127, b, c, d)
}

pub fn robot_ipv4(number: u64) -> Ipv4Addr {
    ipv4(Ipv4Addr::new(198, 19, 128, 0), 128, number)
}

pub fn server_ipv6(id: u64) -> Ipv6Net {
    ipv6(0x1000, id)
}

pub fn load_balancer_ipv6(id: u64) -> Ipv6Addr {
    Ipv6Addr::from_bits(ipv6(0x2000, id).network().to_bits() + 1)
}

pub fn robot_ipv6(number: u64) -> Ipv6Net {
    ipv6(0x3000, number)
}

/// Skips the addresses ending in 0 and 255, which look like mistakes in a failing test's output.
fn ipv4(base: Ipv4Addr, blocks: u64, id: u64) -> Ipv4Addr {
    let offset = id / 254 % blocks * 256 + id % 254 + 1;
    Ipv4Addr::from_bits(base.to_bits() + offset as u32)
}

fn ipv6(block: u16, id: u64) -> Ipv6Net {
    let high = (id >> 16) as u16 & 0xfff;
    let low = id as u16;
    Ipv6Net::new_assert(
        Ipv6Addr::new(0x2001, 0xdb8, block | high, low, 0, 0, 0, 0),
        64,
    )
}
