//! Firewalls can be created and listed. They filter nothing.

use serde_json::{Value, json};

use super::{Call, listing, method_not_allowed};
use crate::error::{ApiError, Result};
use crate::exchange::Reply;

pub fn route(call: &mut Call, method: &str, body: &Value) -> Result<Reply> {
    match method {
        "GET" => listing::page(call, "firewalls", &call.project.firewalls, Value::clone)
            .map(|page| Reply::json(200, page)),
        "POST" => {
            let name = body["name"]
                .as_str()
                .ok_or_else(|| ApiError::invalid("name", "is required"))?;
            let list = |key: &str| body[key].as_array().cloned().unwrap_or_default();
            let firewall = json!({
                "id": call.project.next_id(), "name": name, "labels": {}, "created": jiff::Timestamp::now().to_string(),
                "rules": list("rules"), "applied_to": list("apply_to"),
            });
            call.project.firewalls.push(firewall.clone());
            Ok(Reply::json(
                201,
                json!({"firewall": firewall, "actions": []}),
            ))
        }
        _ => Err(method_not_allowed()),
    }
}
