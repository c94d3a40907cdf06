//! The manual's examples and the monitoring files, held against the real program.

use std::{collections::BTreeSet, fs, path::Path};

use crate::support::*;

/// The fenced blocks of one language in the README and the manual, each with its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut found = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let content = fs::read_to_string(&page).unwrap();
        let fenced = content
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        found.extend(fenced.map(|block| (page.display().to_string(), block.to_owned())));
    }
    assert!(!found.is_empty(), "no {language} blocks");
    found
}

#[tokio::test]
async fn the_manuals_configurations_are_valid_and_its_commands_exist() {
    let cluster = Cluster::empty().await;
    for (page, toml) in blocks("toml") {
        let finished = cluster
            .hccmd()
            .config(&toml)
            .arg("config")
            .arg("check")
            .output()
            .await;
        assert_eq!(finished.code, Some(0), "{page}: {finished:?}");
    }
    for (page, script) in blocks("sh") {
        for command in script.lines().filter_map(|line| {
            line.split_once("hccmd ")
                .filter(|(before, _)| before.is_empty())
                .map(|split| split.1)
        }) {
            let words = command
                .split_whitespace()
                .take_while(|word| !["#", "|", ">", "&&"].contains(word));
            let parsed = hccmd::cli::command(&hccmd::config::flags::Flags::arguments())
                .try_get_matches_from(["hccmd"].into_iter().chain(words));
            assert!(parsed.is_ok(), "{page}: hccmd {command}: {parsed:?}");
        }
    }
}

#[tokio::test]
async fn the_manuals_services_are_served_without_a_warning() {
    let (cluster, [_]) = Cluster::with_nodes().await;
    cluster.hetzner.add_certificate("shop");
    cluster
        .hetzner
        .add_primary_ip("store-v4", "fsn1", "192.0.2.7");
    let _daemon = cluster.routed().config(NO_AGENTS).spawn();
    let manifests = blocks("yaml")
        .into_iter()
        .filter(|(_, yaml)| yaml.starts_with("apiVersion: v1\nkind: Service"));
    let services: Vec<Value> = manifests
        .flat_map(|(_, yaml)| serde_saphyr::from_multiple::<Value>(&yaml).unwrap())
        .collect();
    assert!(services.len() >= 3);
    for service in services {
        let name = text(&service["metadata"]["name"]);
        let annotations = service["metadata"]["annotations"].as_object().unwrap();
        let spec = annotations
            .iter()
            .fold(ServiceSpec::new(&name), |spec, (key, value)| {
                spec.annotation(key, value.as_str().unwrap())
            });
        cluster
            .kube
            .add_service(spec.spec(service["spec"].clone()))
            .await;
        eventually(&name, async || !cluster.ingress(&name).await.is_empty()).await;
    }
    cluster.set_pods("game", &["n1"], &[]).await;
    cluster.held("game").await;
    cluster.quiet().await;
    let plan = cluster
        .routed()
        .config(NO_AGENTS)
        .arg("plan")
        .output()
        .await;
    assert_eq!(plan.stdout, "Nothing to change.\n");
}

#[tokio::test]
async fn alerts_and_panels_use_only_metrics_and_labels_that_are_exported() {
    let (cluster, [server]) = Cluster::on_loopback().await;
    cluster
        .hetzner
        .configure(|options| options.loopback_addresses = true);
    cluster.hetzner.add_floating_ip("api", "ipv4", "fsn1");
    let daemon = cluster
        .agentless()
        .env(
            "HCLOUD_METADATA_ENDPOINT",
            cluster.hetzner.metadata_url_of(server),
        )
        .env("HCCMD_API_ENDPOINT_FLOATING_IP", "api")
        .env("HCCMD_API_ENDPOINT_PORT", cluster.api_port().to_string())
        .spawn();
    cluster.serve(web().port(80).udp_port(53)).await;
    cluster.hold(floating("game").udp_port(53)).await;
    cluster.quiet().await;
    let exported = eventually("the endpoint is looked after", async || {
        let metrics = daemon.http_get("/metrics").await.1;
        metrics
            .contains("hccmd_api_endpoint_holder{")
            .then_some(metrics)
    })
    .await;
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(Into::into)
            .collect()
    };

    let alerts: Value =
        serde_saphyr::from_str(include_str!("../../packaging/monitoring/alerts.yaml")).unwrap();
    let dashboard: Value =
        serde_json::from_str(include_str!("../../packaging/monitoring/dashboard.json")).unwrap();
    let queries = list(&dashboard["panels"])
        .iter()
        .flat_map(|panel| list(&panel["targets"]));
    let expressions: Vec<String> = list(&alerts["groups"][0]["rules"])
        .iter()
        .chain(queries)
        .map(|rule| text(&rule["expr"]))
        .collect();
    assert!(expressions.len() > 10);
    let promql = words(
        "sum by rate increase max min absent or and histogram_quantile count __rate_interval",
    );
    for expression in expressions {
        let is_known = |word: &String| {
            !word.starts_with(|c: char| c.is_alphabetic())
                || promql.contains(word)
                || words(&exported).contains(word)
        };
        let outside_quotes: String = expression.split('"').step_by(2).collect();
        assert!(
            words(&outside_quotes).iter().all(is_known),
            "{expression}\n{exported}"
        );
    }
}

#[test]
fn the_two_admission_policies_differ_only_in_their_api_version() {
    let beta = include_str!("../../k3s-manifests/extras/readiness-gate-policy.yaml");
    let stable = include_str!("../../k3s-manifests/extras/readiness-gate-policy-v1.yaml");
    let mut expected: Vec<Value> = serde_saphyr::from_multiple(beta).unwrap();
    for object in &mut expected {
        object["apiVersion"] = json!("admissionregistration.k8s.io/v1");
    }
    assert_eq!(
        serde_saphyr::from_multiple::<Value>(stable).unwrap(),
        expected
    );
}
