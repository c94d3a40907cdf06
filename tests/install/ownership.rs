//! Which files are ours to change, and which are the operator's.

use std::os::unix::fs::symlink;

use crate::support::{BINARY, CONFIG, DROP_IN, MANIFEST, UNIT, drop_in};
use crate::system_image::SystemImage;

#[test]
fn a_binary_that_we_did_not_install_is_not_replaced() {
    let image = SystemImage::bare();
    image.write(BINARY, "the operator's");
    image.refuse(&[], "run that one, or remove it");
    image.uninstall(&[]);
    assert!(image.has(BINARY));
}

#[test]
fn an_unedited_file_of_ours_is_brought_up_to_date() {
    let image = SystemImage::packaged();
    image.install(&["--agent"]);
    image.install(&[]);
    assert_eq!(drop_in(&image)["disable-cloud-controller"], true);
}

#[test]
fn edited_and_foreign_files_survive_install_and_uninstall() {
    let image = SystemImage::packaged();
    image.install(&[]);
    image.write(MANIFEST, &(image.read(MANIFEST) + "# mine\n"));
    image.write(DROP_IN, "disable: [traefik]\n");
    symlink("/dev/null", image.path(UNIT)).unwrap();
    let before = image.files();

    let output = image.install(&[]);
    assert_eq!(image.files(), before);
    assert!(
        [MANIFEST, DROP_IN, UNIT]
            .iter()
            .all(|path| output.contains(&format!("kept your {path}")))
    );
    assert!(
        output.contains("k3s still lacks --disable-cloud-controller=true"),
        "{output}"
    );

    image.uninstall(&["--purge"]);
    assert!([MANIFEST, DROP_IN, UNIT].iter().all(|path| image.has(path)));
}

#[test]
fn an_existing_config_is_kept_and_must_agree_with_the_flags() {
    let image = SystemImage::packaged();
    let mine = "# mine\nhetzner = { network = 4711 }\nroutes.enabled = false\n";
    image.write(CONFIG, mine);
    image.refuse(
        &["--network", "other"],
        r#"set `hetzner.network = "other"`"#,
    );
    image.refuse(
        &["--cluster-name", "other"],
        r#"set `cluster_name = "other"`"#,
    );
    image.install(&["--network", "4711"]);
    assert_eq!(image.read(CONFIG), mine);
}

#[test]
fn a_network_is_not_added_to_a_config_that_lacks_the_pod_range() {
    let image = SystemImage::packaged();
    image.write(CONFIG, "[hetzner]\nnetwork = \"private\"\n");
    image.refuse(
        &["--network", "private"],
        r#"set `routes.cluster_cidr = "10.42.0.0/16"`"#,
    );
}
