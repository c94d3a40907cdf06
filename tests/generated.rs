//! Keeps the files that are generated from the code current. `UPDATE=1 cargo test --test generated`
//! rewrites them.

use std::{env, fs, path::Path};

use clap_complete::Shell;
use hccmd::{
    cli,
    config::{flags::Flags, reference},
    model::Reason,
};

const MARK: &str = "<!-- Generated from the code: UPDATE=1 cargo test --test generated -->\n\n";

#[track_caller]
fn assert_current(file: &str, wanted: impl FnOnce(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let current = fs::read_to_string(&path).unwrap_or_default();
    let wanted = wanted(&current);
    if env::var_os("UPDATE").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == wanted,
        "{file} is outdated; run UPDATE=1 cargo test --test generated"
    );
}

#[test]
fn the_reference_pages() {
    for (page, table) in [
        ("docs/settings.md", reference::settings()),
        ("docs/annotations.md", reference::annotations()),
        ("docs/events.md", Reason::reference()),
    ] {
        assert_current(page, |current| {
            format!("{}{MARK}{table}", current.split(MARK).next().unwrap())
        });
    }
}

#[test]
fn the_example_and_the_schema() {
    assert_current("packaging/generated/config.example.toml", |_| {
        reference::example()
    });
    assert_current("packaging/generated/config.schema.json", |_| {
        format!("{:#}\n", reference::schema())
    });
}

#[test]
fn the_completions_and_the_man_page() {
    let flags: Vec<_> = Flags::arguments()
        .into_iter()
        .filter(|flag| !flag.is_hide_set())
        .collect();
    for (shell, file) in [
        (Shell::Bash, "hccmd.bash"),
        (Shell::Zsh, "hccmd.zsh"),
        (Shell::Fish, "hccmd.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut cli::command(&flags), "hccmd", &mut script);
        assert_current(&format!("packaging/generated/{file}"), |_| {
            String::from_utf8(script).unwrap()
        });
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(cli::command(&flags))
        .render(&mut page)
        .unwrap();
    assert_current("packaging/generated/hccmd.1", |_| {
        String::from_utf8(page).unwrap()
    });
}
