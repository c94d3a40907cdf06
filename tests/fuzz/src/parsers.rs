//! One parser at a time. None may panic, and what one accepts must read the same once shown or
//! stored.

use std::{fmt::Debug, fs, sync::LazyLock};

use fixtures::labels;
use hccmd::{
    Labels,
    clients::hetzner::{self, Reply, decode_page},
    config::{Settings, Sources, annotations::Annotations, flags::Flags, table::Entry},
    inspect::explain::Subject,
    install::k3s,
    model::{
        ProviderId,
        hetzner::{
            Certificate, Firewall, LoadBalancer, LoadBalancerType, Network, RobotServer, Server,
        },
        ledger::{Ledger, Mark},
    },
};
use serde_json::Value as Json;
use tempfile::NamedTempFile;

/// Splits off the first line.
fn head_and_rest(input: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(input);
    let (head, rest) = text.split_once('\n').unwrap_or((&text, ""));
    (head.into(), rest.into())
}

pub fn config(input: &[u8]) {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    fs::write(FILE.path(), input).unwrap();
    // These beat the file's `_file` keys, so that no path from the input is opened.
    let secrets = labels([
        ("HCLOUD_TOKEN", "token"),
        ("ROBOT_USER", "user"),
        ("ROBOT_PASSWORD", "password"),
    ]);
    let flags = Flags {
        config: Some(FILE.path().into()),
        ..Flags::default()
    };
    match (Sources {
        flags,
        variables: secrets,
    })
    .load()
    {
        Ok(config) => {
            assert!(config.origins.rows(&config.settings).count() >= Settings::TABLE.len())
        }
        Err(error) => assert!(
            error.to_string().contains(FILE.path().to_str().unwrap()),
            "{error}"
        ),
    }
}

fn reads_back<T: Default + PartialEq + Debug, About>(row: &Entry<T, About>, text: &str) {
    let mut read = T::default();
    let mut again = T::default();
    if (row.set)(&mut read, text).is_ok() {
        assert_eq!(
            (row.set)(&mut again, &(row.show)(&read)),
            Ok(()),
            "{text:?}"
        );
    }
    assert_eq!(again, read, "{text:?}");
}

/// The first byte chooses the setting. Secrets are left out, because they are never shown.
pub fn setting(input: &[u8]) {
    let Some((&index, text)) = input.split_first() else {
        return;
    };
    let row = &Settings::TABLE[usize::from(index) % Settings::TABLE.len()];
    if !["hetzner.token", "robot.user", "robot.password"].contains(&row.about.key) {
        reads_back(row, &String::from_utf8_lossy(text));
    }
}

/// The first byte chooses the annotation.
pub fn annotation(input: &[u8]) {
    let Some((&index, text)) = input.split_first() else {
        return;
    };
    reads_back(
        &Annotations::TABLE[usize::from(index) % Annotations::TABLE.len()],
        &String::from_utf8_lossy(text),
    );
}

pub fn selector(input: &[u8]) {
    let row = Annotations::TABLE
        .iter()
        .find(|row| row.about.name == "node-selector")
        .unwrap();
    reads_back(row, &String::from_utf8_lossy(input));
}

/// A provider ID, or the argument of `explain`.
pub fn name(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Some(id) = ProviderId::parse(&text) {
        assert_eq!(ProviderId::parse(&id.to_string()), Some(id));
    }
    if let Ok(Subject::Service(key)) = text.parse() {
        assert_eq!(key.matches('/').count(), 1);
    }
}

/// One annotation of the Lease: its key, then its value.
pub fn ledger(input: &[u8]) {
    let Ok(mut ledger) = Ledger::parse(&[head_and_rest(input)].into()) else {
        return;
    };
    ledger.routes.retain(|_, claims| !claims.is_empty());
    let Ledger {
        load_balancers,
        orders,
        kept,
        routes,
        deletions,
        token_digest,
        servers,
        ..
    } = ledger.clone();
    let marks = (load_balancers
        .into_iter()
        .map(|(id, record)| Mark::LoadBalancer(id, Some(record))))
    .chain(
        orders
            .into_iter()
            .map(|(uid, service)| Mark::Order(uid, Some(service))),
    )
    .chain(
        kept.into_iter()
            .map(|(id, service)| Mark::Kept(id, Some(service))),
    )
    .chain(
        routes
            .into_iter()
            .map(|(id, claims)| Mark::Routes(id, claims)),
    )
    .chain([
        Mark::Deletions(deletions),
        Mark::Project {
            token_digest,
            servers,
        },
    ]);
    let mut written = Labels::new();
    marks.for_each(|mark| mark.apply(&mut written));
    let again = Ledger::parse(&written).unwrap();
    assert_eq!(
        Ledger {
            sizes: ledger.sizes.clone(),
            ..again
        },
        ledger
    );
}

/// A reply of the Cloud API or of Robot: its status, then its body.
pub fn reply(input: &[u8]) {
    let (status, body) = head_and_rest(input);
    let status = status.parse().unwrap_or(200);
    match (Reply {
        status,
        headers: Default::default(),
        body: body.clone().into(),
    })
    .checked()
    {
        Ok(reply) => {
            drop(decode_page::<Certificate>(&reply, 1));
            drop(decode_page::<Firewall>(&reply, 1));
            drop(decode_page::<LoadBalancer>(&reply, 1));
            drop(decode_page::<LoadBalancerType>(&reply, 1));
            drop(decode_page::<Network>(&reply, 1));
            drop(reply.decode::<Vec<RobotServer>>());
            if let Ok((_, Some(ahead))) = decode_page::<Server>(&reply, 1) {
                assert!(*ahead.start() > 1 && *ahead.end() <= 1000);
            }
        }
        Err(error) => {
            let says_not_found = serde_json::from_str::<Json>(&body).is_ok() && status == 404;
            assert!(says_not_found || !error.proves_absence(), "{error}");
        }
    }
}

/// The availability zone, then the private networks.
pub fn metadata(input: &[u8]) {
    let (zone, networks) = head_and_rest(input);
    let location = hetzner::metadata::parse(&zone, &networks).location;
    assert!(location.is_none_or(|name| (1..=63).contains(&name.len())));
}

/// The text serves as k3s's configuration file, its unit and its environment file.
pub fn k3s(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut service = k3s::unit::Service::default();
    service.merge("k3s.service", &text);
    let mut variables = Labels::new();
    k3s::variables::merge_file(&mut variables, &text);
    assert!(variables.values().all(|value| !value.is_empty()));

    let mut flags = k3s::flags::Flags::of_command_line(&service.arguments_of_k3s());
    drop(flags.merge_yaml(&text));
    flags.fall_back_on(&variables);
    assert!(flags.data_dir().ok().is_none_or(|path| path.is_absolute()));
    if flags.stack().is_some_and(k3s::flags::Stack::is_dual) {
        assert!(flags.pod_range().is_ok());
    }
}
