//! Filtering, sorting and pagination. Each page is cut from the state of the moment, with no
//! snapshot, so a change between two reads can hide or repeat an item.

use serde_json::{Value, json};

use super::labels::Selector;
use super::{Call, Identity};
use crate::error::{ApiError, Result};

const DEFAULT_PER_PAGE: usize = 25;
const MAX_PER_PAGE: usize = 50;

pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub fn all(&self, key: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(name, value)| name == key && !value.is_empty())
            .map(|(_, value)| &**value)
            .collect()
    }

    /// Whether a filter, repeatable and perhaps absent, lets this value through.
    pub fn allows(&self, key: &str, value: &str) -> bool {
        let wanted = self.all(key);
        wanted.is_empty() || wanted.contains(&value)
    }

    /// The sort keys, least significant first, each with whether it descends.
    pub fn sorts(&self, keys: &[&str]) -> Result<Vec<(&str, bool)>> {
        let sorts = self.all("sort").into_iter().rev().map(|sort| {
            match sort.split_once(':').unwrap_or((sort, "asc")) {
                (key, direction @ ("asc" | "desc")) if keys.contains(&key) => {
                    Ok((key, direction == "desc"))
                }
                _ => Err(ApiError::invalid(
                    "sort",
                    format!("cannot sort by {sort:?}"),
                )),
            }
        });
        sorts.collect()
    }

    fn positive(&self, key: &str) -> Result<Option<usize>> {
        let parse = |text: &str| text.parse().ok().filter(|&number| number > 0);
        let problem = || ApiError::invalid(key, "must be a positive integer");
        self.all(key)
            .last()
            .map(|text| parse(text).ok_or_else(problem))
            .transpose()
    }
}

pub fn select<'a>(call: &Call, mut items: Vec<&'a Identity>) -> Result<Vec<&'a Identity>> {
    items.retain(|item| !call.hidden.contains(&item.id) && call.query.allows("name", &item.name));
    for text in call.query.all("label_selector") {
        let selector = Selector::parse(text)
            .ok_or_else(|| ApiError::invalid("label_selector", "is malformed"))?;
        items.retain(|item| selector.matches(&item.labels));
    }
    if call.options.behaviour.newest_first {
        items.reverse();
    }
    for (key, descending) in call.query.sorts(&["id", "name", "created"])? {
        items.sort_by(|a, b| {
            let (a, b) = if descending { (b, a) } else { (a, b) };
            match key {
                "name" => a.name.cmp(&b.name),
                "created" => a.created.cmp(&b.created),
                _ => a.id.cmp(&b.id),
            }
        });
    }
    Ok(items)
}

/// Sorts items that are already rendered, by numbers or by text.
pub fn sort_rendered(call: &Call, items: &mut [Value], keys: &[&str]) -> Result<()> {
    for (key, descending) in call.query.sorts(keys)? {
        items.sort_by(|a, b| {
            let (a, b) = if descending {
                (&b[key], &a[key])
            } else {
                (&a[key], &b[key])
            };
            (a.as_u64(), a.as_str()).cmp(&(b.as_u64(), b.as_str()))
        });
    }
    Ok(())
}

pub fn page<T>(
    call: &Call,
    collection: &str,
    items: &[T],
    render: impl Fn(&T) -> Value,
) -> Result<Value> {
    let page = call.query.positive("page")?.unwrap_or(1);
    let per_page = call
        .query
        .positive("per_page")?
        .unwrap_or(DEFAULT_PER_PAGE)
        .min(MAX_PER_PAGE);
    let last_page = items.len().div_ceil(per_page).max(1);
    let mut reply = json!({"meta": {"pagination": {
        "page": page,
        "per_page": per_page,
        "previous_page": (page > 1).then(|| page - 1),
        "next_page": (page < last_page).then(|| page + 1),
        "last_page": last_page,
        "total_entries": items.len(),
    }}});
    reply[collection] = items
        .iter()
        .skip((page - 1).saturating_mul(per_page))
        .take(per_page)
        .map(render)
        .collect();
    Ok(reply)
}
