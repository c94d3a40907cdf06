//! The Cloud API client.
//!
//! It sends each request once. A write whose reply is lost may have landed, so the only safe retry
//! is to read again and plan again, which the engine does.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use futures::{StreamExt, TryStreamExt, future::join_all};
use reqwest::{Method, header::CONTENT_LENGTH};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;
use tracing::debug;
use url::form_urlencoded;

use super::{
    Budgets, Error,
    actions::{Action, Actions},
    http::{self, Reply},
    request::{self, Request},
};
use crate::{
    clients::fence::Fence,
    config::{Settings, secret::Secret},
    model::hetzner::{
        Filter, Item, List, Listed, PAGE_SIZE, Pricing, or_default,
        write::{FloatingChange, Write},
    },
    telemetry::metrics::METRICS,
};

const MAX_PAGES: u64 = 1000;
const PAGES_AT_ONCE: usize = 8;

/// The items, and the pages that follow.
type Page<T> = (Vec<T>, Option<RangeInclusive<u64>>);

pub struct Cloud {
    http: reqwest::Client,
    base_url: String,
    token: Secret,
    action_timeout: Duration,
    actions: Actions,
    fence: Fence,
    pub budgets: Budgets,
}

impl Cloud {
    pub fn new(
        settings: &Settings,
        token: Secret,
        budgets: Budgets,
        fence: Fence,
    ) -> Result<Self, Error> {
        let base_url = settings.endpoint.0.clone();
        let http = http::client(&base_url, settings.request_timeout.0, |builder| builder)?;
        let action_timeout = settings.action_timeout.0;
        Ok(Self {
            http,
            base_url,
            token,
            action_timeout,
            actions: Actions::default(),
            fence,
            budgets,
        })
    }

    /// Must run for as long as `write` is used.
    pub async fn poll_actions(&self) {
        self.actions.poll_forever(self).await;
    }

    /// Tells tokens apart, and is too short to be of use to anyone who reads it.
    pub fn token_digest(&self) -> String {
        let salted = format!("hccmd token digest {}", self.token.expose());
        let hash = digest(&SHA256, salted.as_bytes());
        hash.as_ref()
            .iter()
            .take(8)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    pub async fn check_token(&self) -> Result<(), Error> {
        self.get("/locations?per_page=1").await.map(drop)
    }

    pub async fn pricing(&self) -> Result<Pricing, Error> {
        #[derive(Deserialize)]
        struct Body {
            pricing: Pricing,
        }
        Ok(self.get("/pricing").await?.decode::<Body>()?.pricing)
    }

    /// Reads every page. Pages can shift under us, so an item missing here may still exist.
    pub async fn list<T: Item>(&self, filter: Option<&Filter>) -> Result<List<T>, Error> {
        let (mut items, mut ahead) = self.page::<T>(filter, 1).await?;
        let mut count = 1;
        while let Some(numbers) = ahead.take() {
            let mut pages = futures::stream::iter(numbers)
                .map(|number| self.page::<T>(filter, number))
                .buffered(PAGES_AT_ONCE);
            while let Some((more, further)) = pages.try_next().await? {
                items.extend(more);
                count += 1;
                ahead = further;
            }
        }
        Ok(List {
            items,
            pages: count,
        })
    }

    pub async fn first_page<T: Item>(&self) -> Result<List<T>, Error> {
        let (items, ahead) = self.page::<T>(None, 1).await?;
        let last = ahead.map_or(1, |ahead| *ahead.end());
        let pages = last.try_into().unwrap_or(u32::MAX);
        Ok(List { items, pages })
    }

    async fn page<T: Item>(&self, filter: Option<&Filter>, number: u64) -> Result<Page<T>, Error> {
        decode_page(&self.get(&page_path::<T>(filter, number)).await?, number)
    }

    /// `None` is proof that the item does not exist in this project.
    pub async fn find<T: Item>(&self, id: T::Id) -> Result<Option<T>, Error> {
        let reply = match self.get(&format!("/{}s/{id}", T::ABOUT.key)).await {
            Err(error) if error.proves_absence() => return Ok(None),
            reply => reply?,
        };
        let fields: BTreeMap<&str, &RawValue> = reply.decode()?;
        let item = fields
            .get(T::ABOUT.key)
            .copied()
            .and_then(decode_item::<T>)
            .filter(|item| item.id() == id);
        item.map(Some)
            .ok_or_else(|| reply.unreadable(&format!("{} {id} has an unknown form", T::ABOUT.key)))
    }

    /// Whether an action runs on the item.
    pub async fn is_busy<T: Item>(&self, id: T::Id) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Running {
            actions: Vec<Action>,
        }
        match self
            .get(&format!("/{}s/{id}/actions?status=running", T::ABOUT.key))
            .await
        {
            Err(error) if error.proves_absence() => Ok(false),
            reply => Ok(!reply?.decode::<Running>()?.actions.is_empty()),
        }
    }

