//! Requests for serving certificates, as a kubelet would make them.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, KeyPair};
use serde_json::{Value, json};

use super::{Kube, or_panic};
use crate::control_plane::{CONTROLLER_USER, pki::subject};
use crate::wait::eventually;

pub const SIGNING_REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const SIGNER: &str = "kubernetes.io/kubelet-serving";
const APPROVAL_RIGHTS: &str =
    include_str!("../../../../k3s-manifests/extras/kubelet-certificates.yaml");
/// In a real cluster the Node authoriser allows this.
const KUBELETS_MAY_ASK: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubelets-may-ask}
rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubelets-may-ask}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubelets-may-ask}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated'}]
";

/// The object called `name`, in the name of `node`, for these DNS names and addresses.
pub fn serving_request(name: &str, node: &str, names: &[impl ToString]) -> Value {
    let names = names.iter().map(ToString::to_string).collect();
    json!({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest",
        "metadata": {"name": name},
        "spec": {
            "signerName": SIGNER,
            "usages": ["digital signature", "server auth"],
            "request": BASE64_STANDARD.encode(or_panic(signed_request(node, names))),
        },
    })
}

fn signed_request(node: &str, names: Vec<String>) -> Result<String> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = subject(&format!("system:node:{node}"), Some("system:nodes"));
    Ok(params.serialize_request(&KeyPair::generate()?)?.pem()?)
}

impl Kube {
    /// Lets every user ask for a certificate.
    pub async fn allow_signing_requests(&self) {
        self.apply_yaml(KUBELETS_MAY_ASK).await;
        let action = json!({"verb": "create", "resource": "certificatesigningrequests"});
        self.until_allowed("anyone", action).await;
    }

    /// Grants hccmd what `kubelet_certificates.approve` needs.
    pub async fn allow_approval(&self) {
        self.apply_yaml(APPROVAL_RIGHTS).await;
        let action = json!({"verb": "approve", "resource": "signers", "name": SIGNER});
        self.until_allowed(CONTROLLER_USER, action).await;
    }

    async fn until_allowed(&self, user: &str, mut action: Value) {
        action["group"] = json!("certificates.k8s.io");
        let review = json!({"spec": {
            "user": user, "groups": ["system:authenticated"], "resourceAttributes": action,
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        eventually(&format!("{user} may {action}"), async || {
            self.create(path, review.clone()).await["status"]["allowed"] == true
        })
        .await;
    }
}
