//! A certificate authority, and the kubeconfigs it vouches for.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use serde_json::json;

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

/// Both in PEM.
pub(crate) struct Credential {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn generate() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject("rig-ca", None);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(
            params,
            KeyPair::generate()?,
        )?))
    }

    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    pub fn issue_server(&self) -> Result<Credential> {
        let mut params =
            CertificateParams::new(["127.0.0.1", "localhost", "kubernetes"].map(String::from))?;
        params.distinguished_name = subject("kube-apiserver", None);
        self.issue(params, ExtendedKeyUsagePurpose::ServerAuth)
    }

    pub fn issue_client(&self, user: &str, group: Option<&str>) -> Result<Credential> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject(user, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        usage: ExtendedKeyUsagePurpose,
    ) -> Result<Credential> {
        params.extended_key_usages = vec![usage];
        let key = KeyPair::generate()?;
        Ok(Credential {
            certificate: params.signed_by(&key, &self.0)?.pem(),
            key: key.serialize_pem(),
        })
    }

    /// As k3s does it: nothing embedded, absolute paths, the authority appended to the certificate,
    /// and every file rewritten in place.
    pub fn write_kubeconfig(
        &self,
        path: &Path,
        client: &Credential,
        server_url: &str,
    ) -> Result<()> {
        let path = std::path::absolute(path)?;
        fs::create_dir_all(path.parent().context("a kubeconfig needs a file name")?)?;
        let beside = |extension, content: &str| {
            let file = path.with_extension(extension);
            // A JSON string is a safely quoted YAML string.
            write_private(&file, content).map(|()| json!(file))
        };
        let authority = beside("ca.crt", &self.certificate())?;
        let certificate = beside(
            "crt",
            &format!("{}{}", client.certificate, self.certificate()),
        )?;
        let key = beside("key", &client.key)?;
        let kubeconfig = format!(
            "\
apiVersion: v1
clusters:
- cluster:
    server: {server_url}
    certificate-authority: {authority}
  name: local
contexts:
- context:
    cluster: local
    namespace: default
    user: user
  name: Default
current-context: Default
kind: Config
preferences: {{}}
users:
- name: user
  user:
    client-certificate: {certificate}
    client-key: {key}
"
        );
        write_private(&path, &kubeconfig)
    }
}

pub(crate) fn subject(name: &str, organisation: Option<&str>) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    subject.push(DnType::CommonName, name);
    if let Some(organisation) = organisation {
        subject.push(DnType::OrganizationName, organisation);
    }
    subject
}

pub(crate) fn write_private(path: &Path, content: &str) -> Result<()> {
    let file = File::options()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open(path);
    file.and_then(|mut file| file.write_all(content.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
