//! A bare HTTP client, so that tests see exactly what is on the wire.

use std::ops::Deref;
use std::time::Duration;

use hetzner_simulator::{ApiError, Behaviour, Options, Simulator};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const HOUR: Duration = Duration::from_secs(3600);

pub struct Reply {
    pub status: u16,
    head: String,
    pub text: String,
    pub json: Value,
}

impl Reply {
    pub fn error(&self) -> (u16, &str) {
        (
            self.status,
            self.json["error"]["code"].as_str().unwrap_or(""),
        )
    }

    pub fn header(&self, name: &str) -> &str {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
            .expect("the header")
    }
}

pub struct Client(Simulator);

impl Deref for Client {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.0
    }
}

impl Client {
    pub async fn start() -> Self {
        let options = Options {
            action_time: HOUR,
            issuance_time: HOUR,
            ..Options::default()
        };
        Self(Simulator::start(options).await.unwrap())
    }

    pub fn switch(&self, change: impl FnOnce(&mut Behaviour)) {
        self.configure(|options| change(&mut options.behaviour));
    }

    /// `None` when the connection is cut.
    pub async fn raw(
        &self,
        method: &str,
        target: &str,
        authorization: &str,
        body: &str,
    ) -> Option<Reply> {
        let mut stream = TcpStream::connect(self.address()).await.unwrap();
        let request = format!(
            "{method} {target} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nUser-Agent: test\r\n\
             Authorization: {authorization}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.ok()?;
        let (head, text) = response.split_once("\r\n\r\n")?;
        Some(Reply {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_owned(),
            text: text.to_owned(),
            json: serde_json::from_str(text).unwrap_or_default(),
        })
    }

    pub async fn with_token(
        &self,
        token: &str,
        method: &str,
        path: &str,
        body: Value,
    ) -> Option<Reply> {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.raw(
            method,
            &format!("/v1{path}"),
            &format!("Bearer {token}"),
            &body,
        )
        .await
    }

    pub async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        self.with_token(&self.token(), method, path, body)
            .await
            .expect("a reply")
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body).await
    }

    /// The current state of the action that `reply` started.
    pub async fn action(&self, reply: &Reply) -> Value {
        self.get(&format!("/actions/{}", reply.json["action"]["id"]))
            .await
            .json["action"]
            .take()
    }

    pub fn create_balancer(&self, fields: Value) -> Result<Balancer<'_>, ApiError> {
        let reply = self.call("POST", "/load_balancers", balancer_body(fields))?;
        Ok(Balancer {
            simulator: self,
            id: reply["load_balancer"]["id"].as_u64().unwrap(),
        })
    }

    pub fn balancer(&self, fields: Value) -> Balancer<'_> {
        self.create_balancer(fields).unwrap()
    }

    pub fn default_network(&self) -> u64 {
        self.add_network("cluster", "10.0.0.0/8", "10.0.0.0/24")
    }
}

pub fn balancer_body(mut fields: Value) -> Value {
    let name = format!("balancer-{}", fastrand::u64(..));
    for (key, value) in [
        ("name", name.as_str()),
        ("load_balancer_type", "lb11"),
        ("location", "fsn1"),
    ] {
        fields
            .as_object_mut()
            .unwrap()
            .entry(key)
            .or_insert(value.into());
    }
    fields
}

pub struct Balancer<'a> {
    simulator: &'a Simulator,
    pub id: u64,
}

impl Balancer<'_> {
    pub fn path(&self) -> String {
        format!("/load_balancers/{}", self.id)
    }

    pub fn action_path(&self, name: &str) -> String {
        format!("{}/actions/{name}", self.path())
    }

    /// Runs an action to its end, and gives its [`outcome`].
    pub fn act(&self, name: &str, body: Value) -> String {
        outcome(self.simulator.call("POST", &self.action_path(name), body))
    }

    pub fn state(&self) -> Value {
        self.simulator
            .call("GET", &self.path(), Value::Null)
            .unwrap()["load_balancer"]
            .take()
    }
}

/// `ok`, `invalid <field>`, or `<status> <code>`.
pub fn outcome<T>(result: Result<T, ApiError>) -> String {
    match result {
        Ok(_) => "ok".to_owned(),
        Err(error) if (error.status, error.code.as_str()) == (422, "invalid_input") => {
            format!(
                "invalid {}",
                error.details["fields"][0]["name"].as_str().unwrap()
            )
        }
        Err(error) => format!("{} {}", error.status, error.code),
    }
}

pub fn tcp(port: u64) -> Value {
    json!({"protocol": "tcp", "listen_port": port, "destination_port": 30000 + port})
}

pub fn server_target(id: u64, private: bool) -> Value {
    json!({"type": "server", "server": {"id": id}, "use_private_ip": private})
}

pub fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

pub async fn names(sim: &Client, query: &str) -> String {
    let reply = sim.get(&format!("/servers?{query}")).await;
    let servers = reply.json["servers"].as_array().unwrap();
    servers
        .iter()
        .map(|server| server["name"].as_str().unwrap())
        .collect()
}
