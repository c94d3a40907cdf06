//! Alone in its process, so that the second World is sure to get the first one's control plane.

use rig::{CONTROLLER_USER, NodeSpec, ServiceSpec, World};
use serde_json::json;
use tokio::runtime::Builder;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const COLLECTIONS: [&str; 12] = [
    "/api/v1/nodes",
    "/api/v1/services",
    "/api/v1/pods",
    "/api/v1/events",
    "/api/v1/namespaces",
    "/api/v1/serviceaccounts",
    "/apis/discovery.k8s.io/v1/endpointslices",
    "/apis/coordination.k8s.io/v1/leases?labelSelector=!apiserver.kubernetes.io/identity",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "/apis/rbac.authorization.k8s.io/v1/roles",
    "/apis/rbac.authorization.k8s.io/v1/rolebindings",
];

const LITTER: &str = "
apiVersion: v1
kind: Pod
metadata: { name: pod, namespace: team, finalizers: [example.com/hold] }
spec: { nodeName: node, containers: [{ name: main, image: none }] }
---
apiVersion: v1
kind: Event
metadata: { name: event }
involvedObject: { kind: Node, name: node }
type: Warning
reason: Littered
message: by a test
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: hccmd, namespace: kube-system }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: slice }
addressType: IPv4
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: extra }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ kind: User, name: someone }]
";

#[test]
fn a_reused_control_plane_is_clean() {
    // A runtime each, as two tests would have.
    let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
    let (url, pristine) = runtime().block_on(async {
        let world = World::start("unused").await;
        let pristine = inventory(&world).await;
        litter(&world).await;
        (world.api_url(), pristine)
    });

    runtime().block_on(async {
        let world = World::start("unused").await;
        assert_eq!(world.api_url(), url);
        assert_eq!(inventory(&world).await, pristine);
        assert_eq!(world.kube_writes(), []);
        assert_eq!(
            world
                .kube_as(CONTROLLER_USER)
                .status_of("GET", "/api/v1/nodes", None)
                .await,
            200
        );
        world.kube.add_service(ServiceSpec::new("team/web")).await;
    });
}

async fn litter(world: &World) {
    let kube = &world.kube;
    let held = json!({ "metadata": { "finalizers": ["example.com/hold"] } });
    kube.add_node(NodeSpec::new("node")).await;
    kube.patch_node("node", held.clone()).await;
    kube.add_service(ServiceSpec::new("team/web")).await;
    kube.patch_service("team/web", held).await;
    kube.delete_service("team/web").await;
    kube.apply_yaml(LITTER).await;
    assert_eq!(kube.events("node").await[0].reason, "Littered");

    let leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
    world
        .kube_as(CONTROLLER_USER)
        .create(leases, json!({ "metadata": { "name": "hccmd-ledger" } }))
        .await;
    kube.patch(
        &format!("{RBAC}/clusterroles/hccmd"),
        json!({ "rules": [] }),
    )
    .await;
    kube.delete(&format!("{RBAC}/namespaces/kube-system/rolebindings/hccmd"))
        .await;
}

async fn inventory(world: &World) -> Vec<String> {
    let mut inventory = Vec::new();
    for collection in COLLECTIONS {
        let objects = world.kube.list(collection).await;
        inventory.extend(
            objects
                .iter()
                .map(|object| format!("{collection} {}", object["metadata"]["name"])),
        );
    }
    inventory
}
