//! What a controller said about an object.

use super::{Kube, namespace_and_name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// `Normal` or `Warning`.
    pub kind: String,
    pub reason: String,
    pub message: String,
}

impl Kube {
    /// The Events of a Node or a Service ("web" or "team/web"), oldest first.
    pub async fn events(&self, object_name: &str) -> Vec<Event> {
        let (namespace, name) = namespace_and_name(object_name);
        let mut events = self
            .list(&format!(
                "/api/v1/events?fieldSelector=involvedObject.name={name}"
            ))
            .await;
        events.retain(|event| {
            event["involvedObject"]["namespace"]
                .as_str()
                .is_none_or(|its| its == namespace)
        });
        // Timestamps count whole seconds, which is too coarse.
        events.sort_by_key(|event| {
            event["metadata"]["resourceVersion"]
                .as_str()?
                .parse::<u64>()
                .ok()
        });
        events
            .iter()
            .map(|event| {
                let text = |field: &str| event[field].as_str().unwrap_or_default().to_owned();
                Event {
                    kind: text("type"),
                    reason: text("reason"),
                    message: text("message"),
                }
            })
            .collect()
    }
}
