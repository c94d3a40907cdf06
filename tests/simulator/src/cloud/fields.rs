//! Reads a request body, turning each mismatch into `invalid_input` for the field's full path.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde_json::Value;

use crate::error::{ApiError, Result};

/// A JSON object. Null counts as absent, because clients send either for an unset option.
pub struct Fields<'a> {
    value: &'a Value,
    prefix: String,
}

impl<'a> Fields<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            prefix: String::new(),
        }
    }

    pub fn invalid(&self, key: &str, problem: impl Into<String>) -> ApiError {
        ApiError::invalid(&format!("{}{key}", self.prefix), problem)
    }

    /// Whether the key is there at all, even as null.
    /// Whether the request has a body at all.
    pub fn is_given(&self) -> bool {
        !self.value.is_null()
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    pub fn required<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        read(self, key)?.ok_or_else(|| self.invalid(key, "is required"))
    }

    pub fn read<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let value = self.value.get(key).filter(|value| !value.is_null());
        value
            .map(|value| {
                convert(value).ok_or_else(|| self.invalid(key, format!("must be {expected}")))
            })
            .transpose()
    }

    pub fn string(&self, key: &str) -> Result<Option<&'a str>> {
        self.read(key, "a string", Value::as_str)
    }

    pub fn text(&self, key: &str, length: RangeInclusive<usize>) -> Result<Option<String>> {
        let expected = format!(
            "a string of {} to {} characters",
            length.start(),
            length.end()
        );
        self.read(key, &expected, |value| {
            value
                .as_str()
                .filter(|text| length.contains(&text.chars().count()))
                .map(str::to_owned)
        })
    }

    pub fn one_of(&self, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let expected = format!("one of {}", choices.join(", "));
        self.read(key, &expected, |value| {
            choices.iter().copied().find(|choice| value == choice)
        })
    }

    pub fn boolean(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, "true or false", Value::as_bool)
    }

    pub fn id(&self, key: &str) -> Result<Option<u64>> {
        self.read(key, "an id", Value::as_u64)
    }

    pub fn id_or_name(&self, key: &str) -> Result<Option<String>> {
        self.read(key, "an id or a name", |value| {
            value
                .as_str()
                .map(str::to_owned)
                .or_else(|| value.as_u64().map(|id| id.to_string()))
        })
    }

    pub fn number(&self, key: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let expected = format!("an integer from {} to {}", range.start(), range.end());
        self.read(key, &expected, |value| {
            value.as_u64().filter(|number| range.contains(number))
        })
    }

    pub fn port(&self, key: &str) -> Result<Option<u64>> {
        self.number(key, 1..=65535)
    }

    pub fn address<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.read(key, "a valid IP address or range", |value| {
            value.as_str()?.parse().ok()
        })
    }

    pub fn list<T>(
        &self,
        key: &str,
        items: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        self.read(key, &format!("a list of {items}"), |value| {
            value.as_array()?.iter().map(convert).collect()
        })
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>> {
        let prefix = format!("{}{key}.", self.prefix);
        self.read(key, "an object", |value| {
            value.is_object().then_some(Self { value, prefix })
        })
    }

    pub fn objects(&self, key: &str) -> Result<Vec<Self>> {
        let values = self
            .list(key, "objects", |value| value.is_object().then_some(value))?
            .unwrap_or_default();
        let nested = |(index, value)| Self {
            value,
            prefix: format!("{}{key}[{index}].", self.prefix),
        };
        Ok(values.into_iter().enumerate().map(nested).collect())
    }
}
