//! What `explain` found, and how it is shown. The JSON form is a public interface.

use serde::Serialize;

use crate::{
    inspect::{addresses::FloatingRow, status::BalancerName, troubles::Trouble},
    text::{join, plain, table::render},
};

#[derive(Serialize)]
pub struct Explanation {
    pub(super) object: String,
    #[serde(flatten)]
    pub(super) facts: Facts,
    pub(super) settings: Vec<Setting>,
    /// For a Node each Service, and for a Service each Node.
    pub(super) targets: Vec<Targeting>,
    pub(super) warnings: Vec<Trouble>,
    pub(super) changes: Vec<Change>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Facts {
    Node {
        server: String,
        addresses: Vec<String>,
        route: String,
    },
    Service {
        load_balancer: Option<Balancer>,
        floating_ips: Vec<FloatingRow>,
    },
}

#[derive(Serialize)]
pub(super) struct Balancer {
    #[serde(flatten)]
    pub name: BalancerName,
    pub origin: Option<String>,
    pub used_by: Vec<String>,
    pub listeners: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Setting {
    name: String,
    value: String,
    from: String,
}

impl From<[String; 3]> for Setting {
    fn from([name, value, from]: [String; 3]) -> Self {
        Self { name, value, from }
    }
}

#[derive(Serialize)]
pub(super) struct Targeting {
    pub node: String,
    pub service: String,
    pub is_target: bool,
    /// How, or why not.
    pub detail: String,
}

#[derive(Serialize)]
pub(super) struct Change {
    pub change: String,
    /// The daemon has met trouble with it.
    pub held_up: bool,
}

impl Explanation {
    pub fn as_text(&self) -> String {
        let facts: String = self.facts().iter().map(|line| plain(line) + "\n").collect();
        let settings = self.settings.iter();
        let settings = settings.map(|one| [&one.name, &one.value, &one.from].map(String::clone));
        let sections = [
            format!("{}\n{facts}", self.object),
            render(["SETTING", "VALUE", "FROM"], settings),
            self.targets(),
            self.outlook(),
        ];
        sections.join("\n")
    }

    fn facts(&self) -> Vec<String> {
        match &self.facts {
            Facts::Node {
                server,
                addresses,
                route,
            } => vec![
                format!("Server     {server}"),
                format!("Addresses  {}", join(addresses)),
                format!("Route      {route}"),
            ],
            Facts::Service {
                load_balancer: Some(balancer),
                ..
            } => balancer.lines(),
            Facts::Service { floating_ips, .. } if !floating_ips.is_empty() => {
                floating_ips.iter().flat_map(FloatingRow::lines).collect()
            }
            Facts::Service { .. } => vec!["Load balancer  none".into()],
        }
    }

    fn targets(&self) -> String {
        let is_node = matches!(self.facts, Facts::Node { .. });
        let rows = self.targets.iter().map(|one| {
            let other = if is_node { &one.service } else { &one.node };
            let verdict = if one.is_target { "yes," } else { "no:" };
            [other.clone(), format!("{verdict} {}", one.detail)]
        });
        render([if is_node { "SERVICE" } else { "NODE" }, "TARGET"], rows)
    }

    fn outlook(&self) -> String {
        let mut text: String = self.warnings.iter().map(Trouble::as_text).collect();
        for Change { change, held_up } in &self.changes {
            let state = if *held_up { "Held up" } else { "Due" };
            text += &format!("{state}: {}\n", plain(change));
        }
        if text.is_empty() {
            text = "Nothing is due or being waited for.\n".into();
        }
        text
    }
}

impl Balancer {
    fn lines(&self) -> Vec<String> {
        let BalancerName {
            id,
            name,
            kind,
            location,
        } = &self.name;
        let head = format!("Load balancer  {name} ({id}), {kind} in {location}");
        let mut lines = vec![
            join([&head].into_iter().chain(&self.origin)),
            format!("Used by        {}", join(&self.used_by)),
        ];
        let listeners = self.listeners.iter();
        lines.extend(listeners.map(|one| format!("Listener       {one}")));
        lines
    }
}
