//! The project before and after the run, and what the run costs.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use crate::api::{Api, items};
use crate::say;

/// The label on all that the run makes, the start of its names, and hccmd's name for the cluster.
pub const NAME: &str = "hccmd-live";
pub const BALANCER_TYPE: &str = "lb11";
const SERVERS: u32 = 3;
const BALANCERS: u32 = 4;
/// In an order in which they can be deleted.
const MADE: [&str; 7] = [
    "load_balancers",
    "servers",
    "firewalls",
    "floating_ips",
    "certificates",
    "primary_ips",
    "networks",
];
const ONLY_OTHERS_MAKE: [&str; 1] = ["volumes"];
const CLEANUP_ROUNDS: u32 = 20;
const CLEANUP_PAUSE: Duration = Duration::from_secs(2);

pub async fn require_empty(api: &Api) -> Result<()> {
    let mut found = Vec::new();
    for plural in MADE.into_iter().chain(ONLY_OTHERS_MAKE) {
        let listed = api
            .list(plural, "")
            .await
            .context("cannot read the project; check the token")?;
        if !listed.is_empty() {
            found.push(plural.replace('_', " "));
        }
    }
    ensure!(
        found.is_empty(),
        "the project is not empty: it has {}. Use a new project. If an earlier run left them, \
         --cleanup removes them",
        found.join(", ")
    );
    Ok(())
}

pub struct Offer {
    pub location: String,
    pub zone: String,
    pub server_type: String,
    hourly_cost: f64,
}

impl Offer {
    pub async fn cheapest(api: &Api, location: &str) -> Result<Self> {
        let location = location.trim().to_lowercase();
        let locations = api.list("locations", "").await?;
        let Some(place) = locations.iter().find(|one| one["name"] == location) else {
            let names: Vec<&str> = locations
                .iter()
                .filter_map(|one| one["name"].as_str())
                .collect();
            bail!("--location must be one of {}", names.join(", "));
        };
        let is_offered = |kind: &Value| {
            let mut offers = items(&kind["locations"]).iter();
            offers.any(|one| {
                one["name"] == location && one["available"] != false && one["deprecation"].is_null()
            })
        };
        let server_types = api.list("server_types", "").await?;
        let (server_type, server_price) = server_types
            .iter()
            .filter(|kind| is_offered(kind))
            .filter_map(|kind| Some((kind["name"].as_str()?, hourly_price(kind, &location)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .with_context(|| {
                format!("no server type is on offer in {location}; give another --location")
            })?;
        let balancer_types = api
            .list("load_balancer_types", &format!("name={BALANCER_TYPE}"))
            .await?;
        let balancer_price = balancer_types
            .first()
            .and_then(|kind| hourly_price(kind, &location));
        let balancer_price = balancer_price
            .with_context(|| format!("{BALANCER_TYPE} has no price in {location}"))?;
        Ok(Self {
            zone: place["network_zone"].as_str().unwrap_or_default().into(),
            server_type: server_type.into(),
            hourly_cost: f64::from(SERVERS) * server_price + f64::from(BALANCERS) * balancer_price,
            location,
        })
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "This makes {SERVERS} {} servers and {BALANCERS} {BALANCER_TYPE} load balancers in {}, with 3 \
             Primary IPv4 addresses, 3 Floating IPs, 2 networks, 3 certificates and 2 firewalls, and removes them again.\nHetzner \
             bills each started hour: {:.3} in your account's currency, with tax, and its price for \
             the addresses.",
            self.server_type, self.location, self.hourly_cost
        )
    }
}

fn hourly_price(kind: &Value, location: &str) -> Option<f64> {
    let price = items(&kind["prices"])
        .iter()
        .find(|one| one["location"] == location)?;
    price["price_hourly"]["gross"].as_str()?.parse().ok()
}

/// Removes what bears the run's label, or was made by its hccmd, and nothing else.
pub async fn clean_up(api: &Api) -> Result<()> {
    say("Removing all that was made");
    let mut was_empty = false;
    let mut trouble = None;
    for _ in 0..CLEANUP_ROUNDS {
        let is_empty = match remove_once(api).await {
            Ok(found) => found == 0,
            Err(error) => {
                trouble = Some(error);
                false
            }
        };
        // A request that was cut off may still land.
        if is_empty && was_empty {
            say("Nothing is left");
            return Ok(());
        }
        was_empty = is_empty;
        sleep(CLEANUP_PAUSE).await;
    }
    let cause = trouble.map_or("it keeps coming back".into(), |error| format!("{error:#}"));
    bail!(
        "NOT ALL WAS REMOVED, and it is still billed: {cause}. Run tests/live/run --cleanup, or look for {NAME} in Hetzner's console"
    )
}

/// Returns how much there was. One failure keeps nothing else from being removed.
async fn remove_once(api: &Api) -> Result<usize> {
    let mut results = Vec::new();
    for plural in MADE {
        for selector in [NAME.to_owned(), format!("hccmd/cluster%3D{NAME}")] {
            match api
                .list(plural, &format!("label_selector={selector}"))
                .await
            {
                Ok(listed) => {
                    for item in listed {
                        results.push(remove(api, plural, &item).await);
                    }
                }
                Err(error) => results.push(Err(error)),
            }
        }
    }
    let found = results.len();
    results.into_iter().collect::<Result<()>>().map(|()| found)
}

pub async fn remove(api: &Api, plural: &str, item: &Value) -> Result<()> {
    let path = format!("/{plural}/{}", item["id"]);
    let reply = api.change(Method::DELETE, &path, Value::Null).await?;
    reply.accepted().map(drop)
}
