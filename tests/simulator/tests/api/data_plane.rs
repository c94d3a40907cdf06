//! Real connections through a load balancer, to servers on loopback addresses.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hetzner_simulator::{DataPlane, Options, ServerSpec, Simulator, TrafficSwitches};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::client::{HOUR, balancer_body, server_target};

const FIRST: &str = "127.0.0.1";
const SECOND: &str = "127.0.0.2";

/// Answers each request with its own address, and keeps the requests. It never answers `/hang`.
struct Backend {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
    task: JoinHandle<()>,
}

impl Backend {
    async fn start(ip: &str, port: u16) -> std::io::Result<Self> {
        let socket = TcpListener::bind((ip, port)).await?;
        let port = socket.local_addr()?.port();
        let requests = Arc::default();
        let log = Arc::clone(&requests);
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = socket.accept().await {
                tokio::spawn(Self::answer(stream, Arc::clone(&log)));
            }
        });
        Ok(Self {
            port,
            requests,
            task,
        })
    }

    /// Two on the same port, as a listener needs them.
    async fn pair() -> (Self, Self) {
        loop {
            let first = Self::start(FIRST, 0).await.unwrap();
            match Self::start(SECOND, first.port).await {
                Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
                second => return (first, second.unwrap()),
            }
        }
    }

    async fn answer(stream: TcpStream, log: Arc<Mutex<Vec<String>>>) -> std::io::Result<()> {
        let reply = format!("HTTP/1.0 200 OK\r\n\r\n{}", stream.local_addr()?.ip());
        let mut stream = BufReader::new(stream);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).await? > 0 {}
        let hangs = request.contains("/hang");
        log.lock().unwrap().push(request);
        if hangs {
            return stream.read_u8().await.map(drop);
        }
        stream.write_all(reply.as_bytes()).await
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Balancer {
    sim: Simulator,
    id: u64,
    address: SocketAddr,
}

impl Balancer {
    async fn start(data_plane: DataPlane, targets: &[&str], listener: Value) -> Self {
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

    fn act(&self, action: &str, body: Value) {
        self.sim
            .call(
                "POST",
                &format!("/load_balancers/{}/actions/{action}", self.id),
                body,
            )
            .unwrap();
    }

    fn configure(&self, change: impl FnOnce(&mut DataPlane)) {
        self.sim
            .configure(|options| change(options.data_plane.as_mut().unwrap()));
    }

    fn health(&self, target: usize) -> Value {
        self.sim.load_balancers()[0]["targets"][target]["health_status"][0].take()
    }

    async fn rotation_becomes(&self, targets: &[&str]) {
        let wanted: Vec<IpAddr> = targets.iter().map(|ip| ip.parse().unwrap()).collect();
        until(&format!("the rotation is {wanted:?}"), || {
            self.sim.rotation(self.id, 80) == wanted
        })
        .await;
    }

    async fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address).await.unwrap()
    }

    async fn get(&self) -> Option<String> {
        get(self.connect().await).await
    }

    fn drop_reasons(&self) -> Vec<String> {
        self.sim
            .take_dropped_connections(self.id, 80)
            .into_iter()
            .map(|dropped| dropped.reason)
            .collect()
    }
}

/// The address of the backend that answered.
async fn get(mut stream: TcpStream) -> Option<String> {
    stream
        .write_all(b"GET /client HTTP/1.0\r\n\r\n")
        .await
        .ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.ok()?;
    Some(reply.split_once("\r\n\r\n")?.1.to_owned())
}

const POLL_INTERVAL: Duration = Duration::from_millis(5);

