//! The procedures of `docs/life-cycle.md`, and the commands for a cluster's end.

mod cleanup;
mod inventory;
mod procedures;

use rig::Finished;

use crate::support::*;

fn named(cluster: &Cluster, name: &str) -> Launch {
    cluster.routed().arg(&format!("--cluster-name={name}"))
}

/// With nothing but a token.
async fn run(cluster: &Cluster, words: &str) -> Finished {
    let launch = cluster
        .hccmd()
        .env("KUBECONFIG", cluster.dir().join("none"));
    words.split(' ').fold(launch, Launch::arg).output().await
}

fn with_certificate(name: &str) -> ServiceSpec {
    ServiceSpec::new(name)
        .port(443)
        .annotation("name", name)
        .annotation("protocol", "https")
        .annotation("certificate-type", "managed")
        .annotation("http-managed-certificate-name", name)
        .annotation(
            "http-managed-certificate-domains",
            &format!("{name}.example"),
        )
}

/// A load balancer without targets, as `terraform destroy` leaves them.
fn left(cluster: &Cluster, name: &str, labels: Value) -> Value {
    let balancer = cluster.foreign_balancer(name, &[80]);
    let path = format!("/load_balancers/{}", balancer["id"]);
    cluster.api("PUT", &path, json!({"labels": labels}));
    balancer
}

fn names(items: Vec<Value>) -> Vec<String> {
    let mut names: Vec<String> = items.iter().map(|item| text(&item["name"])).collect();
    names.sort();
    names
}
