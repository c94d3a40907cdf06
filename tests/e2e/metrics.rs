//! The metrics that dashboards made for HCCM rely on.

use crate::support::*;

#[tokio::test]
async fn metrics_keep_hccms_names() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    let daemon = cluster.routed().spawn();
    cluster.serve(web().udp_port(53).port(80)).await;
    cluster.quiet().await;
    let metrics = daemon.http_get("/metrics").await.1;
    for line in [
        r#"hcloud_api_requests_total{api_endpoint="/networks/-/actions/add_route",code="201",method="post"} 1"#,
        r#"hcloud_api_request_duration_seconds_count{method="post"} 2"#,
        "hcloud_api_in_flight_requests 0",
        "service_controller_loadbalancer_sync_total 1",
        "route_controller_route_sync_total 1",
        "node_controller_cloud_provider_taint_removal_delay_seconds_count 1",
        r#"leader_election_master_status{name="cloud-controller-manager"} 1"#,
        r#"hccmd_warnings{reason="UnsupportedProtocolConfigured"} 1"#,
        "hccmd_budget_remaining 3",
    ] {
        assert!(metrics.contains(line), "{line} in\n{metrics}");
    }
}
