//! Why a command cannot say how the cluster is.

use super::connect::ConnectError;
use crate::{
    clients::{OpenError, hetzner, kubernetes::explain},
    config::secret::SecretError,
    engine::SurveyError,
    text::quoted,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connect(#[from] ConnectError),

    #[error(transparent)]
    ReadSecret(#[from] SecretError),

    #[error("{}", describe_opening(.0))]
    OpenClients(#[from] OpenError),

    #[error(transparent)]
    Hetzner(#[from] hetzner::Error),

    #[error(transparent)]
    Survey(#[from] SurveyError),

    /// The planner does not trust what the token sees.
    #[error("{doubt}")]
    Halted { doubt: String },

    #[error("the cluster has no Service default/kubernetes yet")]
    NoClusterIdentity,

    #[error("{}", explain(.0))]
    ReadLease(#[source] Box<kube::Error>),

    #[error("there is no Node {}{}", quoted(.name), hint(.nearest.as_deref()))]
    UnknownNode {
        name: String,
        nearest: Option<String>,
    },

    #[error("there is no Service {} of type LoadBalancer and of our class{}", quoted(.key), hint(.nearest.as_deref()))]
    UnknownService {
        key: String,
        nearest: Option<String>,
    },
}

fn describe_opening(error: &OpenError) -> String {
    match error {
        OpenError::Ledger(cause) => format!("cannot read from Kubernetes: {cause}"),
        OpenError::Hetzner(cause) => cause.to_string(),
    }
}

fn hint(nearest: Option<&str>) -> String {
    nearest.map_or_else(String::new, |name| format!("; did you mean {name}?"))
}
