//! All state, and the path of a request through quota, faults, authentication and the log.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;

use crate::budget::{Budget, Refill};
use crate::cloud::{self, Call, Pace, Project, Query};
use crate::error::{ApiError, Result};
use crate::exchange::{Api, Body, Delivery, LoggedRequest, Reply, Request};
use crate::faults::{self, Effect, Fault, Fired};
use crate::robot::{self, Robot};
use crate::{Options, ReadOnlyError, metadata};

// Real tokens have 64 characters, and some clients insist on it.
pub(crate) const TOKEN: &str = "simulatorMainProjectReadWrite00000000000000000000000000000000000";
pub(crate) const READ_ONLY_TOKEN: &str =
    "simulatorMainProjectReadOnly000000000000000000000000000000000000";
pub(crate) const OTHER_PROJECT_TOKEN: &str =
    "simulatorOtherProjectReadWrite0000000000000000000000000000000000";

/// Keeps the other project's ids apart from the main one's.
const OTHER_PROJECT_ID_OFFSET: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Main,
    MainReadOnly,
    Other,
}

pub(crate) struct World {
    pub options: Options,
    pub main: Project,
    other: Project,
    anonymous_budget: Budget,
    pub tokens: HashMap<String, Access>,
    pub robot: Robot,
    pub metadata_host: Option<u64>,
    pub faults: Vec<Fault>,
    pub log: Vec<LoggedRequest>,
}

#[derive(Clone)]
pub(crate) struct SharedWorld(Arc<Mutex<World>>);

impl SharedWorld {
    pub fn new(options: Options) -> Self {
        let tokens = [
            (TOKEN, Access::Main),
            (READ_ONLY_TOKEN, Access::MainReadOnly),
            (OTHER_PROJECT_TOKEN, Access::Other),
        ];
        Self(Arc::new(Mutex::new(World {
            main: Project::new(options.first_id),
            other: Project::new(options.first_id + OTHER_PROJECT_ID_OFFSET),
            options,
            anonymous_budget: Budget::default(),
            tokens: tokens
                .map(|(token, access)| (token.to_owned(), access))
                .into(),
            robot: Robot::default(),
            metadata_host: None,
            faults: Vec::new(),
            log: Vec::new(),
        })))
    }

    /// Time passes here: actions that are due finish before anyone looks, so nothing needs a timer.
    pub fn lock(&self) -> MutexGuard<'_, World> {
        let mut world = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        world.main.finish_due_actions();
        world.other.finish_due_actions();
        world
    }
}

impl World {
    pub fn handle(&mut self, request: &Request) -> Delivery {
        let fired = faults::fire(&mut self.faults, request);
        let after = self.options.latency.saturating_add(fired.delay);
        let reply = match (fired.effect, request.api) {
            (Some(Effect::Hang), _) => None,
            (Some(Effect::Html(status)), _) => Some(Reply::text(
                status,
                "text/html",
                format!("<html><body><h1>{status}</h1></body></html>\n"),
            )),
            (_, Api::Cloud) => Some(self.answer_cloud(request, &fired)),
            (Some(Effect::Error(status, code)), Api::Robot) => {
                Some(robot::error(status, code, "Injected fault"))
            }
            (_, Api::Robot) => self
                .robot
                .answer(request, &self.options.behaviour, &fired.hidden),
            (Some(Effect::Error(status, code)), Api::Metadata) => {
                Some(Reply::text(status, "text/plain", code.into()))
            }
            (_, Api::Metadata) => Some(metadata::answer(self, request)),
        };
        self.log
            .push(request.logged(reply.as_ref().map_or(0, |reply| reply.status)));
        match (reply, fired.effect) {
            (_, Some(Effect::Hang)) => Delivery::Hang,
            (None, _) | (_, Some(Effect::LoseReply)) => Delivery::Cut { after },
            (Some(reply), effect) => Delivery::Send {
                reply: Reply {
                    body: damage(reply.body, effect),
                    ..reply
                },
                after,
            },
        }
    }

