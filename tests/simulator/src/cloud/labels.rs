//! Label syntax and label selectors.

use std::collections::BTreeMap;

use super::fields::Fields;
use crate::error::Result;

pub type Labels = BTreeMap<String, String>;

pub fn from_request(body: &Fields) -> Result<Option<Labels>> {
    let labels: Option<Labels> = body.read("labels", "a map of strings", |value| {
        value
            .as_object()?
            .iter()
            .map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect()
    })?;
    for (key, value) in labels.iter().flatten() {
        if key.starts_with("hetzner.cloud/") {
            return Err(body.invalid("labels", "the prefix hetzner.cloud/ is reserved"));
        }
        if !is_key(key) || !is_value(value) {
            return Err(body.invalid("labels", format!("the label {key:?} is malformed")));
        }
    }
    Ok(labels)
}

pub fn is_host_name(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(|part| is_word(part, "-"))
}

fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_host_name(prefix) && is_word(name, "-_."),
        None => is_word(key, "-_."),
    }
}

fn is_value(value: &str) -> bool {
    value.is_empty() || is_word(value, "-_.")
}

fn is_word(word: &str, allowed_inside: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.len() <= 63
        && word.starts_with(alphanumeric)
        && word.ends_with(alphanumeric)
        && word
            .chars()
            .all(|c| alphanumeric(c) || allowed_inside.contains(c))
}

#[derive(Clone)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone)]
struct Requirement {
    key: String,
    /// `None` asks only whether the key exists.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    pub fn parse(text: &str) -> Option<Self> {
        let mut in_parentheses = false;
        let ends_requirement = |c| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        };
        text.split(ends_requirement)
            .map(|part| Requirement::parse(part.trim()))
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(
            |Requirement {
                 key,
                 values,
                 negated,
             }| {
                let found = labels
                    .get(key)
                    .is_some_and(|value| values.as_ref().is_none_or(|set| set.contains(value)));
                found != *negated
            },
        )
    }
}

impl Requirement {
    fn parse(text: &str) -> Option<Self> {
        let (key, values, negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) = head.trim_end().rsplit_once(' ')?;
            let negated = match operator {
                "in" => false,
                "notin" => true,
                _ => return None,
            };
            (
                key,
                Some(set.strip_suffix(')')?.split(',').collect()),
                negated,
            )
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(vec![value]), true)
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, Some(vec![value]), false)
        } else {
            text.strip_prefix('!')
                .map_or((text, None, false), |key| (key, None, true))
        };
        let values: Option<Vec<String>> =
            values.map(|set| set.iter().map(|value| value.trim().to_owned()).collect());
        let well_formed =
            is_key(key.trim()) && values.iter().flatten().all(|value| is_value(value));
        well_formed.then(|| Self {
            key: key.trim().to_owned(),
            values,
            negated,
        })
    }
}
