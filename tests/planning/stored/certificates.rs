//! Certificates for https listeners.

use hccmd::model::hetzner::Certificate;

use super::world::*;

const MANAGED: [(&str, &str); 3] = [
    ("protocol", "https"),
    ("certificate-type", "managed"),
    ("http-managed-certificate-domains", "shop.example.com"),
];

fn put_certificate(world: &mut World, status: Value) {
    let certificate = json!({
        "id": 5, "name": "ccm-managed-certificate-web", "domain_names": ["shop.example.com"], "status": status,
        "labels": {
            "hccmd/cluster": "test", "hcloud-ccm/service-uid": "web",
            "hccmd/namespace": "default", "hccmd/service": "web",
        },
    });
    let certificate: Certificate = serde_json::from_value(certificate).unwrap();
    world
        .snapshot
        .inventory
        .certificates
        .replace(vec![certificate]);
}

#[test]
fn a_managed_one_is_ordered() {
    let mut world = World::new(&[]);
    world.serve(service("web", &[443], &MANAGED), ours());
    world.assert_plan();
}

#[test]
fn an_issued_one_gets_its_listener() {
    let mut world = World::new(&[]);
    put_certificate(&mut world, json!({"issuance": "completed"}));
    world.serve(service("web", &[443], &MANAGED), ours());
    world.assert_plan();
}

#[test]
fn a_failed_one_is_retried_later() {
    let mut world = World::new(&[]);
    put_certificate(
        &mut world,
        json!({"issuance": "failed", "error": {"code": "dns_zone_not_found", "message": "no zone"}}),
    );
    world.serve(service("web", &[443], &MANAGED), ours());
    world.assert_plan();
}

#[test]
fn a_redirect_takes_port_80_from_its_listener() {
    let mut world = World::new(&[]);
    put_certificate(&mut world, Value::Null);
    let annotations = [
        ("protocol", "https"),
        ("http-certificates", "5"),
        ("http-redirect-http", "true"),
    ];
    world.serve(service("web", &[80, 443], &annotations), ours());
    world.assert_plan();
}

#[test]
fn a_missing_one_is_named() {
    let mut world = World::new(&[]);
    world.serve(
        web(&[("protocol", "https"), ("http-certificates", "shop")]),
        ours(),
    );
    world.assert_plan();
}

#[test]
fn an_unwanted_one_starts_its_grace() {
    let mut world = World::new(&[]);
    put_certificate(&mut world, json!({"issuance": "completed"}));
    world.assert_plan();
}