    /// Makes one change and waits for its actions.
    pub async fn write(&self, write: &Write) -> Result<(), Error> {
        let result = self.write_once(write).await;
        let code = result.as_ref().err().and_then(Error::code);
        // A direct move is known to work, and Hetzner's schema lists this refusal all the same.
        if let (Write::ChangeFloatingIp(id, _), Some("floating_ip_assigned")) = (write, code) {
            let unassign = Write::ChangeFloatingIp(*id, FloatingChange::Unassign);
            self.write_once(&unassign).await?;
            return self.write_once(write).await;
        }
        result
    }

    async fn write_once(&self, write: &Write) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Started {
            action: Option<Action>,
            /// A firewall's change has one for each of its servers.
            #[serde(default, deserialize_with = "or_default")]
            actions: Vec<Action>,
        }
        let Request { method, path, body } = Request::of(write);
        let reply = self
            .send(method, &path, body, request::is_urgent(write))
            .await?;
        if reply.body.is_empty() || !request::is_awaited(write) {
            return Ok(());
        }
        let Started { action, actions } = reply.decode()?;
        let all = action.into_iter().chain(actions);
        let ends = all.map(|action| self.actions.wait(action, self.action_timeout));
        join_all(ends).await.into_iter().collect()
    }

    pub(super) async fn get(&self, path: &str) -> Result<Reply, Error> {
        self.send(Method::GET, path, None, true).await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<serde_json::Value>,
        is_urgent: bool,
    ) -> Result<Reply, Error> {
        let mut request = self
            .http
            .request(method.clone(), format!("{}{path}", self.base_url))
            .bearer_auth(self.token.expose());
        if let Some(body) = body {
            request = request.json(&body);
        } else if method == Method::POST {
            // Proxies refuse a POST that states no length.
            request = request.header(CONTENT_LENGTH, 0);
        }
        let (budget, gauge) = if is_under_actions(path) {
            (&self.budgets.actions, &METRICS.action_budget_remaining)
        } else {
            (&self.budgets.main, &METRICS.budget_remaining)
        };
        let ticket = budget.ticket(is_urgent).await;
        if method != Method::GET && !self.fence.is_open() {
            return Err(Error::Fenced);
        }
        let started = Instant::now();
        let _in_flight = METRICS.request_in_flight();
        let reply = http::send(request).await?;
        let header = |name: &str| {
            reply
                .headers
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let number = |name: &str| header(name).and_then(|text| text.trim().parse::<u32>().ok());
        let remaining = if reply.status == 429 {
            Some(0)
        } else {
            number("ratelimit-remaining")
        };
        ticket.settle(number("ratelimit-limit"), remaining);
        if let Some(remaining) = remaining {
            gauge.set(remaining.into());
        }
        METRICS.count_request(method.as_str(), path, reply.status, started.elapsed());
        debug!(%method, path, status = reply.status, correlation_id = header("x-correlation-id"), "Hetzner request");
        reply.checked().map_err(|error| {
            if error.code() == Some("unauthorized") {
                Error::BadToken
            } else {
                error
            }
        })
    }
}

pub fn page_path<T: Item>(filter: Option<&Filter>, number: u64) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("page", &number.to_string());
    query.append_pair("per_page", &PAGE_SIZE.to_string());
    if T::ABOUT.listed == Listed::OldestFirst {
        query.append_pair("sort", "id:asc");
    }
    query.extend_pairs(filter.map(Filter::parameter));
    // Not every server reads a plus as a space.
    format!("/{}s?{}", T::ABOUT.key, query.finish().replace('+', "%20"))
}

fn is_under_actions(path: &str) -> bool {
    let without_query = path.split('?').next().unwrap_or(path);
    without_query.split('/').any(|segment| segment == "actions")
}

pub fn decode_page<T: Item>(reply: &Reply, number: u64) -> Result<Page<T>, Error> {
    let fields: BTreeMap<&str, &RawValue> = reply.decode()?;
    let listed = fields
        .get(format!("{}s", T::ABOUT.key).as_str())
        .and_then(|json| Vec::<&RawValue>::deserialize(*json).ok());
    let items = listed
        .ok_or_else(|| reply.unreadable("the list is missing"))?
        .into_iter()
        .filter_map(decode_item::<T>);
    let meta = fields
        .get("meta")
        .and_then(|json| serde_json::Value::deserialize(*json).ok())
        .unwrap_or_default();
    let [next, last] = ["next_page", "last_page"].map(|key| meta["pagination"][key].as_u64());
    match next.map(|next| next..=last.unwrap_or(next).max(next)) {
        Some(ahead) if *ahead.end() > MAX_PAGES => {
            Err(reply.unreadable("the list has over 1,000 pages"))
        }
        Some(ahead) if *ahead.start() <= number => {
            Err(reply.unreadable("its pages go in a circle"))
        }
        ahead => Ok((items.collect(), ahead)),
    }
}

/// One odd item must not hide its neighbours.
fn decode_item<T: Item>(json: &RawValue) -> Option<T> {
    let decoded = T::deserialize(json)
        .inspect_err(|error| debug!(%error, "cannot decode a {}", T::ABOUT.key));
    decoded.ok().or_else(|| T::stand_in(json.get()))
}
