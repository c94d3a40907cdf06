//! Hetzner's monthly prices.

use serde::{Deserialize, Serialize};

use super::{FloatingIp, LoadBalancer, PrimaryIp};
use crate::model::Family;

#[derive(Default, Deserialize)]
pub struct Pricing {
    pub currency: String,
    #[serde(default)]
    load_balancer_types: Vec<Offer>,
    #[serde(default)]
    primary_ips: Vec<Offer>,
    #[serde(default)]
    floating_ips: Vec<Offer>,
}

#[derive(Deserialize)]
struct Offer {
    #[serde(alias = "type")]
    name: String,
    prices: Vec<LocalPrice>,
}

#[derive(Deserialize)]
struct LocalPrice {
    location: String,
    price_monthly: Decimals,
}

#[derive(Deserialize)]
struct Decimals {
    net: String,
    gross: String,
}

/// Without and with VAT.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Price {
    pub net: f64,
    pub gross: f64,
}

impl Pricing {
    pub fn of_load_balancer(&self, balancer: &LoadBalancer) -> Option<Price> {
        let types = &self.load_balancer_types;
        find(types, &balancer.kind.name, &balancer.location.name)
    }

    pub fn of_primary_ip(&self, ip: &PrimaryIp) -> Option<Price> {
        let family = Family::of(ip.range.addr());
        find(&self.primary_ips, family.key(), &ip.location.name)
    }

    pub fn of_floating_ip(&self, ip: &FloatingIp) -> Option<Price> {
        find(&self.floating_ips, ip.family().key(), &ip.home.name)
    }
}

fn find(offers: &[Offer], name: &str, location: &str) -> Option<Price> {
    let offer = offers.iter().find(|offer| offer.name == name)?;
    let local = offer.prices.iter().find(|one| one.location == location)?;
    Some(Price {
        net: local.price_monthly.net.parse().ok()?,
        gross: local.price_monthly.gross.parse().ok()?,
    })
}
