//! When k3s's own load balancer is turned off, and what is said of it.

use serde_json::json;

use crate::support::{CONFIG, K3S_CONFIG, K3S_START_MARK, assert_says, drop_in};
use crate::system_image::SystemImage;

#[test]
fn servicelb_stays_on_where_hccmd_serves_no_load_balancers() {
    let files = [
        (CONFIG, "[load_balancers]\nenabled = false\n"),
        (CONFIG, "\u{feff}load-balancers.enabled = \"no\"\r\n"),
        (CONFIG, "controllers = ['*', '-service']\n"),
        (
            "/etc/hccmd/environment",
            "HCLOUD_LOAD_BALANCERS_ENABLED=\"false\"\r\n",
        ),
    ];
    for (path, text) in files {
        let image = SystemImage::packaged();
        image.write(path, text);
        image.write(K3S_START_MARK, "");
        let output = image.install(&[]);
        assert!(
            !output.contains("svclb") && !output.contains("still lacks"),
            "{output}"
        );
        let wanted =
            json!({"disable-cloud-controller": true, "kubelet-arg+": ["cloud-provider=external"]});
        assert_eq!(drop_in(&image), wanted, "{text}");
    }
}

#[test]
fn turning_servicelb_off_or_on_again_is_explained() {
    let image = SystemImage::packaged();
    image.write(K3S_START_MARK, "");
    let output = image.install(&[]);
    assert_says(&output, "svclb-* DaemonSets stay and keep their host ports");
    assert_says(&output, "Do not delete a server's Node");

    image.write(CONFIG, "load_balancers.enabled = false\n");
    let output = image.install(&[]);
    assert_says(&output, "servicelb is on again");
    assert_says(&output, "needs a restart");

    let never_had_it = SystemImage::packaged();
    never_had_it.write(K3S_START_MARK, "");
    never_had_it.write(K3S_CONFIG, "disable: traefik,servicelb\n");
    assert!(!never_had_it.install(&[]).contains("svclb"));
}