    /// A call that bypasses everything but the handlers.
    pub fn call_directly(
        &mut self,
        access: Access,
        method: &str,
        target: &str,
        body: &Value,
    ) -> Result<Value> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut call = self.new_call(access, query, Pace::Immediate, &[]);
        Ok(match cloud::route(&mut call, method, path, body)?.body {
            Body::Json(json) => json,
            _ => Value::Null,
        })
    }

    pub fn release_stuck_actions(&mut self) {
        self.main.release_stuck_actions();
        self.other.release_stuck_actions();
    }

    fn answer_cloud(&mut self, request: &Request, fired: &Fired) -> Reply {
        let access = request
            .token()
            .and_then(|token| self.tokens.get(token))
            .copied();
        let is_under_actions = request.path.split('/').any(|part| part == "actions");
        let limit = if is_under_actions && access.is_some() {
            self.options.action_rate_limit
        } else {
            self.options.rate_limit
        };
        let budget = match access {
            Some(Access::Other) if is_under_actions => &mut self.other.action_budget,
            Some(_) if is_under_actions => &mut self.main.action_budget,
            Some(Access::Main | Access::MainReadOnly) => &mut self.main.budget,
            Some(Access::Other) => &mut self.other.budget,
            None => &mut self.anonymous_budget,
        };
        let within_budget = budget.try_spend(limit, Refill::Steady, Instant::now());
        let mut headers = vec![
            ("RateLimit-Limit", limit.to_string()),
            ("RateLimit-Remaining", budget.remaining(limit).to_string()),
            (
                "RateLimit-Reset",
                (Timestamp::now().as_second() + budget.seconds_until_full(limit)).to_string(),
            ),
        ];
        let outcome = match (fired.effect, access) {
            (Some(Effect::Error(status, code)), _) => {
                Err(ApiError::new(status, code, "injected fault"))
            }
            _ if !within_budget => Err(ApiError::new(
                429,
                "rate_limit_exceeded",
                format!("limit of {limit} requests per hour reached"),
            )),
            (_, None) => Err(ApiError::new(401, "unauthorized", "unable to authenticate")),
            (_, Some(access)) => self.run_cloud(request, access, fired),
        };
        if outcome.as_ref().is_err_and(|error| error.status == 401) {
            headers.clear();
        }
        headers.push(("X-Correlation-Id", format!("{:016x}", fastrand::u64(..))));
        Reply {
            headers,
            ..outcome.unwrap_or_else(|error| Reply::json(error.status, error.body()))
        }
    }

    fn run_cloud(&mut self, request: &Request, access: Access, fired: &Fired) -> Result<Reply> {
        if access == Access::MainReadOnly && request.method != "GET" {
            return Err(match self.options.behaviour.read_only_error {
                ReadOnlyError::TokenReadonly => {
                    ApiError::new(401, "token_readonly", "the token is read-only")
                }
                ReadOnlyError::Forbidden => {
                    ApiError::new(403, "forbidden", "insufficient permissions")
                }
            });
        }
        let body = request
            .json()
            .ok()
            .filter(|body| body.is_object() || body.is_null());
        let body =
            body.ok_or_else(|| ApiError::new(400, "json_error", "the body is not a JSON object"))?;
        let pace = match fired.effect {
            Some(Effect::ActionFails(code)) => Pace::Failing(code),
            Some(Effect::ActionNeverEnds) => Pace::Stuck,
            _ => Pace::Normal,
        };
        let mut call = self.new_call(access, &request.query, pace, &fired.hidden);
        cloud::route(&mut call, &request.method, &request.path, &body)
    }

    fn new_call<'a>(
        &'a mut self,
        access: Access,
        query: &str,
        pace: Pace,
        hidden: &'a [u64],
    ) -> Call<'a> {
        let load_balancers_in_account =
            self.main.load_balancers.len() + self.other.load_balancers.len();
        Call {
            project: if access == Access::Other {
                &mut self.other
            } else {
                &mut self.main
            },
            robot: &self.robot,
            options: &self.options,
            load_balancers_in_account,
            query: Query::parse(query),
            pace,
            hidden,
        }
    }
}

fn damage(body: Body, effect: Option<Effect>) -> Body {
    let first_half = |text: &str| text.chars().take(text.chars().count() / 2).collect();
    match (body, effect) {
        (Body::Json(mut json), Some(Effect::Rewrite(edit))) => {
            edit(&mut json);
            Body::Json(json)
        }
        (Body::Json(json), Some(Effect::Truncate)) => Body::Text {
            content_type: "application/json",
            text: first_half(&json.to_string()),
        },
        (Body::Text { content_type, text }, Some(Effect::Truncate)) => Body::Text {
            content_type,
            text: first_half(&text),
        },
        (body, _) => body,
    }
}
