//! The network, servers and load balancer that the probes share.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::{Api, labelled};
use crate::balancer::Balancer;
use crate::floating::FloatingIps;
use crate::project::{BALANCER_TYPE, Offer};

const IMAGE: &str = "debian-12";
const BACKEND: &str = include_str!("../backend.py");
/// Only the servers ask it.
const METADATA: &str = "http://169.254.169.254/hetzner/v1/metadata";

pub struct Scene<'a> {
    pub api: &'a Api,
    pub offer: &'a Offer,
    pub network: Value,
    /// In the network, with a public IPv4 address.
    pub plain: Value,
    /// In the network, without one.
    pub hidden: Value,
    /// With one, outside the network.
    pub outsider: Value,
    pub balancer: Balancer<'a>,
    pub floating: FloatingIps,
}

impl<'a> Scene<'a> {
    pub async fn make(api: &'a Api, offer: &'a Offer) -> Result<Self> {
        let network = create(api, "network", "nodes", new_network(offer)).await?;
        let floating = FloatingIps::make(api, offer).await?;
        let server = |has_ipv4: bool, networks: Value, user_data: String| {
            json!({
                "server_type": offer.server_type, "image": IMAGE, "location": offer.location,
                "public_net": {"enable_ipv4": has_ipv4, "enable_ipv6": true},
                "networks": networks, "user_data": user_data,
            })
        };
        let inside = json!([network["id"]]);
        let plain = server(true, inside.clone(), user_data(&floating.hold_all(), ""));
        let plain = create(api, "server", "plain", plain).await?;
        let hidden = server(false, inside, user_data("", ""));
        let hidden = create(api, "server", "hidden", hidden).await?;
        let watching = user_data(&floating.hold_moving(), &floating.watched());
        let outsider = create(api, "server", "outsider", server(true, json!([]), watching)).await?;
        let attached = new_balancer(offer, json!({"network": network["id"]}));
        let balancer = create(api, "load_balancer", "probes", attached).await?;
        Ok(Self {
            balancer: Balancer::of(api, &balancer),
            api,
            offer,
            network,
            plain,
            hidden,
            outsider,
            floating,
        })
    }
}

pub async fn create(api: &Api, kind: &str, name: &str, body: Value) -> Result<Value> {
    let reply = api.post(&format!("/{kind}s"), labelled(name, body)).await?;
    let made = reply
        .accepted()
        .with_context(|| format!("cannot make a {}", kind.replace('_', " ")));
    Ok(made?[kind].take())
}

pub fn new_network(offer: &Offer) -> Value {
    let subnet = json!({"type": "cloud", "network_zone": offer.zone, "ip_range": "10.0.0.0/24"});
    json!({"ip_range": "10.0.0.0/8", "subnets": [subnet]})
}

pub fn new_balancer(offer: &Offer, mut fields: Value) -> Value {
    fields["load_balancer_type"] = json!(BALANCER_TYPE);
    fields["location"] = json!(offer.location);
    fields
}

/// Nobody logs in, so the SSH server is stopped.
fn user_data(setup: &str, watched: &str) -> String {
    format!(
        "#!/bin/sh\nsystemctl stop ssh\n{setup}cat >/opt/backend.py <<'END'\n{BACKEND}END\nchmod 644 /opt/backend.py\n\
         systemd-run --property=DynamicUser=yes python3 /opt/backend.py :: {METADATA} {watched}\n"
    )
}
