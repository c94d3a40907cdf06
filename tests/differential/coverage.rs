//! The scenarios leave out nothing that HCCM reads. The lists are those of its v1.35.

use std::collections::BTreeSet;

use crate::intended::Intended;
use crate::scenario::Scenario;

const ANNOTATIONS: &str = "
    algorithm-type certificate-type disable-private-ingress disable-public-network
    health-check-http-domain health-check-http-path health-check-http-validate-certificate
    health-check-interval health-check-port health-check-protocol health-check-retries health-check-timeout
    hostname http-certificates http-cookie-lifetime http-cookie-name http-managed-certificate-acme-staging
    http-managed-certificate-domains http-managed-certificate-name http-redirect-http http-status-codes
    http-sticky-sessions http-timeout-idle id ipv4 ipv4-rdns ipv6 ipv6-disabled ipv6-rdns location name
    network-zone node-selector private-ipv4 private-subnet-ip-range protocol type use-private-ip
    uses-proxyprotocol";

/// All but those that point it at the rig (the token, the endpoint, the metrics address and the
/// attached check), and those that need a Robot login, which HCCM would take to the real Robot.
const VARIABLES: &str = "
    HCLOUD_DEBUG HCLOUD_INSTANCES_ADDRESS_FAMILY HCLOUD_INSTANCES_ZONE_LABEL_ENABLED
    HCLOUD_LOAD_BALANCERS_ALGORITHM_TYPE HCLOUD_LOAD_BALANCERS_DISABLE_IPV6
    HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS HCLOUD_LOAD_BALANCERS_DISABLE_PUBLIC_NETWORK
    HCLOUD_LOAD_BALANCERS_ENABLED HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_INTERVAL
    HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_RETRIES HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_TIMEOUT
    HCLOUD_LOAD_BALANCERS_LOCATION HCLOUD_LOAD_BALANCERS_NETWORK_ZONE
    HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE HCLOUD_LOAD_BALANCERS_TYPE
    HCLOUD_LOAD_BALANCERS_USES_PROXYPROTOCOL HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP HCLOUD_METRICS_ENABLED
    HCLOUD_NETWORK HCLOUD_NETWORK_ROUTES_ENABLED HCLOUD_SERVER_CACHE_MAX_AGE HCLOUD_SERVER_CACHE_MODE
    ROBOT_ENABLED";

fn scenarios() -> impl Iterator<Item = Scenario> {
    crate::SCENARIOS.iter().map(|make| make())
}

#[test]
fn every_annotation_is_compared() {
    let annotations = scenarios()
        .flat_map(|scenario| scenario.services)
        .flat_map(|service| service.annotations);
    let used: BTreeSet<&str> = annotations.map(|(key, _)| key).collect();
    assert_eq!(used, ANNOTATIONS.split_whitespace().collect());
}

#[test]
fn every_variable_is_compared() {
    let used: BTreeSet<&str> = scenarios()
        .flat_map(|scenario| scenario.variables)
        .map(|(key, _)| key)
        .collect();
    assert_eq!(used, VARIABLES.split_whitespace().collect());
}

#[test]
fn every_intended_difference_must_occur_in_some_scenario() {
    let required: BTreeSet<Intended> = scenarios()
        .flat_map(|scenario| scenario.intended)
        .copied()
        .collect();
    assert_eq!(required, Intended::ALL.into());
}
