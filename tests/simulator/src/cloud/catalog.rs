//! Locations, server types and load balancer types. Prices and hardware sizes are made up.

use serde_json::{Value, json};

use super::{Call, listing};
use crate::Behaviour;
use crate::error::{ApiError, Result};

pub const INCLUDED_TRAFFIC: u64 = 20 << 40;

#[derive(Debug, PartialEq)]
pub struct Location {
    id: u64,
    name: &'static str,
    pub network_zone: &'static str,
    /// Gone from the API, but still the metadata service's availability zone.
    pub datacenter: &'static str,
    city: &'static str,
    country: &'static str,
    coordinates: (f64, f64),
}

#[rustfmt::skip]
static LOCATIONS: [Location; 6] = [
    Location::new(1, "fsn1", "eu-central",   "fsn1-dc14", "Falkenstein", "DE", (50.5, 12.4)),
    Location::new(2, "nbg1", "eu-central",   "nbg1-dc3",  "Nuremberg",   "DE", (49.5, 11.1)),
    Location::new(3, "hel1", "eu-central",   "hel1-dc2",  "Helsinki",    "FI", (60.2, 24.9)),
    Location::new(4, "ash",  "us-east",      "ash-dc1",   "Ashburn",     "US", (39.0, -77.5)),
    Location::new(5, "hil",  "us-west",      "hil-dc1",   "Hillsboro",   "US", (45.5, -123.0)),
    Location::new(6, "sin",  "ap-southeast", "sin-dc1",   "Singapore",   "SG", (1.3, 103.8)),
];

impl Location {
    const fn new(
        id: u64,
        name: &'static str,
        network_zone: &'static str,
        datacenter: &'static str,
        city: &'static str,
        country: &'static str,
        coordinates: (f64, f64),
    ) -> Self {
        Self {
            id,
            name,
            network_zone,
            datacenter,
            city,
            country,
            coordinates,
        }
    }

    pub fn first() -> &'static Self {
        &LOCATIONS[0]
    }

    pub fn find(id_or_name: &str) -> Option<&'static Self> {
        LOCATIONS
            .iter()
            .find(|location| location.name == id_or_name || id_or_name.parse() == Ok(location.id))
    }

    pub fn in_zone(network_zone: &str) -> Option<&'static Self> {
        LOCATIONS
            .iter()
            .find(|location| location.network_zone == network_zone)
    }

    pub fn render(&self) -> Value {
        json!({
            "id": self.id,
            "name": self.name,
            "description": self.city,
            "city": self.city,
            "country": self.country,
            "latitude": self.coordinates.0,
            "longitude": self.coordinates.1,
            "network_zone": self.network_zone,
        })
    }
}

const SERVER_TYPES: [&str; 22] = [
    "cx22", "cx23", "cx32", "cx33", "cx43", "cx53", "cpx11", "cpx21", "cpx22", "cpx31", "cpx32",
    "cpx41", "cpx42", "cpx52", "cax11", "cax21", "cax31", "cax41", "ccx13", "ccx23", "ccx33",
    "ccx43",
];

pub fn find_server_type(id_or_name: &str) -> Option<&'static str> {
    (1..)
        .zip(SERVER_TYPES)
        .find(|(id, name)| *name == id_or_name || id_or_name.parse() == Ok(*id))
        .map(|found| found.1)
}

/// Takes any name, because tests seed types that the catalogue lacks.
pub fn render_server_type(name: &str) -> Value {
    let index = SERVER_TYPES
        .iter()
        .position(|known| *known == name)
        .unwrap_or(SERVER_TYPES.len());
    let offered = |location: &Location| json!({"id": location.id, "name": location.name, "deprecation": null, "available": true, "recommended": true});
    json!({
        "id": index + 1,
        "name": name,
        "description": name.to_uppercase(),
        "category": "regular_purpose",
        "architecture": if name.starts_with("cax") { "arm" } else { "x86" },
        "cpu_type": if name.starts_with("ccx") { "dedicated" } else { "shared" },
        "cores": 2,
        "memory": 4.0,
        "disk": 40,
        "storage_type": "local",
        "deprecation": null,
        "locations": LOCATIONS.iter().map(offered).collect::<Value>(),
        "prices": prices(4.0),
    })
}

#[derive(Clone, Copy)]
pub enum LoadBalancerType {
    Lb11 = 1,
    Lb21,
    Lb31,
}

