//! Gives libFuzzer the target that `FUZZ_TARGET` names.

#![no_main]
#![allow(unsafe_code, reason = "the macro exports libFuzzer's entry points")]

use std::sync::LazyLock;

use fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let chosen = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == chosen);
    found.expect("FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN(input));
