//! k3s as installers and people really set it up: its unit, its files and its variables.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{CONFIG, DROP_IN, K3S_UNIT, MANIFEST, assert_says, config, k3s_unit};
use crate::system_image::SystemImage;

const SITE_CONFIG: &str = "/etc/site/k3s.yaml";
const SITE_DROP_IN: &str = "/etc/site/k3s.yaml.d/90-hccmd.yaml";
const SITE_MANIFEST: &str = "/srv/k3s/server/manifests/hccmd.yaml";
const ENVIRONMENT: &str = "/etc/systemd/system/k3s.service.env";
const OVERRIDE: &str = "/etc/systemd/system/k3s.service.d/override.conf";
const AGENT_COMMAND: &str =
    "[Service]\nExecStart=/usr/local/bin/k3s agent --server https://10.0.0.2:6443\n";

fn unit_with_environment(arguments: &[&str]) -> String {
    k3s_unit(arguments)
        + "EnvironmentFile=-/etc/default/%N\nEnvironmentFile=-/etc/systemd/system/%n.env\n"
}

#[track_caller]
fn assert_follows_the_site(image: &SystemImage, case: &str) {
    image.write(
        SITE_CONFIG,
        "data-dir: /srv/k3s\ncluster-cidr: 10.7.0.0/16\n",
    );
    image.install(&["--network", "private"]);
    assert!(
        image.has(SITE_DROP_IN) && image.has(SITE_MANIFEST),
        "{case}"
    );
    assert!(!image.has(DROP_IN) && !image.has(MANIFEST), "{case}");
    assert_eq!(
        config(image)["routes"]["cluster_cidr"],
        "10.7.0.0/16",
        "{case}"
    );
    image.uninstall(&["--purge"]);
    assert!(
        !image.has(SITE_DROP_IN) && !image.has(SITE_MANIFEST),
        "{case}"
    );
}

#[test]
fn another_configuration_file_is_followed_however_the_unit_names_it() {
    let units = [
        k3s_unit(&["--config", SITE_CONFIG]),
        k3s_unit(&["--config=/etc/site/k3s.yaml"]),
        k3s_unit(&["--cluster-init", "--node-label", "a=b -c d", "-c", SITE_CONFIG]),
        format!("\u{feff}{}", k3s_unit(&["-c", SITE_CONFIG]).replace('\n', "\r\n")),
        "ExecStart = /bin/k3s server \\\n# -c /old \\\n  -c \"/etc/site/k3s.yaml\"\n;ExecStart=/bin/false"
            .into(),
        "ExecStart=/bin/sh -ec 'exec k3s server -c /etc/site/k3s.yaml'".into(),
        "ExecStart=/usr/bin/env K3S_CONFIG_FILE=/etc/site/k3s.yaml k3s server".into(),
        "Environment=SITE=site\nExecStart=/bin/k3s server --config /etc/${SITE}/k3s.yaml".into(),
        k3s_unit(&["--config", "/beaten.yaml"]) + "Environment=A=1 \"K3S_CONFIG_FILE=/etc/site/k3s.yaml\"",
    ];
    for unit in units {
        let image = SystemImage::packaged();
        image.write(K3S_UNIT, &unit);
        assert_follows_the_site(&image, &unit);
    }
}

#[test]
fn environment_files_and_overrides_of_the_unit_are_followed() {
    let files = [
        (ENVIRONMENT, "K3S_CONFIG_FILE='/etc/site/k3s.yaml'\n"),
        (
            ENVIRONMENT,
            "\u{feff}K3S_CONFIG_FILE = \"/etc/site/k3s.yaml\" \r\n#K3S_CONFIG_FILE=/old\r\n",
        ),
        (ENVIRONMENT, "export K3S_CONFIG_FILE=/etc/site/k3s.yaml"),
        (ENVIRONMENT, "A=1\rK3S_CONFIG_FILE=/etc/site/k3s.yaml\r"),
        (
            ENVIRONMENT,
            "K3S_CONFIG_FILE='/etc/site/k3s.yaml'  # the site's\n",
        ),
        ("/etc/default/k3s", "K3S_CONFIG_FILE=/etc/site/k3s.yaml\n"),
        (
            OVERRIDE,
            "[Service]\nExecStart=\nExecStart=/bin/k3s server -c /etc/site/k3s.yaml\n",
        ),
    ];
    for (path, text) in files {
        let image = SystemImage::packaged();
        image.write(K3S_UNIT, &unit_with_environment(&[]));
        image.write(path, text);
        assert_follows_the_site(&image, text);
    }
}

#[test]
fn the_installers_own_environment_counts_only_until_there_is_a_unit() {
    for (name, value) in [
        ("K3S_CONFIG_FILE", SITE_CONFIG),
        ("INSTALL_K3S_EXEC", "-c /etc/site/k3s.yaml"),
    ] {
        let mut image = SystemImage::packaged();
        image.export(name, value);
        assert_follows_the_site(&image, name);
        image.write(K3S_UNIT, &k3s_unit(&[]));
        image.install(&[]);
        assert!(image.has(DROP_IN) && !image.has(SITE_DROP_IN));
    }
}

