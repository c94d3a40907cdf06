//! Finds Kubernetes credentials on the host.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    net::IpAddr,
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

pub struct Credentials {
    config: Config,
    /// Talos's identity is only used to ask for a token of our own.
    pub exchanged: bool,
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
        self.0.iter().for_each(|(path, _)| now.add(path));
        now == *self
    }
}

pub fn find(settings: &Settings) -> Result<Credentials, String> {
    let mut found = find_on_host(settings)?;
    if let Some(server) = &settings.server {
        found.config.cluster_url = server
            .0
            .parse()
            .map_err(|error| format!("kubernetes.server: {error}"))?;
    }
    Ok(found)
}

fn find_on_host(settings: &Settings) -> Result<Credentials, String> {
    if let Some(paths) = &settings.kubeconfig {
        return from_files(&env::split_paths(paths).collect::<Vec<PathBuf>>(), false);
    }
    // Never the admin's kubeconfig, which lies beside it.
    let data_dirs = settings
        .data_dir
        .clone()
        .map_or_else(|| DATA_DIRS.map(PathBuf::from).to_vec(), |dir| vec![dir]);
    let own = data_dirs
        .iter()
        .map(|dir| (dir.join("server/cred/cloud-controller.kubeconfig"), false));
    let talos = (
        settings
            .talos_secrets_dir
            .join("kube-controller-manager/kubeconfig"),
        true,
    );
    let places: Vec<(PathBuf, bool)> = own.chain([talos]).collect();
    if let Some((path, exchanged)) = places.iter().find(|(path, _)| path.exists()) {
        return from_files(std::slice::from_ref(path), *exchanged);
    }
    match Config::incluster() {
        // The client reads the pod's token file again by itself.
        Ok(config) => Ok(Credentials {
            config,
            exchanged: false,
            source: "the pod".into(),
            fingerprint: Fingerprint::default(),
        }),
        Err(_) => Err(format!(
            "none at {}; kubernetes.kubeconfig names another place",
            text::join(places.iter().map(|(path, _)| path.display()))
        )),
    }
}

fn from_files(paths: &[PathBuf], exchanged: bool) -> Result<Credentials, String> {
    let source = text::join(paths.iter().map(|path| path.display()));
    // Parser errors quote their input, and a kubeconfig holds keys.
    let damaged = |_| format!("{source} is not a complete kubeconfig");
    let mut fingerprint = Fingerprint::default();
    paths.iter().for_each(|path| fingerprint.add(path));
    let mut merged = Kubeconfig::default();
    for path in paths
        .iter()
        .filter(|path| paths.len() == 1 || path.exists())
    {
        text::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        merged = Kubeconfig::read_from(path)
            .and_then(|next| merged.merge(next))
            .map_err(damaged)?;
    }
    let users = merged
        .auth_infos
        .iter()
        .filter_map(|user| user.auth_info.as_ref());
    let authorities = merged
        .clusters
        .iter()
        .filter_map(|named| named.cluster.as_ref()?.certificate_authority.as_ref());
    for path in users
        .flat_map(|user| [&user.client_certificate, &user.client_key])
        .flatten()
        .chain(authorities)
    {
        fingerprint.add(Path::new(path));
    }
    let config = Config::try_from(merged).map_err(damaged)?;
    Ok(Credentials {
        config,
        exchanged,
        source,
        fingerprint,
    })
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

    pub async fn client(&self) -> Result<Client, String> {
        let direct = self.build(self.config.clone())?;
        if !self.exchanged {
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
            .map_err(|error| {
                format!(
                    "no token for ServiceAccount kube-system/{SERVICE_ACCOUNT}: {}",
                    explain(&error)
                )
            })?;
        let token: Option<String> = granted.status.and_then(|status| status.token.into());
        // With the client certificate still set, its identity would win over the token's.
        let mut config = self.config.clone();
        config.auth_info = AuthInfo {
            token: Some(token.ok_or("the token is empty")?.into()),
            ..AuthInfo::default()
        };
        self.build(config)
    }

    fn build(&self, mut config: Config) -> Result<Client, String> {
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
        Client::try_from(config).map_err(|_| {
            format!(
                "the certificate or key of {} is missing or damaged",
                self.source
            )
        })
    }
}
