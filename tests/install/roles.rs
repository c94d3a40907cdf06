//! Servers and agents.

use serde_json::json;

use crate::support::{K3S_UNIT, drop_in, k3s_unit};
use crate::system_image::SystemImage;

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
