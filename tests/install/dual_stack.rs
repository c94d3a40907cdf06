//! k3s's `node-ip` in a cluster with both IPv4 and IPv6.

use hetzner_simulator::ServerSpec;
use serde_json::{Value, json};

use crate::cloud_server::CloudServer;
use crate::support::{CONFIG, ETCD_LOG, K3S_CONFIG, K3S_UNIT, assert_says, config, k3s_unit};

const DUAL_STACK: &str = "cluster-cidr: 10.42.0.0/16,fd00:42::/56\n";

fn pair(ips: &str) -> Value {
    json!({"node-ip": ips, "kubelet-arg+": [format!("node-ip={ips}")]})
}

#[test]
fn a_dual_stack_server_gets_both_addresses_in_the_clusters_order() {
    let server = CloudServer::in_networks(&["private"]);
    let ipv6 = server.public_ipv6();
    server.image.write(K3S_CONFIG, DUAL_STACK);
    assert_says(
        &server.image.install(&["--network", "private"]),
        "--agent --dual-stack",
    );
    assert_eq!(
        config(&server.image)["nodes"],
        json!({"address_family": "dualstack"})
    );
    assert_eq!(server.address(), pair(&format!("10.0.0.2,{ipv6}")));

    server.image.write(
        K3S_CONFIG,
        "cluster-cidr:\n  - fd00:42::/56\n  - 10.42.0.0/16\n",
    );
    server.image.install(&[]);
    assert_eq!(server.address(), pair(&format!("{ipv6},10.0.0.2")));
}

#[test]
fn an_agent_that_failed_for_want_of_ipv6_is_mended_by_the_flag() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.install(&["--agent"]);
    server
        .image
        .write("/run/systemd/units/invocation:k3s-agent.service", "");
    server.image.install(&["--agent", "--dual-stack"]);
    server.image.install(&["--agent"]);
    assert_eq!(
        server.address(),
        pair(&format!("10.0.0.2,{}", server.public_ipv6()))
    );
}

#[test]
fn the_operators_pair_is_passed_on_to_the_kubelet() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.write(
        K3S_CONFIG,
        &format!("{DUAL_STACK}node-ip: 10.0.0.2,2001:db8::1\n"),
    );
    server.image.install(&[]);
    assert_eq!(
        server.address(),
        json!({"kubelet-arg+": ["node-ip=10.0.0.2,2001:db8::1"]})
    );
}

#[test]
fn what_would_end_a_dual_stack_k3s_is_pointed_out() {
    let server = CloudServer::of(ServerSpec::new("node").no_ipv6(), &["private"]);
    server.image.write(K3S_CONFIG, DUAL_STACK);
    server.image.refuse(&[], "needs an IPv6 address");

    server
        .image
        .write(K3S_CONFIG, &format!("{DUAL_STACK}node-ip: 10.0.0.2\n"));
    server.image.write(CONFIG, "");
    let output = server.image.install(&[]);
    assert_says(&output, "your node-ip needs an IPv4 and an IPv6 address");
    assert_says(&output, r#"set `nodes.address_family = "dualstack"`"#);

    server
        .image
        .write(K3S_CONFIG, "cluster-cidr: 10.42.0.0/16\n");
    server.image.refuse(&["--dual-stack"], "is not dual-stack");
}

#[test]
fn an_etcd_member_gains_a_second_address_only_behind_its_first() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.install(&[]);
    server.image.write(ETCD_LOG, "");
    server
        .image
        .refuse(&["--no-node-ip"], "etcd knows this member");
    server.image.write(
        K3S_UNIT,
        &k3s_unit(&["--cluster-cidr=fd00:42::/56,10.42.0.0/16"]),
    );
    server.image.refuse(&[], "etcd knows this member");

    server.image.write(
        K3S_UNIT,
        &k3s_unit(&["--cluster-cidr=10.42.0.0/16,fd00:42::/56"]),
    );
    server.image.install(&[]);
    assert_eq!(
        server.address(),
        pair(&format!("10.0.0.2,{}", server.public_ipv6()))
    );
}
