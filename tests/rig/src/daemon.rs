//! A running hccmd.

use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;

use crate::http;
use crate::port::Port;
use crate::process::Process;
use crate::wait::eventually;

/// Killed on drop. Prints its log if the test is failing.
#[must_use = "the daemon is killed when this is dropped"]
pub struct Daemon {
    pub(crate) process: Process,
    pub(crate) log_path: PathBuf,
    pub(crate) config_path: PathBuf,
    pub(crate) metrics_address: String,
    pub(crate) _metrics_port: Port,
}

impl Daemon {
    /// Its standard output and error so far.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Waits until the log contains `text`.
    pub async fn logged(&self, text: &str) {
        eventually(&format!("the daemon to log {text:?}"), async || {
            // Asked first, so that its last line is not missed.
            let running = self.is_running();
            let found = self.log().contains(text);
            assert!(
                found || running,
                "the daemon ended without logging {text:?}"
            );
            found
        })
        .await;
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Sends SIGTERM and returns the exit code, which is `None` if a signal ended it.
    pub async fn stop(&self) -> Option<i32> {
        self.signal(Signal::SIGTERM);
        self.exited().await
    }

    /// Waits for it to end by itself, and returns the exit code.
    pub async fn exited(&self) -> Option<i32> {
        eventually("the daemon to exit", async || self.process.status())
            .await
            .code()
    }

    pub fn kill(&self) {
        self.process.kill();
    }

    pub fn is_running(&self) -> bool {
        self.process.status().is_none()
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn config_path(&self) -> &Path {
        &self.config_path
    }

    pub fn log_path(&self) -> &Path {
        &self.log_path
    }

    pub fn metrics_url(&self) -> String {
        format!("http://{}", self.metrics_address)
    }

    /// Asks the metrics server, once it listens. Returns the status code and the body.
    pub async fn http_get(&self, path: &str) -> (u16, String) {
        let client = http::loopback_client()
            .build()
            .expect("cannot make an HTTP client");
        let url = format!("{}{path}", self.metrics_url());
        eventually(&format!("an answer from {url}"), async || {
            assert!(
                self.is_running(),
                "the daemon ended without answering {url}"
            );
            let response = client.get(&url).send().await.ok()?;
            Some((response.status().as_u16(), response.text().await.ok()?))
        })
        .await
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- log of process {} ----\n{}", self.pid(), self.log());
        }
    }
}
