//! The starting point of every HTTP client in the rig.

use reqwest::{Client, ClientBuilder};

use crate::wait::PATIENCE;

pub(crate) fn client() -> ClientBuilder {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    Client::builder()
        .user_agent("rig")
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
}

/// A client that ignores the proxy variables of whoever runs the tests.
pub(crate) fn loopback_client() -> ClientBuilder {
    client().no_proxy()
}
