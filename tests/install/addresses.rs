//! k3s's `node-ip` and `flannel-iface`.

use serde_json::{Value, json};

use crate::cloud_server::{CloudServer, first_network};
use crate::support::{
    ADDRESS, CONTAINERD_STATE, ETCD_LOG, K3S_CONFIG, K3S_UNIT, add_release_3c88c7d, assert_says,
    k3s_unit,
};
use crate::system_image::{SECRET, SystemImage};

fn second_network() -> Value {
    json!({"node-ip": "10.1.0.2", "flannel-iface": "enp8s0"})
}

#[test]
fn servers_and_agents_get_the_address_of_their_only_network_once() {
    for arguments in [
        &["--network", "private"][..],
        &[],
        &["--agent"],
        &["--agent", "--network=private"],
    ] {
        let server = CloudServer::in_networks(&["private"]);
        server.image.install(arguments);
        assert_eq!(server.address(), first_network(), "{arguments:?}");
        let installed = server.image.files();
        server.image.install(arguments);
        server.image.write(CONTAINERD_STATE, "");
        server.image.install(arguments);
        server.image.remove(CONTAINERD_STATE);
        assert_eq!(server.image.files(), installed);
    }
}

#[test]
fn of_several_networks_only_a_named_one_is_used() {
    let mut server = CloudServer::in_networks(&["storage", "007"]);
    assert_says(
        &server.image.install(&["--agent"]),
        "run this again with --network",
    );
    assert_eq!(server.address(), Value::Null);

    server.image.install(&["--agent", "--network", "007"]);
    assert_eq!(server.address(), second_network());
    assert_eq!(server.image.install(&["--agent"]), "nothing to change\n");

    let networks = server
        .hetzner
        .call("GET", "/networks?name=storage", Value::Null)
        .unwrap();
    server
        .image
        .export("HCLOUD_NETWORK", &networks["networks"][0]["id"].to_string());
    server.image.install(&["--agent"]);
    assert_eq!(server.address(), first_network());
}

#[test]
fn a_mistyped_network_is_refused_with_the_real_ones() {
    CloudServer::in_networks(&["private"])
        .image
        .refuse(&["--network", "privat"], r#"but in: "private" (ID "#);
    CloudServer::in_networks(&[])
        .image
        .refuse(&["--agent", "--network", "private"], "but in: none");
}

#[test]
fn without_a_private_network_or_on_request_k3s_keeps_its_default() {
    let public = CloudServer::in_networks(&[]);
    public.image.install(&[]);
    assert_eq!(public.address(), Value::Null);

    let server = CloudServer::in_networks(&["private"]);
    server.image.install(&[]);
    assert_eq!(server.address(), first_network());
    server.image.install(&["--no-node-ip"]);
    assert_eq!(server.address(), Value::Null);
}

#[test]
fn an_address_of_the_operators_is_left_alone_wherever_it_is_set() {
    let cases = [
        (K3S_CONFIG, "node-ip: 100.64.0.2\n".to_owned()),
        (
            K3S_CONFIG,
            "\u{feff}# VPN\r\n\"node-ip\": ['100.64.0.2']\r\n".to_owned(),
        ),
        (
            "/etc/rancher/k3s/config.yaml.d/10-net.YML",
            "flannel-iface: wg0\n".to_owned(),
        ),
        (
            K3S_CONFIG,
            "kubelet-arg: [--node-ip=100.64.0.2]\n".to_owned(),
        ),
        (K3S_UNIT, k3s_unit(&["--node-ip", "100.64.0.2"])),
        (K3S_UNIT, k3s_unit(&["-i=100.64.0.2"])),
        (
            K3S_UNIT,
            k3s_unit(&["--kubelet-arg", "--node-ip=100.64.0.2"]),
        ),
        (
            K3S_UNIT,
            k3s_unit(&[]) + "Environment=K3S_VPN_AUTH_FILE=/etc/vpn\n",
        ),
        (
            K3S_UNIT,
            "Environment=\"MORE=--node-ip 100.64.0.2\"\nExecStart=/bin/k3s server $MORE\n"
                .to_owned(),
        ),
    ];
    for (path, text) in cases {
        let server = CloudServer::in_networks(&["private"]);
        server.image.install(&[]);
        server.image.write(path, &text);
        assert_says(&server.image.install(&[]), "left to your own");
        assert_eq!(server.address(), Value::Null, "{text}");
    }

    let mut server = CloudServer::in_networks(&["private"]);
    server
        .image
        .export("INSTALL_K3S_EXEC", "server --flannel-iface=wg0");
    server.image.install(&[]);
    assert_eq!(server.address(), Value::Null);
}

#[test]
fn the_operators_private_address_gets_its_interface() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.write(K3S_CONFIG, "node-ip: 10.0.0.2\n");
    server.image.install(&[]);
    assert_eq!(server.address(), json!({"flannel-iface": "enp7s0"}));
    server
        .image
        .refuse(&["--node-ip", "10.0.0.3"], "your own `node-ip`");
}

