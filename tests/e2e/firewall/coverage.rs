//! It can lock nobody out.

use super::*;

const NOT_APPLIED: &str = "FirewallNotApplied";

#[tokio::test]
async fn it_goes_only_beside_another_and_each_other_node_says_why_not() {
    let (cluster, [covered, open, crowded]) = Cluster::with_nodes().await;
    let hetzner = &cluster.hetzner;
    let stranger = cluster.server("stranger", "10.0.0.50");
    hetzner.add_firewall("base", &["22"], &[covered, crowded, stranger]);
    for name in ["b", "c", "d", "e"] {
        hetzner.add_firewall(name, &["30000-32767"], &[crowded]);
    }
    hetzner.add_server(
        ServerSpec::new("hidden")
            .no_ipv4()
            .no_ipv6()
            .private_ip(cluster.network, "10.0.0.20"),
    );
    hetzner.add_robot_server(RobotSpec::new("metal"));
    for name in ["hidden", "metal"] {
        cluster.kube.add_node(NodeSpec::new(name)).await;
    }
    let _daemon = cluster.firewalled().robot().spawn();

    for (node, words) in [
        ("n2", "no firewall of yours"),
        ("n3", "five already"),
        ("hidden", "no public interface"),
        ("metal", "Robot"),
    ] {
        cluster.told(node, NOT_APPLIED, words).await;
    }
    cluster.until_covered(&[covered]).await;
    assert!(cluster.admits(open, OUTSIDER, 22));
    assert!(hetzner.writes().iter().all(|write| write.status < 400));
}

#[tokio::test]
async fn it_is_taken_off_where_it_has_become_the_last_and_where_the_node_has_left() {
    let (cluster, [n1, n2, n3], base) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.until_covered(&[n1, n2, n3]).await;
    cluster
        .hetzner
        .move_firewall(base, "remove_from", n2)
        .unwrap();
    cluster.until_covered(&[n1, n3]).await;
    assert!(cluster.admits(n2, OUTSIDER, 22));
    cluster
        .told("n2", NOT_APPLIED, "no firewall of yours")
        .await;

    cluster.hetzner.move_firewall(base, "apply_to", n2).unwrap();
    cluster.kube.delete_node("n3").await;
    cluster.until_covered(&[n1, n2]).await;
}

#[tokio::test]
async fn a_list_that_misses_a_firewall_changes_nothing() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let _daemon = cluster.firewalled().spawn();
    cluster.serve(web()).await;
    let own = cluster.until_covered(&[n1]).await["id"].as_u64().unwrap();
    cluster.quiet().await;
    cluster.clear_requests();
    for hidden in [base, own] {
        let fault = Fault::on("GET", "/firewalls", Effect::HideFromList(hidden));
        cluster.hetzner.inject(fault.always());
        cluster.reread("/firewalls").await;
        cluster.reread("/firewalls").await;
        cluster.hetzner.clear_faults();
    }
    cluster.assert_no_hetzner_write();
}

#[tokio::test]
async fn a_list_that_is_out_of_date_puts_it_on_no_bare_server() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let slow = Effect::Delay(std::time::Duration::from_secs(2));
    cluster
        .hetzner
        .inject(Fault::on("POST", "/firewalls", slow));
    let _daemon = cluster.hccmd().config(FIREWALL_ON).spawn();
    eventually("it is made", async || cluster.own_firewall()).await;
    cluster
        .hetzner
        .move_firewall(base, "remove_from", n1)
        .unwrap();
    cluster
        .told("n1", NOT_APPLIED, "no firewall of yours")
        .await;
    assert_eq!(cluster.count("POST", "apply_to_resources"), 0);
}

#[tokio::test]
async fn one_of_another_cluster_name_is_no_companion() {
    let (cluster, [n1], base) = Cluster::behind_a_firewall().await;
    let other = cluster.hetzner.add_firewall("hccmd-old", &[], &[n1]);
    let labels = json!({"labels": {"hccmd/cluster": "old", "hccmd/firewall": "services"}});
    cluster.api("PUT", &format!("/firewalls/{other}"), labels);
    cluster
        .hetzner
        .move_firewall(base, "remove_from", n1)
        .unwrap();
    let _daemon = cluster.firewalled().spawn();
    cluster
        .told("n1", NOT_APPLIED, "no firewall of yours")
        .await;
    cluster.quiet().await;
    assert_eq!(cluster.count("POST", "_resources"), 0);
}
