//! `hccmd install k3s` and `hccmd uninstall k3s`, on scratch directories. `tests/hosts/run` has systemd's part.

#[path = "../hosts/rust/shipped_files.rs"]
mod shipped_files;
#[path = "../hosts/rust/system_image.rs"]
mod system_image;

mod addresses;
mod cloud_server;
mod k3s_hosts;
mod variables;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use system_image::{SECRET, SystemImage};

const ADDRESS: &str = "/etc/rancher/k3s/config.yaml.d/91-hccmd-address.yaml";
const BINARY: &str = "/usr/local/bin/hccmd";
const CONFIG: &str = "/etc/hccmd/config.toml";
const DROP_IN: &str = "/etc/rancher/k3s/config.yaml.d/90-hccmd.yaml";
const LINK: &str = "/etc/systemd/system/multi-user.target.wants/hccmd.service";
const MANIFEST: &str = "/var/lib/rancher/k3s/server/manifests/hccmd.yaml";
const TOKEN: &str = "/etc/hccmd/token";
const UNIT: &str = "/etc/systemd/system/hccmd.service";

const K3S_CONFIG: &str = "/etc/rancher/k3s/config.yaml";
const K3S_UNIT: &str = "/etc/systemd/system/k3s.service";
const K3S_START_MARK: &str = "/run/systemd/units/invocation:k3s.service";

fn config(image: &SystemImage) -> Value {
    toml::from_str(&image.read(CONFIG)).unwrap()
}

fn drop_in(image: &SystemImage) -> Value {
    serde_saphyr::from_str(&image.read(DROP_IN)).unwrap()
}

#[track_caller]
fn assert_says(output: &str, wanted: &str) {
    assert!(output.contains(wanted), "no `{wanted}` in: {output}");
}

/// In the form of k3s's install script.
fn k3s_unit(arguments: &[&str]) -> String {
    let arguments: String = arguments
        .iter()
        .map(|argument| format!("\t'{argument}' \\\n"))
        .collect();
    format!(
        "[Service]\nExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/local/bin/k3s \\\n    server \\\n{arguments}\n"
    )
}

#[test]
fn a_bare_server_gets_everything_once_and_loses_it_all_to_a_purge() {
    let image = SystemImage::bare();
    image.install(&["--network", "private", "--cluster-name", "production"]);

    assert_eq!(
        config(&image),
        json!({
            "cluster_name": "production",
            "hetzner": {"network": "private"},
            "routes": {"cluster_cidr": "10.42.0.0/16"},
        })
    );
    assert_eq!(
        drop_in(&image),
        json!({
            "disable-cloud-controller": true,
            "disable+": ["servicelb"],
            "kubelet-arg+": ["cloud-provider=external"],
        })
    );
    assert_eq!(
        (image.read(TOKEN).trim(), image.mode(TOKEN)),
        (SECRET, 0o600)
    );
    assert!(
        image
            .read(MANIFEST)
            .ends_with(include_str!("../../k3s-manifests/hccmd.yaml"))
    );
    assert_eq!(image.mode("/var/lib/rancher/k3s/server"), 0o700);
    assert!(
        image
            .read(UNIT)
            .contains("\nExecStart=/usr/local/bin/hccmd\n")
    );
    assert_eq!(image.path(LINK).read_link().unwrap(), Path::new(UNIT));
    assert!(
        fs::read(image.path(BINARY)).unwrap() == fs::read(env!("CARGO_BIN_EXE_hccmd")).unwrap()
    );
    assert_eq!(image.mode(BINARY), 0o755);

    let installed = image.files();
    assert_eq!(installed.len(), 7);
    assert!(
        image
            .install(&["--network", "private"])
            .starts_with("nothing to change")
    );
    image.expect(0, &mut image.command("install", &[]), "");
    assert_eq!(image.files(), installed);

    image.uninstall(&["--purge"]);
    assert!(image.files().is_empty() && !image.has("/etc/hccmd"));
    assert_eq!(image.uninstall(&["--purge"]), "nothing to change\n");
}

#[test]
fn an_upgrade_replaces_our_binary_and_a_package_supersedes_it() {
    let image = SystemImage::bare();
    image.install(&[]);
    image.write(BINARY, "an older release");
    assert!(
        image
            .install(&[])
            .starts_with(&format!("write {BINARY}\nnote:"))
    );

    image.add_package();
    image.install(&[]);
    assert!(!image.has(BINARY) && !image.has(UNIT));
    assert_eq!(
        image.path(LINK).read_link().unwrap(),
        Path::new("/usr/lib/systemd/system/hccmd.service")
    );
}

