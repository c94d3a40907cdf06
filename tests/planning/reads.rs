//! What is read in a large project, and what is kept of it.

use std::time::Duration;

use fixtures::{Scene, seeded};
use hccmd::{
    model::hetzner::{Filter, Kind, List, Server, ServerId},
    plan::{Part, Plan, Snapshot, Source},
};
use proptest::{collection, prelude::*};

const HOUR: Duration = Duration::from_secs(3600);

fn server(id: i64, kind: &str) -> Server {
    Server {
        id: ServerId(id),
        name: format!("n{id}"),
        kind: kind.into(),
        ..Server::default()
    }
}

fn large(nodes: u8, pages: u32) -> Scene {
    let mut scene = Scene::new(|_| {});
    for id in 1..=nodes {
        scene.add_server(id);
        scene.add_node(id, true);
    }
    scene.snapshot.inventory.servers.set_pages(pages);
    scene
}

fn next_plan(scene: &mut Scene) -> Plan {
    let mut plan = scene.plan();
    plan.merge_reads(&scene.snapshot);
    scene.snapshot.forget_reads(&plan);
    plan
}

/// Makes each read of servers as it falls due, and returns the requests that they take.
fn requests_in(scene: &mut Scene, duration: Duration) -> u32 {
    let end = scene.snapshot.now + duration;
    let mut requests = 0;
    loop {
        let plan = next_plan(scene);
        let reads = plan.reads.into_iter();
        let of_servers =
            reads.filter(|((source, _), _)| matches!(source, Source::Hetzner(Kind::Server, _)));
        let ((source, _), due) = of_servers.min_by_key(|(_, due)| *due).unwrap();
        if due > end {
            return requests;
        }
        let snapshot = &mut scene.snapshot;
        snapshot.now = snapshot.now.max(due);
        requests += match source {
            Source::Hetzner(_, Part::All) => snapshot.inventory.servers.pages(),
            _ => 1,
        };
        snapshot.note_read(source, snapshot.now);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn at_rest_servers_cost_no_more_than_a_few_pages_would(nodes in 1..=100u8, pages in 2..=60u32) {
        let mut scene = large(nodes, pages);
        let requests = requests_in(&mut scene, 2 * HOUR);
        // Five for each refresh period, and one an hour to count the pages.
        prop_assert!(requests <= 2 * (5 * 12 + 1) + pages, "{requests}");
        let lately = scene.snapshot.now - HOUR;
        for id in 1..=nodes {
            let source = Source::item::<Server>(ServerId(id.into()));
            prop_assert!(scene.snapshot.is_read_since(&source, lately));
        }
    }

    #[test]
    fn nodes_that_are_down_cost_at_most_a_third_of_the_budget(nodes in 1..=60u8, pages in 2..=60u32) {
        let mut scene = large(nodes, pages);
        for id in 1..=nodes {
            scene.add_node(id, false);
        }
        let requests = requests_in(&mut scene, HOUR / 4);
        prop_assert!(requests <= 1200 / 4 + 2 * pages, "{requests}");
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    /// Each read is a way of asking, and the second at which it began.
    #[test]
    fn the_latest_read_wins_in_whatever_order_the_replies_come(
        reads in collection::vec((0..3u8, 0..1000u64), 1..8),
    ) {
        let mut snapshot = Snapshot::new(Default::default(), false);
        let start = snapshot.now;
        for &(way, second) in &reads {
            let began = start + Duration::from_secs(second);
            let seen = server(1, &second.to_string());
            match way {
                0 => snapshot.take_all(List { items: vec![seen], pages: 2 }, began),
                1 => snapshot.take_filtered(&Filter::Name("n1".into()), vec![seen], began),
                _ => snapshot.take_item(ServerId(1), Some(seen), began),
            }
        }
        let latest = reads.iter().map(|(_, second)| second).max().unwrap();
        let known = snapshot.inventory.servers.get(ServerId(1)).unwrap();
        prop_assert_eq!(&known.kind, &latest.to_string());
    }
}

#[test]
fn a_search_that_misses_an_item_drops_it_and_proves_nothing() {
    let mut scene = large(2, 40);
    let now = scene.snapshot.now;
    let by_name = Filter::Name("n1".into());
    scene
        .snapshot
        .take_filtered::<Server>(&by_name, Vec::new(), now);

    let servers = &scene.snapshot.inventory.servers;
    assert!(servers.is_unknown(ServerId(1)) && servers.get(ServerId(2)).is_some());
    let proof = Source::one::<Server>(ServerId(1));
    assert!(
        scene
            .plan()
            .reads
            .keys()
            .any(|(source, _)| *source == proof)
    );
}

#[test]
fn what_a_list_brought_along_is_forgotten_and_our_own_is_not() {
    let mut scene = large(2, 40);
    scene.add_server(3);
    requests_in(&mut scene, HOUR);
    let known = scene.snapshot.inventory.servers.iter();
    assert_eq!(Vec::from_iter(known.map(|server| server.id.0)), [1, 2]);
}
