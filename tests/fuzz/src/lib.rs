//! Fuzz targets for everything that hccmd parses. `tests/fuzz/run` gives them to libFuzzer.

mod parsers;
mod world;

pub type Target = fn(&[u8]);

/// Each has a directory of seeds in `tests/fuzz/seeds`.
pub const TARGETS: [(&str, Target); 10] = [
    ("annotation", parsers::annotation),
    ("config", parsers::config),
    ("k3s", parsers::k3s),
    ("ledger", parsers::ledger),
    ("metadata", parsers::metadata),
    ("name", parsers::name),
    ("reply", parsers::reply),
    ("selector", parsers::selector),
    ("setting", parsers::setting),
    ("world", world::plan_damaged),
];

#[test]
fn every_target_survives_its_seeds_and_blind_changes_to_them() {
    use std::{fs, path::Path};

    let mut dice = fastrand::Rng::with_seed(1);
    for (name, target) in TARGETS {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("seeds")
            .join(name);
        let mut paths: Vec<_> = fs::read_dir(directory)
            .unwrap()
            .map(|file| file.unwrap().path())
            .collect();
        paths.sort();
        assert!(!paths.is_empty(), "{name} has no seed");
        for seed in paths.iter().map(|path| fs::read(path).unwrap()) {
            for changes in (0..200).map(|round| round % 4) {
                let mut input = seed.clone();
                for _ in 0..changes {
                    input[dice.usize(..seed.len())] = if dice.bool() {
                        dice.u8(..)
                    } else {
                        seed[dice.usize(..seed.len())]
                    };
                }
                let survives = std::panic::catch_unwind(|| target(&input)).is_ok();
                assert!(survives, "{name} fails on b\"{}\"", input.escape_ascii());
            }
        }
    }
}
