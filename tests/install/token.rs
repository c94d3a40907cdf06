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
