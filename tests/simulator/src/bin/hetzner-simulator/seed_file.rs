//! The `--seed` file. Cloud resources go through the API's handlers, so mistakes get its errors.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::Context;
use hetzner_simulator::{RobotSpec, Simulator};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Seed {
    /// Bodies of `POST /networks`.
    networks: Vec<Value>,
    servers: Vec<Server>,
    robot_servers: Vec<RobotServer>,
    /// Names of uploaded certificates.
    certificates: Vec<String>,
    /// The error code that issuance fails with, by domain.
    failing_domains: BTreeMap<String, String>,
    /// A server's name.
    metadata_host: Option<String>,
}

#[derive(Deserialize)]
struct Server {
    name: String,
    /// By network name.
    #[serde(default)]
    private_ips: BTreeMap<String, Ipv4Addr>,
    /// The rest of the body of `POST /servers`.
    #[serde(flatten)]
    body: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RobotServer {
    name: String,
    ip: Option<Ipv4Addr>,
    product: Option<String>,
    dc: Option<String>,
}

pub fn load(simulator: &Simulator, path: &Path) -> anyhow::Result<()> {
    let seed: Seed = serde_json::from_slice(&std::fs::read(path)?)?;
    for network in seed.networks {
        simulator
            .call("POST", "/networks", network)
            .context("network")?;
    }
    for server in seed.servers {
        add_server(simulator, &server).with_context(|| format!("server {}", server.name))?;
    }
    for server in seed.robot_servers {
        simulator.add_robot_server(robot_spec(server));
    }
    for name in seed.certificates {
        simulator
            .try_add_certificate(&name)
            .with_context(|| format!("certificate {name}"))?;
    }
    for (domain, code) in seed.failing_domains {
        simulator.fail_issuance(
            &domain,
            &code,
            &format!("cannot issue a certificate for {domain}"),
        );
    }
    if let Some(name) = seed.metadata_host {
        simulator.set_metadata_host(find(simulator, "servers", &name)?);
    }
    Ok(())
}

fn add_server(simulator: &Simulator, server: &Server) -> anyhow::Result<()> {
    let mut body = json!({"name": server.name, "server_type": "cx23", "image": "debian-13"});
    for (key, value) in &server.body {
        body[key] = value.clone();
    }
    let reply = simulator.call("POST", "/servers", body)?;
    let attach = format!(
        "/servers/{}/actions/attach_to_network",
        reply["server"]["id"]
    );
    for (network, ip) in &server.private_ips {
        simulator.call(
            "POST",
            &attach,
            json!({"network": find(simulator, "networks", network)?, "ip": ip}),
        )?;
    }
    Ok(())
}

fn robot_spec(server: RobotServer) -> RobotSpec {
    let mut spec = RobotSpec::new(server.name);
    if let Some(ip) = server.ip {
        spec = spec.ip(&ip.to_string());
    }
    if let Some(product) = server.product {
        spec = spec.product(&product);
    }
    if let Some(dc) = server.dc {
        spec = spec.dc(&dc);
    }
    spec
}

fn find(simulator: &Simulator, collection: &str, name: &str) -> anyhow::Result<u64> {
    let query = form_urlencoded::Serializer::new(String::new())
        .append_pair("name", name)
        .finish();
    let reply = simulator.call("GET", &format!("/{collection}?{query}"), Value::Null)?;
    reply[collection][0]["id"]
        .as_u64()
        .with_context(|| format!("none of the {collection} is named {name:?}"))
}
