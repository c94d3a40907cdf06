//! HTTP with deadlines, bounded replies and built-in trust roots.

use std::{
    error::Error as _,
    sync::{Arc, LazyLock},
    time::Duration,
};

use reqwest::{ClientBuilder, RequestBuilder, header::HeaderMap, redirect};
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;

use super::Error;
use crate::model::hetzner::Cause;

/// A full page of the largest load balancers is a fraction of this.
const MAX_REPLY_BYTES: usize = 32 << 20;

/// Talos has no CA bundle. Where a host has one, it may hold the CA of an inspecting proxy.
static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

pub fn client(
    base_url: &str,
    timeout: Duration,
    tune: fn(ClientBuilder) -> ClientBuilder,
) -> Result<reqwest::Client, Error> {
    let roots = if base_url.starts_with("https:") {
        ROOTS.clone()
    } else {
        Arc::new(RootCertStore::empty())
    };
    let tls = ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .map_err(|error| Error::Unreachable(error.to_string()))?
    .with_root_certificates(roots)
    .with_no_client_auth();
    let builder = reqwest::Client::builder()
        .use_preconfigured_tls(tls)
        .user_agent(crate::clients::USER_AGENT)
        .redirect(redirect::Policy::none())
        .pool_idle_timeout(Duration::from_secs(30))
        .timeout(timeout);
    tune(builder).build().map_err(unreachable)
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub async fn send(request: RequestBuilder) -> Result<Reply, Error> {
    let mut response = request.send().await.map_err(unreachable)?;
    let headers = std::mem::take(response.headers_mut());
    let mut reply = Reply {
        status: response.status().as_u16(),
        headers,
        body: Vec::new(),
    };
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|_| reply.unreadable("it was cut short"))?
    {
        if reply.body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(reply.unreadable("it is larger than the limit of 32 MiB"));
        }
        reply.body.extend_from_slice(&chunk);
    }
    Ok(reply)
}

impl Reply {
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_slice(&self.body)
            .map_err(|_| self.unreadable("it is not the expected JSON"))
    }

    pub fn unreadable(&self, detail: &str) -> Error {
        Error::Unreadable {
            status: self.status,
            detail: detail.into(),
        }
    }

    /// Turns an error status into an error, with the detail that names the field or limit at fault.
    pub fn checked(self) -> Result<Self, Error> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let body: serde_json::Value = self.decode()?;
        let error = &body["error"];
        let mut cause =
            Cause::deserialize(error).map_err(|_| self.unreadable("it has no error code"))?;
        let culprits = ["fields", "limits"]
            .into_iter()
            .filter_map(|key| error["details"][key].as_array());
        for culprit in culprits.flatten().take(10) {
            let messages = culprit["messages"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|text| text.as_str());
            let words: Vec<&str> = culprit["name"]
                .as_str()
                .into_iter()
                .chain(messages)
                .collect();
            cause.message += &format!("; {}", words.join(": "));
        }
        cause.message = crate::text::hide_tokens(&cause.message)
            .chars()
            .take(500)
            .collect();
        Err(Error::Api {
            status: self.status,
            cause,
        })
    }
}

/// The innermost cause says what went wrong: DNS, a refused connection, a certificate.
fn unreachable(error: reqwest::Error) -> Error {
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    Error::Unreachable(match innermost {
        _ if error.is_timeout() => "timed out".into(),
        Some(cause) => cause.to_string(),
        None => error.without_url().to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_authorities_are_trusted_whatever_the_host_has() {
        assert!(
            webpki_roots::TLS_SERVER_ROOTS
                .iter()
                .all(|root| ROOTS.roots.contains(root))
                && ROOTS.len() > 100
        );
    }
}
