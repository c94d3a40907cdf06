//! A wall clock that a test sets for one program, without touching the host's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::launch::Launch;

const SHIM: &str = include_str!("clock.c");

pub struct WallClock {
    preload: PathBuf,
    offset: PathBuf,
}

impl WallClock {
    /// Starts out right. It is built with the `cc` that Rust links with.
    pub fn new(dir: &Path) -> Self {
        let clock = Self {
            preload: dir.join("clock.so"),
            offset: dir.join("clock-offset"),
        };
        let source = dir.join("clock.c");
        fs::write(&source, SHIM).expect("cannot write the clock's source");
        let built = Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&clock.preload, &source])
            .status();
        assert!(
            built.expect("cannot run cc").success(),
            "cannot build the clock"
        );
        clock.set_off_by(0);
        clock
    }

    /// The program must be linked dynamically.
    pub fn drive(&self, launch: Launch) -> Launch {
        launch
            .env("LD_PRELOAD", &self.preload)
            .env("CLOCK_OFFSET_FILE", &self.offset)
    }

    pub fn set_off_by(&self, seconds: i64) {
        let next = self.offset.with_extension("next");
        let written =
            fs::write(&next, seconds.to_ne_bytes()).and_then(|()| fs::rename(&next, &self.offset));
        written.expect("cannot set the clock");
    }
}
