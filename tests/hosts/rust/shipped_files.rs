//! What the files that we ship must say, where no validator would notice.

use serde_json::{Value, json};

const K3S_MANIFEST: &str = include_str!("../../../k3s-manifests/hccmd.yaml");
const CONTROL_PLANE_PATCH: &str =
    include_str!("../../../talos-extension/patches/controlplane.yaml");

fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

fn talos_objects() -> Vec<Value> {
    documents(
        documents(CONTROL_PLANE_PATCH)[1]["cluster"]["inlineManifests"][0]["contents"]
            .as_str()
            .unwrap(),
    )
}

fn talos_agent() -> Value {
    documents(include_str!("../../../talos-extension/hccmd-agent.yaml")).remove(0)
}

/// Each mount's source, and whether it can be written.
fn mounts(service: &Value) -> Vec<(&str, bool)> {
    let mounts = service["container"]["mounts"].as_array().unwrap().iter();
    mounts
        .map(|mount| {
            (
                mount["source"].as_str().unwrap(),
                mount["options"] != json!(["rbind", "ro"]),
            )
        })
        .collect()
}

fn talos_service() -> Value {
    documents(include_str!("../../../talos-extension/hccmd.yaml")).remove(0)
}

#[test]
fn talos_grants_exactly_the_rights_that_k3s_does() {
    let mut expected = documents(K3S_MANIFEST);
    for subjects in expected
        .iter_mut()
        .filter_map(|object| object.get_mut("subjects"))
    {
        *subjects = json!([
            {"kind": "ServiceAccount", "name": "hccmd", "namespace": "kube-system"},
            {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "hccmd"},
        ]);
    }
    let metadata = json!({"name": "hccmd", "namespace": "kube-system"});
    expected.insert(
        0,
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
    );
    assert_eq!(
        talos_objects(),
        expected,
        "copy the rules into talos-extension/patches/controlplane.yaml"
    );
}

#[test]
fn the_talos_service_waits_for_nothing_that_a_worker_lacks() {
    for service in [talos_service(), talos_agent()] {
        assert_eq!(service["depends"], json!([{"service": "kubelet"}]));
        assert_eq!(service["container"]["environmentFile"], Value::Null);
        assert_eq!(service["restart"], "always");
    }
}

#[test]
fn the_talos_service_mounts_only_the_parent_of_the_secrets_and_only_to_read() {
    let expected = [
        ("/system/secrets/kubernetes", false),
        ("/etc/ssl/certs", false),
        ("/run/hccmd", true),
    ];
    assert_eq!(mounts(&talos_service()), expected);
}

#[test]
fn the_talos_agent_sees_no_secret_but_the_kubelets() {
    let expected = [
        ("/etc/kubernetes", false),
        ("/var/lib/kubelet/pki", false),
        ("/run/hccmd", false),
    ];
    assert_eq!(mounts(&talos_agent()), expected);
}

#[test]
fn the_extension_has_one_name_and_the_crates_version() {
    let manifest = documents(include_str!("../../../talos-extension/manifest.yaml")).remove(0);
    assert_eq!(manifest["metadata"]["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(manifest["metadata"]["name"], talos_service()["name"]);
    assert_eq!(
        documents(CONTROL_PLANE_PATCH)[0]["name"],
        talos_service()["name"]
    );
}

#[test]
fn workers_get_the_external_provider_and_no_secret() {
    let patch = documents(include_str!("../../../talos-extension/patches/worker.yaml"));
    assert_eq!(
        patch,
        [json!({"cluster": {"externalCloudProvider": {"enabled": true}}})]
    );
}

#[test]
fn the_unit_is_not_tied_to_k3s() {
    let unit = include_str!("../../../systemd/hccmd.service");
    let tie = unit
        .lines()
        .find(|line| !line.starts_with('#') && line.contains("k3s"));
    assert_eq!(
        tie, None,
        "k3s may wait for hccmd, and hccmd must outlive k3s's restarts"
    );
}

#[test]
fn the_manual_shows_the_cloud_init_example_as_it_is() {
    assert!(
        include_str!("../../../docs/k3s.md")
            .contains(include_str!("../../../packaging/cloud-init.yaml"))
    );
}
