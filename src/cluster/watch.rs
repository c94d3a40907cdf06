//! Watches that decode only the fields we read.

use std::{fmt::Debug, marker::PhantomData, time::Duration};

use futures::{Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::{
    Api,
    runtime::watcher::{self, Event},
};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use tokio::time::sleep;

use super::{explain, status_code};
use crate::Labels;

/// Short watches bound the time that a silently dead connection can hide changes.
pub const WATCH_SECONDS: u32 = 60;
/// The API server is local, and must be noticed soon after it starts.
pub const RETRY: Duration = Duration::from_millis(500);
const PAGE_SIZE: u32 = 200;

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

pub fn slim_metadata<'de, D: Deserializer<'de>>(json: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Slim {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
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
        creation_timestamp: slim.creation_timestamp,
        deletion_timestamp: slim.deletion_timestamp,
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
pub(super) use resource;

resource!(Wire<K, Spec, Status>, K, K: k8s_openapi::Resource, Spec, Status);

pub trait Watchable:
    kube::Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static
{
}
impl<W: kube::Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static> Watchable
    for W
{
}

/// Never ends, and waits `retry` after each error. An error here means that the watch is down.
pub fn events<W: Watchable>(
    api: Api<W>,
    selection: watcher::Config,
    retry: Duration,
) -> impl Stream<Item = Result<Event<W>, String>> + Send {
    let stream = watcher::watcher(api, selection.timeout(WATCH_SECONDS).page_size(PAGE_SIZE)).boxed();
    futures::stream::unfold((stream, false), move |(mut stream, mut failed)| async move {
        loop {
            if std::mem::replace(&mut failed, true) {
                sleep(retry).await;
            }
            let cause = match stream.next().await? {
                Ok(event) => return Some((Ok(event), (stream, false))),
                Err(watcher::Error::InitialListFailed(error)) => explain(&error),
                Err(watcher::Error::WatchStartFailed(error)) if status_code(&error) == Some(403) => {
                    explain(&error)
                }
                // A watch that broke or expired is resumed. Success would send no event to clear an error.
                Err(error) => {
                    tracing::debug!(%error, "resuming a watch");
                    continue;
                }
            };
            return Some((Err(cause), (stream, true)));
        }
    })
}
