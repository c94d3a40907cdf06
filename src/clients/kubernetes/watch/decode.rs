//! Decodes each object by itself, and as much of it as can be.
//!
//! An object that was left out would be taken for deleted, so only the values at fault are.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::{api::WatchEvent, core::Status};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value as Json, value::RawValue};
use serde_path_to_error::Segment;

/// Each try decodes the whole object again. After this many, a list with a fault goes as a whole.
const CAREFUL_TRIES: usize = 32;
const MOST_TRIES: usize = 64;

pub struct Decoded<W> {
    pub object: W,
    /// The first value that had to be left out, and why.
    pub flaw: Option<String>,
}

impl<W> Decoded<W> {
    pub fn whole(object: W) -> Self {
        Self { object, flaw: None }
    }
}

#[derive(Deserialize)]
struct List<Item> {
    metadata: ListMeta,
    items: Option<Vec<Item>>,
}

pub fn list<W: DeserializeOwned>(json: &[u8]) -> serde_json::Result<(ListMeta, Vec<Decoded<W>>)> {
    if let Ok(List::<W> { metadata, items }) = serde_json::from_slice(json) {
        return Ok((
            metadata,
            items.into_iter().flatten().map(Decoded::whole).collect(),
        ));
    }
    let List::<Option<&RawValue>> { metadata, items } = serde_json::from_slice(json)?;
    let items = items.unwrap_or_default().into_iter().flatten().map(object);
    Ok((metadata, items.collect::<Result<_, _>>()?))
}

pub enum Line<W> {
    Applied(Decoded<W>),
    Deleted(Decoded<W>),
    /// The version that the watch has reached.
    Bookmark(String),
    Failure(Box<Status>),
}

pub fn line<W: DeserializeOwned>(json: &str) -> serde_json::Result<Line<W>> {
    fn with<Raw, W>(
        event: WatchEvent<Raw>,
        decode: impl Fn(Raw) -> serde_json::Result<Decoded<W>>,
    ) -> serde_json::Result<Line<W>> {
        Ok(match event {
            WatchEvent::Added(raw) | WatchEvent::Modified(raw) => Line::Applied(decode(raw)?),
            WatchEvent::Deleted(raw) => Line::Deleted(decode(raw)?),
            WatchEvent::Bookmark(bookmark) => Line::Bookmark(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => Line::Failure(status),
        })
    }
    match serde_json::from_str(json) {
        Ok(event) => with(event, |whole| Ok(Decoded::whole(whole))),
        Err(_) => with(serde_json::from_str(json)?, salvage),
    }
}

fn object<W: DeserializeOwned>(raw: &RawValue) -> serde_json::Result<Decoded<W>> {
    match serde_json::from_str(raw.get()) {
        Ok(whole) => Ok(Decoded::whole(whole)),
        Err(_) => salvage(serde_json::from_str(raw.get())?),
    }
}

/// Fails only if there is no telling which object it is.
fn salvage<W: DeserializeOwned>(mut json: Json) -> serde_json::Result<Decoded<W>> {
    let mut flaw = None;
    let mut tries = 0;
    loop {
        let error = match serde_path_to_error::deserialize(&json) {
            Ok(object) => return Ok(Decoded { object, flaw }),
            Err(error) => error,
        };
        flaw.get_or_insert_with(|| format!("{} cannot be read: {}", error.path(), error.inner()));
        tries += 1;
        let is_followed =
            |step: &Segment| tries <= CAREFUL_TRIES || !matches!(step, Segment::Seq { .. });
        let path: Vec<&Segment> = error
            .path()
            .iter()
            .take_while(|step| is_followed(step))
            .collect();
        let is_removed = tries <= MOST_TRIES && remove(&mut json, &path).is_some();
        if !is_removed || !json["metadata"]["name"].is_string() {
            return Err(error.into_inner());
        }
    }
}

fn remove(json: &mut Json, path: &[&Segment]) -> Option<Json> {
    match (path, json) {
        ([Segment::Map { key }], Json::Object(fields)) => fields.remove(key),
        ([Segment::Seq { index }], Json::Array(items)) if *index < items.len() => {
            Some(items.remove(*index))
        }
        ([Segment::Map { key }, rest @ ..], Json::Object(fields)) => {
            remove(fields.get_mut(key)?, rest)
        }
        ([Segment::Seq { index }, rest @ ..], Json::Array(items)) => {
            remove(items.get_mut(*index)?, rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kubernetes::{
        node::{Node, NodeWire},
        store::Slim,
    };

    fn node(name: &str, taints: Json) -> Json {
        json!({"metadata": {"name": name}, "spec": {"taints": taints, "providerID": "hcloud://1"}})
    }

    #[test]
    fn only_the_values_at_fault_are_left_out() {
        let items = [
            node("sound", json!([{"key": "a"}])),
            Json::Null,
            node("odd", json!([null, {"key": "a", "value": 7}])),
            node("hopeless", json!(vec![7; 10_000])),
        ];
        let page = json!({"metadata": {}, "items": items}).to_string();
        let (_, decoded) = list::<NodeWire>(page.as_bytes()).unwrap();
        let summary = |Decoded { object, flaw }| {
            let node = Node::slim(object).unwrap();
            (
                node.provider_id.is_some(),
                node.taints.len(),
                flaw.is_some(),
            )
        };
        let summaries: Vec<_> = decoded.into_iter().map(summary).collect();
        assert_eq!(
            summaries,
            [(true, 1, false), (true, 1, true), (true, 0, true)]
        );
    }

    #[test]
    fn a_watch_delivers_a_flawed_object_and_names_the_field() {
        let event = json!({"type": "MODIFIED", "object": node("odd", json!([{"key": 7}]))});
        let Ok(Line::Applied(decoded)) = line::<NodeWire>(&event.to_string()) else {
            panic!("not delivered")
        };
        assert!(
            decoded
                .flaw
                .unwrap()
                .starts_with("spec.taints[0].key cannot be read")
        );
    }

    #[test]
    fn an_object_without_a_name_fails_its_list() {
        let page = json!({"metadata": {}, "items": [{"metadata": {"name": 7}}]}).to_string();
        assert!(list::<NodeWire>(page.as_bytes()).is_err());
    }
}
