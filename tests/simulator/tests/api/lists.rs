//! Pages, filters and sorting.

use std::collections::HashSet;

use hetzner_simulator::ServerSpec;
use serde_json::json;

use crate::client::{Client, length, names};

#[tokio::test]
async fn five_thousand_servers_come_in_pages_of_at_most_fifty() {
    let sim = Client::start().await;
    let ids: Vec<u64> = (0..5000)
        .map(|n| sim.add_server(ServerSpec::new(format!("node-{n}"))))
        .collect();
    let addresses: HashSet<String> = ids
        .iter()
        .map(|&id| sim.server(id)["public_net"]["ipv4"]["ip"].to_string())
        .collect();
    assert_eq!(addresses.len(), 5000);
    assert_eq!(length(&sim.get("/servers").await.json["servers"]), 25);
    let last = sim.get("/servers?per_page=500&page=100").await.json;
    assert_eq!(last["servers"][49]["name"], "node-4999");
    assert_eq!(
        last["meta"]["pagination"],
        json!({"page": 100, "per_page": 50, "previous_page": 99, "next_page": null, "last_page": 100,
               "total_entries": 5000})
    );
    assert_eq!(names(&sim, &format!("page={}", u64::MAX)).await, "");
}

#[tokio::test]
async fn a_deletion_between_pages_hides_a_live_item() {
    let sim = Client::start().await;
    let ids = ["a", "b", "c", "d"].map(|name| sim.add_server(ServerSpec::new(name)));
    assert_eq!(names(&sim, "per_page=2").await, "ab");
    sim.delete_server(ids[0]);
    assert_eq!(names(&sim, "per_page=2&page=2").await, "d");
}

#[tokio::test]
async fn lists_filter_and_sort() {
    let sim = Client::start().await;
    sim.add_server(
        ServerSpec::new("b")
            .label("role", "worker")
            .label("example.com/zone", "1"),
    );
    sim.add_server(ServerSpec::new("c").label("role", "control"));
    sim.set_server_status(sim.add_server(ServerSpec::new("a")), "off");
    for (query, expected) in [
        ("", "bca"),
        ("name=c", "c"),
        ("status=off", "a"),
        ("sort=name", "abc"),
        ("sort=name:desc&sort=id", "cba"),
        ("label_selector=role=worker", "b"),
        ("label_selector=role==worker", "b"),
        ("label_selector=role!=worker", "ca"),
        ("label_selector=!role", "a"),
        ("label_selector=role,example.com/zone", "b"),
        (
            "label_selector=role+in+(worker,control),!example.com/zone",
            "c",
        ),
        ("label_selector=role+notin+(worker,+control)", "a"),
    ] {
        assert_eq!(names(&sim, query).await, expected, "{query}");
    }
    sim.switch(|behaviour| behaviour.newest_first = true);
    assert_eq!(names(&sim, "").await, "acb");
    assert_eq!(names(&sim, "sort=id").await, "bca");
}
