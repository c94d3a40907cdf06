//! The patches for Talos 1.14's documents say what the older ones say.

use serde_json::{Value, json};

fn documents(patch: &str) -> Vec<Value> {
    let path = format!(
        "{}/talos-extension/patches/{patch}.yaml",
        env!("CARGO_MANIFEST_DIR")
    );
    serde_saphyr::from_multiple(&std::fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn both_control_plane_patches_hold_the_same_settings_and_rights() {
    let [service, older] = &documents("controlplane")[..] else {
        panic!("expected two documents")
    };
    let manifest = &older["cluster"]["inlineManifests"][0];
    let expected = [
        service.clone(),
        json!({"cluster": {"externalCloudProvider": older["cluster"]["externalCloudProvider"]}}),
        json!({
            "apiVersion": "v1alpha1",
            "kind": "KubeInlineManifestConfig",
            "name": manifest["name"],
            "manifest": manifest["contents"],
        }),
    ];
    assert_eq!(
        documents("controlplane-1.14"),
        expected,
        "copy the change into controlplane-1.14.yaml"
    );
}

#[test]
fn both_node_ip_patches_choose_the_same_subnets() {
    let node_ip = &documents("node-ip")[0]["machine"]["kubelet"]["nodeIP"];
    let expected = json!({"apiVersion": "v1alpha1", "kind": "KubeNodeConfig", "nodeIP": node_ip});
    assert_eq!(documents("node-ip-1.14"), [expected]);
}

#[test]
fn both_target_patches_delete_the_same_label() {
    let labels = &documents("controlplane-targets")[0]["machine"]["nodeLabels"];
    let expected = json!({"apiVersion": "v1alpha1", "kind": "KubeNodeConfig", "labels": labels});
    assert_eq!(documents("controlplane-targets-1.14"), [expected]);
}

#[test]
fn both_approver_patches_hold_the_setting_and_the_shipped_rights() {
    let [service, older] = &documents("controlplane-approver")[..] else {
        panic!("expected two documents")
    };
    let manifest = &older["cluster"]["inlineManifests"][0];
    let newer = json!({
        "apiVersion": "v1alpha1", "kind": "KubeInlineManifestConfig",
        "name": manifest["name"], "manifest": manifest["contents"],
    });
    assert_eq!(
        documents("controlplane-approver-1.14"),
        [service.clone(), newer]
    );
    assert_eq!(
        service["environment"],
        json!(["HCCMD_KUBELET_CERTIFICATES_APPROVE=true"])
    );

    let parse = |yaml: &str| -> Vec<Value> { serde_saphyr::from_multiple(yaml).unwrap() };
    let mut shipped = parse(include_str!(
        "../../k3s-manifests/extras/kubelet-certificates.yaml"
    ));
    let subjects = shipped[1]["subjects"].as_array_mut().unwrap();
    subjects.retain(|subject| subject["name"] == "hccmd");
    assert_eq!(parse(manifest["contents"].as_str().unwrap()), shipped);
}

#[test]
fn both_serving_certificate_patches_give_the_same_flag() {
    let flags = &documents("serving-certificate")[0]["machine"]["kubelet"]["extraArgs"];
    let expected = json!({"apiVersion": "v1alpha1", "kind": "KubeletConfig", "extraArgs": flags});
    assert_eq!(documents("serving-certificate-1.14"), [expected]);
}
