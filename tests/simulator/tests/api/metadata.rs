//! The metadata service.

use hetzner_simulator::ServerSpec;

use crate::client::{Client, Reply};

async fn metadata(sim: &Client, key: &str) -> Reply {
    sim.raw("GET", &format!("/hetzner/v1/metadata{key}"), "", "")
        .await
        .unwrap()
}

#[tokio::test]
async fn metadata_describes_the_chosen_host() {
    let sim = Client::start().await;
    let network = sim.default_network();
    let id = sim.add_server(
        ServerSpec::new("a")
            .location("hel1")
            .no_ipv4()
            .private_ip(network, "10.0.0.2"),
    );
    assert_eq!(metadata(&sim, "/instance-id").await.status, 404);
    sim.set_metadata_host(id);
    assert_eq!(metadata(&sim, "/instance-id").await.text, id.to_string());
    assert_eq!(metadata(&sim, "/availability-zone").await.text, "hel1-dc2");
    assert_eq!(metadata(&sim, "/region").await.text, "eu-central");
    assert!(metadata(&sim, "").await.text.contains("\nhostname: a\n"));
    assert!(
        metadata(&sim, "/private-networks")
            .await
            .text
            .contains(&format!("\n  network_id: {network}\n"))
    );
    assert!(
        metadata(&sim, "/network-config")
            .await
            .text
            .contains("::1/64\n")
    );
    assert_eq!(metadata(&sim, "/public-ipv4").await.status, 200);
    sim.switch(|behaviour| behaviour.absent_metadata_is_404 = true);
    assert_eq!(metadata(&sim, "/public-ipv4").await.status, 404);
}
