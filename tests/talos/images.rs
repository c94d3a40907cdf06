//! `packaging/talos-images`, against a stand-in for the container runtime.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/talos-images");
const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/talos/container-runtime");
const REQUIRED: [&str; 4] = [
    "--talos",
    "v1.12.6",
    "--extension",
    "registry.test/hccmd:v1",
];

/// An empty working directory, on a host whose `docker` is the stand-in.
struct Host {
    work: TempDir,
    programs: TempDir,
}

#[derive(Debug)]
struct Finished {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Host {
    fn new() -> Self {
        let programs = TempDir::new().unwrap();
        std::os::unix::fs::symlink(RUNTIME, programs.path().join("docker")).unwrap();
        Self {
            work: TempDir::new().unwrap(),
            programs,
        }
    }

    fn command(&self, program: &str) -> Command {
        let path = format!(
            "{}:{}",
            self.programs.path().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command.current_dir(&self.work).env("PATH", path);
        command
    }

    fn build(&self, options: &[&str]) -> Finished {
        finish(self.command(SCRIPT).args(REQUIRED).args(options))
    }

    fn files(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.work.path().join(directory)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// What the stand-in was asked to build the file with.
    fn settings(&self, file: impl AsRef<Path>) -> Vec<String> {
        fs::read_to_string(self.work.path().join(file))
            .unwrap()
            .lines()
            .map(Into::into)
            .collect()
    }
}

fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[test]
fn both_images_are_for_hcloud_unless_told_otherwise() {
    let host = Host::new();
    let finished = host.build(&[]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(
        host.files("_out"),
        ["hcloud-amd64.raw.zst", "hcloud-installer-amd64.tar"]
    );

    let [installer, disk] = finished.stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{finished:?}")
    };
    for (file, privileged) in [(installer, "privileged false"), (disk, "privileged true")] {
        let imager = "ghcr.io/siderolabs/imager:v1.12.6";
        let expected = [
            imager,
            "talos.platform=hcloud",
            privileged,
            "extension registry.test/hccmd:v1",
        ];
        assert_eq!(host.settings(file), expected);
    }
}

#[test]
fn robot_servers_get_metal_and_no_build_overwrites_another_kind() {
    let host = Host::new();
    host.build(&["--only", "installer"]);
    host.build(&["--servers", "robot"]);
    host.build(&["--arch=arm64", "--only=disk"]);
    let expected = [
        ("hcloud-arm64.raw.zst", "talos.platform=hcloud"),
        ("hcloud-installer-amd64.tar", "talos.platform=hcloud"),
        ("metal-amd64.raw.zst", "talos.platform=metal"),
        ("metal-installer-amd64.tar", "talos.platform=metal"),
    ];
    assert_eq!(host.files("_out"), expected.map(|(file, _)| file));
    for (file, platform) in expected {
        assert_eq!(host.settings(format!("_out/{file}"))[1], platform);
    }
}

#[test]
fn values_reach_the_imager_as_they_were_typed() {
    let host = Host::new();
    let directory = "-my $(images) *";
    let argument = "note=\"a b\"; $(touch ran)";
    let finished = host.build(&[
        "--output",
        directory,
        "--extension",
        "registry.test/iscsi:v2",
        "--kernel-arg",
        argument,
    ]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(host.files("."), [directory]);
    assert_eq!(
        host.settings(format!("{directory}/hcloud-installer-amd64.tar"))[3..],
        [
            "extension registry.test/hccmd:v1",
            "extension registry.test/iscsi:v2",
            &format!("kernel {argument}")
        ]
    );
}

#[test]
fn bad_arguments_are_refused_with_the_fix_before_anything_is_written() {
    let host = Host::new();
    let assert_refused = |finished: Finished, fix: &str| {
        assert!(
            finished.code == Some(2) && finished.stderr.contains(fix),
            "{fix}: {finished:?}"
        );
        assert_eq!(host.files("."), [""; 0]);
    };
    assert_refused(
        finish(host.command(SCRIPT).args(&REQUIRED[2..])),
        "--talos is missing",
    );
    assert_refused(
        finish(host.command(SCRIPT).args(&REQUIRED[..2])),
        "--extension is missing",
    );
    for (options, fix) in [
        (&["--talos", "v1.9.5"][..], "from v1.10.0 on"),
        (&["--talos", "1.12"], "a full version"),
        (&["--arch", "x86_64"], "use amd64 or arm64"),
        (&["--servers", "hcloud"], "use cloud or robot"),
        (&["--only", "iso"], "use installer or disk"),
        (&["--platform", "metal"], "unknown argument '--platform'"),
        (&["--kernel-arg", "talos.platform=metal"], "use --servers"),
        (
            &["--extension", "hccmd-talos-extension.oci.tar"],
            "push the extension to a registry",
        ),
        (
            &["--extension", "--arch", "arm64"],
            "--extension needs a value",
        ),
        (&["--extension", ""], "--extension needs a value"),
        (&["--arch"], "--arch needs a value"),
        (&["--output", "a:b"], "choose another --output"),
    ] {
        assert_refused(host.build(options), fix);
    }
}

#[test]
fn a_failed_build_says_why_and_leaves_the_older_images_alone() {
    let host = Host::new();
    host.build(&["--only", "installer"]);
    for (fault, cause) in [
        ("fails", "error pulling image"),
        ("remote", "on another machine"),
    ] {
        let mut command = host.command(SCRIPT);
        let finished = finish(
            command
                .args(REQUIRED)
                .args(["--talos", "1.13.9"])
                .env("IMAGER_FAULT", fault),
        );
        assert!(
            finished.code == Some(1) && finished.stderr.contains(cause),
            "{finished:?}"
        );
        assert_eq!(finished.stdout, "");
        assert_eq!(host.files("_out"), ["hcloud-installer-amd64.tar"]);
        assert!(host.settings("_out/hcloud-installer-amd64.tar")[0].ends_with(":v1.12.6"));
    }
    assert!(
        host.build(&["--runtime", "no-such-runtime"])
            .stderr
            .contains("no-such-runtime is missing")
    );
}

#[test]
fn the_manual_pushes_the_installer_that_its_command_builds() {
    let host = Host::new();
    fs::copy(SCRIPT, host.work.path().join("hccmd-talos-images")).unwrap();
    let manual = include_str!("../../docs/talos.md");
    let commands = manual
        .split("```sh\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let registry_clients = r#"skopeo() { :; }; crane() { cp "$2" pushed; }"#;
    let finished = finish(
        host.command("bash")
            .arg("-euc")
            .arg(format!("{registry_clients}\n{commands}")),
    );
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(host.settings("pushed")[1], "talos.platform=hcloud");
}
