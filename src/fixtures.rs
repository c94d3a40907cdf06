//! Data for tests of the pure code.

use proptest::test_runner::{Config, RngSeed};

use crate::Labels;

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose others.
pub fn seeded(cases: u32) -> Config {
    let chosen = Config::default();
    let is_set = |name: &str| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { chosen.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { chosen.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..chosen
    }
}

pub fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}