/// The fixture holds what that release wrote for `--network private --cluster-name production`.
fn add_release_3c88c7d(image: &SystemImage) {
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("../hosts/rust/installed-by-3c88c7d.json")).unwrap();
    files
        .iter()
        .for_each(|(path, text)| image.write(path, text));
    fs::set_permissions(image.path(TOKEN), Permissions::from_mode(0o600)).unwrap();
    image.write(BINARY, "that release");
}

#[test]
fn what_release_3c88c7d_installed_is_carried_on_from() {
    let image = SystemImage::bare();
    add_release_3c88c7d(&image);
    let before = image.files();

    let output = image.expect(0, &mut image.command("install", &[]), "");
    assert!(!output.contains("kept your"), "{output}");
    for path in [CONFIG, TOKEN, DROP_IN] {
        assert_eq!(
            image.files()[Path::new(path)],
            before[Path::new(path)],
            "{path}"
        );
    }
    image.uninstall(&["--purge"]);
    assert!(image.files().is_empty());
}

#[test]
fn a_binary_that_we_did_not_install_is_not_replaced() {
    let image = SystemImage::bare();
    image.write(BINARY, "the operator's");
    image.refuse(&[], "run that one, or remove it");
    image.uninstall(&[]);
    assert!(image.has(BINARY));
}

#[test]
fn an_agent_gets_only_the_kubelet_flag() {
    let image = SystemImage::bare();
    image.install(&["--agent"]);
    assert_eq!(
        drop_in(&image),
        json!({"kubelet-arg+": ["cloud-provider=external"]})
    );
    assert_eq!(image.files().len(), 1);
    image.uninstall(&[]);
    assert!(image.files().is_empty());
}

#[test]
fn an_unedited_file_of_ours_is_brought_up_to_date() {
    let image = SystemImage::packaged();
    image.install(&["--agent"]);
    image.install(&[]);
    assert_eq!(drop_in(&image)["disable-cloud-controller"], true);
}

#[test]
fn the_wrong_role_is_refused() {
    let agent = SystemImage::packaged();
    agent.write("/etc/systemd/system/k3s-agent.service", "");
    agent.refuse(&[], "add --agent");

    let server = SystemImage::packaged();
    server.write(K3S_UNIT, &k3s_unit(&[]));
    server.refuse(&["--agent"], "leave out --agent");
    server.write(K3S_UNIT, "[Service]\nExecStart=/usr/local/bin/k3s agent\n");
    server.refuse(&[], "add --agent");
    server.install(&["--agent"]);
}

#[test]
fn a_dry_run_prints_the_steps_and_changes_nothing() {
    let image = SystemImage::packaged();
    let untouched = image.files();
    let predicted = image.install(&["--dry-run"]);
    assert!(image.files() == untouched && !image.has("/etc"));
    assert_eq!(predicted.replace("would ", ""), image.install(&[]));

    let installed = image.files();
    let predicted = image.uninstall(&["--purge", "--dry-run"]);
    assert_eq!(image.files(), installed);
    assert_eq!(
        predicted.replace("would ", ""),
        image.uninstall(&["--purge"])
    );
}

#[test]
fn edited_and_foreign_files_survive_install_and_uninstall() {
    let image = SystemImage::packaged();
    image.install(&[]);
    image.write(MANIFEST, &(image.read(MANIFEST) + "# mine\n"));
    image.write(DROP_IN, "disable: [traefik]\n");
    symlink("/dev/null", image.path(UNIT)).unwrap();
    let before = image.files();

    let output = image.install(&[]);
    assert_eq!(image.files(), before);
    assert!(
        [MANIFEST, DROP_IN, UNIT]
            .iter()
            .all(|path| output.contains(&format!("kept your {path}")))
    );
    assert!(
        output.contains("k3s still lacks --disable-cloud-controller=true"),
        "{output}"
    );

    image.uninstall(&["--purge"]);
    assert!([MANIFEST, DROP_IN, UNIT].iter().all(|path| image.has(path)));
}

#[test]
fn an_existing_config_is_kept_and_must_agree_with_the_flags() {
    let image = SystemImage::packaged();
    let mine = "# mine\nhetzner = { network = 4711 }\nroutes.enabled = false\n";
    image.write(CONFIG, mine);
    image.refuse(
        &["--network", "other"],
        r#"set `hetzner.network = "other"`"#,
    );
    image.refuse(
        &["--cluster-name", "other"],
        r#"set `cluster_name = "other"`"#,
    );
    image.install(&["--network", "4711"]);
    assert_eq!(image.read(CONFIG), mine);
}

#[test]
fn a_network_is_not_added_to_a_config_that_lacks_the_pod_range() {
    let image = SystemImage::packaged();
    image.write(CONFIG, "[hetzner]\nnetwork = \"private\"\n");
    image.refuse(
        &["--network", "private"],
        r#"set `routes.cluster_cidr = "10.42.0.0/16"`"#,
    );
}

