//! `hccmd explain`: why one Node or Service is as it is.

mod explanation;

use std::str::FromStr;

use self::explanation::{Balancer, Change, Explanation, Facts, Targeting};
use super::{
    Error, Survey,
    addresses::{self, FloatingRow},
    status::{BalancerName, server_of},
    survey::{View, target_of},
    troubles::Troubles,
};
use crate::{
    config::{
        Origins,
        annotations::{Annotations, Scope},
    },
    controllers::{
        fleet::{Identity, Machine},
        floating_ips::{Group, unfitness},
        routes::pod_range,
        services::{
            eligibility::{exclusion, start_exclusion, zone_exclusion},
            request::Request,
        },
    },
    model::kubernetes::ObjectRef,
    plan::{Snapshot, Step},
    text::{join, nearest},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Node(String),
    /// `namespace/name`.
    Service(String),
}

impl FromStr for Subject {
    type Err = &'static str;

    /// Takes the spellings that kubectl does.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text
            .trim()
            .to_lowercase()
            .split('/')
            .collect::<Vec<&str>>()
            .as_slice()
        {
            ["node" | "nodes" | "no", name] => Ok(Self::Node((*name).into())),
            ["service" | "services" | "svc", namespace, name] => {
                Ok(Self::Service(format!("{namespace}/{name}")))
            }
            ["service" | "services" | "svc", name] => Ok(Self::Service(format!("default/{name}"))),
            _ => Err("write node/NAME or service/NAMESPACE/NAME"),
        }
    }
}

pub async fn explain(
    survey: &Survey,
    subject: &Subject,
    origins: &Origins,
) -> Result<Explanation, Error> {
    let view = survey.view()?;
    // Whoever may not read the Lease still gets the rest.
    let leader = survey.leader().await.unwrap_or_default();
    let troubles = Troubles::gather(survey, leader.as_ref());
    let about = |object: &ObjectRef, facts, settings: Vec<[String; 3]>, targets| Explanation {
        object: object.to_string(),
        facts,
        settings: settings.into_iter().map(Into::into).collect(),
        targets,
        warnings: troubles.of(object).cloned().collect(),
        changes: changes(survey, object, &troubles),
    };
    let groups = addresses::groups(survey, &view);
    Ok(match subject {
        Subject::Node(name) => {
            let machine = find_node(&view, name)?;
            let requests = view.requests.iter();
            let targets = requests.map(|request| targeting(survey, &view, request, machine));
            let held = view
                .floating
                .iter()
                .flat_map(|request| holding(survey, &groups, request, machine));
            about(
                &machine.node.reference,
                node(survey, machine),
                node_settings(survey, origins),
                targets.chain(held).collect(),
            )
        }
        Subject::Service(key) => {
            let request = find_service(&view, key)?;
            let load_balancer = load_balancer(&survey.snapshot, request);
            let own = groups.iter().filter(|group| group.has(request.uid()));
            let floating_ips = own.map(|group| FloatingRow::of(&view, group)).collect();
            let mut targets = Vec::new();
            for machine in &view.fleet.machines {
                if request.service.floating.is_some() {
                    targets.extend(holding(survey, &groups, request, machine));
                } else {
                    targets.push(targeting(survey, &view, request, machine));
                }
            }
            about(
                request.reference(),
                Facts::Service {
                    load_balancer,
                    floating_ips,
                },
                annotations(&survey.snapshot, &view, request, origins),
                targets,
            )
        }
    })
}

fn find_node<'v, 'a>(view: &'v View<'a>, name: &str) -> Result<&'v Machine<'a>, Error> {
    let machines = &view.fleet.machines;
    let found = machines.iter().find(|machine| machine.node.name() == name);
    let names = machines
        .iter()
        .map(|machine| machine.node.name().to_owned());
    found.ok_or_else(|| Error::UnknownNode {
        name: name.into(),
        nearest: nearest(name, names),
    })
}

fn find_service<'v, 'a>(view: &'v View<'a>, key: &str) -> Result<&'v Request<'a>, Error> {
    let requests = view.requests.iter().chain(&view.floating);
    let found = requests
        .clone()
        .find(|request| request.reference().key() == key);
    let keys = requests.map(|request| request.reference().key());
    found.ok_or_else(|| Error::UnknownService {
        key: key.into(),
        nearest: nearest(key, keys),
    })
}

fn changes(survey: &Survey, object: &ObjectRef, troubles: &Troubles) -> Vec<Change> {
    let mut changes = Vec::new();
    for job in survey.plan.jobs.iter().filter(|job| job.concerns(object)) {
        let held_up = troubles.hold_up(job);
        let described = job.steps.iter().filter_map(Step::describe);
        changes.extend(described.map(|change| Change { change, held_up }));
    }
    changes
}

