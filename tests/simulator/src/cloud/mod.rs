//! The Cloud API: which handler serves which path.

mod actions;
pub mod addresses;
mod aliases;
mod catalog;
mod certificates;
mod fields;
mod firewalls;
mod floating_ips;
mod identity;
mod labels;
mod listing;
mod load_balancers;
mod networks;
mod primary_ips;
mod project;
mod routes;
mod servers;

use serde_json::{Value, json};

pub use actions::{Failure, Pace};
pub use catalog::Location;
pub use firewalls::Rule;
pub use identity::Identity;
pub use listing::Query;
pub use load_balancers::{HealthCheck, HttpCheck, Service};
pub use networks::Attachment;
pub use primary_ips::PrimaryIp;
pub use project::Project;
pub use servers::Server;

use self::fields::Fields;
use self::project::{Kind, Resource};
use crate::Options;
use crate::error::{ApiError, Result};
use crate::exchange::Reply;
use crate::robot::Robot;

const WITHOUT_BODY: [&str; 7] = [
    "disable_public_interface",
    "enable_public_interface",
    "poweroff",
    "poweron",
    "retry",
    "shutdown",
    "unassign",
];

/// Everything a handler may see of one authenticated request, apart from its body.
pub struct Call<'a> {
    pub project: &'a mut Project,
    pub robot: &'a Robot,
    pub options: &'a Options,
    pub load_balancers_in_account: usize,
    pub query: Query,
    pub pace: Pace,
    /// Ids that lists leave out.
    pub hidden: &'a [u64],
}

pub fn route(call: &mut Call, method: &str, path: &str, body: &Value) -> Result<Reply> {
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let Some((&collection, rest)) = segments.split_first() else {
        return Err(ApiError::not_found("path"));
    };
    if let Some(kind) = Kind::of_collection(collection) {
        return route_resource(call, method, kind, rest, &Fields::root(body));
    }
    let reply = match (collection, rest) {
        ("datacenters", _) => return Err(removed_endpoint()),
        ("pricing", []) => Ok(catalog::pricing()),
        ("primary_ips", _) => return primary_ips::route(call, method, rest, &Fields::root(body)),
        ("actions", []) if actions::poll_fails(call) => return Ok(plain_not_found()),
        ("actions", []) => actions::get_many(call),
        ("actions", [id]) => match actions::get(call, None, parse_id(id)?) {
            Err(_) => return Ok(plain_not_found()),
            found => found,
        },
        (_, []) => catalog::list(call, collection),
        (_, [id]) => catalog::get(call, collection, parse_id(id)?),
        _ => Err(ApiError::not_found("path")),
    }?;
    if method == "GET" {
        Ok(Reply::json(200, reply))
    } else {
        Err(method_not_allowed())
    }
}

fn route_resource(
    call: &mut Call,
    method: &str,
    kind: Kind,
    rest: &[&str],
    body: &Fields,
) -> Result<Reply> {
    let ok = |reply| Reply::json(200, reply);
    match (method, rest) {
        ("GET", []) => list(call, kind).map(ok),
        ("POST", []) => create(call, kind, body).map(|reply| Reply::json(201, reply)),
        ("GET", ["actions"]) => actions::list(call, kind, None).map(ok),
        ("GET", ["actions", action]) => actions::get(call, Some(kind), parse_id(action)?).map(ok),
        (_, []) => Err(method_not_allowed()),
        (_, [id, rest @ ..]) => {
            let resource = Resource {
                kind,
                id: parse_id(id)?,
            };
            if call.project.identity(resource).is_none() {
                return Err(ApiError::not_found(kind.name()));
            }
            route_existing(call, method, resource, rest, body)
        }
    }
}

