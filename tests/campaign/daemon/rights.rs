//! Takes a right out of the shipped RBAC, and puts it back.

use campaign::{Kind, Right, list};
use rig::Kube;
use serde_json::{Value, json};

const CLUSTER_ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/hccmd";
const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/hccmd";
const READS: [&str; 3] = ["get", "list", "watch"];

/// The rules as they were.
pub struct Revoked {
    path: &'static str,
    rules: Value,
}

pub fn resource(kind: Kind) -> &'static str {
    match kind {
        Kind::Node => "nodes",
        Kind::Service => "services",
        Kind::Pod => "pods",
        Kind::Slice => "endpointslices",
        Kind::SigningRequest => "certificatesigningrequests",
    }
}

pub async fn revoke(kube: &Kube, right: Right) -> Revoked {
    let path = if right == Right::WriteLedger {
        ROLE
    } else {
        CLUSTER_ROLE
    };
    let rules = kube.get(path).await.expect("the RBAC is applied")["rules"].take();
    let reduced: Vec<Value> = list(&rules)
        .iter()
        .flat_map(|rule| without(rule, right))
        .collect();
    assert_ne!(reduced, list(&rules), "no rule grants {right:?}");
    kube.patch(path, json!({"rules": reduced})).await;
    Revoked { path, rules }
}

impl Revoked {
    pub async fn grant_again(self, kube: &Kube) {
        kube.patch(self.path, json!({"rules": self.rules})).await;
    }
}

/// What is left of a rule.
fn without(rule: &Value, right: Right) -> Vec<Value> {
    let is_about = |kind: Kind| {
        let mut resources = list(&rule["resources"]).iter().map(campaign::text);
        resources.any(|own| own.split('/').next() == Some(resource(kind)))
    };
    let with_verbs = |stays: fn(&str) -> bool| {
        let mut reduced = rule.clone();
        reduced["verbs"]
            .as_array_mut()
            .unwrap()
            .retain(|verb| stays(campaign::text(verb)));
        reduced
    };
    let mut rest = match right {
        Right::Watch(kind) if is_about(kind) => {
            vec![with_verbs(|verb| verb != "list" && verb != "watch")]
        }
        Right::Write(kind) if is_about(kind) => vec![with_verbs(|verb| READS.contains(&verb))],
        Right::WriteLedger if list(&rule["resourceNames"]).contains(&json!("hccmd-ledger")) => {
            let mut for_election = rule.clone();
            for_election["resourceNames"] = json!(["cloud-controller-manager"]);
            vec![for_election, with_verbs(|verb| READS.contains(&verb))]
        }
        _ => vec![rule.clone()],
    };
    rest.retain(|rule| !list(&rule["verbs"]).is_empty());
    rest
}
