//! How the demo ends when hccmd does nothing. `tests/demo --exit` covers the case where it works.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use rig::{Tools, eventually};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

struct Stage {
    dir: TempDir,
}

impl Stage {
    async fn new() -> Self {
        // Here, where fetching can show its progress.
        Tools::locate().await.unwrap();
        let stage = Self {
            dir: TempDir::new().unwrap(),
        };
        let idler = stage.dir.path().join("hccmd");
        fs::write(
            &idler,
            "#!/bin/sh\ncd \"${KUBECONFIG%/*}\"\necho idling\nexec sleep 600\n",
        )
        .unwrap();
        fs::set_permissions(&idler, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(stage.scratch()).unwrap();
        stage
    }

    fn scratch(&self) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join("scratch")
    }

    fn demo(&self) -> Command {
        let mut demo = Command::new(env!("CARGO_BIN_EXE_demo"));
        demo.arg("--hccmd").arg(self.dir.path().join("hccmd"));
        demo.env("TMPDIR", self.scratch()).kill_on_drop(true);
        demo
    }

    /// Counts those working in the scratch directory, as etcd, kube-apiserver and the idler do.
    fn processes(&self) -> usize {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let directories =
            processes.filter_map(|process| fs::read_link(process.path().join("cwd")).ok());
        directories
            .filter(|directory| directory.starts_with(self.scratch()))
            .count()
    }

    fn is_clear(&self) -> bool {
        self.processes() == 0 && fs::read_dir(self.scratch()).unwrap().count() == 0
    }
}

#[tokio::test]
async fn the_demo_fails_saying_what_never_happened() {
    let stage = Stage::new().await;
    let output = stage
        .demo()
        .args(["--exit", "--timeout=2"])
        .output()
        .await
        .unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        complaint.contains("until the Nodes are initialised"),
        "{complaint}"
    );
    assert!(complaint.contains("idling"), "{complaint}");
    assert!(stage.is_clear());
}

#[tokio::test]
async fn even_sigkill_leaves_nothing_behind() {
    let stage = Stage::new().await;
    let mut demo = stage.demo().stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    while !lines
        .next_line()
        .await
        .unwrap()
        .expect("the demo ended early")
        .contains("Starting hccmd")
    {}
    eventually("all three programs to run", async || stage.processes() == 3).await;

    demo.kill().await.unwrap();
    eventually("every process and file to go", async || stage.is_clear()).await;
}