#[test]
fn the_flag_names_a_configuration_file_but_cannot_contradict_the_unit() {
    let image = SystemImage::packaged();
    image.install(&["--k3s-config", SITE_CONFIG]);
    assert!(image.has(SITE_DROP_IN) && !image.has(DROP_IN));
    image.write(K3S_UNIT, &k3s_unit(&["-c", SITE_CONFIG]));
    image.refuse(
        &["--k3s-config", "/etc/site/k3s.yml"],
        "makes it read /etc/site/k3s.yaml",
    );
    image.write(K3S_UNIT, &k3s_unit(&["-c", "https://example.com/k3s.yaml"]));
    image.refuse(&[], "not an absolute path");
}

#[test]
fn a_drop_in_that_k3s_does_not_read_moves_to_where_it_does() {
    let image = SystemImage::packaged();
    image.install(&[]);
    image.write(K3S_UNIT, &k3s_unit(&["-c", SITE_CONFIG]));
    image.install(&[]);
    assert!(image.has(SITE_DROP_IN) && !image.has(DROP_IN));
}

#[test]
fn the_data_directory_comes_from_the_variable_unless_a_flag_gives_it() {
    for (variable, arguments) in [("/srv/k3s", &[][..]), ("/beaten", &["-d", "/srv/k3s"])] {
        let image = SystemImage::packaged();
        image.write(K3S_UNIT, &unit_with_environment(arguments));
        image.write(
            ENVIRONMENT,
            &format!("export K3S_DATA_DIR=\"{variable}\"\n"),
        );
        assert_says(&image.install(&[]), "remove the word `export`");
        assert!(image.has(SITE_MANIFEST));
        assert_eq!(
            config(&image),
            json!({"kubernetes": {"data_dir": "/srv/k3s"}})
        );

        image.write(CONFIG, "kubernetes.data_dir = '/srv/typo'\n");
        assert_says(
            &image.install(&[]),
            "keeps its data in /srv/k3s, not /srv/typo",
        );
    }
}

#[test]
fn an_agent_is_known_by_its_command_and_its_unit_is_named() {
    let units = [
        ("/etc/systemd/system", "k3s-node.service"),
        ("/etc/systemd/system", "k3s.service"),
        ("/etc/systemd/system", "kubernetes.service"),
        ("/usr/lib/systemd/system", "k3s-edge.service"),
    ];
    for (directory, name) in units {
        let image = SystemImage::packaged();
        image.write(&format!("{directory}/{name}"), AGENT_COMMAND);
        image.write(
            "/etc/systemd/system/k3s-backup.service",
            "ExecStart=/bin/k3s etcd-snapshot save server\n",
        );
        image.write(&format!("/run/systemd/units/invocation:{name}"), "");
        image.refuse(&[], &format!("{name} runs k3s as an agent; add --agent"));
        assert_says(
            &image.install(&["--agent"]),
            &format!("`systemctl restart {name}`"),
        );
    }
}

#[test]
fn a_server_is_known_by_its_command_whatever_its_unit_is_called() {
    let image = SystemImage::packaged();
    image.write(
        "/etc/systemd/system/k3s-agent.service",
        "ExecStart=/bin/k3s --debug server\n",
    );
    image.refuse(&["--agent"], "k3s-agent.service runs k3s as a server");
}

#[test]
fn a_leftover_or_masked_unit_does_not_decide_the_role() {
    let image = SystemImage::packaged();
    image.write(K3S_UNIT, &k3s_unit(&[]));
    image.write("/etc/systemd/system/k3s-node.service", AGENT_COMMAND);
    image.write(
        "/etc/systemd/system/multi-user.target.wants/k3s-node.service",
        "",
    );
    image.refuse(&[], "add --agent");

    image.remove("/etc/systemd/system/multi-user.target.wants/k3s-node.service");
    image.remove(K3S_UNIT);
    symlink("/dev/null", image.path(K3S_UNIT)).unwrap();
    image.refuse(&[], "add --agent");
}

#[test]
fn a_configuration_that_the_daemon_would_refuse_is_not_restarted_into() {
    let image = SystemImage::packaged();
    image.write(CONFIG, "[load_balancers]\nenabeld = false\n");
    image.refuse(&[], "did you mean load_balancers.enabled?");
}

#[test]
fn a_line_that_systemd_would_misread_is_pointed_out() {
    let image = SystemImage::packaged();
    image.write(K3S_UNIT, &unit_with_environment(&[]));
    image.write(ENVIRONMENT, "K3S_DATA_DIR=/srv/k3s # the large disk\n");
    image.write(
        "/etc/hccmd/environment",
        "export HTTPS_PROXY=http://localhost\nNOTE='a # b'\n",
    );
    let output = image.install(&[]);
    assert_says(
        &output,
        &format!("misreads K3S_DATA_DIR in {ENVIRONMENT}; move the comment"),
    );
    assert_says(
        &output,
        "misreads HTTPS_PROXY in /etc/hccmd/environment; remove the word `export`",
    );
    assert!(!output.contains("NOTE"), "{output}");
}

#[test]
fn a_token_that_was_put_on_an_agent_is_pointed_out() {
    let image = SystemImage::packaged();
    image.install(&[]);
    assert_says(
        &image.install(&["--agent"]),
        "an agent needs no /etc/hccmd/token",
    );
    image.uninstall(&["--purge", "--keep-k3s-config"]);
    assert_eq!(image.install(&["--agent"]), "nothing to change\n");
}
