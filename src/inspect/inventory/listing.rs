//! The inventory, and how it is shown. The JSON form is a public interface.

use serde::Serialize;

use crate::{
    inspect::status::RouteRow,
    model::hetzner::Price,
    text::{join, plain, table::render},
};

#[derive(Serialize)]
pub struct Inventory {
    /// Empty if Hetzner gave no prices.
    pub(super) currency: String,
    pub(super) clusters: Vec<Cluster>,
    /// What could not be found out.
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Cluster {
    /// `None` for what bears no cluster's name, and no known Service's UID.
    name: Option<String>,
    items: Vec<Item>,
    /// `None` unless the cluster is at hand.
    leftover_routes: Option<Vec<RouteRow>>,
    monthly_price: Price,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ItemKind {
    LoadBalancer,
    PrimaryIp,
    FloatingIp,
    Certificate,
    Firewall,
}

#[derive(Serialize)]
pub(super) struct Item {
    pub kind: ItemKind,
    pub id: i64,
    pub name: String,
    /// For a certificate, its domains.
    pub addresses: Vec<String>,
    pub kept_for: Option<String>,
    pub protected: bool,
    /// `None` unless its cluster is at hand.
    pub used_by: Option<Vec<String>>,
    pub monthly_price: Option<Price>,
}

impl Item {
    pub fn new(kind: ItemKind, id: i64, name: &str) -> Self {
        Self {
            kind,
            id,
            name: name.into(),
            addresses: Vec::new(),
            kept_for: None,
            protected: false,
            used_by: None,
            monthly_price: None,
        }
    }

    fn row(&self) -> [String; 6] {
        let mut state = Vec::new();
        let kind = match self.kind {
            ItemKind::LoadBalancer => "load balancer",
            ItemKind::Certificate => "certificate",
            ItemKind::Firewall => "firewall",
            ItemKind::FloatingIp => "Floating IP",
            ItemKind::PrimaryIp => {
                state.push("outlives its load balancer".into());
                "Primary IP"
            }
        };
        match self.used_by.as_deref() {
            Some([]) => state.push("UNUSED".into()),
            Some(services) => state.push(format!("used by {}", join(services))),
            None => {}
        }
        state.extend(self.kept_for.iter().map(|one| format!("kept for {one}")));
        if self.protected {
            state.push("protected".into());
        }
        [
            kind.into(),
            self.id.to_string(),
            self.name.clone(),
            join(&self.addresses),
            join(self.monthly_price.map(|price| format!("{:.2}", price.net))),
            join(state),
        ]
    }
}

impl Cluster {
    pub fn new(name: Option<String>, items: Vec<Item>, routes: Option<Vec<RouteRow>>) -> Self {
        let prices = || items.iter().filter_map(|item| item.monthly_price);
        // Hetzner's prices have four decimals, and a sum of floats more.
        let rounded = |sum: f64| (sum * 10_000.0).round().abs() / 10_000.0;
        Self {
            monthly_price: Price {
                net: rounded(prices().map(|price| price.net).sum()),
                gross: rounded(prices().map(|price| price.gross).sum()),
            },
            name,
            items,
            leftover_routes: routes,
        }
    }

    fn as_text(&self, currency: &str) -> String {
        let mut title = match &self.name {
            Some(name) => format!("Cluster {name}"),
            None => "No cluster's name (HCCM made or used these, or `hccmd endpoint`)".into(),
        };
        if !currency.is_empty() {
            let Price { net, gross } = self.monthly_price;
            title += &format!(": {net:.2} {currency} a month, {gross:.2} with VAT");
        }
        let mut text = plain(&title) + "\n";
        if !self.items.is_empty() {
            let header = ["KIND", "ID", "NAME", "ADDRESSES", "MONTHLY", "STATE"];
            text += &render(header, self.items.iter().map(Item::row));
        }
        for route in self.leftover_routes.iter().flatten() {
            text += &format!(
                "Leftover route {} via {}: no Node has that range\n",
                route.destination, route.gateway
            );
        }
        text
    }
}

impl Inventory {
    pub fn as_text(&self) -> String {
        let clusters = self.clusters.iter();
        let mut sections: Vec<String> = clusters.map(|one| one.as_text(&self.currency)).collect();
        if sections.is_empty() {
            sections.push("Nothing was found that hccmd or HCCM made.\n".into());
        }
        sections.extend(self.notes.iter().map(|note| plain(note) + "\n"));
        sections.join("\n")
    }
}