async fn until(what: &str, mut is_so: impl FnMut() -> bool) {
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

fn listener(port: u16) -> Value {
    let check = json!({"protocol": "tcp", "port": port, "interval": 3, "timeout": 3, "retries": 2});
    json!({"protocol": "tcp", "listen_port": 80, "destination_port": port, "health_check": check})
}

fn fast_checks(switches: TrafficSwitches) -> DataPlane {
    DataPlane {
        check_second: Duration::from_millis(20),
        switches,
        ..DataPlane::default()
    }
}

/// No check comes due while a test runs.
const NEVER: Duration = HOUR.saturating_mul(24 * 365);

fn in_rotation_unchecked() -> DataPlane {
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

#[test]
fn it_is_off_by_default_and_allows_only_loopback() {
    assert!(Options::default().data_plane.is_none());
    assert!(
        DataPlane::default()
            .allowed_targets
            .iter()
            .all(|range| range.network().is_loopback())
    );
}

#[tokio::test]
async fn connections_take_turns_among_the_targets_that_pass() {
    let (first, second) = Backend::pair().await;
    let options = fast_checks(TrafficSwitches::default());
    let balancer = Balancer::start(options, &[FIRST, SECOND], listener(first.port)).await;
    balancer.rotation_becomes(&[FIRST, SECOND]).await;
    assert_eq!(
        [balancer.get().await.unwrap(), balancer.get().await.unwrap()],
        [FIRST, SECOND]
    );

    drop(second);
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(
        [balancer.get().await.unwrap(), balancer.get().await.unwrap()],
        [FIRST, FIRST]
    );
    assert_eq!(
        balancer.health(0),
        json!({"listen_port": 80, "status": "healthy"})
    );
    assert_eq!(
        balancer.health(1),
        json!({"listen_port": 80, "status": "unhealthy", "detail": "layer4_no_connection"})
    );
}

#[tokio::test]
async fn a_dead_target_in_rotation_loses_its_share() {
    let (first, second) = Backend::pair().await;
    drop(second);
    let balancer = Balancer::start(
        in_rotation_unchecked(),
        &[FIRST, SECOND],
        listener(first.port),
    )
    .await;
    assert_eq!(
        [balancer.get().await, balancer.get().await],
        [Some(FIRST.to_owned()), None]
    );
    assert!(balancer.drop_reasons()[0].starts_with(SECOND));
}

#[tokio::test]
async fn an_open_connection_outlives_its_targets_fall() {
    let traffic = Backend::start(FIRST, 0).await.unwrap();
    let checked = Backend::start(FIRST, 0).await.unwrap();
    let mut listener = listener(traffic.port);
    listener["health_check"]["port"] = checked.port.into();
    let balancer =
        Balancer::start(fast_checks(TrafficSwitches::default()), &[FIRST], listener).await;
    balancer.rotation_becomes(&[FIRST]).await;
    let open = balancer.connect().await;
    // Connections are passed on in order, so this answer shows that `open` has its target.
    assert!(balancer.get().await.is_some());

    drop(checked);
    balancer.rotation_becomes(&[]).await;
    assert_eq!(balancer.get().await, None);
    assert_eq!(balancer.drop_reasons(), ["no target is in rotation"]);
    assert_eq!(get(open).await.unwrap(), FIRST);
}

#[tokio::test]
async fn an_address_outside_the_allowed_ranges_gets_neither_checks_nor_traffic() {
    let (first, second) = Backend::pair().await;
    let allowed_targets = vec![format!("{FIRST}/32").parse().unwrap()];
    let options = DataPlane {
        allowed_targets,
        ..in_rotation_unchecked()
    };
    let balancer = Balancer::start(options, &[FIRST, SECOND], listener(first.port)).await;
    assert_eq!(
        [balancer.get().await, balancer.get().await],
        [Some(FIRST.to_owned()), None]
    );
    assert!(balancer.drop_reasons()[0].ends_with("not in `allowed_targets`"));

    balancer.configure(|options| options.check_second = Duration::from_millis(20));
    balancer.act("update_service", json!({"listen_port": 80}));
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(second.requests(), [""; 0]);
}

#[tokio::test]
async fn the_api_shows_health_late() {
    let backend = Backend::start(FIRST, 0).await.unwrap();
    let options = DataPlane {
        report_lag: HOUR,
        ..fast_checks(TrafficSwitches::default())
    };
    let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
    balancer.rotation_becomes(&[FIRST]).await;
    assert_eq!(balancer.health(0)["status"], "unknown");
    balancer.configure(|options| options.report_lag = Duration::ZERO);
    assert_eq!(balancer.health(0)["status"], "healthy");
}

#[tokio::test]
async fn traffic_carries_the_proxy_header_and_checks_do_if_switched() {
    for checks_carry_proxy_header in [false, true] {
        let backend = Backend::start(FIRST, 0).await.unwrap();
        let mut listener = listener(backend.port);
        listener["proxyprotocol"] = true.into();
        let options = fast_checks(TrafficSwitches {
            checks_carry_proxy_header,
            ..TrafficSwitches::default()
        });
        let balancer = Balancer::start(options, &[FIRST], listener).await;
        balancer.rotation_becomes(&[FIRST]).await;
        until("a check has ended", || !backend.requests().is_empty()).await;
        assert_eq!(
            backend.requests()[0].starts_with("PROXY TCP4 "),
            checks_carry_proxy_header
        );

        let client = balancer.connect().await;
        let ports = format!(
            "{} {}",
            client.local_addr().unwrap().port(),
            balancer.address.port()
        );
        get(client).await.unwrap();
        let expected =
            format!("PROXY TCP4 127.0.0.1 127.0.0.1 {ports}\r\nGET /client HTTP/1.0\r\n\r\n");
        assert!(
            backend.requests().contains(&expected),
            "{:?}",
            backend.requests()
        );
    }
}

#[tokio::test]
async fn a_new_target_starts_in_rotation_if_switched_for_its_load_balancer() {
    let backend = Backend::start(FIRST, 0).await.unwrap();
    for (name, status, answer) in [("web", "healthy", Some(FIRST)), ("other", "unknown", None)] {
        let switches_by_name = [(name.to_owned(), in_rotation_unchecked().switches)].into();
        let options = DataPlane {
            check_second: NEVER,
            switches_by_name,
            ..DataPlane::default()
        };
        let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
        assert_eq!(balancer.health(0)["status"], status);
        assert_eq!(balancer.get().await.as_deref(), answer);
    }
}

#[tokio::test]
async fn an_update_resets_health_if_switched() {
    for (update_resets_health, status) in [(false, "healthy"), (true, "unknown")] {
        let backend = Backend::start(FIRST, 0).await.unwrap();
        let options = fast_checks(TrafficSwitches {
            update_resets_health,
            ..TrafficSwitches::default()
        });
        let balancer = Balancer::start(options, &[FIRST], listener(backend.port)).await;
        balancer.rotation_becomes(&[FIRST]).await;

        balancer.configure(|options| options.check_second = NEVER);
        balancer.act("update_service", json!({"listen_port": 80}));
        // Once this later change shows, the update has been seen too.
        balancer.act(
            "add_service",
            json!({"protocol": "tcp", "listen_port": 81, "destination_port": backend.port}),
        );
        until("the second listener opens", || {
            balancer.sim.frontend(balancer.id, 81).is_some()
        })
        .await;
        assert_eq!(balancer.health(0)["status"], status);
    }
}

#[tokio::test]
async fn traffic_follows_changes_to_the_listener_and_its_targets() {
    let old = Backend::start(FIRST, 0).await.unwrap();
    let new = Backend::start(FIRST, 0).await.unwrap();
    let balancer = Balancer::start(in_rotation_unchecked(), &[FIRST], listener(old.port)).await;
    balancer.act(
        "update_service",
        json!({"listen_port": 80, "destination_port": new.port}),
    );
    balancer.get().await.unwrap();
    assert_eq!((old.requests().len(), new.requests().len()), (0, 1));

    let server = balancer.sim.load_balancers()[0]["targets"][0]["server"]["id"]
        .as_u64()
        .unwrap();
    balancer.act("remove_target", server_target(server, false));
    balancer.rotation_becomes(&[]).await;
    balancer.act("delete_service", json!({"listen_port": 80}));
    until("the listener closes", || {
        balancer.sim.frontend(balancer.id, 80).is_none()
    })
    .await;
}

#[tokio::test]
async fn http_checks_judge_the_reply() {
    let unhealthy = |detail| json!({"listen_port": 80, "status": "unhealthy", "detail": detail});
    let mut wrong_status = unhealthy("unexpected_http_status");
    wrong_status["http_status_code"] = 200.into();
    let healthy = json!({"listen_port": 80, "status": "healthy"});
    let backend = Backend::start(FIRST, 0).await.unwrap();
    for (http, expected) in [
        (
            json!({"path": "/ping", "domain": "example.test", "response": FIRST}),
            healthy.clone(),
        ),
        (json!({"status_codes": ["404", "2*"]}), healthy),
        (json!({"status_codes": ["3??", "*1"]}), wrong_status),
        (
            json!({"response": "something else"}),
            unhealthy("unexpected_http_content"),
        ),
        (json!({"path": "/hang"}), unhealthy("layer7_timeout")),
        (json!({"tls": true}), unhealthy("unspecified")),
    ] {
        let mut listener = listener(backend.port);
        listener["health_check"]["protocol"] = "http".into();
        listener["health_check"]["http"] = http.clone();
        let balancer =
            Balancer::start(fast_checks(TrafficSwitches::default()), &[FIRST], listener).await;
        until(&format!("{http} gives {expected}"), || {
            balancer.health(0) == expected
        })
        .await;
    }
    assert!(
        backend
            .requests()
            .contains(&"GET /ping HTTP/1.0\r\nHost: example.test\r\n\r\n".to_owned())
    );
}
