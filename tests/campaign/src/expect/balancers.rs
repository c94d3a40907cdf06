//! Load balancers, and what their Services show.

use serde_json::Value;

use crate::{
    Violation,
    history::{Home, SERVICES, Wish},
    model::{Model, Service, node_name},
    play::ensure,
    scenery::{SHARED, TERRAFORM, TERRAFORM_PORT},
    view::{SERVICE_UID, View, has_finalizer, id_of, ingress, list, server_targets, text},
};

/// A load balancer and the Services that it serves.
struct Group<'a> {
    model: &'a Model,
    view: &'a View,
    balancer: &'a Value,
    users: Vec<(usize, &'a Service)>,
}

pub fn check(model: &Model, view: &View, certificates: &[Value]) -> Result<(), Violation> {
    let serves = |balancer: &Value, slot: usize, service: &Service| match model.homes[slot] {
        Home::Own => balancer["labels"][SERVICE_UID] == service.uid,
        Home::Shared => balancer["name"] == SHARED && !is_reserved(model, balancer),
        Home::Terraform => balancer["name"] == TERRAFORM,
        Home::OtherCluster | Home::OtherClass => false,
    };
    for (slot, key) in SERVICES.into_iter().enumerate() {
        let Some(object) = view.service(key) else { continue };
        let Some((_, service)) = model.balanced().find(|(other, _)| *other == slot) else {
            ensure!(!has_finalizer(object), "Service not released", "{key}");
            continue;
        };
        let count = view.balancers.iter().filter(|balancer| serves(balancer, slot, service)).count();
        let is_refused = match model.homes[slot] {
            Home::Own | Home::Terraform => false,
            Home::Shared => view.balancer_named(SHARED).is_some_and(|shared| is_reserved(model, shared)),
            Home::OtherCluster | Home::OtherClass => true,
        };
        ensure!(count <= 1, "load balancer duplicated", "{key} has {count}");
        ensure!(count == 1 || is_refused || service.wish.invalid, "load balancer missing", "{key}");
        ensure!(!is_refused || service.wish.invalid || ingress(object).is_empty(), "wrong address", "{key}");
    }
    for balancer in view.balancers.iter().filter(|one| one["id"] != model.scenery.other_clusters["id"]) {
        let users = model.balanced().filter(|(slot, service)| serves(balancer, *slot, service)).collect();
        let group = Group { model, view, balancer, users };
        group.has_a_reason_to_exist()?;
        group.has_its_listeners(certificates)?;
        group.has_its_targets()?;
        group.is_published()?;
    }
    Ok(())
}

/// What is kept for one namespace is open to others only through a Service of that namespace.
fn is_reserved(model: &Model, balancer: &Value) -> bool {
    let Some(namespace) = balancer["labels"]["hccmd/namespace"].as_str() else { return false };
    !model.balanced().any(|(slot, service)| {
        model.homes[slot] == Home::Shared && !service.wish.invalid && SERVICES[slot].starts_with(namespace)
    })
}

impl<'a> Group<'a> {
    fn name(&self) -> &str {
        text(&self.balancer["name"])
    }

    fn is_adopted(&self) -> bool {
        self.name() == TERRAFORM
    }

