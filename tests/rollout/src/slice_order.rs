//! Checks the order of hccmd's writes: a pod must be in the traffic helper before it is in the
//! check helper.
//!
//! The other order loses requests only if hccmd dies between the two, which load alone rarely
//! shows.

use std::collections::{BTreeSet, HashMap};
use std::pin::pin;

use futures::StreamExt;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};

use crate::workload::{CHECK_HELPER, TRAFFIC_HELPER};

/// Ends only on a violation, which it describes.
pub async fn first_violation(slices: Api<EndpointSlice>) -> String {
    let mut events = pin!(watcher(slices, watcher::Config::default()).default_backoff());
    let mut traffic = HashMap::new();
    let mut check = HashMap::new();
    loop {
        // A list has no order, so only what is watched afterwards is judged.
        let (endpoints, slice, is_in_order) = match events.next().await {
            Some(Ok(watcher::Event::InitApply(slice))) => (endpoints(&slice), slice, false),
            Some(Ok(watcher::Event::Apply(slice))) => (endpoints(&slice), slice, true),
            Some(Ok(watcher::Event::Delete(slice))) => (BTreeSet::new(), slice, true),
            _ => continue,
        };
        match slice
            .labels()
            .get("kubernetes.io/service-name")
            .map(String::as_str)
        {
            Some(TRAFFIC_HELPER) => drop(traffic.insert(slice.name_any(), endpoints)),
            Some(CHECK_HELPER) => {
                let is_new_and_unserved = |endpoint: &String| {
                    !traffic
                        .values()
                        .chain(check.values())
                        .any(|known: &BTreeSet<_>| known.contains(endpoint))
                };
                if is_in_order
                    && let Some(endpoint) = endpoints.iter().find(|one| is_new_and_unserved(one))
                {
                    return format!("{endpoint} entered {CHECK_HELPER} before {TRAFFIC_HELPER}");
                }
                check.insert(slice.name_any(), endpoints);
            }
            _ => {}
        }
    }
}

fn endpoints(slice: &EndpointSlice) -> BTreeSet<String> {
    let ports = || slice.ports.iter().flatten().filter_map(|port| port.port);
    let addresses = slice
        .endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.addresses);
    addresses
        .flat_map(|address| ports().map(move |port| format!("{address}:{port}")))
        .collect()
}
