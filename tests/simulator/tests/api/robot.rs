//! The Robot webservice.

use base64::prelude::{BASE64_STANDARD, Engine};
use hetzner_simulator::RobotSpec;
use serde_json::{Value, json};

use crate::client::{Client, Reply};

async fn log_in(
    sim: &Client,
    password: &str,
    method: &str,
    path: &str,
    form: &str,
) -> Option<Reply> {
    let credentials = BASE64_STANDARD.encode(format!("{}:{password}", sim.robot_credentials().0));
    sim.raw(method, path, &format!("Basic {credentials}"), form)
        .await
}

async fn robot(sim: &Client, path: &str) -> Reply {
    log_in(sim, &sim.robot_credentials().1, "GET", path, "")
        .await
        .unwrap()
}

#[tokio::test]
async fn an_empty_robot_account_is_404() {
    let sim = Client::start().await;
    let number = sim.add_robot_server(RobotSpec::new("a").no_ipv4().dc("HEL1-DC3"));
    sim.rename_robot_server(number, "b");
    let server = robot(&sim, "/server").await.json[0]["server"].take();
    assert_eq!(
        (&server["server_name"], &server["dc"]),
        (&json!("b"), &json!("HEL1-DC3"))
    );
    assert_eq!(
        (&server["server_ip"], &server["ip"]),
        (&Value::Null, &Value::Null)
    );
    sim.delete_robot_server(number);
    assert_eq!(
        robot(&sim, "/server").await.error(),
        (404, "SERVER_NOT_FOUND")
    );
    assert_eq!(
        robot(&sim, &format!("/server/{number}")).await.error(),
        (404, "SERVER_NOT_FOUND")
    );
    assert_eq!(robot(&sim, "/reset").await.error(), (404, "NOT_FOUND"));
}

#[tokio::test]
async fn only_a_single_reset_entry_tells_the_power_state() {
    let sim = Client::start().await;
    let number = sim.add_robot_server(RobotSpec::new("a"));
    let path = format!("/reset/{number}");
    sim.set_robot_power(number, "shut off");
    assert_eq!(
        robot(&sim, "/reset").await.json[0]["reset"].get("operating_status"),
        None
    );
    assert_eq!(
        robot(&sim, &path).await.json["reset"]["operating_status"],
        "shut off"
    );
    let reset = async |form| {
        log_in(&sim, &sim.robot_credentials().1, "POST", &path, form)
            .await
            .unwrap()
    };
    assert_eq!(reset("").await.json["error"]["missing"], json!(["type"]));
    assert_eq!(reset("type=power").await.status, 200);
    assert_eq!(
        robot(&sim, &path).await.json["reset"]["operating_status"],
        "running"
    );
    let without = sim.add_robot_server(RobotSpec::new("b").no_reset());
    assert_eq!(
        robot(&sim, &format!("/reset/{without}")).await.error(),
        (404, "RESET_NOT_AVAILABLE")
    );
}

#[tokio::test]
async fn robots_list_and_single_reads_share_a_quota() {
    for steadily in [false, true] {
        let sim = Client::start().await;
        sim.switch(|behaviour| behaviour.robot_refills_steadily = steadily);
        let number = sim.add_robot_server(RobotSpec::new("a"));
        sim.set_remaining_robot_budget(1);
        assert_eq!(robot(&sim, "/server").await.status, 200);
        let refused = robot(&sim, &format!("/server/{number}")).await;
        assert_eq!(refused.error(), (403, "RATE_LIMIT_EXCEEDED"));
        assert_eq!(refused.json["error"]["max_request"], 200);
        assert_eq!(robot(&sim, "/reset").await.status, 200);
    }
}

#[tokio::test]
async fn three_failed_logins_block_even_the_right_password() {
    let sim = Client::start().await;
    sim.add_robot_server(RobotSpec::new("a"));
    let old = sim.robot_credentials().1;
    sim.set_robot_password("new");
    let status = async |password| {
        log_in(&sim, password, "GET", "/server", "")
            .await
            .map(|reply| reply.status)
    };
    for (password, expected) in [
        (&*old, 401),
        (&old, 401),
        ("new", 200),
        (&old, 401),
        ("new", 401),
    ] {
        assert_eq!(status(password).await, Some(expected));
    }
    assert!(sim.robot_blocked());
    sim.switch(|behaviour| behaviour.robot_block_cuts_connection = true);
    assert_eq!(status("new").await, None);
    sim.unblock_robot();
    assert_eq!(status("new").await, Some(200));
    sim.switch(|behaviour| behaviour.robot_bad_login_is_403 = true);
    assert_eq!(status(&old).await, Some(403));
}
