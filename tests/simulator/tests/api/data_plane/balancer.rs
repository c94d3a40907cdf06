//! A load balancer with one listener, and the options that it runs with.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hetzner_simulator::{DataPlane, Options, ServerSpec, Simulator, TrafficSwitches};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::client::{HOUR, balancer_body, server_target};

pub struct Balancer {
    pub sim: Simulator,
    pub id: u64,
    pub address: SocketAddr,
}

impl Balancer {
    pub async fn start(data_plane: DataPlane, targets: &[&str], listener: Value) -> Self {
        let options = Options {
            data_plane: Some(data_plane),
            ..Options::default()
        };
        let sim = Simulator::start(options).await.unwrap();
        let target = |ip: &str| server_target(sim.add_server(ServerSpec::new(ip).ipv4(ip)), false);
        let targets: Value = targets.iter().copied().map(target).collect();
        let body =
            balancer_body(json!({"name": "web", "services": [listener], "targets": targets}));
        let id = sim.call("POST", "/load_balancers", body).unwrap()["load_balancer"]["id"]
            .as_u64()
            .unwrap();
        until("the listener opens", || sim.frontend(id, 80).is_some()).await;
        Self {
            address: sim.frontend(id, 80).unwrap(),
            sim,
            id,
        }
    }

    pub fn act(&self, action: &str, body: Value) {
        self.sim
            .call(
                "POST",
                &format!("/load_balancers/{}/actions/{action}", self.id),
                body,
            )
            .unwrap();
    }

    pub fn configure(&self, change: impl FnOnce(&mut DataPlane)) {
        self.sim
            .configure(|options| change(options.data_plane.as_mut().unwrap()));
    }

    pub fn health(&self, target: usize) -> Value {
        self.sim.load_balancers()[0]["targets"][target]["health_status"][0].take()
    }

    pub async fn rotation_becomes(&self, targets: &[&str]) {
        let wanted: Vec<IpAddr> = targets.iter().map(|ip| ip.parse().unwrap()).collect();
        until(&format!("the rotation is {wanted:?}"), || {
            self.sim.rotation(self.id, 80) == wanted
        })
        .await;
    }

    pub async fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address).await.unwrap()
    }

    pub async fn get(&self) -> Option<String> {
        get(self.connect().await).await
    }

    pub fn drop_reasons(&self) -> Vec<String> {
        self.sim
            .take_dropped_connections(self.id, 80)
            .into_iter()
            .map(|dropped| dropped.reason)
            .collect()
    }
}

/// The address of the backend that answered.
pub async fn get(mut stream: TcpStream) -> Option<String> {
    stream
        .write_all(b"GET /client HTTP/1.0\r\n\r\n")
        .await
        .ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.ok()?;
    Some(reply.split_once("\r\n\r\n")?.1.to_owned())
}

const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub async fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let poll = async {
        while !is_so() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    assert!(
        tokio::time::timeout(Duration::from_secs(60), poll)
            .await
            .is_ok(),
        "never true: {what}"
    );
}

pub fn listener(port: u16) -> Value {
    let check = json!({"protocol": "tcp", "port": port, "interval": 3, "timeout": 3, "retries": 2});
    json!({"protocol": "tcp", "listen_port": 80, "destination_port": port, "health_check": check})
}

pub fn fast_checks(switches: TrafficSwitches) -> DataPlane {
    DataPlane {
        check_second: Duration::from_millis(20),
        switches,
        ..DataPlane::default()
    }
}

/// No check comes due while a test runs.
pub const NEVER: Duration = HOUR.saturating_mul(24 * 365);

pub fn in_rotation_unchecked() -> DataPlane {
    let switches = TrafficSwitches {
        new_target_in_rotation: true,
        ..TrafficSwitches::default()
    };
    DataPlane {
        check_second: NEVER,
        switches,
        ..DataPlane::default()
    }
}
