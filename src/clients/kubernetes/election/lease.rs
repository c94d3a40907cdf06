//! A Lease that can be read and written back, whatever times it holds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1 as coordination, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value as Json, value::RawValue};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    #[serde(deserialize_with = "without_managed_fields")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: LeaseSpec,
}

crate::model::kubernetes::wire::resource!(Lease, coordination::Lease);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    pub holder_identity: String,
    pub lease_duration_seconds: i32,
    #[serde(skip_serializing_if = "is_unwritable")]
    pub acquire_time: Option<String>,
    #[serde(skip_serializing_if = "is_unwritable")]
    pub renew_time: Option<String>,
    pub lease_transitions: Option<i32>,
    #[serde(flatten)]
    pub other: BTreeMap<String, Json>,
}

/// The API server gives out years of other than four digits, but takes none back.
fn is_unwritable(time: &Option<String>) -> bool {
    time.as_ref()
        .is_none_or(|text| text.parse::<Timestamp>().is_err())
}

/// Any client can put any time there, and the API server keeps them if we send none.
fn without_managed_fields<'de, D: Deserializer<'de>>(json: D) -> Result<ObjectMeta, D::Error> {
    let mut fields = BTreeMap::<String, Box<RawValue>>::deserialize(json)?;
    fields.remove("managedFields");
    serde_json::to_string(&fields)
        .and_then(|rest| serde_json::from_str(&rest))
        .map_err(D::Error::custom)
}
