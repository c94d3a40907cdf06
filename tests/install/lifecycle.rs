//! Installing, upgrading and uninstalling, and what each leaves on the host.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{
    BINARY, CONFIG, DROP_IN, LINK, MANIFEST, TOKEN, UNIT, add_release_3c88c7d, config, drop_in,
};
use crate::system_image::{SECRET, SystemImage};

#[test]
fn a_bare_server_gets_everything_once_and_loses_it_all_to_a_purge() {
    let image = SystemImage::bare();
    image.install(&["--network", "private", "--cluster-name", "production"]);

    assert_eq!(
        config(&image),
        json!({
            "cluster_name": "production",
            "hetzner": {"network": "private"},
            "routes": {"cluster_cidr": "10.42.0.0/16"},
        })
    );
    assert_eq!(
        drop_in(&image),
        json!({
            "disable-cloud-controller": true,
            "disable+": ["servicelb"],
            "kubelet-arg+": ["cloud-provider=external"],
        })
    );
    assert_eq!(
        (image.read(TOKEN).trim(), image.mode(TOKEN)),
        (SECRET, 0o600)
    );
    assert!(
        image
            .read(MANIFEST)
            .ends_with(include_str!("../../k3s-manifests/hccmd.yaml"))
    );
    assert_eq!(image.mode("/var/lib/rancher/k3s/server"), 0o700);
    assert!(
        image
            .read(UNIT)
            .contains("\nExecStart=/usr/local/bin/hccmd\n")
    );
    assert_eq!(image.path(LINK).read_link().unwrap(), Path::new(UNIT));
    assert!(
        fs::read(image.path(BINARY)).unwrap() == fs::read(env!("CARGO_BIN_EXE_hccmd")).unwrap()
    );
    assert_eq!(image.mode(BINARY), 0o755);

    let installed = image.files();
    assert_eq!(installed.len(), 7);
    assert!(
        image
            .install(&["--network", "private"])
            .starts_with("nothing to change")
    );
    image.expect(0, &mut image.command("install", &[]), "");
    assert_eq!(image.files(), installed);

    image.uninstall(&["--purge"]);
    assert!(image.files().is_empty() && !image.has("/etc/hccmd"));
    assert_eq!(image.uninstall(&["--purge"]), "nothing to change\n");
}

#[test]
fn an_upgrade_replaces_our_binary_and_a_package_supersedes_it() {
    let image = SystemImage::bare();
    image.install(&[]);
    image.write(BINARY, "an older release");
    assert!(
        image
            .install(&[])
            .starts_with(&format!("write {BINARY}\nnote:"))
    );

    image.add_package();
    image.install(&[]);
    assert!(!image.has(BINARY) && !image.has(UNIT));
    assert_eq!(
        image.path(LINK).read_link().unwrap(),
        Path::new("/usr/lib/systemd/system/hccmd.service")
    );
}

#[test]
fn what_release_3c88c7d_installed_is_carried_on_from() {
    let image = SystemImage::bare();
    add_release_3c88c7d(&image);
    let before = image.files();

    let output = image.expect(0, &mut image.command("install", &[]), "");
    assert!(!output.contains("kept your"), "{output}");
    for path in [CONFIG, TOKEN, DROP_IN] {
        assert_eq!(
            image.files()[Path::new(path)],
            before[Path::new(path)],
            "{path}"
        );
    }
    image.uninstall(&["--purge"]);
    assert!(image.files().is_empty());
}

#[test]
fn a_dry_run_prints_the_steps_and_changes_nothing() {
    let image = SystemImage::packaged();
    let untouched = image.files();
    let predicted = image.install(&["--dry-run"]);
    assert!(image.files() == untouched && !image.has("/etc"));
    assert_eq!(predicted.replace("would ", ""), image.install(&[]));

    let installed = image.files();
    let predicted = image.uninstall(&["--purge", "--dry-run"]);
    assert_eq!(image.files(), installed);
    assert_eq!(
        predicted.replace("would ", ""),
        image.uninstall(&["--purge"])
    );
}

#[test]
fn uninstall_keeps_the_config_and_token_and_on_request_the_drop_in() {
    let image = SystemImage::packaged();
    image.install(&[]);
    let output = image.uninstall(&["--keep-k3s-config"]);
    assert!(
        output.contains("load balancers and routes stay"),
        "{output}"
    );
    assert!(
        [CONFIG, TOKEN, DROP_IN, "/usr/bin/hccmd"]
            .iter()
            .all(|path| image.has(path))
    );
    assert!(!image.has(MANIFEST) && !image.has(LINK));

    image.write("/etc/hccmd/environment", "mine");
    assert!(
        image
            .uninstall(&["--purge"])
            .contains("k3s needs a restart")
    );
    assert!(image.has("/etc/hccmd/environment") && !image.has(TOKEN));
}

#[test]
fn a_failure_of_the_host_exits_1_and_names_the_path() {
    let image = SystemImage::packaged();
    image.write("/etc/rancher", "not a directory");
    let output = image.expect(1, &mut image.command("install", &["--agent"]), "");
    assert!(
        output.contains("/etc/rancher/k3s/config.yaml.d"),
        "{output}"
    );
}
