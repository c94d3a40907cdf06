//! Owner references, which only the kinds that can be helpers need.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::{Deserialize, Deserializer, de::IgnoredAny};

use super::wire::slim_metadata;

/// `slim_metadata`, and the owners.
pub fn metadata_with_owners<'de, D: Deserializer<'de>>(json: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Owned {
        owner_references: Option<Vec<OwnerReference>>,
        /// Named, so that it is skipped rather than buffered with the rest.
        #[serde(rename = "managedFields")]
        _managed_fields: Option<IgnoredAny>,
        #[serde(flatten, deserialize_with = "slim_metadata")]
        rest: ObjectMeta,
    }
    let owned = Owned::deserialize(json)?;
    Ok(ObjectMeta {
        owner_references: owned.owner_references,
        ..owned.rest
    })
}

pub fn owning_services(metadata: &ObjectMeta) -> impl Iterator<Item = &OwnerReference> {
    metadata
        .owner_references
        .iter()
        .flatten()
        .filter(|owner| owner.kind == "Service")
}
