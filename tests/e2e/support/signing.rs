//! Kubelets' requests for serving certificates.

use rig::{Launch, SIGNING_REQUESTS, eventually, serving_request};
use serde_json::Value;

use super::{Cluster, list};

pub const APPROVE: &str = "[kubelet_certificates]\napprove = true\n";

impl Cluster {
    /// With the rights on both sides. `more` are further lines of the section.
    pub async fn approving(&self, more: &str) -> Launch {
        self.kube.allow_signing_requests().await;
        self.kube.allow_approval().await;
        self.routed().config(&format!("{APPROVE}{more}"))
    }

    /// The kubelet of `node` makes the request called `request`.
    pub async fn ask(&self, request: &str, node: &str, names: &[&str]) {
        let object = serving_request(request, node, names);
        self.kubelet(node).create(SIGNING_REQUESTS, object).await;
    }

    pub async fn verdicts(&self, request: &str) -> Vec<Value> {
        let object = self
            .kube
            .get(&format!("{SIGNING_REQUESTS}/{request}"))
            .await;
        list(&object.unwrap()["status"]["conditions"]).to_vec()
    }

    pub async fn until_approved(&self, request: &str) {
        eventually(&format!("{request} is approved"), async || {
            let verdicts = self.verdicts(request).await;
            verdicts
                .iter()
                .any(|one| one["type"] == "Approved" && one["status"] == "True")
        })
        .await;
    }

    pub async fn stays_pending(&self, request: &str, node: &str, words: &str) {
        let start = format!("request {request} stays pending");
        let message = self.told(node, "KubeletCertificatePending", &start).await;
        assert!(message.contains(words), "no {words:?} in {message:?}");
        assert_eq!(self.verdicts(request).await.len(), 0, "{request}");
    }
}
