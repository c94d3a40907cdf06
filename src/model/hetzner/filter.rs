//! The ways in which Hetzner can narrow a list.

use std::{fmt, net::Ipv4Addr};

use crate::{Labels, text::quoted};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Filter {
    Name(String),
    /// Only Primary IPs have this filter.
    Address(Ipv4Addr),
    /// The label has one of these values, each of which must be a valid one.
    Label(&'static str, Vec<String>),
}

impl Filter {
    pub fn admits(&self, name: &str, labels: &Labels) -> bool {
        match self {
            Self::Name(wanted) => name == wanted,
            Self::Address(_) => false,
            Self::Label(key, values) => labels.get(*key).is_some_and(|own| values.contains(own)),
        }
    }

    /// As a query parameter.
    pub fn parameter(&self) -> (&'static str, String) {
        match self {
            Self::Name(name) => ("name", name.clone()),
            Self::Address(ip) => ("ip", ip.to_string()),
            Self::Label(key, values) => {
                ("label_selector", format!("{key} in ({})", values.join(",")))
            }
        }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "named {}", quoted(name)),
            Self::Address(ip) => write!(f, "with the address {ip}"),
            Self::Label(key, values) => match values.as_slice() {
                [value] => write!(f, "labelled {key}={value}"),
                _ => write!(f, "labelled {key}"),
            },
        }
    }
}
