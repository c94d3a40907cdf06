//! Setting the scene. Seeding skips Hetzner's limits, so a network can hold thousands of servers.
//! A malformed address or unknown id is a mistake in the test, and panics.

mod specs;

use std::fmt::Display;
use std::net::Ipv4Addr;
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Value, json};

pub use self::specs::{RobotSpec, ServerSpec};
use crate::cloud::{Failure, Identity, Location, PrimaryIp, Server, addresses};
use crate::robot::RobotServer;
use crate::{ApiError, Simulator};

const FIRST_ROBOT_NUMBER: u64 = 300_001;

impl Simulator {
    /// A network with one cloud subnet in eu-central.
    #[track_caller]
    pub fn add_network(&self, name: &str, ip_range: &str, subnet_range: &str) -> u64 {
        let subnet =
            json!({"type": "cloud", "ip_range": subnet_range, "network_zone": "eu-central"});
        self.create(
            "network",
            json!({"name": name, "ip_range": ip_range, "subnets": [subnet]}),
        )
        .expect("a valid network")
    }

    #[track_caller]
    pub fn add_vswitch_subnet(&self, network: u64, range: &str) {
        let subnet = json!({"type": "vswitch", "ip_range": range, "network_zone": "eu-central", "vswitch_id": 4000});
        self.call(
            "POST",
            &format!("/networks/{network}/actions/add_subnet"),
            subnet,
        )
        .expect("a valid subnet");
    }

    pub fn add_server(&self, spec: ServerSpec) -> u64 {
        let project = &mut self.world().main;
        let identity = Identity::new(project.next_id(), spec.name, spec.labels);
        let id = identity.id;
        let mut server = Server::new(identity, spec.location, spec.server_type);
        server.ipv4 = spec.ipv4.resolve(addresses::server_ipv4(id));
        if !spec.has_ipv6 {
            server.ipv6 = None;
        }
        server.private_net = spec.private_net;
        project.servers.insert(id, server);
        id
    }

    #[track_caller]
    pub fn delete_server(&self, id: u64) {
        self.call("DELETE", &format!("/servers/{id}"), Value::Null)
            .expect("a known server");
    }

    #[track_caller]
    pub fn set_server_status(&self, id: u64, status: &str) {
        self.world()
            .main
            .servers
            .get_mut(&id)
            .expect("a known server")
            .status = status.to_owned();
    }

    #[track_caller]
    pub fn set_server_type(&self, id: u64, name: &str) {
        self.world()
            .main
            .servers
            .get_mut(&id)
            .expect("a known server")
            .server_type = name.to_owned();
    }

    pub fn add_robot_server(&self, spec: RobotSpec) -> u64 {
        let robot = &mut self.world().robot;
        let number = FIRST_ROBOT_NUMBER + u64::from(robot.servers_ordered);
        robot.servers_ordered += 1;
        let server = RobotServer {
            number,
            name: spec.name,
            ipv4: spec.ipv4.resolve(addresses::robot_ipv4(number)),
            ipv6: addresses::robot_ipv6(number),
            product: spec.product,
            dc: spec.dc,
            operating_status: spec.has_reset.then(|| "running".to_owned()),
        };
        robot.servers.insert(number, server);
        number
    }

    #[track_caller]
    pub fn rename_robot_server(&self, number: u64, name: &str) {
        self.world()
            .robot
            .servers
            .get_mut(&number)
            .expect("a known Robot server")
            .name = name.to_owned();
    }

    #[track_caller]
    pub fn delete_robot_server(&self, number: u64) {
        self.world()
            .robot
            .servers
            .remove(&number)
            .expect("a known Robot server");
    }

    /// `status` is `running`, `shut off` or `not supported`.
    #[track_caller]
    pub fn set_robot_power(&self, number: u64, status: &str) {
        self.world()
            .robot
            .servers
            .get_mut(&number)
            .expect("a known Robot server")
            .operating_status = Some(status.to_owned());
    }

    /// Chooses the server whose metadata is served. Until then every key is 404.
    pub fn set_metadata_host(&self, server: u64) {
        self.world().metadata_host = Some(server);
    }

    /// An uploaded certificate.
    #[track_caller]
    pub fn add_certificate(&self, name: &str) -> u64 {
        self.try_add_certificate(name).expect("an unused name")
    }

    pub fn try_add_certificate(&self, name: &str) -> Result<u64, ApiError> {
        let pem =
            |label: &str| format!("-----BEGIN {label}-----\nc2ltdWxhdG9y\n-----END {label}-----\n");
        self.create(
            "certificate",
            json!({"name": name, "certificate": pem("CERTIFICATE"), "private_key": pem("PRIVATE KEY")}),
        )
    }

