//! The two ways in which the engine, the ledger and the Events reach the API server.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use kube::{Client, Resource, api::ListParams, core::Request, runtime::watcher::Config};
use serde::{Deserialize, de::DeserializeOwned};

use super::watch::{Signal, follow};
use crate::model::kubernetes::wire::Watchable;

/// A request, or why kube could not build it.
pub type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

pub trait ApiServer: Clone + Send + Sync + 'static {
    fn send<R: DeserializeOwned + Send>(
        &self,
        request: Built,
    ) -> impl Future<Output = kube::Result<R>> + Send;

    /// Never ends. While lists are forbidden, the pauses between them grow to `longest_pause`.
    fn watch<W: Watchable>(
        &self,
        selector: Option<&str>,
        longest_pause: Duration,
    ) -> BoxStream<'static, Signal<W>>;
}

impl ApiServer for Client {
    async fn send<R: DeserializeOwned + Send>(&self, request: Built) -> kube::Result<R> {
        self.request(request.map_err(kube::Error::BuildRequest)?)
            .await
    }

    fn watch<W: Watchable>(
        &self,
        selector: Option<&str>,
        longest_pause: Duration,
    ) -> BoxStream<'static, Signal<W>> {
        let selection = Config {
            label_selector: selector.map(Into::into),
            ..Config::default()
        };
        follow(kube::Api::all(self.clone()), selection, longest_pause).boxed()
    }
}

/// Builds the requests for one kind, in one namespace if it has any.
pub fn collection<W: Resource<DynamicType = ()>>(namespace: Option<&str>) -> Request {
    Request::new(W::url_path(&(), namespace))
}

pub async fn list<W: Watchable>(
    server: &impl ApiServer,
    namespace: Option<&str>,
    filter: &ListParams,
) -> kube::Result<Vec<W>> {
    #[derive(Deserialize)]
    struct List<W> {
        items: Option<Vec<W>>,
    }
    let list: List<W> = server.send(collection::<W>(namespace).list(filter)).await?;
    Ok(list.items.unwrap_or_default())
}
