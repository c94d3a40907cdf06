//! Where the token comes from, and where it is saved.

use crate::support::{CONFIG, TOKEN};
use crate::system_image::{SECRET, SystemImage};

#[test]
fn a_token_is_never_replaced_or_written_where_it_would_be_ignored() {
    let image = SystemImage::packaged();
    image.write(TOKEN, "another\n");
    image.refuse(&[], "holds a different token");

    let image = SystemImage::packaged();
    image.write(CONFIG, "[hetzner]\ntoken_file = \"/run/secrets/token\"\n");
    image.refuse(&[], "hetzner.token_file");
    image.expect(0, &mut image.command("install", &[]), "");
    assert!(!image.has(TOKEN));
}

#[test]
fn the_token_comes_from_a_file_or_standard_input_before_the_variable() {
    let image = SystemImage::packaged();
    image.write("/given", " from-a-file\r\n");
    image.install(&["--token-file", image.path("/given").to_str().unwrap()]);
    assert_eq!(image.read(TOKEN), "from-a-file\n");

    let image = SystemImage::packaged();
    image.expect(
        0,
        image
            .command("install", &["--token-file", "-"])
            .env("HCLOUD_TOKEN", "other"),
        SECRET,
    );
    assert_eq!(image.read(TOKEN).trim(), SECRET);
}

#[test]
fn a_missing_or_malformed_token_is_explained_and_not_shown() {
    let image = SystemImage::packaged();
    assert!(
        image
            .expect(2, &mut image.command("install", &[]), "")
            .contains("no Hetzner token")
    );
    image.refuse(&["--token-file", SECRET], "the name of a file");
    for content in [
        String::new(),
        format!("HCLOUD_TOKEN={SECRET}"),
        format!("{SECRET}\nmore"),
        SECRET.repeat(99),
    ] {
        image.write("/given", &content);
        image.refuse(
            &["--token-file", image.path("/given").to_str().unwrap()],
            "the token alone",
        );
    }
}

#[test]
fn a_secret_takes_the_tokens_place_and_the_right_to_it_lasts_as_long_as_the_setting() {
    const MANIFEST: &str = "/var/lib/rancher/k3s/server/manifests/hccmd.yaml";
    let image = SystemImage::packaged();
    image.refuse(&["--token-secret", "hcloud"], "NAMESPACE/NAME");
    image.install(&["--token-secret", "csi/007"]);
    assert!(!image.has(TOKEN) && image.read(CONFIG).contains("token_secret = \"csi/007\""));
    // An upgrade does not repeat the flag.
    image.expect(0, &mut image.command("install", &[]), "");
    let objects: Vec<serde_json::Value> =
        serde_saphyr::from_multiple(&image.read(MANIFEST)).unwrap();
    let role = &objects[4];
    assert_eq!(role["metadata"]["namespace"], "csi");
    assert_eq!(role["rules"][0]["resourceNames"][0], "007");
    assert_eq!(objects[5]["subjects"][2]["namespace"], "kube-system");

    image.write("/given", SECRET);
    let given = image.path("/given");
    image.refuse(
        &["--token-file", given.to_str().unwrap()],
        "the Secret csi/007",
    );
    image.write(CONFIG, "");
    image.install(&[]);
    assert!(image.has(TOKEN) && !image.read(MANIFEST).contains("secrets"));
}