    /// An unassigned Primary IP, for the `public_net` of a new load balancer.
    #[track_caller]
    pub fn add_primary_ip(&self, name: &str, location: &str, ip: &str) -> u64 {
        let location = Location::find(location).expect("a known location");
        let project = &mut self.world().main;
        let id = project.next_id();
        let identity = Identity::new(id, name.into(), Default::default());
        let primary = PrimaryIp::new(identity, parse(ip), location);
        project.primary_ips.insert(id, primary);
        id
    }

    /// `family` is `ipv4` or `ipv6`.
    #[track_caller]
    pub fn add_floating_ip(&self, name: &str, family: &str, location: &str) -> u64 {
        let body = json!({"name": name, "type": family, "home_location": location});
        self.create("floating_ip", body)
            .expect("a valid Floating IP")
    }

    /// As an operator's: it lets everyone reach these TCP ports of these servers.
    #[track_caller]
    pub fn add_firewall(&self, name: &str, ports: &[&str], servers: &[u64]) -> u64 {
        let everyone = ["0.0.0.0/0", "::/0"];
        let rule = |port: &&str| json!({"direction": "in", "protocol": "tcp", "port": port, "source_ips": everyone});
        let place = |id: &u64| json!({"type": "server", "server": {"id": id}});
        let body = json!({
            "name": name,
            "rules": ports.iter().map(rule).collect::<Value>(),
            "apply_to": servers.iter().map(place).collect::<Value>(),
        });
        self.create("firewall", body).expect("a valid firewall")
    }

    /// `action` is `apply_to` or `remove_from`.
    pub fn move_firewall(&self, id: u64, action: &str, server: u64) -> Result<Value, ApiError> {
        let body = json!({action: [{"type": "server", "server": {"id": server}}]});
        self.call(
            "POST",
            &format!("/firewalls/{id}/actions/{action}_resources"),
            body,
        )
    }

    /// At once, whatever it is assigned to and whichever action runs.
    #[track_caller]
    pub fn assign_floating_ip(&self, id: u64, server: Option<u64>) {
        let mut world = self.world();
        let ip = world.main.floating_ips.get_mut(&id);
        let ip = ip.expect("a known Floating IP");
        ip.server = server;
        ip.delivered_to = server;
    }

    #[track_caller]
    pub fn set_floating_ip_blocked(&self, id: u64, is_blocked: bool) {
        let mut world = self.world();
        let ip = world.main.floating_ips.get_mut(&id);
        ip.expect("a known Floating IP").blocked = is_blocked;
    }

    /// Where a server's programs must listen, with `Options::loopback_addresses`.
    pub fn loopback_of(&self, server: u64) -> Option<Ipv4Addr> {
        self.world().main.servers.get(&server)?.loopback
    }

    /// As Hetzner does after a report of abuse.
    #[track_caller]
    pub fn set_primary_ip_blocked(&self, id: u64, is_blocked: bool) {
        let mut world = self.world();
        let primary = world.main.primary_ips.get_mut(&id);
        primary.expect("a known Primary IP").blocked = is_blocked;
    }

    /// Gives its listeners `retries: 0`, which old ones hold and no request may send.
    #[track_caller]
    pub fn age_listeners(&self, load_balancer: u64) {
        let mut world = self.world();
        let balancer = world.main.load_balancers.get_mut(&load_balancer);
        for service in &mut balancer.expect("a known load balancer").services {
            service.health_check.retries = 0;
        }
    }

    /// Every issuance that ends from now on fails if it covers `domain`.
    pub fn fail_issuance(&self, domain: &str, code: &str, message: &str) {
        self.world()
            .main
            .failing_domains
            .insert(domain.to_owned(), Failure::new(code, message));
    }

    pub fn allow_issuance(&self, domain: &str) {
        self.world().main.failing_domains.remove(domain);
    }

    /// Pins the health of a cloud server, or of a Robot server's public IP target, on every port.
    #[track_caller]
    pub fn set_target_health(&self, load_balancer: u64, server: u64, status: &str) {
        let mut world = self.world();
        let balancer = world
            .main
            .load_balancers
            .get_mut(&load_balancer)
            .expect("a known load balancer");
        balancer.pinned_health.insert(server, status.to_owned());
    }

    #[track_caller]
    pub fn backdate_load_balancer(&self, id: u64, by: Duration) {
        self.world()
            .main
            .load_balancers
            .get_mut(&id)
            .expect("a known load balancer")
            .identity
            .created -= by;
    }

    fn create(&self, kind: &str, body: Value) -> Result<u64, ApiError> {
        let reply = self.call("POST", &format!("/{kind}s"), body)?;
        Ok(reply[kind]["id"].as_u64().expect("an id in the reply"))
    }
}

#[track_caller]
fn parse<T: FromStr<Err: Display>>(text: &str) -> T {
    match text.parse() {
        Ok(value) => value,
        Err(error) => panic!("cannot seed {text:?}: {error}"),
    }
}
