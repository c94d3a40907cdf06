//! A server's fields, and changing its type.

use hetzner_simulator::ServerSpec;
use serde_json::{Value, json};

use crate::client::{Client, outcome};

#[tokio::test]
async fn a_server_has_no_removed_fields_and_may_lack_addresses() {
    let sim = Client::start().await;
    let server =
        sim.server(sim.add_server(ServerSpec::new("a").location("hel1").no_ipv4().no_ipv6()));
    assert_eq!(server["location"]["name"], "hel1");
    assert_eq!(server["public_net"].get("ipv4"), Some(&Value::Null));
    assert_eq!(server["public_net"].get("ipv6"), Some(&Value::Null));
    assert_eq!(server.get("datacenter"), None);
    assert_eq!(server["server_type"].get("deprecated"), None);
}

#[tokio::test]
async fn a_server_changes_type_only_while_off() {
    let sim = Client::start().await;
    let id = sim.add_server(ServerSpec::new("a"));
    let path = format!("/servers/{id}/actions/change_type");
    let change = || {
        outcome(sim.call(
            "POST",
            &path,
            json!({"server_type": "cx33", "upgrade_disk": false}),
        ))
    };
    assert_eq!(change(), "422 server_not_stopped");
    sim.post(&format!("/servers/{id}/actions/poweroff"), Value::Null)
        .await;
    assert_eq!(sim.server(id)["locked"], true);
    assert_eq!(change(), "ok");
    assert_eq!(sim.server(id)["server_type"]["name"], "cx33");
}
