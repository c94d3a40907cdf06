//! `hccmd explain`: why one Node or Service is as it is.

use std::str::FromStr;

use super::{
    Error, Survey,
    status::server_of,
    survey::{View, target_of},
};
use crate::{
    config::{
        Origins,
        annotations::{Annotations, Scope},
    },
    controllers::{
        fleet::{Identity, Machine},
        routes::pod_range,
        services::{
            eligibility::{exclusion, start_exclusion, zone_exclusion},
            request::Request,
        },
    },
    model::kubernetes::ObjectRef,
    plan::{Claim, Snapshot, Step},
    text::{join, nearest, table::render},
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

pub fn explain(survey: &Survey, subject: &Subject, origins: &Origins) -> Result<String, Error> {
    let view = survey.view()?;
    let (object, sections) = match subject {
        Subject::Node(name) => {
            let machine = find_node(&view, name)?;
            let sections = node(survey, &view, machine, origins);
            (&machine.node.reference, sections)
        }
        Subject::Service(key) => {
            let request = find_service(&view, key)?;
            let sections = service(survey, &view, request, origins);
            (request.reference(), sections)
        }
    };
    let sections = sections.join("\n");
    Ok(format!("{object}\n{sections}\n{}", outlook(survey, object)))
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
    let requests = &view.requests;
    let found = requests
        .iter()
        .find(|request| request.reference().key() == key);
    let keys = requests.iter().map(|request| request.reference().key());
    found.ok_or_else(|| Error::UnknownService {
        key: key.into(),
        nearest: nearest(key, keys),
    })
}

fn outlook(survey: &Survey, object: &ObjectRef) -> String {
    let claim = Claim::Object(object.uid.clone());
    let jobs = survey
        .plan
        .jobs
        .iter()
        .filter(|job| job.claims.contains(&claim) || job.subject == object.to_string());
    let changes = jobs
        .flat_map(|job| &job.steps)
        .filter_map(Step::describe)
        .map(|change| format!("Due: {change}\n"));
    let lines: String = survey
        .warnings(object)
        .map(|notice| format!("{}: {}\n", notice.reason, notice.message))
        .chain(changes)
        .collect();
    if lines.is_empty() {
        "Nothing is due or being waited for.\n".into()
    } else {
        lines
    }
}

fn node(survey: &Survey, view: &View<'_>, machine: &Machine<'_>, origins: &Origins) -> Vec<String> {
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
    let addresses = join(
        node.addresses
            .iter()
            .map(|one| format!("{} {}", one.type_, one.address)),
    );
    let facts = format!(
        "Server     {}{matched}\nAddresses  {addresses}\nRoute      {route}\n",
        server_of(machine.identity)
    );
    let applies = |row: &[String; 3]| {
        ["nodes.", "routes.", "hetzner.network"]
            .iter()
            .any(|prefix| row[0].starts_with(prefix))
    };
    let services = view.requests.iter().map(|request| {
        [
            request.reference().key(),
            targeting(survey, view, request, machine),
        ]
    });
    vec![
        facts,
        render(
            ["SETTING", "VALUE", "FROM"],
            origins.rows(settings).filter(applies),
        ),
        render(["SERVICE", "TARGET"], services),
    ]
}

fn service(
    survey: &Survey,
    view: &View<'_>,
    request: &Request<'_>,
    origins: &Origins,
) -> Vec<String> {
    let nodes = view.fleet.machines.iter().map(|machine| {
        [
            machine.node.name().into(),
            targeting(survey, view, request, machine),
        ]
    });
    let annotations = annotations(&survey.snapshot, view, request, origins);
    vec![
        load_balancer(&survey.snapshot, request),
        render(["SETTING", "VALUE", "FROM"], annotations),
        render(["NODE", "TARGET"], nodes),
    ]
}

fn load_balancer(snapshot: &Snapshot, request: &Request<'_>) -> String {
    let Some(balancer) = request.balancer(snapshot) else {
        return "Load balancer  none\n".into();
    };
    let mut facts = format!(
        "Load balancer  {} ({}), {} in {}",
        balancer.name, balancer.id, balancer.kind.name, balancer.location.name
    );
    let mut users = String::new();
    if let Some(record) = snapshot.ledger.load_balancers.get(&balancer.id) {
        facts += &format!(", {:?}", record.origin).to_lowercase();
        users = join(record.members.values().map(|member| &member.service));
    }
    facts += &format!("\nUsed by        {users}\n");
    for listener in balancer.listeners.values() {
        facts += &format!("Listener       {listener}\n");
    }
    facts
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
) -> String {
    let balancer = request.balancer(&survey.snapshot);
    if let Some((target, states)) = balancer.and_then(|balancer| target_of(balancer, machine)) {
        let own = states
            .iter()
            .filter(|state| request.ports.contains_key(&state.listen_port));
        return format!("yes, as {target}: {}", join(own));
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
    format!("no: {reason}")
}
