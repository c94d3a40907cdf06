//! HCCM's variables in the installer's environment.

use std::process::Command;

use serde_json::json;

use crate::support::{CONFIG, TOKEN, assert_says, config, drop_in};
use crate::system_image::{SECRET, SystemImage};

const PASSWORD: &str = "\"pa$$ w'rd#\"";
const PASSWORD_FILE: &str = "/etc/hccmd/robot-password";
const USER_FILE: &str = "/etc/hccmd/robot-user";

fn image_with(variables: &[(&str, &str)]) -> SystemImage {
    let mut image = SystemImage::packaged();
    variables
        .iter()
        .for_each(|(name, value)| image.export(name, value));
    image
}

#[test]
fn settings_are_saved_in_a_form_that_the_daemon_reads() {
    let image = image_with(&[
        ("HCLOUD_NETWORK", "007"),
        ("HCLOUD_LOAD_BALANCERS_LOCATION", "\"hel1\"\r"),
        ("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", "1"),
        ("HCLOUD_LOAD_BALANCERS_ENABLED", "false"),
        ("HCLOUD_INSTANCES_ADDRESS_FAMILY", ""),
        ("HCCMD_CLUSTER_NAME", "true"),
        ("KUBECONFIG", "/etc/rancher/k3s/k3s.yaml"),
    ]);
    assert_says(&image.install(&[]), "HCLOUD_LOAD_BALANCERS_LOCATION");
    let saved = json!({
        "cluster_name": "true",
        "hetzner": {"network": "007"},
        "load_balancers": {"enabled": false, "location": "hel1", "use_private_ip": true},
        "routes": {"cluster_cidr": "10.42.0.0/16"},
    });
    assert_eq!(config(&image), saved);
    assert!(drop_in(&image).get("disable+").is_none());
    assert!(!image.install(&[]).contains("not saved"));

    let mut check = Command::new(env!("CARGO_BIN_EXE_hccmd"));
    check
        .env_clear()
        .env("HCLOUD_TOKEN", SECRET)
        .args(["config", "check", "--config"]);
    image.expect(0, check.arg(image.path(CONFIG)), "");
}

#[test]
fn no_variable_is_dropped_in_silence() {
    let image = image_with(&[
        ("HCLOUD_NETWORK", "other"),
        ("HCLOUD_LOAD_BALANCER_LOCATION", "hel1"),
        ("HCLOUD_API_TOKEN", SECRET),
    ]);
    let output = image.install(&["--network", "private"]);
    assert_says(
        &output,
        "HCLOUD_NETWORK is not saved, because a flag says otherwise",
    );
    assert_says(&output, "did you mean HCLOUD_LOAD_BALANCERS_LOCATION?");
    assert_says(&output, "HCLOUD_API_TOKEN sets nothing");
    assert_eq!(config(&image)["hetzner"], json!({"network": "private"}));
}

#[test]
fn an_existing_config_is_kept_and_what_it_lacks_is_spelt_out() {
    let image = image_with(&[
        ("HCLOUD_LOAD_BALANCERS_LOCATION", "hel1"),
        ("ROBOT_USER", "user"),
        ("ROBOT_PASSWORD", SECRET),
    ]);
    image.write(CONFIG, "# mine\n");
    let output = image.install(&[]);
    assert_says(&output, r#"set `load_balancers.location = "hel1"`"#);
    assert_says(
        &output,
        r#"`robot.password_file = "/etc/hccmd/robot-password"`"#,
    );
    assert_eq!(image.read(CONFIG), "# mine\n");
    assert_eq!(image.read(PASSWORD_FILE).trim(), SECRET);
}

#[test]
fn a_bad_value_or_a_misplaced_secret_is_refused_and_not_shown() {
    image_with(&[("HCLOUD_LOAD_BALANCERS_ENABLED", "maybe")]).refuse(&[], "expected true or false");
    image_with(&[("HCLOUD_NETWORK", SECRET)]).refuse(&[], "looks like a token");
    image_with(&[("HCCMD_NODES_COPY_LABELS", SECRET)]).refuse(&[], "looks like a token");
    image_with(&[(
        "ROBOT_ENDPOINT",
        &format!("https://user:{SECRET}@localhost"),
    )])
    .refuse(&[], "ROBOT_ENDPOINT");
    image_with(&[("ROBOT_PASSWORD", SECRET)]).refuse(&[], "both a user and a password");
    image_with(&[("ROBOT_USER", "user"), ("ROBOT_PASSWORD_FILE", SECRET)])
        .refuse(&[], "ROBOT_PASSWORD_FILE");
}

#[test]
fn robots_login_goes_to_private_files_and_is_never_replaced() {
    for user_variable in ["ROBOT_USER", "ROBOT_USER_NAME"] {
        let mut image = image_with(&[
            ("ROBOT_ENABLED", "true"),
            (user_variable, "#ws+abc"),
            ("ROBOT_PASSWORD", PASSWORD),
        ]);
        let output = image.install(&[]);
        assert!(
            !output.contains("pa$$") && !output.contains("#ws+abc"),
            "{output}"
        );
        let robot =
            json!({"enabled": true, "user_file": USER_FILE, "password_file": PASSWORD_FILE});
        assert_eq!(config(&image), json!({"robot": robot}));
        assert_eq!(
            [image.read(USER_FILE), image.read(PASSWORD_FILE)],
            ["#ws+abc\n", &format!("{PASSWORD}\n")]
        );
        assert_eq!(
            [image.mode(USER_FILE), image.mode(PASSWORD_FILE)],
            [0o600; 2]
        );
        assert!(image.install(&[]).starts_with("nothing to change"));

        image.export("ROBOT_PASSWORD", SECRET);
        image.refuse(&[], "holds another login");
        image.uninstall(&["--purge"]);
        assert!(!image.has("/etc/hccmd"));
    }
}

#[test]
fn secrets_in_files_are_copied_to_where_the_sandbox_can_read_them() {
    let mut image = image_with(&[("ROBOT_USER", "user")]);
    image.write("/root/secret", &format!("\u{feff}{SECRET}\r\n"));
    let path = image.path("/root/secret").display().to_string();
    image.export("HCLOUD_TOKEN_FILE", &path);
    image.export("ROBOT_PASSWORD_FILE", &path);
    assert_says(
        &image.expect(0, &mut image.command("install", &[]), ""),
        "`robot.enabled = true`",
    );
    assert_eq!(
        [image.read(TOKEN).trim(), image.read(PASSWORD_FILE).trim()],
        [SECRET; 2]
    );
    assert!(!image.read(CONFIG).contains(&path));
}

#[test]
fn an_agent_saves_no_setting_and_no_secret() {
    let image = image_with(&[
        ("ROBOT_PASSWORD", SECRET),
        ("HCLOUD_LOAD_BALANCERS_ENABLED", "maybe"),
    ]);
    image.install(&["--agent"]);
    assert!(!image.has("/etc/hccmd"));
}
