//! Status conditions.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value as Json, json};

/// On a Node or a Service for as long as it has a warning, and absent otherwise.
const WARNING: &str = "hccmd/Warning";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    r#type: String,
    status: String,
    pub reason: String,
    pub message: String,
    last_transition_time: Option<String>,
}

impl Condition {
    pub fn find<'a>(all: &'a [Self], kind: &str) -> Option<&'a Self> {
        all.iter().find(|condition| condition.r#type == kind)
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.last_transition_time.as_ref()?.parse().ok()
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

/// A strategic merge patch, which leaves the other conditions alone.
pub fn patch(kind: &str, status: bool, reason: &str, message: &str) -> Json {
    let condition = json!({
        "type": kind,
        "status": if status { "True" } else { "False" },
        "reason": reason,
        "message": message,
        "lastTransitionTime": timestamp(),
    });
    json!({"status": {"conditions": [condition]}})
}

pub fn timestamp() -> String {
    Timestamp::now().strftime("%FT%TZ").to_string()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub reason: String,
    pub message: String,
}

impl Warning {
    pub fn patch(wanted: Option<&Self>) -> Json {
        wanted.map_or_else(
            || json!({"status": {"conditions": [{"type": WARNING, "$patch": "delete"}]}}),
            |warning| patch(WARNING, true, &warning.reason, &warning.message),
        )
    }
}

/// The warning on an object. It always compares equal: our own note is no change of the object, and
/// must not restart the waits that it tells of.
#[derive(Clone, Debug, Default)]
pub struct Noted(pub Option<Warning>);

impl Noted {
    pub fn of(all: &[Condition]) -> Self {
        Self(Condition::find(all, WARNING).map(|found| Warning {
            reason: found.reason.clone(),
            message: found.message.clone(),
        }))
    }
}

impl PartialEq for Noted {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
