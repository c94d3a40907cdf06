//! What is read from k3s's own settings, and when k3s needs a restart.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{K3S_CONFIG, K3S_START_MARK, K3S_UNIT, config, k3s_unit};
use crate::system_image::SystemImage;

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
