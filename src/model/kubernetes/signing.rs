//! A CertificateSigningRequest for a kubelet's serving certificate.

use jiff::Timestamp;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    condition::{self, Condition},
    kinds::{Description, Need, Watched},
    store::Slim,
    wire::Wire,
};
use crate::model::pkcs10::{Content, Flaw};

const SIGNER: &str = "kubernetes.io/kubelet-serving";

#[derive(Clone, Debug, PartialEq)]
pub struct SigningRequest {
    pub created: Timestamp,
    /// As the API server has authenticated them.
    pub requester: String,
    pub is_of_nodes_group: bool,
    pub has_serving_usages: bool,
    /// It is checked once, and not in every plan.
    pub content: Result<Content, Flaw>,
    /// Nobody has approved, denied or failed it.
    pub is_pending: bool,
}

pub type SigningWire = Wire<CertificateSigningRequest, Spec, Status>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    signer_name: String,
    username: String,
    groups: Vec<String>,
    usages: Vec<String>,
    request: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    conditions: Vec<Condition>,
}

impl Watched for SigningRequest {
    const ABOUT: Description = Description {
        plural: "CertificateSigningRequests",
        selector: None,
        need: Need::WithApproval,
    };
}

impl Slim for SigningRequest {
    type Wire = SigningWire;

    fn slim(
        Wire {
            metadata,
            spec,
            status,
            ..
        }: SigningWire,
    ) -> Option<Self> {
        if spec.signer_name != SIGNER {
            return None;
        }
        let mut usages: Vec<&str> = spec.usages.iter().map(String::as_str).collect();
        usages.retain(|&usage| usage != "key encipherment");
        usages.sort_unstable();
        let is_decided = ["Approved", "Denied", "Failed"]
            .iter()
            .any(|kind| Condition::find(&status.conditions, kind).is_some());
        Some(Self {
            created: metadata
                .creation_timestamp
                .map(|time| time.0)
                .unwrap_or_default(),
            is_of_nodes_group: spec.groups.iter().any(|group| group == "system:nodes"),
            has_serving_usages: usages == ["digital signature", "server auth"],
            content: Content::read(&spec.request),
            is_pending: !is_decided,
            requester: spec.username,
        })
    }
}

/// The status of one that we approve.
pub fn approved_status() -> Json {
    let message = "Hetzner vouches for its names and addresses";
    condition::patch("Approved", true, "ApprovedByHccmd", message)["status"].take()
}
