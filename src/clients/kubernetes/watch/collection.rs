//! The requests that list and watch one kind.

use std::marker::PhantomData;

use futures::{AsyncBufReadExt, Stream};
use http::header::DATE;
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use kube::{
    Api, Client, Error,
    api::{ListParams, WatchParams},
    core::{Request, Status},
    runtime::watcher::Config,
};

use super::{
    WATCH_SECONDS,
    decode::{self, Decoded},
};
use crate::model::kubernetes::wire::Watchable;

const PAGE_SIZE: u32 = 200;

pub struct Collection<W> {
    client: Client,
    path: Request,
    selection: Config,
    kind: PhantomData<fn() -> W>,
}

pub struct Page<W> {
    pub items: Vec<Decoded<W>>,
    pub version: String,
    /// What to ask for the next page with.
    pub next: Option<String>,
    pub server_time: Option<Timestamp>,
}

impl<W: Watchable> Collection<W> {
    pub fn new(api: Api<W>, selection: Config) -> Self {
        Self {
            path: Request::new(api.resource_url()),
            client: api.into_client(),
            selection,
            kind: PhantomData,
        }
    }

    /// For a selection that is known to be small.
    pub async fn all(&self) -> kube::Result<Vec<Decoded<W>>> {
        Ok(self.list(&self.selected()).await?.items)
    }

    pub(super) async fn page(&self, continue_token: Option<String>) -> kube::Result<Page<W>> {
        self.list(&ListParams {
            continue_token,
            ..self.selected().limit(PAGE_SIZE)
        })
        .await
    }

    /// The cheapest list that shows etcd's present version. With labels, it would search until one
    /// matched.
    pub(super) async fn glance(&self) -> kube::Result<Page<W>> {
        self.list(&ListParams {
            label_selector: None,
            ..self.selected().limit(1)
        })
        .await
    }

    /// The version that the API server's cache, which serves the watches, has reached.
    pub(super) async fn cached_version(&self) -> kube::Result<String> {
        // The cache ignores a limit, so it is asked for a name that nothing has.
        let few = self
            .selection
            .field_selector
            .as_deref()
            .unwrap_or("metadata.name=-");
        Ok(self
            .list(&ListParams::default().fields(few).match_any())
            .await?
            .version)
    }

    pub(super) async fn watch(
        &self,
        version: &str,
    ) -> kube::Result<impl Stream<Item = std::io::Result<String>> + use<W>> {
        let ListParams {
            label_selector,
            field_selector,
            ..
        } = self.selected();
        let params = WatchParams {
            label_selector,
            field_selector,
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let request = self
            .path
            .watch(&params, version)
            .map_err(Error::BuildRequest)?;
        Ok(self.client.request_stream(request).await?.lines())
    }

    fn selected(&self) -> ListParams {
        let Config {
            label_selector,
            field_selector,
            ..
        } = self.selection.clone();
        ListParams {
            label_selector,
            field_selector,
            ..ListParams::default()
        }
    }

    async fn list(&self, params: &ListParams) -> kube::Result<Page<W>> {
        let request = self.path.list(params).map_err(Error::BuildRequest)?;
        let (head, body) = self
            .client
            .send(request.map(Into::into))
            .await?
            .into_parts();
        let body = body.collect_bytes().await?;
        if !head.status.is_success() {
            // A proxy answers with a page of its own.
            let status = serde_json::from_slice::<Status>(&body)
                .unwrap_or_else(|_| Status::failure(&format!("the answer is {}", head.status), ""));
            return Err(Error::Api(status.with_code(head.status.as_u16()).boxed()));
        }
        let (metadata, items) = decode::list(&body).map_err(Error::SerdeError)?;
        let date = head.headers.get(DATE);
        Ok(Page {
            items,
            version: metadata.resource_version.unwrap_or_default(),
            next: metadata.continue_.filter(|token| !token.is_empty()),
            server_time: date
                .and_then(|date| DateTimeParser::new().parse_timestamp(date.as_bytes()).ok()),
        })
    }
}
