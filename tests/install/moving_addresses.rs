//! The agent, and the API endpoint.

use serde_json::{Value, json};

use crate::cloud_server::CloudServer;
use crate::support::{BINARY, CONFIG, assert_says, config};
use crate::system_image::{SECRET, SystemImage};

const NAMES: &str = "/etc/rancher/k3s/config.yaml.d/92-hccmd-endpoint.yaml";
const AGENT_UNIT: &str = "/etc/systemd/system/hccmd-agent.service";
const AGENT_LINK: &str = "/etc/systemd/system/multi-user.target.wants/hccmd-agent.service";

fn server() -> CloudServer {
    let mut server = CloudServer::in_networks(&["private"]);
    server.hetzner.add_token(SECRET);
    server
        .image
        .export("HCLOUD_ENDPOINT", &server.hetzner.cloud_url());
    server
}

#[test]
fn one_flag_sets_the_endpoint_up_and_an_upgrade_does_not_ask_hetzner() {
    let CloudServer { image, hetzner, .. } = &server();
    let flag = "--api-endpoint=api, 10.0.0.100";
    assert_says(
        &image.install(&[flag, "--dry-run"]),
        "would create the Floating IPv4",
    );
    assert_eq!(hetzner.writes().len(), 0);

    image.install(&[flag, "--cluster-name=prod"]);
    let made = hetzner.floating_ips().remove(0);
    assert_eq!(
        made["labels"],
        json!({"hccmd/api-endpoint": "true", "hccmd/cluster": "prod"})
    );
    let names: Value = serde_saphyr::from_str(&image.read(NAMES)).unwrap();
    assert_eq!(names, json!({"tls-san+": [made["ip"], "10.0.0.100"]}));
    assert_eq!(
        config(image)["api_endpoint"],
        json!({"floating_ip": "api", "private_ip": "10.0.0.100"})
    );
    assert!(image.has(AGENT_LINK));

    let files = image.files();
    image.install(&[flag]);
    assert_eq!(hetzner.writes().len(), 1);
    hetzner.revoke_token(SECRET);
    image.install(&[]);
    assert_eq!(image.files(), files);

    image.write(CONFIG, "");
    image.install(&[]);
    assert!(!image.has(NAMES));
    image.uninstall(&[]);
    assert!(!image.has(AGENT_LINK));
    assert_eq!(hetzner.floating_ips().len(), 1);
}

#[test]
fn a_command_that_is_refused_makes_no_address() {
    let CloudServer { image, hetzner, .. } = &server();
    image.refuse(&["--api-endpoint=a,b"], "at most one");
    image.refuse(&["--api-endpoint=https://api:6443"], "give a name");
    image.refuse(&["--api-endpoint=192.0.2.7"], "no Floating IP");
    image.refuse(
        &["--api-endpoint=api", "--network=other"],
        "not in the network",
    );
    image.refuse(&[&format!("--api-endpoint={SECRET}")], "looks like a token");
    image.install(&[]);
    image.refuse(&["--api-endpoint=api"], "api_endpoint.floating_ip = ");
    assert_eq!(hetzner.writes().len(), 0);
}

#[test]
fn a_k3s_agent_gets_the_agent_only_when_asked_and_then_keeps_it() {
    let image = SystemImage::bare();
    image.install(&["--agent", "--floating-ips", "--data-dir=/srv/100% k3s"]);
    assert_says(
        &image.read(AGENT_UNIT),
        "ExecStart=/usr/local/bin/hccmd agent",
    );
    assert_says(
        &image.read(&format!("{AGENT_UNIT}.d/data-dir.conf")),
        "=\"HCCMD_AGENT_KUBECONFIG=/srv/100%% k3s/agent/kubelet.kubeconfig\"",
    );
    assert!(image.has(AGENT_LINK) && !image.has("/etc/hccmd"));

    image.write(BINARY, "an earlier release");
    image.install(&["--agent"]);
    assert!(image.path(BINARY).metadata().unwrap().len() > 100);
    image.uninstall(&[]);
    assert!(image.files().is_empty());
}
