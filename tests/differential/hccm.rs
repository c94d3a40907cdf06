//! Starts Hetzner's controller so that it can reach nothing but the rig. The benchmark uses this
//! too.

use std::path::Path;

use rig::{Daemon, Launch, World};

/// The flags of HCCM's manifests. hccmd takes them too.
pub const MANIFEST_FLAGS: [&str; 7] = [
    "--allow-untagged-cloud",
    "--cloud-provider=hcloud",
    "--feature-gates=CloudControllerManagerWatchBasedRoutesReconciliation=true",
    "--route-reconciliation-period=30s",
    "--webhook-secure-port=0",
    "--allocate-node-cidrs=true",
    "--cluster-cidr=10.244.0.0/16",
];

/// Runs HCCM with the variables and flags of `launch`.
pub fn spawn(world: &World, launch: Launch, binary: &Path) -> Daemon {
    // HCCM's addresses for the metadata service and for Robot are fixed. It asks the first only for
    // the attached check, and the second only when it has a login.
    let offline = [
        "ROBOT_USER",
        "ROBOT_USER_FILE",
        "ROBOT_PASSWORD",
        "ROBOT_PASSWORD_FILE",
    ]
    .into_iter()
    .fold(launch, Launch::without_env)
    .env("HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK", "true")
    .env("HCLOUD_ENDPOINT", world.hetzner.cloud_url());
    MANIFEST_FLAGS
        .into_iter()
        .fold(offline, Launch::arg)
        .arg("--leader-elect=false")
        .arg("--secure-port=0")
        .arg(&format!(
            "--kubeconfig={}",
            world.admin_kubeconfig().display()
        ))
        .program(binary)
        .no_config()
        .spawn()
}