    fn valid(&self) -> impl Iterator<Item = &'a Service> + Clone {
        self.users.iter().map(|(_, service)| *service).filter(|service| !service.wish.invalid)
    }

    fn has_a_reason_to_exist(&self) -> Result<(), Violation> {
        let is_kept = self.model.keepable.iter().any(|(name, _)| name == self.name());
        let has_reason = !self.users.is_empty() || self.is_adopted() || is_kept;
        ensure!(has_reason, "load balancer leaked", "{} {}", self.name(), self.balancer["labels"]);
        Ok(())
    }

    /// Terraform's, or frozen with a Service that has an invalid annotation.
    fn is_fixed(&self, listener: &Value) -> bool {
        let frozen = self.users.iter().filter(|(_, service)| service.wish.invalid);
        let mut node_ports = frozen.flat_map(|(_, service)| service.node_ports.values());
        listener["destination_port"] == TERRAFORM_PORT
            || node_ports.any(|&port| listener["destination_port"] == port)
    }

    fn has_its_listeners(&self, certificates: &[Value]) -> Result<(), Violation> {
        let (name, listeners) = (self.name(), list(&self.balancer["services"]));
        for port in self.valid().flat_map(|service| &service.wish.ports) {
            ensure!(
                listeners.iter().any(|one| one["listen_port"] == *port),
                "listener missing",
                "{port} of {name}"
            );
        }
        for listener in listeners.iter().filter(|listener| !self.is_fixed(listener)) {
            let port = listener["listen_port"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(0);
            let rivals = self.valid().filter(|service| service.wish.ports.contains(&port));
            let owner =
                oldest(rivals).find(|service| listener["destination_port"] == service.node_ports[&port]);
            let Some(owner) = owner else {
                return Err(Violation::new("stray listener", format!("{listener} of {name}")));
            };
            let used = list(&listener["http"]["certificates"]);
            let domains: Vec<&str> = (certificates.iter().filter(|one| used.contains(&one["id"])))
                .map(|one| text(&one["domain_names"][0]))
                .collect();
            let wanted = owner.wish.domain.filter(|_| port == 443);
            let protocol = if wanted.is_some() { "https" } else { "tcp" };
            let is_right = listener["protocol"] == protocol && domains == wanted.as_slice();
            ensure!(is_right, "wrong listener", "{listener} of {name}, for {domains:?}");
        }
        Ok(())
    }

    fn has_its_targets(&self) -> Result<(), Violation> {
        let mut targets = server_targets(self.balancer);
        targets.retain(|&(id, _)| !self.is_adopted() || id != self.model.scenery.database);
        let is_right = if self.users.is_empty() {
            // A kept one forwards nothing, so its targets do no harm.
            !self.is_adopted() || targets.is_empty()
        } else if self.valid().count() < self.users.len() {
            let eligible = self.targets_for(false, false);
            targets.iter().all(|(id, _)| eligible.iter().any(|(other, _)| id == other))
        } else {
            let any = |wishes: fn(&Wish) -> bool| self.valid().any(|service| wishes(&service.wish));
            targets == self.targets_for(any(|wish| wish.private), any(|wish| wish.pool_only))
        };
        ensure!(is_right, "wrong targets", "{targets:?} of {}", self.name());
        Ok(())
    }

    fn targets_for(&self, private: bool, pool_only: bool) -> Vec<(u64, bool)> {
        // Terraform's label selector covers the control plane.
        let machines = self.model.machines.iter().enumerate().skip(usize::from(self.is_adopted()));
        let mut targets: Vec<(u64, bool)> = machines
            .filter_map(|(slot, machine)| {
                machine.node.as_ref().filter(|node| !node.is_excluded && (node.in_pool || !pool_only))?;
                let server = machine.server_of(self.view.node(&node_name(slot))?)?;
                Some((server.id, private || !server.has_ipv4))
            })
            .collect();
        targets.sort_unstable();
        targets
    }

    fn is_published(&self) -> Result<(), Violation> {
        for (slot, service) in self.users.iter().filter(|(_, service)| !service.wish.invalid) {
            let (key, object) = (SERVICES[*slot], self.view.service(SERVICES[*slot]).unwrap_or(&Value::Null));
            let forwards = |listener: &Value| {
                service.node_ports.values().any(|&port| listener["destination_port"] == port)
            };
            let is_right = if list(&self.balancer["services"]).iter().any(forwards) {
                has_finalizer(object)
                    && self.view.published_by(object).map(id_of) == Some(id_of(self.balancer))
            } else {
                ingress(object).is_empty()
            };
            ensure!(is_right, "wrong address", "{key} shows {:?}", ingress(object));
        }
        Ok(())
    }
}

/// Several, if they were created in the same second.
fn oldest<'a>(services: impl Iterator<Item = &'a Service> + Clone) -> impl Iterator<Item = &'a Service> {
    let first = services.clone().map(|service| &service.created).min();
    services.filter(move |service| Some(&service.created) == first)
}
