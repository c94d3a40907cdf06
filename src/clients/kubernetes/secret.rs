//! The Secret that holds the token. It is read by name, so the right to it reaches no other.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Client, api::GetParams};
use serde::Deserialize;
use tokio::time::sleep;
use tracing::warn;

use super::{ApiServer, api::collection, explain, status_code};
use crate::{
    Shared,
    config::secret::{Fetched, SecretName},
};

const PERIOD: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const GRANT: &str = "grant hccmd the right to get it, with `hccmd install k3s` or the manifest \
                         token-secret.yaml";

pub async fn fetch(client: &Client, name: &SecretName) -> Fetched {
    #[derive(Deserialize)]
    struct Content {
        #[serde(default)]
        data: BTreeMap<String, ByteString>,
    }
    let (namespace, name) = name.parts();
    let request = collection::<Secret>(Some(namespace)).get(name, &GetParams::default());
    let as_text = |(key, ByteString(bytes))| {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        (key, text.into())
    };
    Fetched(match ApiServer::send::<Content>(client, request).await {
        Ok(content) => Ok(content.data.into_iter().map(as_text).collect()),
        Err(error) => Err(match status_code(&error) {
            Some(403) => format!("it is forbidden; {GRANT}"),
            Some(404) => "it does not exist; make it, or correct hetzner.token_secret".into(),
            _ => explain(&error),
        }),
    })
}

/// Never returns.
pub async fn follow(client: Client, name: &SecretName, latest: &Shared<Fetched>) {
    loop {
        let fetched = fetch(&client, name).await;
        if let Err(cause) = &fetched.0
            && latest.lock().0.is_ok()
        {
            warn!(
                "cannot read the Secret {} again, so what it held stays in use: {cause}",
                name.0
            );
        }
        let pause = if fetched.0.is_ok() { PERIOD } else { RETRY };
        *latest.lock() = fetched;
        sleep(pause).await;
    }
}
