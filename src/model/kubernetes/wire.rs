//! Objects with only the fields that we read.

use std::{fmt::Debug, marker::PhantomData};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::Labels;

/// An object of kind `K` with a smaller spec and status, and without `managedFields`.
#[derive(Clone, Debug, Deserialize)]
pub struct Wire<K, Spec, Status> {
    #[serde(deserialize_with = "slim_metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
    #[serde(skip)]
    kind: PhantomData<K>,
}

/// The API server stores times that a `Timestamp` cannot hold. Each of those becomes the nearest
/// that it can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LenientTime(pub Timestamp);

impl<'de> Deserialize<'de> for LenientTime {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let text = String::deserialize(json)?;
        let nearest = if text.starts_with('-') {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        };
        Ok(Self(text.parse().unwrap_or(nearest)))
    }
}

pub fn slim_metadata<'de, D: Deserializer<'de>>(json: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Slim {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        creation_timestamp: Option<LenientTime>,
        deletion_timestamp: Option<LenientTime>,
        deletion_grace_period_seconds: Option<i64>,
        labels: Option<Labels>,
        annotations: Option<Labels>,
        finalizers: Option<Vec<String>>,
    }
    let slim = Slim::deserialize(json)?;
    Ok(ObjectMeta {
        name: slim.name,
        namespace: slim.namespace,
        uid: slim.uid,
        resource_version: slim.resource_version,
        creation_timestamp: slim.creation_timestamp.map(|time| Time(time.0)),
        deletion_timestamp: slim.deletion_timestamp.map(|time| Time(time.0)),
        deletion_grace_period_seconds: slim.deletion_grace_period_seconds,
        labels: slim.labels,
        annotations: slim.annotations,
        finalizers: slim.finalizers,
        ..ObjectMeta::default()
    })
}

/// Lets a type of ours, with a `metadata` field, stand for a Kubernetes kind.
macro_rules! resource {
    ($wire:ty, $kind:ty $(, $($generics:tt)*)?) => {
        impl<$($($generics)*)?> k8s_openapi::Resource for $wire {
            const API_VERSION: &str = <$kind>::API_VERSION;
            const GROUP: &str = <$kind>::GROUP;
            const KIND: &str = <$kind>::KIND;
            const VERSION: &str = <$kind>::VERSION;
            const URL_PATH_SEGMENT: &str = <$kind>::URL_PATH_SEGMENT;
            type Scope = <$kind as k8s_openapi::Resource>::Scope;
        }

        impl<$($($generics)*)?> k8s_openapi::Metadata for $wire {
            type Ty = ObjectMeta;

            fn metadata(&self) -> &ObjectMeta {
                &self.metadata
            }
            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }
        }
    };
}
pub(crate) use resource;

resource!(Wire<K, Spec, Status>, K, K: k8s_openapi::Resource, Spec, Status);

/// What an object of some kind is decoded as.
pub trait Watchable:
    k8s_openapi::Metadata<Ty = ObjectMeta> + Clone + Debug + DeserializeOwned + Send + 'static
{
}

impl<W> Watchable for W where
    W: k8s_openapi::Metadata<Ty = ObjectMeta> + Clone + Debug + DeserializeOwned + Send + 'static
{
}
