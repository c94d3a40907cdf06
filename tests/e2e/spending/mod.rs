//! The requests that hccmd spends, however large the project and however much is failing.

mod crowded;
mod failing;
mod finding;

use crate::support::*;

/// Fills the project with what others own.
fn crowd(cluster: &Cluster, servers: usize, balancers: usize) {
    let hetzner = &cluster.hetzner;
    hetzner.configure(|options| options.load_balancer_quota = 1000);
    for number in 0..servers {
        hetzner.add_server(ServerSpec::new(format!("foreign-{number}")));
    }
    for number in 0..balancers {
        let name = format!("foreign-{number}");
        let body = json!({"name": name, "load_balancer_type": "lb11", "location": "fsn1"});
        cluster.api("POST", "/load_balancers", body);
    }
}

/// With 20 pages of servers and 10 of load balancers.
async fn crowded<const N: usize>() -> (Cluster, [u64; N]) {
    let (cluster, servers) = Cluster::with_nodes().await;
    crowd(&cluster, 980, 480);
    (cluster, servers)
}

fn requests(cluster: &Cluster, api: Api) -> Vec<String> {
    let all = cluster.hetzner.requests().into_iter();
    all.filter(|request| request.api == api)
        .map(|request| format!("{} {}?{}", request.method, request.path, request.query))
        .collect()
}

#[track_caller]
fn assert_at_most(cluster: &Cluster, most: usize) {
    let made = requests(cluster, Api::Cloud);
    assert!(made.len() <= most, "{} requests: {made:#?}", made.len());
}

/// How often a list was read beyond its first page.
fn whole_lists(cluster: &Cluster, path: &str) -> usize {
    let all = cluster.hetzner.requests().into_iter();
    all.filter(|request| request.path == path && request.query.starts_with("page=2&"))
        .count()
}

#[track_caller]
fn assert_nothing_listed(cluster: &Cluster) {
    let lists = ["/servers", "/load_balancers"].map(|path| whole_lists(cluster, path));
    assert_eq!(lists, [0, 0], "{:#?}", requests(cluster, Api::Cloud));
}