#[test]
fn a_token_is_never_replaced_or_written_where_it_would_be_ignored() {
    let image = SystemImage::packaged();
    image.write(TOKEN, "another\n");
    image.refuse(&[], "holds a different token");

    let image = SystemImage::packaged();
    image.write(CONFIG, "[hetzner]\ntoken_file = \"/run/secrets/token\"\n");
    image.refuse(&[], "hetzner.token_file");
    image.expect(0, &mut image.command("install", &[]), "");
    assert!(!image.has(TOKEN));
}

#[test]
fn the_token_comes_from_a_file_or_standard_input_before_the_variable() {
    let image = SystemImage::packaged();
    image.write("/given", " from-a-file\r\n");
    image.install(&["--token-file", image.path("/given").to_str().unwrap()]);
    assert_eq!(image.read(TOKEN), "from-a-file\n");

    let image = SystemImage::packaged();
    image.expect(
        0,
        image
            .command("install", &["--token-file", "-"])
            .env("HCLOUD_TOKEN", "other"),
        SECRET,
    );
    assert_eq!(image.read(TOKEN).trim(), SECRET);
}

#[test]
fn a_missing_or_malformed_token_is_explained_and_not_shown() {
    let image = SystemImage::packaged();
    assert!(
        image
            .expect(2, &mut image.command("install", &[]), "")
            .contains("no Hetzner token")
    );
    image.refuse(&["--token-file", SECRET], "the name of a file");
    for content in [
        String::new(),
        format!("HCLOUD_TOKEN={SECRET}"),
        format!("{SECRET}\nmore"),
        SECRET.repeat(99),
    ] {
        image.write("/given", &content);
        image.refuse(
            &["--token-file", image.path("/given").to_str().unwrap()],
            "the token alone",
        );
    }
}

#[test]
fn names_stay_text_whatever_they_look_like() {
    for name in [
        "007",
        "true",
        "1e3",
        "a\"b\\c 'd' # e",
        "[robot]",
        "Nürnberg",
    ] {
        let image = SystemImage::packaged();
        image.install(&["--network", name, "--cluster-name", "2024"]);
        assert_eq!(config(&image)["hetzner"], json!({"network": name}));
        assert_eq!(config(&image)["cluster_name"], "2024");
        image.install(&["--network", name]);
    }
}

#[test]
fn bad_flags_name_their_fix() {
    let image = SystemImage::packaged();
    image.refuse(&["--network", " "], "name or ID");
    image.refuse(&["--network", "x\n[robot]\nenabled = true"], "name or ID");
    image.refuse(&["--network", SECRET], "looks like a token");
    image.refuse(&["--cluster-name", "my cluster"], "Hetzner label");
    image.refuse(
        &["--network", "n", "--cluster-cidr", "10.42.0.0"],
        "such as 10.42.0.0/16",
    );
    image.refuse(&["--cluster-cidr", "10.42.0.0/16"], "--network");
    image.refuse(&["--data-dir", "/../outside"], "absolute path");
    image.refuse(&["--agent", "--cluster-name", "n"], "cannot be used with");
}

#[test]
fn broken_files_are_located_but_not_quoted() {
    let image = SystemImage::packaged();
    image.write(K3S_CONFIG, &format!("debug: true\ntoken: {SECRET}: [\n"));
    image.refuse(&[], "config.yaml at line 2");

    let image = SystemImage::packaged();
    image.write(CONFIG, &format!("[hetzner]\ntoken = {SECRET}\n"));
    image.refuse(&[], "config.toml at line 2");
    image.uninstall(&["--purge"]);
    assert!(!image.has(CONFIG));
}

#[test]
fn the_pod_range_follows_the_precedence_of_k3s() {
    let image = SystemImage::packaged();
    let pod_range = |arguments: &[&str]| {
        image.install(&[&["--network", "private"], arguments].concat());
        let range = config(&image)["routes"]["cluster_cidr"].clone();
        image.uninstall(&["--purge"]);
        range
    };
    image.write(K3S_CONFIG, "# nothing yet\n");
    assert_eq!(pod_range(&[]), "10.42.0.0/16");
    image.write(
        K3S_CONFIG,
        "cluster-cidr: 2001:db8::/56,10.1.0.0/16\nwrite-kubeconfig-mode: 0644\ntls-san:\n",
    );
    assert_eq!(pod_range(&[]), "10.1.0.0/16");
    image.write(
        "/etc/rancher/k3s/config.yaml.d/10-net.yml",
        "cluster-cidr: [10.2.0.0/16]\n",
    );
    image.write(
        "/etc/rancher/k3s/config.yaml.d/20-net.yaml.old",
        "cluster-cidr: 10.9.0.0/16\n",
    );
    assert_eq!(pod_range(&[]), "10.2.0.0/16");
    image.write(
        "/etc/rancher/k3s/config.yaml.d/10-net.yml",
        "cluster-cidr: []\n",
    );
    image.write(
        K3S_UNIT,
        &k3s_unit(&["--cluster-init", "--cluster-cidr", "10.3.0.0/16"]),
    );
    assert_eq!(pod_range(&[]), "10.3.0.0/16");
    assert_eq!(pod_range(&["--cluster-cidr", "10.4.0.0/16"]), "10.4.0.0/16");

    image.write(K3S_UNIT, &k3s_unit(&["--cluster-cidr=2001:db8::/56"]));
    image.refuse(&["--network", "private"], "no IPv4 range");
}

