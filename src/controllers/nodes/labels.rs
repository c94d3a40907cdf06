//! The labels that a Node gets from its server.

use std::borrow::Cow;

use crate::{
    Labels,
    config::Settings,
    controllers::fleet::{Identity, Machine},
    model::kubernetes::node::{COPIED_LABELS, NodeEdit},
    text::value::is_label_value,
};

const INSTANCE_TYPE: [&str; 2] = [
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
];
const REGION: [&str; 2] = [
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/region",
];
const ZONE: [&str; 2] = [
    "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/zone",
];
const PROVIDED_BY: &str = "instance.hetzner.cloud/provided-by";

/// The API no longer names datacenters, but existing volumes are bound to these zones.
const DATACENTERS: [&str; 6] = [
    "nbg1-dc3",
    "hel1-dc2",
    "fsn1-dc14",
    "ash-dc1",
    "hil-dc1",
    "sin-dc1",
];

fn location_of(datacenter: &str) -> &str {
    datacenter.split('-').next().unwrap_or(datacenter)
}

pub fn edit(settings: &Settings, machine: &Machine<'_>, edit: &mut NodeEdit) {
    let node = machine.node;
    let no_labels = Labels::new();
    let (kind, region, zone, provider, server_labels) = match machine.identity {
        Identity::Cloud(server) => {
            let location = server.location.name.as_str();
            let zone = DATACENTERS
                .into_iter()
                .find(|name| location_of(name) == location)
                .unwrap_or(location);
            let zone = if settings.zone_label { zone } else { "" };
            (
                server.kind.clone(),
                location.to_owned(),
                zone.to_owned(),
                "cloud",
                &server.labels,
            )
        }
        Identity::Robot(_, Some(server)) => {
            let zone = server.datacenter.to_lowercase();
            (
                product_label(&server.product),
                location_of(&zone).to_owned(),
                zone,
                "robot",
                &no_labels,
            )
        }
        _ => return,
    };

    let mut set = |key: Cow<'static, str>, value: &str, overwrite: bool| {
        let current = node.labels.get(key.as_ref());
        if is_label_value(value) && current.is_none_or(|current| overwrite && current != value) {
            edit.labels.push((key, Some(value.into())));
        }
    };
    // Volumes and affinities depend on a working Node's topology, so that is only ever filled in.
    let is_new = node.is_uninitialised();
    for (keys, value, overwrite) in [
        (INSTANCE_TYPE, &kind, true),
        (REGION, &region, is_new),
        (ZONE, &zone, is_new),
    ] {
        if value.is_empty() {
            continue;
        }
        for key in keys {
            set(key.into(), value, overwrite);
        }
    }
    set(PROVIDED_BY.into(), provider, false);

    let is_reserved = |key: &str| {
        key == PROVIDED_BY || [INSTANCE_TYPE, REGION, ZONE].as_flattened().contains(&key)
    };
    let is_listed = |key: &str| {
        let matches = |pattern: &String| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == key, |prefix| key.starts_with(prefix))
        };
        settings.copy_labels.iter().any(matches) && !is_reserved(key) && !key.starts_with("hccmd/")
    };
    let mut copied = Vec::new();
    for (key, value) in server_labels.iter().filter(|(key, _)| is_listed(key)) {
        set(key.clone().into(), value, true);
        copied.push(key.as_str());
    }
    let recorded = node
        .annotations
        .get(COPIED_LABELS)
        .map_or("", String::as_str);
    for key in recorded
        .split(',')
        .filter(|key| !copied.contains(key) && node.labels.contains_key(*key))
    {
        edit.labels.push((key.to_owned().into(), None));
    }
    if recorded != copied.join(",") {
        edit.annotations.insert(
            COPIED_LABELS,
            Some(copied.join(",")).filter(|keys| !keys.is_empty()),
        );
    }
}

fn product_label(product: &str) -> String {
    let allowed = product
        .replace(' ', "-")
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c))
        .take(63)
        .collect::<String>();
    allowed
        .trim_matches(|c: char| !c.is_ascii_alphanumeric())
        .to_owned()
}