fn route_existing(
    call: &mut Call,
    method: &str,
    resource: Resource,
    rest: &[&str],
    body: &Fields,
) -> Result<Reply> {
    let Resource { kind, id } = resource;
    if method != "GET" && !call.queues(resource, rest) {
        call.require_idle(resource)?;
    }
    let reply = match (method, rest) {
        ("GET", []) => json!({kind.name(): call.project.render(resource, call.options)}),
        ("PUT", []) => update(call, resource, body)?,
        ("DELETE", []) => return delete(call, resource),
        ("GET", ["actions"]) => actions::list(call, kind, Some(id))?,
        ("GET", ["actions", action]) => actions::get(call, Some(kind), parse_id(action)?)?,
        ("GET", ["members"]) if kind == Kind::Network => networks::members(call, id)?,
        ("POST", ["actions", name]) if WITHOUT_BODY.contains(name) && body.is_given() => {
            return Err(ApiError::new(
                400,
                "json_error",
                "this action takes no body",
            ));
        }
        ("POST", ["actions", name]) => {
            let action = match kind {
                Kind::Server => servers::act(call, id, name, body),
                Kind::LoadBalancer => load_balancers::act(call, id, name, body),
                Kind::Network => networks::act(call, id, name, body),
                Kind::Certificate => certificates::act(call, id, name),
                Kind::FloatingIp => floating_ips::act(call, id, name, body),
                Kind::Firewall => firewalls::act(call, id, name, body),
            }?;
            let key = if action.is_array() {
                "actions"
            } else {
                "action"
            };
            return Ok(Reply::json(201, json!({key: action})));
        }
        (_, [] | ["actions", ..]) => return Err(method_not_allowed()),
        _ => return Err(ApiError::not_found("path")),
    };
    Ok(Reply::json(200, reply))
}

fn list(call: &Call, kind: Kind) -> Result<Value> {
    let project = &*call.project;
    let mut identities = project.identities(kind);
    match kind {
        Kind::Server => identities.retain(|server| {
            call.query
                .allows("status", &project.servers[&server.id].status)
        }),
        Kind::Certificate => {
            identities.retain(|found| {
                call.query
                    .allows("type", project.certificates[&found.id].type_name())
            });
        }
        Kind::LoadBalancer | Kind::Network | Kind::FloatingIp | Kind::Firewall => {}
    }
    let identities = listing::select(call, identities)?;
    listing::page(call, kind.collection(), &identities, |identity| {
        project.render(
            Resource {
                kind,
                id: identity.id,
            },
            call.options,
        )
    })
}

fn create(call: &mut Call, kind: Kind, body: &Fields) -> Result<Value> {
    let identity = Identity::from_request(call.project, kind, body)?;
    match kind {
        Kind::Server => servers::create(call, identity, body),
        Kind::LoadBalancer => load_balancers::create(call, identity, body),
        Kind::Network => networks::create(call, identity, body),
        Kind::Certificate => certificates::create(call, identity, body),
        Kind::FloatingIp => floating_ips::create(call, identity, body),
        Kind::Firewall => firewalls::create(call, identity, body),
    }
}

fn update(call: &mut Call, resource: Resource, body: &Fields) -> Result<Value> {
    let expose_routes = body.boolean("expose_routes_to_vswitch")?;
    identity::update(call.project, resource, body)?;
    if let (Some(expose), Some(network)) =
        (expose_routes, call.project.networks.get_mut(&resource.id))
    {
        network.expose_routes_to_vswitch = expose;
    }
    Ok(json!({resource.kind.name(): call.project.render(resource, call.options)}))
}

fn delete(call: &mut Call, Resource { kind, id }: Resource) -> Result<Reply> {
    Ok(match kind {
        Kind::Server => Reply::json(200, json!({"action": servers::delete(call, id)})),
        Kind::LoadBalancer => {
            Reply::json(201, json!({"action": load_balancers::delete(call, id)?}))
        }
        Kind::Network => networks::delete(call, id).map(|()| Reply::no_content())?,
        Kind::Certificate => certificates::delete(call, id).map(|()| Reply::no_content())?,
        Kind::FloatingIp => floating_ips::delete(call, id).map(|()| Reply::no_content())?,
        Kind::Firewall => firewalls::delete(call, id).map(|()| Reply::no_content())?,
    })
}

fn parse_id(text: &str) -> Result<u64> {
    text.parse().map_err(|_| ApiError::not_found("path"))
}

fn plain_not_found() -> Reply {
    Reply::text(404, "text/plain", "404 page not found\n".into())
}

fn method_not_allowed() -> ApiError {
    ApiError::new(
        405,
        "method_not_allowed",
        "the path does not take this method",
    )
}

fn removed_endpoint() -> ApiError {
    ApiError::new(
        410,
        "deprecated_api_endpoint",
        "this endpoint has been removed",
    )
    .with_details(json!({"announcement": "https://docs.hetzner.cloud/changelog"}))
}
