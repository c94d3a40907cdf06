//! Which Services a load balancer is there for.

use serde_json::Value;

use crate::{
    history::{Home, SERVICES},
    model::{Model, Service},
    scenery::SHARED,
    view::{SERVICE_UID, View, id_of, is_public, text},
};

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub slot: usize,
    pub service: &'a Service,
    pub object: &'a Value,
    pub standing: Standing,
}

/// All but the first keep the listeners that lead to them, and get no others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Served,
    Invalid,
    /// It asks to be private or restricted, and this load balancer is not.
    Closed,
    /// It asks for another load balancer now.
    Moving,
}

pub struct Group<'a> {
    pub model: &'a Model,
    pub view: &'a View,
    pub balancer: &'a Value,
    pub users: Vec<User<'a>>,
}

impl<'a> Group<'a> {
    pub fn of(model: &'a Model, view: &'a View, balancer: &'a Value) -> Self {
        let user = |(slot, service): (usize, &'a Service)| {
            let object = view.service(SERVICES[slot])?;
            let standing = if is_asked_for(model, balancer, slot, service) {
                match service.is_closed(is_public(balancer)) {
                    _ if service.wish.invalid => Standing::Invalid,
                    true => Standing::Closed,
                    false => Standing::Served,
                }
            } else if may_linger(model, view, balancer, slot, service) {
                Standing::Moving
            } else {
                return None;
            };
            Some(User {
                slot,
                service,
                object,
                standing,
            })
        };
        Self {
            model,
            view,
            balancer,
            users: model.balanced().filter_map(user).collect(),
        }
    }

    pub fn name(&self) -> &str {
        text(&self.balancer["name"])
    }

    pub fn is_adopted(&self) -> bool {
        self.model.scenery.owns(self.balancer)
    }

    pub fn served(&self) -> impl Iterator<Item = &User<'a>> + Clone {
        self.users
            .iter()
            .filter(|user| user.standing == Standing::Served)
    }

    pub fn frozen(&self) -> impl Iterator<Item = &User<'a>> + Clone {
        self.users
            .iter()
            .filter(|user| user.standing != Standing::Served)
    }

    pub fn leads_to(&self, user: &User<'_>) -> bool {
        self.view
            .ports_served(self.balancer, user.object)
            .next()
            .is_some()
    }
}

pub fn is_asked_for(model: &Model, balancer: &Value, slot: usize, service: &Service) -> bool {
    match model.homes[slot] {
        Home::Own => balancer["labels"][SERVICE_UID] == service.uid,
        Home::OtherCluster | Home::OtherClass => false,
        home => {
            balancer["name"].as_str() == service.asked_name(home).as_deref()
                && !is_reserved(model, balancer)
        }
    }
}

/// Either end of a move holds on until the other serves. The old end also waits out the grace.
fn may_linger(
    model: &Model,
    view: &View,
    balancer: &Value,
    slot: usize,
    service: &Service,
) -> bool {
    let Some(former) = service.moved_from else {
        return false;
    };
    let is_former = id_of(balancer) == former;
    let serves = |other: &Value| {
        let object = view.service(SERVICES[slot]).unwrap_or(&Value::Null);
        is_asked_for(model, other, slot, service)
            && view.ports_served(other, object).next().is_some()
    };
    let is_held =
        service.wish.invalid || service.is_closed(true) || !view.balancers.iter().any(serves);
    if is_former {
        is_held || !model.is_move_grace_over
    } else {
        is_held && balancer["name"] == service.new_name()
    }
}

/// What is kept for one namespace is open to others only through a Service of that namespace.
pub fn is_reserved(model: &Model, balancer: &Value) -> bool {
    let Some(namespace) = balancer["labels"]["hccmd/namespace"].as_str() else {
        return false;
    };
    let is_host = |(slot, service): (usize, &Service)| {
        let asks_for_it = service
            .asked_name(model.homes[slot])
            .is_some_and(|name| name == SHARED);
        let is_servable = !service.wish.invalid && !service.is_closed(false);
        asks_for_it && is_servable && SERVICES[slot].starts_with(namespace)
    };
    balancer["name"] == SHARED && !model.balanced().any(is_host)
}
