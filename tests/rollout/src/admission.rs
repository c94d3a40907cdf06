//! Checks the shipped admission policy against the real API server.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::PostParams;
use rollout::commands;
use rollout::wait::until;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::workload::{self, GATE, IMAGE, OPT_IN};

const POLICY: &str = include_str!("../../../k3s-manifests/extras/readiness-gate-policy.yaml");
const NAMESPACE: &str = "admission";
const NAMESPACE_WITHOUT_SERVICES: &str = "kube-public";
const OTHER_GATE: &str = "example.test/other";
const TRUE: [&str; 9] = ["true", "t", "1", "yes", "y", "on", "TRUE", "Yes", " oN "];
const NOT_TRUE: [&str; 6] = ["false", "0", "no", "off", "", "truely"];

/// The policy stays installed.
pub async fn install_and_check(cluster: &Cluster) -> Result<()> {
    commands::apply(&objects()).await?;
    commands::kubectl_with_input("apply --filename -", POLICY).await?;
    let admitted = async |namespace, labels: &Value, gates: &[&str]| {
        admit(cluster, namespace, labels, gates).await
    };
    until("the policy is in force", async || {
        admitted(NAMESPACE, &json!({"app": "twice"}), &[])
            .await
            .is_ok_and(|gates| !gates.is_empty())
    })
    .await?;

    let expect = async |namespace, labels: Value, given: &[&str], expected: &[&str]| {
        let gates = admitted(namespace, &labels, given).await?;
        ensure!(
            gates == expected,
            "a pod in {namespace} labelled {labels} with {given:?} got {gates:?}"
        );
        Ok(())
    };
    for (index, value) in TRUE.iter().chain(&NOT_TRUE).enumerate() {
        let expected: &[&str] = if TRUE.contains(value) { &[GATE] } else { &[] };
        expect(
            NAMESPACE,
            json!({"app": format!("spelling-{index}")}),
            &[],
            expected,
        )
        .await?;
    }
    expect(NAMESPACE, json!({"app": "twice"}), &[], &[GATE]).await?;
    expect(NAMESPACE, json!({"app": "twice"}), &[GATE], &[GATE]).await?;
    expect(
        NAMESPACE,
        json!({"app": "twice"}),
        &[OTHER_GATE],
        &[OTHER_GATE, GATE],
    )
    .await?;
    expect(
        NAMESPACE,
        json!({"app": "narrow", "tier": "edge", "more": "labels"}),
        &[],
        &[GATE],
    )
    .await?;
    expect(
        NAMESPACE,
        json!({"app": "narrow", "tier": "core"}),
        &[],
        &[],
    )
    .await?;
    expect(NAMESPACE, json!({"app": "narrow"}), &[], &[]).await?;
    expect(NAMESPACE, json!({"app": "unannotated"}), &[], &[]).await?;
    expect(NAMESPACE, Value::Null, &[], &[]).await?;
    expect(
        NAMESPACE_WITHOUT_SERVICES,
        json!({"app": "twice"}),
        &[],
        &[],
    )
    .await
}

/// Headless Services, so that they cost no load balancer and no rule.
fn objects() -> Vec<Value> {
    let service = |name: &str, opt_in: Option<&str>, selector: Value| {
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": NAMESPACE, "name": name, "annotations": opt_in.map(|value| json!({OPT_IN: value}))},
            "spec": {"clusterIP": "None", "selector": selector},
        })
    };
    let mut objects = vec![
        workload::namespace(NAMESPACE),
        service("once", Some("true"), json!({"app": "twice"})),
        service("twice", Some("true"), json!({"app": "twice"})),
        service(
            "narrow",
            Some("true"),
            json!({"app": "narrow", "tier": "edge"}),
        ),
        service("selectorless", Some("true"), Value::Null),
        service("unannotated", None, json!({"app": "unannotated"})),
    ];
    for (index, value) in TRUE.iter().chain(&NOT_TRUE).enumerate() {
        let name = format!("spelling-{index}");
        objects.push(service(&name, Some(value), json!({"app": name})));
    }
    objects
}

/// The gates that such a pod would be created with.
async fn admit(
    cluster: &Cluster,
    namespace: &str,
    labels: &Value,
    gates: &[&str],
) -> Result<Vec<String>> {
    let gates: Vec<_> = gates
        .iter()
        .map(|gate| json!({"conditionType": gate}))
        .collect();
    let pod = serde_json::from_value(json!({
        "metadata": {"name": "probe", "labels": labels},
        "spec": {"containers": [{"name": "probe", "image": IMAGE}], "readinessGates": gates},
    }))?;
    let dry_run = PostParams {
        dry_run: true,
        ..PostParams::default()
    };
    let pod = Api::<Pod>::namespaced(cluster.client.clone(), namespace)
        .create(&dry_run, &pod)
        .await?;
    let gates = pod
        .spec
        .and_then(|spec| spec.readiness_gates)
        .unwrap_or_default();
    Ok(gates.into_iter().map(|gate| gate.condition_type).collect())
}
