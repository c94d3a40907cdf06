//! Where the files lie, and short ways to write and read them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::system_image::SystemImage;

pub const ADDRESS: &str = "/etc/rancher/k3s/config.yaml.d/91-hccmd-address.yaml";
pub const BINARY: &str = "/usr/local/bin/hccmd";
pub const CONFIG: &str = "/etc/hccmd/config.toml";
pub const DROP_IN: &str = "/etc/rancher/k3s/config.yaml.d/90-hccmd.yaml";
pub const LINK: &str = "/etc/systemd/system/multi-user.target.wants/hccmd.service";
pub const MANIFEST: &str = "/var/lib/rancher/k3s/server/manifests/hccmd.yaml";
pub const TOKEN: &str = "/etc/hccmd/token";
pub const UNIT: &str = "/etc/systemd/system/hccmd.service";

pub const K3S_CONFIG: &str = "/etc/rancher/k3s/config.yaml";
pub const K3S_UNIT: &str = "/etc/systemd/system/k3s.service";
pub const K3S_START_MARK: &str = "/run/systemd/units/invocation:k3s.service";
pub const CONTAINERD_STATE: &str = "/var/lib/rancher/k3s/agent/containerd/state";
pub const ETCD_LOG: &str = "/var/lib/rancher/k3s/server/db/etcd/member/wal/0.wal";

pub fn config(image: &SystemImage) -> Value {
    toml::from_str(&image.read(CONFIG)).unwrap()
}

pub fn drop_in(image: &SystemImage) -> Value {
    serde_saphyr::from_str(&image.read(DROP_IN)).unwrap()
}

#[track_caller]
pub fn assert_says(output: &str, wanted: &str) {
    assert!(output.contains(wanted), "no `{wanted}` in: {output}");
}

/// In the form of k3s's install script.
pub fn k3s_unit(arguments: &[&str]) -> String {
    let arguments: String = arguments
        .iter()
        .map(|argument| format!("\t'{argument}' \\\n"))
        .collect();
    format!(
        "[Service]\nExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/local/bin/k3s \\\n    server \\\n{arguments}\n"
    )
}

/// The fixture holds what that release wrote for `--network private --cluster-name production`.
pub fn add_release_3c88c7d(image: &SystemImage) {
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("../hosts/rust/installed-by-3c88c7d.json")).unwrap();
    files
        .iter()
        .for_each(|(path, text)| image.write(path, text));
    fs::set_permissions(image.path(TOKEN), Permissions::from_mode(0o600)).unwrap();
    image.write(BINARY, "that release");
}
