//! Where the API server keeps each object.

use campaign::Kind;

use crate::rights;

pub const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager";
pub const LEDGER: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/hccmd-ledger";

pub fn group(kind: Kind) -> &'static str {
    match kind {
        Kind::Node | Kind::Service | Kind::Pod => "/api/v1",
        Kind::Slice => "/apis/discovery.k8s.io/v1",
        Kind::SigningRequest => "/apis/certificates.k8s.io/v1",
    }
}

pub fn path(kind: Kind, key: &str) -> String {
    let resource = rights::resource(kind);
    match key.split_once('/') {
        Some((namespace, name)) => {
            format!("{}/namespaces/{namespace}/{resource}/{name}", group(kind))
        }
        None => format!("{}/{resource}/{key}", group(kind)),
    }
}
