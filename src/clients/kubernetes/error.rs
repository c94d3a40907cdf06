//! What a failed request to the API server means.

use std::error::Error as _;

pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// One line that names the cause, and the fix where there is a usual one.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 403 => match fix_for_refusal(&status.message) {
            Some(fix) => format!("{}; {fix}", status.message),
            None => status.message.clone(),
        },
        kube::Error::Api(status) if status.code == 401 => {
            "the API server does not accept our credentials".into()
        }
        kube::Error::Api(status) => status.message.clone(),
        _ => {
            let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
            innermost.map_or_else(|| error.to_string(), ToString::to_string)
        }
    }
}

/// Quotas, admission rules and terminating namespaces answer 403 too. Only the words tell them from
/// RBAC.
fn fix_for_refusal(message: &str) -> Option<&'static str> {
    let cause = message
        .split_once("forbidden: ")
        .map_or("", |(_, cause)| cause);
    let is_denied = cause.starts_with("User ") && cause.contains(" cannot ");
    let is_of_signing = is_denied && cause.contains("certificatesigningrequests");
    if is_denied && cause.starts_with(r#"User "system:node:"#) {
        Some("a kubelet's kubeconfig serves only its own Node's agent; check --node-name")
    } else if is_of_signing || cause.starts_with("user not permitted to approve") {
        Some("apply k3s-manifests/extras/kubelet-certificates.yaml")
    } else if is_denied {
        Some("apply hccmd's RBAC manifest")
    } else if cause.starts_with("exceeded quota") {
        Some("raise that ResourceQuota")
    } else if cause.starts_with("ValidatingAdmissionPolicy")
        || message.starts_with("admission webhook")
    {
        Some("exempt hccmd from that admission rule")
    } else {
        None
    }
}

#[test]
fn only_the_authorisers_refusal_is_blamed_on_rbac() {
    let blames_rbac =
        |message: &str| fix_for_refusal(message).is_some_and(|fix| fix.contains("RBAC"));
    assert!(blames_rbac(
        r#"services is forbidden: User "hccmd" cannot create resource "services""#
    ));
    assert!(blames_rbac(
        r#"forbidden: User "hccmd" cannot get path "/version""#
    ));
    for other in [
        r#"nodes "b" is forbidden: User "system:node:a" cannot get resource "nodes" in API group "" at the cluster scope: node 'a' cannot read 'b', only its own Node object"#,
        r#"services "a" is forbidden: exceeded quota: ports, requested: services.nodeports=1"#,
        r#"services "a" is forbidden: unable to create new content in namespace b because it is being terminated"#,
        r#"services "a" is forbidden: ValidatingAdmissionPolicy 'p' denied request: User x cannot do that"#,
        r#"admission webhook "policy.example" denied the request: no NodePorts"#,
    ] {
        assert!(!blames_rbac(other), "{other}");
    }
}
