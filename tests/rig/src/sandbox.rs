//! A scratch directory and a process group that end with this process, however it ends.
//!
//! Destructors do not run on SIGKILL, nor for statics, so two tiny shells do the cleaning. The
//! first leads the group and kills it when a pipe from this process closes. Its own death closes a
//! pipe to the second, which removes the directory.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const KILLER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
/// The second try covers a file that a dying process was still creating.
const REMOVER: &str =
    r#"trap '' HUP INT TERM; read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#;

pub(crate) struct Sandbox {
    dir: PathBuf,
    killer: Child,
    remover: Child,
}

/// Starts programs inside a [`Sandbox`].
#[derive(Clone, Copy)]
pub(crate) struct ProcessGroup(i32);

impl Sandbox {
    pub fn new() -> io::Result<Self> {
        Self::inside(&std::env::temp_dir())
    }

    pub fn inside(parent: &Path) -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("hccmd-")
            .permissions(private)
            .tempdir_in(parent)?;
        let (killer_gone, killer_alive) = io::pipe()?;
        let remover = shell(REMOVER)
            .arg(dir.path())
            .stdin(killer_gone)
            .stdout(Stdio::null())
            .spawn()?;
        let killer = shell(KILLER)
            .stdin(Stdio::piped())
            .stdout(killer_alive)
            .spawn()?;
        Ok(Self {
            dir: dir.keep(),
            killer,
            remover,
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn group(&self) -> ProcessGroup {
        ProcessGroup(self.killer.id().cast_signed())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the killer's standard input first.
        let _ = self.killer.wait();
        let _ = self.remover.wait();
    }
}

impl ProcessGroup {
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.0).stdin(Stdio::null());
        command
    }
}

/// In a group of its own, so that whatever ends this process's group spares it.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script, "sh"])
        .process_group(0)
        .stderr(Stdio::null());
    command
}
