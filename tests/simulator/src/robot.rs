//! The Robot webservice: dedicated servers, their power state, quotas and the login block.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::Ipv6Net;
use serde_json::{Value, json};

use crate::Behaviour;
use crate::budget::{Budget, HOUR, Refill};
use crate::exchange::{Reply, Request};

pub(crate) const USER: &str = "#ws+simulator";
const FAILED_LOGINS_TO_BLOCK: usize = 3;
const BLOCK_TIME: Duration = Duration::from_secs(600);
const RESET_TYPES: [&str; 4] = ["sw", "hw", "man", "power"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Endpoint {
    ListServers,
    GetServer,
    ListResets,
    GetReset,
    Reset,
}

impl Endpoint {
    fn quota(self) -> Quota {
        match self {
            Self::ListServers | Self::GetServer => Quota::ServerReads,
            Self::ListResets | Self::GetReset => Quota::ResetReads,
            Self::Reset => Quota::Resets,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Quota {
    ServerReads,
    ResetReads,
    Resets,
}

impl Quota {
    const ALL: [Self; 3] = [Self::ServerReads, Self::ResetReads, Self::Resets];

    fn requests_per_hour(self) -> u32 {
        match self {
            Self::ServerReads => 200,
            Self::ResetReads => 500,
            Self::Resets => 50,
        }
    }
}

pub(crate) struct RobotServer {
    pub number: u64,
    pub name: String,
    pub ipv4: Option<Ipv4Addr>,
    pub ipv6: Ipv6Net,
    pub product: String,
    pub dc: String,
    /// `None` when the machine has no reset option at all.
    pub operating_status: Option<String>,
}

impl RobotServer {
    pub fn holds(&self, ip: IpAddr) -> bool {
        match ip {
            IpAddr::V4(ip) => self.ipv4 == Some(ip),
            IpAddr::V6(ip) => self.ipv6.contains(&ip),
        }
    }

    pub fn render(&self) -> Value {
        json!({
            "server_number": self.number,
            "server_name": self.name,
            "server_ip": self.ipv4,
            "server_ipv6_net": self.ipv6.network(),
            "product": self.product,
            "dc": self.dc,
            "traffic": "unlimited",
            "status": "ready",
            "cancelled": false,
            "paid_until": "2099-12-31",
            "ip": self.ipv4.map(|ip| [ip]),
            "subnet": [{"ip": self.ipv6.network(), "mask": "64"}],
        })
    }

    fn render_with_features(&self) -> Value {
        let mut server = self.render();
        server["reset"] = self.operating_status.is_some().into();
        for (feature, offered) in [
            ("rescue", true),
            ("vnc", true),
            ("wol", true),
            ("hot_swap", false),
        ] {
            server[feature] = offered.into();
        }
        server
    }

    fn render_reset(&self) -> Value {
        json!({
            "server_number": self.number,
            "server_ip": self.ipv4,
            "server_ipv6_net": self.ipv6.network(),
            "type": RESET_TYPES,
        })
    }

    fn reset(&mut self, form: &str) -> Reply {
        let kind = form_urlencoded::parse(form.as_bytes())
            .find(|(key, _)| key == "type")
            .map(|(_, kind)| kind);
        let Some(kind) = kind.as_deref().filter(|kind| RESET_TYPES.contains(kind)) else {
            let field = Some(["type"]);
            let (missing, invalid) = if kind.is_none() {
                (field, None)
            } else {
                (None, field)
            };
            let error = json!({
                "status": 400, "code": "INVALID_INPUT", "message": "Invalid input",
                "missing": missing, "invalid": invalid,
            });
            return Reply::json(400, json!({"error": error}));
        };
        self.operating_status = match self.operating_status.as_deref() {
            Some("running") if kind == "power" => Some("shut off".to_owned()),
            Some("shut off") => Some("running".to_owned()),
            unchanged => unchanged.map(str::to_owned),
        };
        let mut reset = self.render_reset();
        reset["type"] = kind.into();
        Reply::json(200, json!({"reset": reset}))
    }
}

pub(crate) struct Robot {
    pub password: String,
    pub servers: BTreeMap<u64, RobotServer>,
    pub servers_ordered: u32,
    budgets: HashMap<Quota, Budget>,
    failed_logins: Vec<Instant>,
    blocked_since: Option<Instant>,
}

impl Default for Robot {
    fn default() -> Self {
        Self {
            password: "simulator-robot-password".to_owned(),
            servers: BTreeMap::new(),
            servers_ordered: 0,
            budgets: HashMap::new(),
            failed_logins: Vec::new(),
            blocked_since: None,
        }
    }
}

impl Robot {
    /// `None` cuts the connection.
    pub fn answer(
        &mut self,
        request: &Request,
        behaviour: &Behaviour,
        hidden: &[u64],
    ) -> Option<Reply> {
        if self.is_blocked() && behaviour.robot_block_cuts_connection {
            return None;
        }
        if self.is_blocked() || !self.log_in(&request.authorization) {
            return Some(if behaviour.robot_bad_login_is_403 {
                error(403, "FORBIDDEN", "Forbidden")
            } else {
                error(401, "UNAUTHORIZED", "Unauthorized")
            });
        }
        let segments: Vec<&str> = request.path.split('/').skip(1).collect();
        let (endpoint, number) = match (request.method.as_str(), segments.as_slice()) {
            ("GET", ["server"]) => (Endpoint::ListServers, ""),
            ("GET", ["server", number]) => (Endpoint::GetServer, *number),
            ("GET", ["reset"]) => (Endpoint::ListResets, ""),
            ("GET", ["reset", number]) => (Endpoint::GetReset, *number),
            ("POST", ["reset", number]) => (Endpoint::Reset, *number),
            _ => return Some(error(404, "NOT_FOUND", "Not found")),
        };
        let refill = if behaviour.robot_refills_steadily {
            Refill::Steady
        } else {
            Refill::Hourly
        };
        let limit = endpoint.quota().requests_per_hour();
        if !self.budgets.entry(endpoint.quota()).or_default().try_spend(
            limit,
            refill,
            Instant::now(),
        ) {
            return Some(over_quota(limit));
        }
        Some(self.serve(endpoint, number, &request.body, hidden))
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_since
            .is_some_and(|since| since.elapsed() < BLOCK_TIME)
    }

    pub fn unblock(&mut self) {
        self.blocked_since = None;
        self.failed_logins.clear();
    }

    pub fn set_remaining_budget(&mut self, remaining: u32) {
        for quota in Quota::ALL {
            self.budgets
                .entry(quota)
                .or_default()
                .set_remaining(quota.requests_per_hour(), remaining);
        }
    }

    /// A good login forgives nothing, which is the stricter reading.
    fn log_in(&mut self, authorization: &str) -> bool {
        let given = authorization
            .strip_prefix("Basic ")
            .and_then(|text| BASE64_STANDARD.decode(text).ok());
        if given.is_some_and(|given| given == format!("{USER}:{}", self.password).as_bytes()) {
            return true;
        }
        self.failed_logins.retain(|at| at.elapsed() < BLOCK_TIME);
        self.failed_logins.push(Instant::now());
        if self.failed_logins.len() >= FAILED_LOGINS_TO_BLOCK {
            self.blocked_since = Some(Instant::now());
        }
        false
    }

    fn serve(&mut self, endpoint: Endpoint, number: &str, form: &str, hidden: &[u64]) -> Reply {
        let listed = self
            .servers
            .values()
            .filter(|server| !hidden.contains(&server.number));
        match endpoint {
            Endpoint::ListServers => {
                return list(
                    listed.map(|server| json!({"server": server.render()})),
                    "SERVER_NOT_FOUND",
                );
            }
            Endpoint::ListResets => {
                let resettable = listed.filter(|server| server.operating_status.is_some());
                return list(
                    resettable.map(|server| json!({"reset": server.render_reset()})),
                    "NOT_FOUND",
                );
            }
            _ => {}
        }
        let Some(server) = number
            .parse()
            .ok()
            .and_then(|number: u64| self.servers.get_mut(&number))
        else {
            return error(404, "SERVER_NOT_FOUND", "Server not found");
        };
        match (endpoint, &server.operating_status) {
            (Endpoint::GetServer, _) => {
                Reply::json(200, json!({"server": server.render_with_features()}))
            }
            (_, None) => error(404, "RESET_NOT_AVAILABLE", "The server has no reset option"),
            (Endpoint::Reset, _) => server.reset(form),
            (_, Some(status)) => {
                let mut reset = server.render_reset();
                reset["operating_status"] = status.as_str().into();
                Reply::json(200, json!({"reset": reset}))
            }
        }
    }
}

/// Robot has no empty lists: it answers 404 instead.
fn list(items: impl Iterator<Item = Value>, code_when_empty: &str) -> Reply {
    let items: Vec<Value> = items.collect();
    if items.is_empty() {
        error(404, code_when_empty, "Nothing found")
    } else {
        Reply::json(200, items.into())
    }
}

pub(crate) fn error(status: u16, code: &str, message: &str) -> Reply {
    if (status, code) == (403, "RATE_LIMIT_EXCEEDED") {
        return over_quota(Quota::ServerReads.requests_per_hour());
    }
    Reply::json(
        status,
        json!({"error": {"status": status, "code": code, "message": message}}),
    )
}

fn over_quota(limit: u32) -> Reply {
    let error = json!({
        "status": 403, "code": "RATE_LIMIT_EXCEEDED", "message": "Rate limit exceeded",
        "max_request": limit, "interval": HOUR.as_secs(),
    });
    Reply::json(403, json!({"error": error}))
}
