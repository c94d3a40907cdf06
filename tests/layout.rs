//! Keeps the folders of `src/` using each other in one direction. See `docs/architecture.md`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{TokenStream, TokenTree};

/// From the top. Those on one level do not use each other.
const LEVELS: [&[&str]; 12] = [
    &["main"],
    &["cli"],
    &["cleanup"],
    &["agent", "app", "inspect", "install"],
    &["endpoint", "engine"],
    &["clients"],
    &["telemetry"],
    &["controllers"],
    &["plan"],
    &["model"],
    &["config"],
    &["text"],
];
/// What the crate's root gives to all.
const COMMON: [&str; 2] = ["Labels", "Shared"];
const PURE: [&str; 5] = ["controllers", "plan", "model", "config", "text"];
const CLIENT_CRATES: [&str; 6] = ["axum", "http", "hyper", "kube", "reqwest", "tokio"];

/// Go's syntax for durations, which involves no client.
const GO_DURATION: [&str; 3] = ["kube", "core", "Duration"];

struct Module {
    path: Vec<String>,
    /// Every path that it names, from the crate's root or from another crate's name.
    uses: BTreeSet<Vec<String>>,
}

impl Module {
    fn parse(path: Vec<String>, source: &str) -> Self {
        let mut uses = BTreeSet::new();
        collect(source.parse().unwrap(), &[], &path, &mut uses);
        Self { path, uses }
    }

    /// The paths in this crate, without `crate`.
    fn own_uses(&self) -> impl Iterator<Item = &[String]> {
        self.uses
            .iter()
            .filter(|path| path[0] == "crate" && path.len() > 1)
            .map(|path| &path[1..])
    }
}

/// `prefix` is what stands before the braces of a `use` tree.
fn collect(
    tokens: TokenStream,
    prefix: &[String],
    module: &[String],
    uses: &mut BTreeSet<Vec<String>>,
) {
    let mut path = prefix.to_vec();
    let mut colons = 0;
    let finish = |path: &mut Vec<String>, uses: &mut BTreeSet<Vec<String>>| {
        if path.len() > 1 {
            uses.insert(resolve(path, module));
        }
        *path = prefix.to_vec();
    };
    for token in tokens {
        match &token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Group(group) if colons == 2 => {
                collect(group.stream(), &path, module, uses);
                path = prefix.to_vec();
            }
            TokenTree::Group(group) => {
                finish(&mut path, uses);
                collect(group.stream(), &[], module, uses);
            }
            TokenTree::Ident(name) => {
                if colons != 2 && path != prefix {
                    finish(&mut path, uses);
                }
                path.push(name.to_string());
            }
            _ => finish(&mut path, uses),
        }
        colons = 0;
    }
    finish(&mut path, uses);
}

fn resolve(path: &[String], module: &[String]) -> Vec<String> {
    let ups = path
        .iter()
        .take_while(|segment| *segment == "super")
        .count();
    if ups == 0 {
        return path.to_vec();
    }
    let base = &module[..module.len().saturating_sub(ups)];
    [&["crate".to_owned()], base, &path[ups..]].concat()
}

fn modules() -> Vec<Module> {
    fn visit(directory: &Path, parent: &[String], all: &mut Vec<Module>) {
        for entry in fs::read_dir(directory).unwrap() {
            let file = entry.unwrap().path();
            let name = file.file_stem().unwrap().to_str().unwrap();
            let mut path = parent.to_vec();
            if name != "mod" {
                path.push(name.into());
            }
            if file.is_dir() {
                visit(&file, &path, all);
            } else if !["lib", "shared"].contains(&path[0].as_str()) {
                // In a file's own tests, `super` is the file.
                let source = fs::read_to_string(&file).unwrap();
                let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
                all.push(Module::parse(path, code));
            }
        }
    }
    let mut all = Vec::new();
    visit(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &[],
        &mut all,
    );
    all
}

fn level(folder: &str) -> usize {
    let found = LEVELS.iter().position(|level| level.contains(&folder));
    found.unwrap_or_else(|| panic!("src/{folder} has no place in LEVELS"))
}

fn upward_uses(module: &Module) -> Vec<String> {
    let own = &module.path[0];
    let mut found = Vec::new();
    for path in module.own_uses() {
        let used = &path[0];
        if used != own && !COMMON.contains(&used.as_str()) && level(used) <= level(own) {
            found.push(format!(
                "{} uses {}",
                module.path.join("::"),
                path.join("::")
            ));
        }
    }
    found
}

#[test]
fn a_folder_uses_only_those_below_it() {
    let upward: Vec<String> = modules().iter().flat_map(upward_uses).collect();
    assert_eq!(upward, [""; 0]);
}

#[test]
fn an_upward_use_is_found_however_it_is_written() {
    let path = vec!["plan".to_owned(), "job".to_owned()];
    let count = |source| upward_uses(&Module::parse(path.clone(), source)).len();
    assert_eq!(
        count("use crate::{text::join, engine::{Engine, Trial}};"),
        2
    );
    assert_eq!(
        count("fn f(x: crate::engine::Engine) { m!(super::super::app::run()) }"),
        2
    );
    assert_eq!(
        count("// crate::engine\nuse super::Source; use crate::model::Reason;"),
        0
    );
}

#[test]
fn the_pure_folders_name_no_client() {
    let mut found = Vec::new();
    for module in modules()
        .iter()
        .filter(|module| PURE.contains(&module.path[0].as_str()))
    {
        for path in module
            .uses
            .iter()
            .filter(|path| CLIENT_CRATES.contains(&path[0].as_str()) && **path != GO_DURATION)
        {
            found.push(format!(
                "{} uses {}",
                module.path.join("::"),
                path.join("::")
            ));
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_controllers_form_no_cycle() {
    let mut needs = BTreeMap::<String, BTreeSet<String>>::new();
    for module in modules() {
        let [folder, own, ..] = module.path.as_slice() else {
            continue;
        };
        if folder != "controllers" {
            continue;
        }
        let used = module
            .own_uses()
            .filter(|path| path[0] == "controllers" && path.len() > 1);
        let others = used
            .map(|path| path[1].clone())
            .filter(|other| other != own);
        needs.entry(own.clone()).or_default().extend(others);
    }
    assert!(needs["nodes"].contains("fleet"));
    while let Some((lowest, _)) = needs.iter().find(|(_, others)| others.is_empty()) {
        let lowest = lowest.clone();
        needs.remove(&lowest);
        for others in needs.values_mut() {
            others.remove(&lowest);
        }
    }
    assert_eq!(
        needs,
        BTreeMap::new(),
        "these use each other, or the list in mod.rs"
    );
}
