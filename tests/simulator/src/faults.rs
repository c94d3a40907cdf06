//! Faults that tests inject, and how they are matched to requests.

use std::time::Duration;

use serde_json::Value;

use crate::exchange::{Api, Request};

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// Answers with this status and error code. Nothing lands.
    Error(u16, &'static str),
    /// The write lands, then the connection is cut.
    LoseReply,
    /// Never answers. Nothing lands.
    Hang,
    /// The request is handled at once and answered late.
    Delay(Duration),
    /// A proxy's error page with this status. Nothing lands.
    Html(u16),
    /// The write lands, and the reply is only the first half of its body.
    Truncate,
    /// The action starts, then fails with this code. Nothing lands.
    ActionFails(&'static str),
    /// The action stays `running` until the faults are cleared.
    ActionNeverEnds,
    /// Lists leave out the item with this id, though it exists.
    HideFromList(u64),
    /// Edits the JSON reply.
    Rewrite(fn(&mut Value)),
}

#[derive(Clone, Debug)]
pub struct Fault {
    api: Api,
    method: String,
    path_pattern: String,
    body_contains: String,
    effect: Effect,
    to_skip: usize,
    /// `None` fires for ever.
    to_fire: Option<usize>,
}

impl Fault {
    /// Fires once, on the Cloud API. `*` matches any method, or any run of characters in the path.
    pub fn on(method: &str, path_pattern: impl AsRef<str>, effect: Effect) -> Self {
        Self {
            api: Api::Cloud,
            method: method.to_owned(),
            path_pattern: path_pattern.as_ref().to_owned(),
            body_contains: String::new(),
            effect,
            to_skip: 0,
            to_fire: Some(1),
        }
    }

    pub fn api(self, api: Api) -> Self {
        Self { api, ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self {
            to_fire: Some(times),
            ..self
        }
    }

    pub fn always(self) -> Self {
        Self {
            to_fire: None,
            ..self
        }
    }

    /// Lets the first `matches` matching requests through.
    pub fn after(self, matches: usize) -> Self {
        Self {
            to_skip: matches,
            ..self
        }
    }

    pub fn body_contains(self, text: &str) -> Self {
        Self {
            body_contains: text.to_owned(),
            ..self
        }
    }

    fn matches(&self, request: &Request) -> bool {
        let needs_action = matches!(
            self.effect,
            Effect::ActionFails(_) | Effect::ActionNeverEnds
        );
        self.to_fire != Some(0)
            && self.api == request.api
            && (self.method == "*" || self.method.eq_ignore_ascii_case(&request.method))
            && !(needs_action && matches!(request.method.as_str(), "GET" | "PUT"))
            && glob_matches(&self.path_pattern, &request.path)
            && request.body.contains(&self.body_contains)
    }
}

/// The faults that hit one request. Delays and hidden items add up; of the rest, the oldest wins.
#[derive(Default)]
pub(crate) struct Fired {
    pub delay: Duration,
    pub hidden: Vec<u64>,
    pub effect: Option<Effect>,
}

pub(crate) fn fire(faults: &mut [Fault], request: &Request) -> Fired {
    let mut fired = Fired::default();
    for fault in faults.iter_mut().filter(|fault| fault.matches(request)) {
        if fault.to_skip > 0 {
            fault.to_skip -= 1;
            continue;
        }
        match fault.effect {
            Effect::Delay(delay) => fired.delay = fired.delay.saturating_add(delay),
            Effect::HideFromList(id) => fired.hidden.push(id),
            _ if fired.effect.is_some() => continue,
            effect => fired.effect = Some(effect),
        }
        fault.to_fire = fault.to_fire.map(|times| times - 1);
    }
    fired
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((literal, pattern)) = pattern.split_once('*') else {
        return pattern == text;
    };
    text.strip_prefix(literal).is_some_and(|text| {
        (0..=text.len())
            .filter_map(|start| text.get(start..))
            .any(|rest| glob_matches(pattern, rest))
    })
}
