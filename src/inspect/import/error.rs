//! Why HCCM's settings cannot be imported.

use crate::{
    clients::kubernetes::{explain, status_code},
    inspect::connect::ConnectError,
    text::{join, quoted},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connect(#[from] ConnectError),

    #[error("{}", refusal(&format!("list {kind}s"), .source))]
    ListWorkloads {
        kind: &'static str,
        source: Box<kube::Error>,
    },

    #[error("there is no Deployment or DaemonSet {}", quoted(.0))]
    UnknownWorkload(String),

    #[error(
        "no Deployment or DaemonSet runs HCCM. If it has another name, run `hccmd config import \
         NAMESPACE/NAME`"
    )]
    NoWorkload,

    #[error("it is not clear which HCCM is this cluster's: {}. Run `hccmd config import NAMESPACE/NAME`", join(.0))]
    AmbiguousWorkload(Vec<String>),

    #[error("{}", refusal(&format!("read {object}"), .source))]
    ReadReference {
        object: String,
        source: Box<kube::Error>,
    },

    #[error("HCCM refers to {object}, which does not exist")]
    MissingReference { object: String },

    #[error("HCCM's {variable} should be in {place}, which does not exist")]
    MissingKey { variable: String, place: String },

    // Keeps no cause: a problem may quote a value, and any value may have been made from a secret.
    #[error("HCCM's settings are not valid here: {without_secrets}")]
    InvalidSettings { without_secrets: String },
}

fn refusal(attempt: &str, error: &kube::Error) -> String {
    match status_code(error) {
        Some(403) => format!(
            "may not {attempt}. Pass an admin's kubeconfig; on a k3s server, --kubeconfig \
             /etc/rancher/k3s/k3s.yaml"
        ),
        _ => format!("cannot {attempt}: {}", explain(error)),
    }
}
