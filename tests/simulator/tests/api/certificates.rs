//! Issuance, retries and deletion.

use hetzner_simulator::CertificateInUseError;
use serde_json::{Value, json};

use crate::client::{Client, outcome};

fn managed(name: &str) -> Value {
    json!({"name": name, "type": "managed", "domain_names": ["example.com", "*.example.com"]})
}

#[tokio::test]
async fn a_failed_issuance_can_be_retried() {
    let sim = Client::start().await;
    let status = || sim.certificates()[0]["status"].take();
    sim.fail_issuance("example.com", "dns_zone_not_found", "no such zone");
    let created = sim.post("/certificates", managed("a")).await;
    assert_eq!(status()["issuance"], "pending");
    sim.finish_actions();
    let error = json!({"code": "dns_zone_not_found", "message": "no such zone"});
    assert_eq!(
        status(),
        json!({"issuance": "failed", "renewal": "unavailable", "error": error})
    );
    assert_eq!(sim.action(&created).await["error"], error);

    sim.allow_issuance("example.com");
    let retry = format!(
        "/certificates/{}/actions/retry",
        created.json["certificate"]["id"]
    );
    assert_eq!(sim.post(&retry, Value::Null).await.status, 201);
    assert_eq!(status()["issuance"], "pending");
    sim.finish_actions();
    assert_eq!(
        status(),
        json!({"issuance": "completed", "renewal": "scheduled", "error": null})
    );
    assert_eq!(
        sim.post(&retry, Value::Null).await.error(),
        (422, "unsupported_error")
    );
}

#[tokio::test]
async fn duplicates_and_malformed_uploads_are_refused() {
    let sim = Client::start().await;
    let create = |body| outcome(sim.call("POST", "/certificates", body));
    assert_eq!(create(managed("a")), "ok");
    assert_eq!(create(managed("a")), "409 uniqueness_error");
    assert_eq!(create(managed("b")), "ok");
    sim.switch(|behaviour| behaviour.same_domains_are_duplicate = true);
    assert_eq!(create(managed("c")), "409 uniqueness_error");
    assert_eq!(
        create(json!({"name": "d", "type": "managed", "domain_names": []})),
        "invalid domain_names"
    );
    assert_eq!(
        create(json!({"name": "d", "certificate": "text"})),
        "invalid certificate"
    );
}

#[tokio::test]
async fn a_certificate_in_use_cannot_be_deleted() {
    let sim = Client::start().await;
    let id = sim.add_certificate("a");
    let balancer =
        sim.balancer(json!({"services": [{"protocol": "https", "http": {"certificates": [id]}}]}));
    assert_eq!(
        sim.certificates()[0]["used_by"],
        json!([{"id": balancer.id, "type": "load_balancer"}])
    );
    let delete = async || {
        sim.send("DELETE", &format!("/certificates/{id}"), Value::Null)
            .await
    };
    assert_eq!(delete().await.error(), (422, "service_error"));
    sim.switch(|behaviour| {
        behaviour.certificate_in_use_error = CertificateInUseError::ResourceInUse
    });
    assert_eq!(delete().await.error(), (409, "resource_in_use"));
    balancer.act(
        "update_service",
        json!({"listen_port": 443, "protocol": "tcp"}),
    );
    assert_eq!(delete().await.status, 204);
}

#[tokio::test]
async fn a_type_limits_certificates() {
    let sim = Client::start().await;
    let certificates: Vec<u64> = (0..11)
        .map(|n| sim.add_certificate(&n.to_string()))
        .collect();
    let service = json!({"protocol": "https", "http": {"certificates": certificates}});
    assert_eq!(
        sim.balancer(json!({})).act("add_service", service),
        "403 resource_limit_exceeded"
    );
}
