//! A whole cluster and project with damaged values, through the decoders and into the planners.

use std::sync::{Arc, LazyLock};

use fixtures::Scene;
use hccmd::{
    clients::hetzner::{Reply, Request, decode_page},
    config::{Settings, annotations::Annotations},
    controllers::{Memory, plan},
    model::{
        hetzner::{Item, LoadBalancerType, RobotServer},
        kubernetes::store::{List, Slim, Store, Update},
        ledger::Ledger,
    },
    plan::{Plan, Source, Step},
    text::value::ResourceName,
};
use serde::Deserialize;
use serde_json::Value as Json;

/// The sound world, and a pointer to each of its values.
static WORLD: LazyLock<(Json, Vec<String>)> = LazyLock::new(|| {
    let world = serde_json::from_str(include_str!("../world.json")).unwrap();
    let mut pointers = Vec::new();
    collect_pointers(&world, "", &mut pointers);
    (world, pointers)
});

fn collect_pointers(value: &Json, pointer: &str, all: &mut Vec<String>) {
    let fields = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, field)| (key.replace('/', "~1"), field));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item));
    for (step, inner) in fields.chain(items) {
        let pointer = format!("{pointer}/{step}");
        collect_pointers(inner, &pointer, all);
        all.push(pointer);
    }
}

/// On each line, two bytes choose a value of the world or an annotation, and the rest takes its
/// place.
pub fn plan_damaged(input: &[u8]) {
    let (sound, pointers) = &*WORLD;
    let mut world = sound.clone();
    for line in input.split(|&byte| byte == b'\n') {
        let Some((&index, text)) = line.split_first_chunk() else {
            continue;
        };
        let index =
            usize::from(u16::from_be_bytes(index)) % (pointers.len() + Annotations::TABLE.len());
        let text = String::from_utf8_lossy(text);
        if let Some(row) = Annotations::TABLE.get(index) {
            if let Some(Json::Object(annotations)) =
                world.pointer_mut("/services/0/metadata/annotations")
            {
                annotations.insert(row.about.key(), text.into());
            }
        } else if let Some(value) = world.pointer_mut(&pointers[index - Annotations::TABLE.len()]) {
            let parsed = if value.is_string() {
                None
            } else {
                serde_json::from_str(&text).ok()
            };
            *value = parsed.unwrap_or(text.into());
        }
    }
    for step in plan_of(&world).jobs.iter().flat_map(|job| &job.steps) {
        assert!(step.describe().is_none_or(|words| !words.is_empty()));
        if let Step::Hetzner(write) = step {
            let path = Request::of(write).path;
            assert!(
                path.chars()
                    .all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c)),
                "{path}"
            );
        }
    }
}

fn plan_of(world: &Json) -> Plan {
    let configure = |settings: &mut Settings| {
        settings.network = Some(ResourceName("cluster".into()));
        settings.robot_enabled = true;
    };
    let mut snapshot = Scene::new(configure).snapshot;
    let now = snapshot.now;
    fill(&mut snapshot.objects.nodes, &world["nodes"], now);
    fill(&mut snapshot.objects.services, &world["services"], now);
    fill(&mut snapshot.objects.pods, &world["pods"], now);
    fill(&mut snapshot.objects.slices, &world["slices"], now);

    let reply = Reply {
        status: 200,
        headers: Default::default(),
        body: world["cloud"].to_string().into(),
    };
    let inventory = &mut snapshot.inventory;
    inventory.servers.replace(listed(&reply));
    inventory.networks.replace(listed(&reply));
    inventory.load_balancers.replace(listed(&reply));
    inventory.load_balancer_types.replace(listed(&reply));
    inventory.certificates.replace(listed(&reply));
    inventory
        .robot_servers
        .replace(Vec::deserialize(&world["robot"]).unwrap_or_default());
    snapshot.has_robot_login = true;
    snapshot.read_at.extend(
        [
            Source::all::<RobotServer>(),
            Source::all::<LoadBalancerType>(),
        ]
        .map(|source| (source, now)),
    );

    let entries = world["ledger"].as_object().into_iter().flatten();
    let ledger = Ledger::parse(
        &entries
            .map(|(key, value)| (key.clone(), value.to_string()))
            .collect(),
    );
    snapshot.advance(
        now,
        "2027-01-15T08:00:00Z".parse().unwrap(),
        Arc::new(ledger.unwrap_or_default()),
    );
    let mut memory = Memory::default();
    memory.update(&snapshot);
    // The first plan only asks for the pods.
    snapshot.pod_scope = plan(&snapshot, &memory).pod_scope.unwrap_or_default();
    plan(&snapshot, &memory)
}

fn fill<T: Slim>(store: &mut Store<T>, objects: &Json, now: std::time::Instant) {
    let decoded = objects
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|json| T::Wire::deserialize(json).ok());
    let mut list = List::begin();
    decoded.for_each(|wire| list.push(Update::of(wire)));
    store.replace(list, now);
}

fn listed<T: Item>(reply: &Reply) -> Vec<T> {
    decode_page(reply, 1)
        .map(|(items, _)| items)
        .unwrap_or_default()
}

#[test]
fn the_sound_world_reaches_every_planner() {
    let plan = plan_of(&WORLD.0);
    let changes: Vec<String> = plan
        .jobs
        .iter()
        .flat_map(|job| &job.steps)
        .filter_map(Step::describe)
        .collect();
    for words in [
        "provider ID hcloud://2",
        "hrobot://9",
        "route",
        "create lb11",
        "add target",
        "certificate",
        "helper",
        "gate",
    ] {
        assert!(
            changes.iter().any(|change| change.contains(words)),
            "{words}: {changes:#?} {:#?}",
            plan.warnings
        );
    }
}
