//! Managed certificates, from order to deletion.

use std::time::Duration;

use crate::support::*;

const DOMAINS: &str = "http-managed-certificate-domains";

fn managed(domains: &str) -> ServiceSpec {
    web()
        .port(443)
        .annotation("protocol", "https")
        .annotation("certificate-type", "managed")
        .annotation(DOMAINS, domains)
}

fn certificate_of(balancer: &Value) -> Value {
    listener(balancer, 443)["http"]["certificates"][0].clone()
}

#[tokio::test]
async fn the_old_certificate_serves_until_the_new_one_is_issued() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.hccmd().spawn();
    let balancer = cluster.serve(managed("Example.com, *.example.com")).await;
    let first = cluster.hetzner.certificates().remove(0);
    assert_eq!(
        (&first["id"], &first["labels"][UID_LABEL]),
        (&certificate_of(&balancer), &balancer["labels"][UID_LABEL])
    );

    cluster
        .hetzner
        .configure(|options| options.issuance_time = Duration::from_secs(3600));
    cluster
        .kube
        .annotate("web", DOMAINS, Some("example.org"))
        .await;
    cluster
        .told("web", "CertificatePending", "example.org")
        .await;
    cluster.serve(ServiceSpec::new("other")).await;
    assert_eq!(certificate_of(&cluster.current(&balancer)), first["id"]);

    cluster.hetzner.finish_actions();
    let only_the_new = |all: &Vec<Value>| all.len() == 1 && all[0]["name"] == first["name"];
    let second = eventually("the old one is deleted", async || {
        Some(cluster.hetzner.certificates()).filter(only_the_new)
    })
    .await;
    assert_eq!(
        (&second[0]["domain_names"], &second[0]["id"]),
        (
            &json!(["example.org"]),
            &certificate_of(&cluster.current(&balancer))
        )
    );
    cluster.assert_converged(daemon, cluster.hccmd()).await;
}

#[tokio::test]
async fn a_failure_shows_hetzners_reason_and_a_change_retries_it() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster
        .hetzner
        .fail_issuance("example.com", "dns_zone_not_found", "no such zone");
    let _daemon = cluster.hccmd().spawn();
    cluster.kube.add_service(managed("example.com")).await;
    cluster
        .told(
            "web",
            "CertificateFailed",
            "no such zone (dns_zone_not_found)",
        )
        .await;
    cluster.quiet().await;
    assert_eq!(
        cluster.count("POST", "/retry"),
        0,
        "Let's Encrypt counts failures"
    );

    cluster.hetzner.allow_issuance("example.com");
    cluster
        .kube
        .annotate("web", "http-sticky-sessions", Some("true"))
        .await;
    cluster.served("web").await;
    assert_eq!(cluster.hetzner.certificates().len(), 1);
}

#[tokio::test]
async fn a_recreated_service_reuses_its_certificate_and_an_unused_one_goes() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let uploaded = cluster.hetzner.add_certificate("not-ours");
    let daemon = cluster.hccmd().spawn();
    let first = certificate_of(&cluster.serve(managed("example.com")).await);
    cluster.remove_service("web").await;
    cluster.quiet().await;
    assert_eq!(
        certificate_of(&cluster.serve(managed("example.com")).await),
        first
    );
    assert_eq!(cluster.count("POST", "/certificates"), 1);

    cluster.remove_service("web").await;
    daemon.stop().await;
    let _daemon = cluster
        .hccmd()
        .env("HCCMD_LOAD_BALANCERS_CERTIFICATE_GRACE", "2")
        .spawn();
    eventually("ours is deleted", async || {
        cluster.hetzner.certificates().len() == 1
    })
    .await;
    assert_eq!(cluster.hetzner.certificates()[0]["id"], uploaded);
}

#[tokio::test]
async fn a_missing_uploaded_certificate_is_named_and_waited_for() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let _daemon = cluster.hccmd().spawn();
    cluster
        .kube
        .add_service(
            web()
                .port(443)
                .annotation("protocol", "https")
                .annotation("http-certificates", "shop"),
        )
        .await;
    cluster
        .told("web", "SyncLoadBalancerFailed", "no certificate \"shop\"")
        .await;
    let id = cluster.hetzner.add_certificate("shop");
    assert_eq!(certificate_of(&cluster.served("web").await), id);
}
