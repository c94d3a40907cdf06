//! Finds Kubernetes credentials on the host.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::ServiceAccount,
};
use kube::{
    Api, Client, Config,
    api::PostParams,
    config::{AuthInfo, Kubeconfig},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use x509_cert::der::Decode;

use super::{explain, watch::WATCH_SECONDS};
use crate::{config::Settings, text};

const DATA_DIRS: [&str; 2] = ["/var/lib/rancher/k3s", "/var/lib/rancher/rke2"];
const SERVICE_ACCOUNT: &str = "hccmd";
pub const TOKEN_LIFE: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("none at {}; kubernetes.kubeconfig names another place", listed(.0))]
    NotFound(Vec<PathBuf>),

    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },

    // Keeps no cause: parser errors quote their input, and a kubeconfig holds keys.
    #[error("{place} is not a complete kubeconfig")]
    Parse { place: String },

    #[error("kubernetes.server: {0}")]
    ParseServer(#[source] http::uri::InvalidUri),

    #[error("the certificate or key of {place} is missing or damaged")]
    LoadKeys { place: String },

    #[error("no token for ServiceAccount kube-system/{SERVICE_ACCOUNT}: {}", explain(.0))]
    RequestToken(#[source] Box<kube::Error>),

    #[error("the token is empty")]
    EmptyToken,

    #[error("{place} does not work: {}", explain(.source))]
    Try {
        place: String,
        source: Box<kube::Error>,
    },

    #[error("the API server does not answer")]
    TimedOut,
}

/// What an identity is used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Requests,
    /// Talos's identity is only used to ask for a token of our own.
    TokenExchange,
}

pub struct Credentials {
    config: Config,
    pub purpose: Purpose,
    pub source: String,
    pub fingerprint: Fingerprint,
}

/// The files that credentials come from, and a hash of what they held.
#[derive(Clone, Default, PartialEq)]
pub struct Fingerprint(Vec<(PathBuf, u64)>);

impl Fingerprint {
    /// Called before each file is parsed, so that a change in between shows at the next look.
    fn add(&mut self, path: &Path) {
        let mut content = DefaultHasher::new();
        text::read(path).ok().hash(&mut content);
        self.0.push((path.into(), content.finish()));
    }

    pub fn is_current(&self) -> bool {
        let mut now = Self::default();
        for (path, _) in &self.0 {
            now.add(path);
        }
        now == *self
    }
}

pub fn find(settings: &Settings) -> Result<Credentials, Error> {
    let mut found = find_on_host(settings)?;
    if let Some(server) = &settings.server {
        found.config.cluster_url = server.0.parse().map_err(Error::ParseServer)?;
    }
    Ok(found)
}

fn find_on_host(settings: &Settings) -> Result<Credentials, Error> {
    if let Some(paths) = &settings.kubeconfig {
        let paths: Vec<PathBuf> = env::split_paths(paths).collect();
        return from_files(&paths, Purpose::Requests);
    }
    let mut tried = Vec::new();
    for (path, purpose) in usual_places(settings) {
        if path.exists() {
            return from_files(&[path], purpose);
        }
        tried.push(path);
    }
    // The client reads the pod's token file again by itself.
    Ok(Credentials {
        config: Config::incluster().map_err(|_| Error::NotFound(tried))?,
        purpose: Purpose::Requests,
        source: "the pod".into(),
        fingerprint: Fingerprint::default(),
    })
}

fn usual_places(settings: &Settings) -> Vec<(PathBuf, Purpose)> {
    let data_dirs = match &settings.data_dir {
        Some(dir) => vec![dir.clone()],
        None => DATA_DIRS.map(PathBuf::from).to_vec(),
    };
    let mut places = Vec::new();
    for dir in data_dirs {
        // Never the admin's kubeconfig, which lies beside it.
        let own = dir.join("server/cred/cloud-controller.kubeconfig");
        places.push((own, Purpose::Requests));
    }
    let talos = settings
        .talos_secrets_dir
        .join("kube-controller-manager/kubeconfig");
    places.push((talos, Purpose::TokenExchange));
    places
}

