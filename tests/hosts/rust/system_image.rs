//! A scratch directory that stands for a host, and the real binary run on it with `--root`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub const SECRET: &str = "s3cretS3cretS3cretS3cretS3cretS3cretS3cretS3cretS3cretS3cretS3cr";

pub struct SystemImage {
    root: TempDir,
    variables: BTreeMap<String, String>,
}

impl SystemImage {
    pub fn bare() -> Self {
        Self {
            root: TempDir::new().unwrap(),
            variables: BTreeMap::new(),
        }
    }

    /// As the .deb or .rpm leaves it, which also spares most tests a copy of the binary.
    pub fn packaged() -> Self {
        let image = Self::bare();
        image.add_package();
        image
    }

    pub fn add_package(&self) {
        self.write("/usr/bin/hccmd", "packaged binary");
        self.write("/usr/lib/systemd/system/hccmd.service", "packaged unit");
    }

    /// Sets a variable for every later command.
    pub fn export(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path.trim_start_matches('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().mode() & 0o777
    }

    /// Every file and link, with what changes when it is written or replaced.
    pub fn files(&self) -> BTreeMap<PathBuf, (u64, i64, i64)> {
        let mut files = BTreeMap::new();
        let mut directories = vec![self.root.path().to_owned()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                let metadata = entry.metadata().unwrap();
                if metadata.is_dir() {
                    directories.push(entry.path());
                } else {
                    let path = Path::new("/").join(entry.path().strip_prefix(&self.root).unwrap());
                    files.insert(
                        path,
                        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
                    );
                }
            }
        }
        files
    }

    /// Installs with the token in `HCLOUD_TOKEN`, and returns the output.
    #[track_caller]
    pub fn install(&self, arguments: &[&str]) -> String {
        self.expect(
            0,
            self.command("install", arguments)
                .env("HCLOUD_TOKEN", SECRET),
            "",
        )
    }

    /// Installs, and runs `step_in` once the installer has printed `cue`.
    #[track_caller]
    pub fn install_stepping_in(&self, arguments: &[&str], cue: &str, step_in: impl FnOnce()) {
        let mut child = spawn(
            self.command("install", arguments)
                .env("HCLOUD_TOKEN", SECRET),
            "",
        );
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut printed = String::new();
        while !printed.contains(cue) {
            let has_ended = stdout.read_line(&mut printed).unwrap() == 0;
            assert!(!has_ended, "no `{cue}` in: {}", finish(child, 0, printed));
        }
        step_in();
        stdout.read_to_string(&mut printed).unwrap();
        finish(child, 0, printed);
    }

    #[track_caller]
    pub fn uninstall(&self, arguments: &[&str]) -> String {
        self.expect(0, &mut self.command("uninstall", arguments), "")
    }

    /// Checks that an install is refused as bad input before anything is written.
    #[track_caller]
    pub fn refuse(&self, arguments: &[&str], explanation: &str) {
        let before = self.files();
        let output = self.expect(
            2,
            self.command("install", arguments)
                .env("HCLOUD_TOKEN", SECRET),
            "",
        );
        assert!(
            output.contains(explanation),
            "{arguments:?}: no `{explanation}` in: {output}"
        );
        assert_eq!(self.files(), before);
    }

    pub fn command(&self, verb: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hccmd"));
        // With no programs to find, a stray `systemctl` fails the test and spares the machine.
        command
            .env_clear()
            .env("PATH", self.path("/nowhere"))
            .envs(&self.variables);
        command
            .args([verb, "k3s", "--root"])
            .arg(self.root.path())
            .args(arguments);
        command
    }

    #[track_caller]
    pub fn expect(&self, status: i32, command: &mut Command, input: &str) -> String {
        finish(spawn(command, input), status, String::new())
    }
}

fn spawn(command: &mut Command, input: &str) -> Child {
    let command = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    child
}

/// Adds the rest of the output to `text`. Whatever the outcome, it never holds the secret.
#[track_caller]
fn finish(child: Child, status: i32, mut text: String) -> String {
    let output = child.wait_with_output().unwrap();
    text += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    assert!(!text.contains(SECRET), "{text}");
    text
}
