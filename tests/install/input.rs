//! Odd names, bad flags and broken files.

use serde_json::json;

use crate::support::{CONFIG, K3S_CONFIG, config};
use crate::system_image::{SECRET, SystemImage};

#[test]
fn names_stay_text_whatever_they_look_like() {
    for name in [
        "007",
        "true",
        "1e3",
        "a\"b\\c 'd' # e",
        "[robot]",
        "Nürnberg",
    ] {
        let image = SystemImage::packaged();
        image.install(&["--network", name, "--cluster-name", "2024"]);
        assert_eq!(config(&image)["hetzner"], json!({"network": name}));
        assert_eq!(config(&image)["cluster_name"], "2024");
        image.install(&["--network", name]);
    }
}

#[test]
fn bad_flags_name_their_fix() {
    let image = SystemImage::packaged();
    image.refuse(&["--network", " "], "name or ID");
    image.refuse(&["--network", "x\n[robot]\nenabled = true"], "name or ID");
    image.refuse(&["--network", SECRET], "looks like a token");
    image.refuse(&["--cluster-name", "my cluster"], "Hetzner label");
    image.refuse(
        &["--network", "n", "--cluster-cidr", "10.42.0.0"],
        "such as 10.42.0.0/16",
    );
    image.refuse(&["--cluster-cidr", "10.42.0.0/16"], "--network");
    image.refuse(&["--data-dir", "/../outside"], "absolute path");
    image.refuse(&["--agent", "--cluster-name", "n"], "cannot be used with");
}

#[test]
fn broken_files_are_located_but_not_quoted() {
    let image = SystemImage::packaged();
    image.write(K3S_CONFIG, &format!("debug: true\ntoken: {SECRET}: [\n"));
    image.refuse(&[], "config.yaml at line 2");

    let image = SystemImage::packaged();
    image.write(CONFIG, &format!("[hetzner]\ntoken = {SECRET}\n"));
    image.refuse(&[], "config.toml at line 2");
    image.uninstall(&["--purge"]);
    assert!(!image.has(CONFIG));
}
