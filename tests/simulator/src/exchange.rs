//! Requests and replies, free of any HTTP library.

use std::time::{Duration, Instant};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Cloud,
    Robot,
    Metadata,
}

#[derive(Clone, Debug)]
pub struct LoggedRequest {
    pub api: Api,
    pub method: String,
    /// Without the query, and without the Cloud API's `/v1`.
    pub path: String,
    pub query: String,
    /// Null when empty, and a string when it is not JSON.
    pub body: Value,
    /// The status of the reply, even a lost one. 0 when there never was a reply.
    pub status: u16,
    /// The bearer token.
    pub token: Option<String>,
    pub user_agent: String,
    pub at: Instant,
}

pub(crate) struct Request {
    pub api: Api,
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: String,
    pub authorization: String,
    pub user_agent: String,
}

impl Request {
    pub fn token(&self) -> Option<&str> {
        self.authorization.strip_prefix("Bearer ")
    }

    pub fn json(&self) -> serde_json::Result<Value> {
        if self.body.trim().is_empty() {
            Ok(Value::Null)
        } else {
            serde_json::from_str(&self.body)
        }
    }

    pub fn logged(&self, status: u16) -> LoggedRequest {
        LoggedRequest {
            api: self.api,
            method: self.method.clone(),
            path: self.path.clone(),
            query: self.query.clone(),
            body: self.json().unwrap_or_else(|_| self.body.as_str().into()),
            status,
            token: self.token().map(str::to_owned),
            user_agent: self.user_agent.clone(),
            at: Instant::now(),
        }
    }
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Body,
}

pub(crate) enum Body {
    Empty,
    Json(Value),
    Text {
        content_type: &'static str,
        text: String,
    },
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Body::Json(body),
        }
    }

    pub fn text(status: u16, content_type: &'static str, text: String) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Body::Text { content_type, text },
        }
    }

    pub fn no_content() -> Self {
        Self {
            status: 204,
            headers: Vec::new(),
            body: Body::Empty,
        }
    }
}

/// What happens on the connection once a request has been handled.
pub(crate) enum Delivery {
    Send { reply: Reply, after: Duration },
    Cut { after: Duration },
    Hang,
}
