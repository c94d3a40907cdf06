//! Switches, numbers, addresses and paths.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use ipnet::{IpNet, Ipv4Net};

use super::Value;

impl Value for bool {
    fn kind() -> String {
        "true or false".into()
    }
    fn read(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "true" | "t" | "1" | "yes" | "y" | "on" => Some(true),
            "false" | "f" | "0" | "no" | "n" | "off" => Some(false),
            _ => None,
        }
    }
    fn show(&self) -> String {
        self.to_string()
    }
}

/// Implements `Value` for a type that parses and prints itself.
macro_rules! plain {
    ($($type:ty: $kind:literal, $may_be_empty:literal;)*) => {$(
        impl Value for $type {
            const MAY_BE_EMPTY: bool = $may_be_empty;

            fn kind() -> String {
                $kind.into()
            }
            fn read(text: &str) -> Option<Self> {
                text.parse().ok()
            }
            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain! {
    String: "text", true;
    Ipv4Addr: "an IPv4 address such as 10.0.0.5", true;
    Ipv4Net: "an IPv4 range such as 10.0.1.0/24", true;
    IpNet: "an IP range such as 10.244.0.0/16", true;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32> Number<MIN, 65_535> {
    pub fn port(&self) -> u16 {
        self.0.try_into().unwrap_or(u16::MAX)
    }
}

impl<const MIN: u32, const MAX: u32> Value for Number<MIN, MAX> {
    fn kind() -> String {
        format!("a whole number from {MIN} to {MAX}")
    }
    fn read(text: &str) -> Option<Self> {
        text.parse()
            .ok()
            .filter(|number| (MIN..=MAX).contains(number))
            .map(Self)
    }
    fn show(&self) -> String {
        self.0.to_string()
    }
}

impl Value for PathBuf {
    const MAY_BE_EMPTY: bool = true;

    fn kind() -> String {
        "a path".into()
    }
    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }
    fn show(&self) -> String {
        self.display().to_string()
    }
}

impl Value for SocketAddr {
    fn kind() -> String {
        "an address such as 127.0.0.1:8233, or :8233 for every interface".into()
    }
    fn read(text: &str) -> Option<Self> {
        match text.rsplit_once(':')? {
            ("", port) => Some((Ipv6Addr::UNSPECIFIED, port.parse().ok()?).into()),
            ("localhost", port) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
            _ => text.parse().ok(),
        }
    }
    fn show(&self) -> String {
        self.to_string()
    }
}