fn from_files(paths: &[PathBuf], purpose: Purpose) -> Result<Credentials, Error> {
    let source = listed(paths);
    let damaged = |_| Error::Parse {
        place: source.clone(),
    };
    let mut fingerprint = Fingerprint::default();
    let mut merged = Kubeconfig::default();
    for path in paths {
        fingerprint.add(path);
        if paths.len() > 1 && !path.exists() {
            continue;
        }
        text::read(path).map_err(|source| Error::Read {
            path: path.clone(),
            source,
        })?;
        let next = Kubeconfig::read_from(path).map_err(damaged)?;
        merged = merged.merge(next).map_err(damaged)?;
    }
    for path in files_named_in(&merged) {
        fingerprint.add(path);
    }
    let config = Config::try_from(merged).map_err(damaged)?;
    Ok(Credentials {
        config,
        purpose,
        source,
        fingerprint,
    })
}

fn files_named_in(kubeconfig: &Kubeconfig) -> impl Iterator<Item = &Path> {
    let of_users = kubeconfig
        .auth_infos
        .iter()
        .filter_map(|named| named.auth_info.as_ref())
        .flat_map(|user| [&user.client_certificate, &user.client_key]);
    let of_clusters = kubeconfig
        .clusters
        .iter()
        .filter_map(|named| named.cluster.as_ref())
        .map(|cluster| &cluster.certificate_authority);
    of_users.chain(of_clusters).flatten().map(Path::new)
}

fn listed(paths: &[PathBuf]) -> String {
    text::join(paths.iter().map(|path| path.display()))
}

impl Credentials {
    /// When the client certificate runs out, if there is one.
    pub fn expiry(&self) -> Option<Timestamp> {
        let user = &self.config.auth_info;
        let pem = match &user.client_certificate_data {
            Some(encoded) => BASE64_STANDARD.decode(encoded.trim()).ok()?,
            None => fs::read(user.client_certificate.as_ref()?).ok()?,
        };
        let leaf =
            x509_cert::Certificate::from_der(&CertificateDer::from_pem_slice(&pem).ok()?).ok()?;
        Timestamp::UNIX_EPOCH
            .checked_add(leaf.tbs_certificate.validity.not_after.to_unix_duration())
            .ok()
    }

    pub async fn client(&self) -> Result<Client, Error> {
        let direct = self.build(self.config.clone())?;
        if self.purpose == Purpose::Requests {
            return Ok(direct);
        }
        let expiration_seconds = TOKEN_LIFE.as_secs().try_into().ok();
        let spec = TokenRequestSpec {
            expiration_seconds,
            ..TokenRequestSpec::default()
        };
        let request = TokenRequest {
            spec,
            ..TokenRequest::default()
        };
        let granted = Api::<ServiceAccount>::namespaced(direct, "kube-system")
            .create_token_request(SERVICE_ACCOUNT, &PostParams::default(), &request)
            .await
            .map_err(|error| Error::RequestToken(error.into()))?;
        let token: Option<String> = granted.status.and_then(|status| status.token.into());
        // With the client certificate still set, its identity would win over the token's.
        let mut config = self.config.clone();
        config.auth_info = AuthInfo {
            token: Some(token.ok_or(Error::EmptyToken)?.into()),
            ..AuthInfo::default()
        };
        self.build(config)
    }

    /// For one API server, with the identity in the files, since no token can be asked for while
    /// none is ready.
    pub fn client_at(&self, address: SocketAddr, server_name: &str) -> Result<Client, Error> {
        let mut config = self.config.clone();
        config.cluster_url = format!("https://{address}")
            .parse()
            .map_err(Error::ParseServer)?;
        config.tls_server_name = Some(server_name.into());
        config.proxy_url = None;
        self.build(config)
    }

    fn build(&self, mut config: Config) -> Result<Client, Error> {
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        config.read_timeout = Some(Duration::from_secs(u64::from(WATCH_SECONDS) + 15));
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(crate::clients::USER_AGENT),
        ));
        let host = config
            .cluster_url
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()) {
            config.proxy_url = None;
        }
        Client::try_from(config).map_err(|_| Error::LoadKeys {
            place: self.source.clone(),
        })
    }
}