#[test]
fn another_data_directory_reaches_the_manifest_and_the_daemon() {
    for (k3s_config, arguments) in [
        ("data-dir: /srv/k3s/\n", &[][..]),
        ("", &["--data-dir", "/srv/k3s"]),
    ] {
        let image = SystemImage::packaged();
        image.write(K3S_CONFIG, k3s_config);
        image.install(arguments);
        assert!(image.has("/srv/k3s/server/manifests/hccmd.yaml") && !image.has("/var"));
        assert_eq!(
            config(&image),
            json!({"kubernetes": {"data_dir": "/srv/k3s"}})
        );
        image.uninstall(&[]);
        assert!(!image.has("/srv/k3s/server/manifests/hccmd.yaml"));
    }
}

#[test]
fn settings_that_would_override_the_drop_in_are_pointed_out() {
    let image = SystemImage::packaged();
    image.write(
        K3S_CONFIG,
        "disable: [traefik]\nkubelet-arg: max-pods=200\n",
    );
    assert!(!image.install(&[]).contains("still lacks"));
    image.write(
        K3S_UNIT,
        &k3s_unit(&["--disable", "traefik", "--kubelet-arg", "max-pods=200"]),
    );
    assert!(
        !image.install(&[]).contains("still lacks"),
        "a list on the command line adds to the files'"
    );
    image.write(K3S_UNIT, &k3s_unit(&["--disable-cloud-controller=false"]));
    assert!(
        image
            .install(&[])
            .contains("still lacks --disable-cloud-controller=true,")
    );
    image.write(K3S_UNIT, &k3s_unit(&[]));
    image.write(
        "/etc/rancher/k3s/config.yaml.d/99-late.yaml",
        "kubelet-arg: [max-pods=200]\n",
    );
    assert!(
        image
            .install(&[])
            .contains("still lacks --kubelet-arg=cloud-provider=external,")
    );
}

#[test]
fn a_restart_of_k3s_is_asked_for_until_it_happens() {
    assert!(
        !SystemImage::packaged()
            .install(&[])
            .contains("needs a restart")
    );

    let image = SystemImage::packaged();
    image.write(K3S_START_MARK, "");
    let start_k3s = |time| {
        File::open(image.path(K3S_START_MARK))
            .unwrap()
            .set_modified(time)
            .unwrap()
    };
    start_k3s(SystemTime::now() - Duration::from_secs(60));
    assert!(
        image
            .install(&[])
            .contains("run `systemctl restart k3s.service`")
    );
    assert!(image.install(&[]).contains("needs a restart"));
    start_k3s(SystemTime::now());
    assert!(!image.install(&[]).contains("needs a restart"));
}

#[test]
fn k3s_that_is_already_set_up_needs_no_restart() {
    let image = SystemImage::packaged();
    image.write(K3S_START_MARK, "");
    let flags = [
        "--disable-cloud-controller",
        "--disable",
        "servicelb",
        "--kubelet-arg=cloud-provider=external",
    ];
    image.write(K3S_UNIT, &k3s_unit(&flags));
    assert!(!image.install(&[]).contains("restart"));
}

#[test]
fn uninstall_keeps_the_config_and_token_and_on_request_the_drop_in() {
    let image = SystemImage::packaged();
    image.install(&[]);
    let output = image.uninstall(&["--keep-k3s-config"]);
    assert!(
        output.contains("load balancers and routes stay"),
        "{output}"
    );
    assert!(
        [CONFIG, TOKEN, DROP_IN, "/usr/bin/hccmd"]
            .iter()
            .all(|path| image.has(path))
    );
    assert!(!image.has(MANIFEST) && !image.has(LINK));

    image.write("/etc/hccmd/environment", "mine");
    assert!(
        image
            .uninstall(&["--purge"])
            .contains("k3s needs a restart")
    );
    assert!(image.has("/etc/hccmd/environment") && !image.has(TOKEN));
}

#[test]
fn a_failure_of_the_host_exits_1_and_names_the_path() {
    let image = SystemImage::packaged();
    image.write("/etc/rancher", "not a directory");
    let output = image.expect(1, &mut image.command("install", &["--agent"]), "");
    assert!(
        output.contains("/etc/rancher/k3s/config.yaml.d"),
        "{output}"
    );
}