pub struct Limits {
    pub services: usize,
    pub targets: usize,
    pub certificates: usize,
    connections: usize,
}

impl LoadBalancerType {
    const ALL: [Self; 3] = [Self::Lb11, Self::Lb21, Self::Lb31];

    pub fn find(id_or_name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|&kind| kind.name() == id_or_name || id_or_name.parse() == Ok(kind as u64))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Lb11 => "lb11",
            Self::Lb21 => "lb21",
            Self::Lb31 => "lb31",
        }
    }

    fn prices(self) -> Value {
        prices(10.0 * f64::from(self as u8))
    }

    pub fn limits(self, behaviour: &Behaviour) -> Limits {
        let (services, targets, certificates, connections) =
            match (self, behaviour.usual_type_limits) {
                (Self::Lb11, _) => (5, 25, 10, 10_000),
                (Self::Lb21, true) => (15, 75, 25, 20_000),
                (Self::Lb31, true) => (30, 150, 50, 40_000),
                (Self::Lb21, false) => (10, 50, 20, 20_000),
                (Self::Lb31, false) => (20, 100, 40, 40_000),
            };
        Limits {
            services,
            targets,
            certificates,
            connections,
        }
    }

    pub fn render(self, behaviour: &Behaviour) -> Value {
        let limits = self.limits(behaviour);
        json!({
            "id": self as u64,
            "name": self.name(),
            "description": self.name().to_uppercase(),
            "max_services": limits.services,
            "max_targets": limits.targets,
            "max_assigned_certificates": limits.certificates,
            "max_connections": limits.connections,
            "deprecation": null,
            "prices": self.prices(),
        })
    }
}

/// A month is dearer outside Europe.
fn prices(monthly: f64) -> Value {
    let price =
        |net: f64| json!({"net": format!("{net:.10}"), "gross": format!("{:.10}", net * 1.19)});
    let local = |location: &Location| {
        let factor = if location.network_zone == "eu-central" {
            1.0
        } else {
            2.0
        };
        json!({
            "location": location.name,
            "included_traffic": INCLUDED_TRAFFIC,
            "price_hourly": price(1.0),
            "price_monthly": price(monthly * factor),
            "price_per_tb_traffic": price(1.0),
        })
    };
    LOCATIONS.iter().map(local).collect()
}

/// Only the parts for what can be made here.
pub fn pricing() -> Value {
    let types = LoadBalancerType::ALL
        .map(|kind| json!({"id": kind as u64, "name": kind.name(), "prices": kind.prices()}));
    json!({"pricing": {
        "currency": "EUR",
        "vat_rate": "19.00",
        "load_balancer_types": types,
        "primary_ips": [{"type": "ipv4", "prices": prices(0.5)}, {"type": "ipv6", "prices": prices(0.0)}],
        "floating_ips": [{"type": "ipv4", "prices": prices(3.0)}, {"type": "ipv6", "prices": prices(1.0)}],
    }})
}

fn entries(call: &Call, collection: &str) -> Result<Vec<Value>> {
    match collection {
        "locations" => Ok(LOCATIONS.iter().map(Location::render).collect()),
        "server_types" => Ok(SERVER_TYPES.map(render_server_type).into()),
        "load_balancer_types" => Ok(LoadBalancerType::ALL
            .map(|kind| kind.render(&call.options.behaviour))
            .into()),
        // They cannot be made here.
        "volumes" => Ok(Vec::new()),
        _ => Err(ApiError::not_found("path")),
    }
}

pub fn list(call: &Call, collection: &str) -> Result<Value> {
    let mut entries = entries(call, collection)?;
    entries.retain(|entry| {
        call.query
            .allows("name", entry["name"].as_str().unwrap_or(""))
            && !call.hidden.iter().any(|&id| entry["id"] == id)
    });
    listing::sort_rendered(call, &mut entries, &["id", "name"])?;
    listing::page(call, collection, &entries, Value::clone)
}

pub fn get(call: &Call, collection: &str, id: u64) -> Result<Value> {
    let name = collection.trim_end_matches('s');
    let entry = entries(call, collection)?
        .into_iter()
        .find(|entry| entry["id"] == id);
    Ok(json!({name: entry.ok_or_else(|| ApiError::not_found(name))?}))
}
