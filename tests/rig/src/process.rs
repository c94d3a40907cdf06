//! A child process whose output goes to a file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Killed on drop.
pub(crate) struct Process {
    child: Mutex<Child>,
    /// Held open, so that it stays readable after its directory is gone.
    log: File,
}

impl Process {
    /// Appends both of the command's output streams to the file at `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let log = open_log(log)?;
        command.stdout(log.try_clone()?);
        Self::spawn_logging_stderr(command, log)
    }

    pub fn spawn_logging_stderr(command: &mut Command, log: File) -> Result<Self> {
        Self::spawn_as_set(command.stderr(log.try_clone()?), log)
    }

    /// Leaves the command's output streams as they are.
    pub fn spawn_as_set(command: &mut Command, log: File) -> Result<Self> {
        let child = command.spawn();
        let child =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self {
            child: Mutex::new(child),
            log,
        })
    }

    pub fn pid(&self) -> u32 {
        self.child().id()
    }

    /// `None` while it runs.
    pub fn status(&self) -> Option<ExitStatus> {
        self.child()
            .try_wait()
            .expect("cannot ask after a child process")
    }

    /// Does nothing once the process has been reaped, as its ID may then be another's.
    pub fn signal(&self, signal: Signal) {
        let mut child = self.child();
        if matches!(child.try_wait(), Ok(None)) {
            kill(Pid::from_raw(child.id().cast_signed()), signal)
                .expect("cannot signal a child process");
        }
    }

    pub fn kill(&self) {
        let mut child = self.child();
        let _ = child.kill();
        let _ = child.wait();
    }

    pub fn log(&self) -> String {
        let mut bytes = vec![0; self.log.metadata().map_or(0, |metadata| metadata.len()) as usize];
        match self.log.read_exact_at(&mut bytes, 0) {
            Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => format!("(cannot read the log: {error})"),
        }
    }

    /// The end of the log, where the reason for a failure usually is.
    pub fn last_words(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn open_log(path: &Path) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(path);
    file.with_context(|| format!("cannot open {}", path.display()))
}