fn node(survey: &Survey, machine: &Machine<'_>) -> Facts {
    let node = machine.node;
    let settings = &survey.snapshot.settings;
    let matched = match (machine.identity, machine.inferred, &node.provider_id) {
        (Identity::Foreign | Identity::Unmatched | Identity::Pending(_), ..) => "",
        (_, true, _) => ", matched by name and address; hccmd never deletes this Node",
        (_, false, Some(_)) => ", by provider ID",
        (_, false, None) => ", by name or address",
    };
    let mut routes = survey
        .snapshot
        .inventory
        .networks
        .iter()
        .flat_map(|network| &network.routes);
    let route = match pod_range(node) {
        _ if !settings.keeps_routes() => "routes are off".into(),
        None => "the Node has no IPv4 pod range".into(),
        Some(range) => routes
            .find(|route| route.destination == range)
            .map_or_else(|| format!("none for {range}"), ToString::to_string),
    };
    let addresses = node.addresses.iter();
    Facts::Node {
        server: format!("{}{matched}", server_of(machine.identity)),
        addresses: addresses
            .map(|one| format!("{} {}", one.type_, one.address))
            .collect(),
        route,
    }
}

fn node_settings(survey: &Survey, origins: &Origins) -> Vec<[String; 3]> {
    let applies = |row: &[String; 3]| {
        ["nodes.", "routes.", "hetzner.network"]
            .iter()
            .any(|prefix| row[0].starts_with(prefix))
    };
    let rows = origins.rows(&survey.snapshot.settings);
    rows.filter(applies).collect()
}

fn load_balancer(snapshot: &Snapshot, request: &Request<'_>) -> Option<Balancer> {
    let balancer = request.balancer(snapshot)?;
    let record = snapshot.ledger.load_balancers.get(&balancer.id);
    let members = record.iter().flat_map(|record| record.members.values());
    let listeners = balancer.listeners.values();
    Some(Balancer {
        name: BalancerName::of(balancer),
        origin: record.map(|record| format!("{:?}", record.origin).to_lowercase()),
        used_by: members.map(|member| member.service.clone()).collect(),
        listeners: listeners.map(ToString::to_string).collect(),
    })
}

/// Each annotation's name, value and source.
fn annotations(
    snapshot: &Snapshot,
    view: &View<'_>,
    request: &Request<'_>,
    origins: &Origins,
) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for row in Annotations::TABLE {
        let name = row.about.name;
        let giver = if row.about.scope == Scope::LoadBalancer {
            request.decider(snapshot, &view.requests, name)
        } else {
            request
        };
        let value = (row.show)(&giver.annotations);
        let source = if request.is_invalid_in(name) {
            Some("an invalid annotation".into())
        } else if giver.uid() != request.uid() {
            Some(format!("the annotation of {}", giver.reference()))
        } else if request.gives(name) {
            Some("annotation".into())
        } else {
            row.about.setting_key().and_then(|key| origins.of(&key))
        };
        if source.is_some() || !value.is_empty() {
            let source = source.unwrap_or_else(|| "default".into());
            rows.push([name.into(), value, source]);
        }
        for (port, own) in &request.ports {
            let value = (row.show)(&own.annotations);
            if value != (row.show)(&request.annotations) {
                rows.push([format!("{name} on port {port}"), value, "annotation".into()]);
            }
        }
    }
    rows
}

fn targeting(
    survey: &Survey,
    view: &View<'_>,
    request: &Request<'_>,
    machine: &Machine<'_>,
) -> Targeting {
    let verdict = |is_target: bool, detail: String| Targeting {
        node: machine.node.name().into(),
        service: request.reference().key(),
        is_target,
        detail,
    };
    let balancer = request.balancer(&survey.snapshot);
    if let Some((target, states)) = balancer.and_then(|balancer| target_of(balancer, machine)) {
        let own = states
            .iter()
            .filter(|state| request.ports.contains_key(&state.listen_port));
        return verdict(true, format!("as {target}: {}", join(own)));
    }
    let filter = &request
        .decider(&survey.snapshot, &view.requests, "node-selector")
        .annotations;
    let zone = balancer.and_then(|balancer| balancer.location.zone());
    let excluded = exclusion(machine.node, filter)
        .or_else(|| zone_exclusion(machine.identity, zone))
        .or_else(|| start_exclusion(&survey.snapshot, machine, balancer));
    let reason = excluded.unwrap_or_else(|| match machine.identity {
        Identity::Cloud(_) | Identity::Robot(..) if balancer.is_none() => {
            "there is no load balancer".into()
        }
        Identity::Cloud(_) | Identity::Robot(..) => {
            "eligible, but not added; the Service's warnings or due changes say why".into()
        }
        other => format!("its server is {}", server_of(other)),
    });
    verdict(false, reason)
}

/// One line for each of the Service's Floating IPs.
fn holding(
    survey: &Survey,
    groups: &[Group<'_>],
    request: &Request<'_>,
    machine: &Machine<'_>,
) -> Vec<Targeting> {
    let mut lines = Vec::new();
    for group in groups {
        let Some(address) = group.address_of(request) else {
            continue;
        };
        let is_target =
            matches!(machine.identity, Identity::Cloud(own) if Some(own.id) == group.ip.server);
        let unfit = unfitness(&survey.snapshot, machine, group.ip, (request, address));
        let detail = match (is_target, unfit) {
            (true, None) => format!("it has {address}"),
            (true, Some(cause)) => format!("it has {address}, and is {cause}"),
            (false, None) => format!("it stands by for {address}"),
            (false, Some(cause)) => format!("for {address}, it is {cause}"),
        };
        lines.push(Targeting {
            node: machine.node.name().into(),
            service: request.reference().key(),
            is_target,
            detail,
        });
    }
    lines
}