#[test]
fn a_cluster_without_flannel_gets_no_interface() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.write(K3S_CONFIG, "flannel-backend: none\n");
    server.image.install(&[]);
    assert_eq!(server.address(), json!({"node-ip": "10.0.0.2"}));
}

#[test]
fn an_interface_is_waited_for_and_never_guessed() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.remove("/sys/class/net/enp7s0/address");
    let output = server
        .image
        .expect(1, &mut server.image.command("install", &["--agent"]), "");
    assert_says(&output, "no interface has the MAC address 86:00:01:");
    assert!(!server.image.has("/etc"));

    server
        .image
        .install_stepping_in(&["--agent", "--wait", "60"], "waiting up to 60 s", || {
            server.add_interface("enp7s0", 1)
        });
    assert_eq!(server.address(), first_network());
}

#[test]
fn an_interface_that_is_down_is_pointed_out() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.install(&["--agent"]);
    server
        .image
        .write("/sys/class/net/enp7s0/operstate", "down\n");
    assert_says(&server.image.install(&["--agent"]), "enp7s0 is down");
}

#[test]
fn a_vlan_is_not_taken_for_its_card() {
    let server = CloudServer::in_networks(&["private"]);
    server.add_interface("a-vlan", 1);
    server
        .image
        .write("/sys/class/net/enp7s0/device/vendor", "");
    server.image.install(&[]);
    assert_eq!(server.address(), first_network());
}

#[test]
fn a_failing_metadata_service_stops_only_an_install_that_names_a_network() {
    let server = CloudServer::in_networks(&["private"]);
    server.hetzner.delete_server(server.id);
    let mut command = server.image.command("install", &["--network", "private"]);
    assert_says(
        &server
            .image
            .expect(1, command.env("HCLOUD_TOKEN", SECRET), ""),
        "give it with --node-ip",
    );
    assert!(!server.image.has("/etc"));
    assert_says(&server.image.install(&[]), "node-ip is not set");
}

#[test]
fn an_image_gets_no_address_unless_it_is_given_one() {
    let image = SystemImage::packaged();
    assert_says(
        &image.install(&["--network", "private"]),
        "run this again on the booted server",
    );
    assert!(!image.has(ADDRESS));

    image.refuse(&["--node-ip", "10.0.1.2"], "name it with --flannel-iface");
    image.refuse(&["--node-ip", "10.0.1.2/24"], "without a prefix length");
    image.refuse(&["--node-ip", "10.0.1.2,10.0.1.3"], "takes one address");
    image.install(&["--node-ip", "10.0.1.2", "--flannel-iface", "4000"]);
    image.install(&[]);
    let address: Value = serde_saphyr::from_str(&image.read(ADDRESS)).unwrap();
    assert_eq!(
        address,
        json!({"node-ip": "10.0.1.2", "flannel-iface": "4000"})
    );
}

#[test]
fn a_clone_of_a_snapshot_gets_its_own_address() {
    let original = CloudServer::in_networks(&["other", "private"]);
    original.image.install(&["--agent", "--network", "private"]);
    let clone = CloudServer::in_networks(&["private"]);
    clone.image.write(ADDRESS, &original.image.read(ADDRESS));
    clone.image.install(&["--agent"]);
    assert_eq!(clone.address(), first_network());
}

#[test]
fn an_upgrade_leaves_an_etcd_member_where_it_is_and_says_why() {
    let server = CloudServer::in_networks(&["private"]);
    add_release_3c88c7d(&server.image);
    server.image.write(ETCD_LOG, "");
    for arguments in [&[][..], &["--network", "private"]] {
        let output = server.image.install(arguments);
        assert_says(&output, "etcd knows this member");
        assert!(!output.contains("needs a restart"), "{output}");
        assert_eq!(server.address(), Value::Null);
    }
    server
        .image
        .refuse(&["--node-ip", "10.0.0.2"], "etcd knows this member");
}

#[test]
fn a_node_that_has_run_moves_only_when_told_to() {
    let server = CloudServer::in_networks(&["private", "other"]);
    server.image.write(CONTAINERD_STATE, "");
    assert_says(
        &server.image.install(&["--agent", "--network", "private"]),
        "`--node-ip 10.0.0.2`",
    );
    assert_eq!(server.address(), Value::Null);

    let output =
        server
            .image
            .install(&["--agent", "--network", "private", "--node-ip", "10.0.0.2"]);
    assert_says(&output, "systemctl restart k3s-agent.service");
    assert_eq!(server.address(), first_network());

    server.image.install(&["--agent", "--network", "other"]);
    assert_says(&server.image.uninstall(&["--purge"]), "does not move");
    assert_eq!(server.address(), first_network());
}

#[test]
fn uninstall_takes_the_address_from_a_k3s_that_never_ran() {
    let server = CloudServer::in_networks(&["private"]);
    server.image.install(&[]);
    assert_eq!(server.address(), first_network());
    server.image.uninstall(&[]);
    assert_eq!(server.address(), Value::Null);
}
