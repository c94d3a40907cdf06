use std::fmt;

use serde_json::{Value, json};

pub(crate) type Result<T, E = ApiError> = std::result::Result<T, E>;

/// A refusal by the Cloud API.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiError {
    pub status: u16,
    pub code: String,
    pub message: String,
    pub details: Value,
}

impl ApiError {
    pub(crate) fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self {
            status,
            code: code.to_owned(),
            message: message.into(),
            details: Value::Null,
        }
    }

    /// Most of an action's own errors have status 422.
    pub(crate) fn refused(code: &str, message: impl Into<String>) -> Self {
        Self::new(422, code, message)
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::new(404, "not_found", format!("{what} not found"))
    }

    pub(crate) fn invalid(field: &str, problem: impl Into<String>) -> Self {
        Self::new(
            422,
            "invalid_input",
            format!("invalid input in field '{field}'"),
        )
        .with_details(json!({"fields": [{"name": field, "messages": [problem.into()]}]}))
    }

    pub(crate) fn not_unique(field: &str) -> Self {
        Self::new(409, "uniqueness_error", format!("{field} is already used"))
            .with_details(json!({"fields": [{"name": field}]}))
    }

    pub(crate) fn limit_exceeded(limit: &str) -> Self {
        Self::new(
            403,
            "resource_limit_exceeded",
            format!("limit of {limit} exceeded"),
        )
        .with_details(json!({"limits": [{"name": limit}]}))
    }

    pub(crate) fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    pub(crate) fn body(&self) -> Value {
        json!({"error": {"code": self.code, "message": self.message, "details": self.details}})
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.status, self.code, self.message)?;
        if self.details.is_null() {
            Ok(())
        } else {
            write!(f, " {}", self.details)
        }
    }
}

impl std::error::Error for ApiError {}
