//! The rights to approve come and go with the setting.

use crate::support::{CONFIG, MANIFEST};
use crate::system_image::SystemImage;

#[test]
fn the_manifest_has_the_rights_only_while_the_setting_is_on() {
    let rights = include_str!("../../k3s-manifests/extras/kubelet-certificates.yaml");
    let image = SystemImage::packaged();
    for is_on in [false, true, false] {
        image.write(
            CONFIG,
            &format!("[kubelet_certificates]\napprove = {is_on}\n"),
        );
        image.install(&[]);
        let manifest = image.read(MANIFEST);
        assert_eq!(manifest.contains(rights), is_on);
        assert_eq!(manifest.contains("certificates.k8s.io"), is_on);
    }
}
