//! The starting point of every HTTP client in the rig.

use reqwest::{Certificate, Client, ClientBuilder};

use crate::wait::PATIENCE;

pub(crate) fn client() -> ClientBuilder {
    // An error only means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    Client::builder()
        .user_agent("rig")
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
}

/// A client that trusts this machine's certificate authorities.
pub fn internet_client() -> reqwest::Result<ClientBuilder> {
    let mut client = client();
    for root in rustls_native_certs::load_native_certs().certs {
        // One root that rustls rejects would otherwise fail the whole client.
        if rustls::RootCertStore::empty().add(root.clone()).is_ok() {
            client = client.add_root_certificate(Certificate::from_der(&root)?);
        }
    }
    Ok(client)
}

/// A client that ignores the proxy variables of whoever runs the tests.
pub(crate) fn loopback_client() -> ClientBuilder {
    client().no_proxy()
}
