//! Answers hccmd's requests to Kubernetes, faults included.

use campaign::{Kind, Right};
use hccmd::Labels;
use kube::core::Status;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{
    api_server::{ApiServer, Lease},
    world::World,
};

pub struct Call {
    method: String,
    plural: String,
    namespace: Option<String>,
    name: Option<String>,
    /// What a list's selector compares with: a Service's name, which in a history is its slice's
    /// too.
    selected: Option<String>,
    is_strategic: bool,
    body: Json,
}

impl Call {
    pub fn parse(request: &http::Request<Vec<u8>>) -> Self {
        let (_, path) = request.uri().path().split_once("/v1/").unwrap();
        let segments: Vec<&str> = path.split('/').collect();
        let (namespace, rest) = match segments.as_slice() {
            ["namespaces", namespace, rest @ ..] => (Some(namespace.to_string()), rest),
            rest => (None, rest),
        };
        let query = request.uri().query().unwrap_or_default();
        let content_type = request.headers().get("content-type");
        Self {
            method: request.method().to_string(),
            plural: rest[0].into(),
            namespace,
            name: rest.get(1).map(ToString::to_string),
            selected: query.split_once("%3D").map(|(_, value)| value.into()),
            is_strategic: content_type
                .is_some_and(|text| text.as_bytes().starts_with(b"application/strategic")),
            body: serde_json::from_slice(request.body()).unwrap_or_default(),
        }
    }

    pub fn is_look_at_ledger(&self) -> bool {
        self.method == "GET" && self.plural == "leases"
    }

    fn key(&self, name: &str) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{name}"),
            None => name.into(),
        }
    }
}

pub fn kind_at(plural: &str) -> Kind {
    match plural {
        "nodes" => Kind::Node,
        "services" => Kind::Service,
        "pods" => Kind::Pod,
        "endpointslices" => Kind::Slice,
        "certificatesigningrequests" => Kind::SigningRequest,
        other => panic!("no history has {other}"),
    }
}

pub fn refusal(code: u16, reason: &str) -> kube::Error {
    kube::Error::Api(Status::failure(reason, reason).with_code(code).boxed())
}

pub fn serve(world: &mut World, call: &Call) -> kube::Result<Json> {
    if call.method == "GET" {
        return read(world.reach_kubernetes()?, call);
    }
    if call.plural == "events" {
        world.reach_kubernetes()?;
        world.note_event(&call.body);
        return Ok(Json::Null);
    }
    let name = call
        .name
        .as_deref()
        .or(call.body["metadata"]["name"].as_str())
        .unwrap();
    let what = format!("{} {} {}", call.method, call.plural, call.key(name));
    let now = world.wall_clock();
    let result = if call.plural == "leases" {
        world.write_kubernetes(Right::WriteLedger, &what, |api| put_lease(api, call))
    } else {
        let kind = kind_at(&call.plural);
        world.write_kubernetes(Right::Write(kind), &what, |api| write(api, kind, call, now))
    };
    world.trace(|| {
        let verdict = result
            .as_ref()
            .map_or_else(ToString::to_string, |_| "ok".into());
        format!("{what} {:.600}: {verdict}", call.body.to_string())
    });
    result
}

fn read(api: &ApiServer, call: &Call) -> kube::Result<Json> {
    let not_found = || refusal(404, "NotFound");
    if call.plural == "leases" {
        return api
            .etcd
            .lease
            .as_ref()
            .map(lease_json)
            .ok_or_else(not_found);
    }
    let kind = kind_at(&call.plural);
    if let Some(name) = &call.name {
        return api
            .get(kind, &call.key(name))
            .cloned()
            .ok_or_else(not_found);
    }
    let found = api.get(kind, &call.key(call.selected.as_ref().unwrap()));
    Ok(json!({"items": Vec::from_iter(found)}))
}

fn write(api: &mut ApiServer, kind: Kind, call: &Call, now: jiff::Timestamp) -> kube::Result<Json> {
    let Some(name) = &call.name else {
        let mut object = call.body.clone();
        object["metadata"]["namespace"] = json!(call.namespace);
        return api
            .create(kind, object, now)
            .ok_or_else(|| refusal(409, "AlreadyExists"));
    };
    let key = call.key(name);
    let written = match call.method.as_str() {
        "DELETE" => api.delete(kind, &key, &call.body["preconditions"]),
        "PATCH" if call.is_strategic => api.patch_condition(kind, &key, &call.body),
        "PATCH" => api.patch(kind, &key, &call.body),
        "PUT" if kind == Kind::SigningRequest => {
            api.edit(kind, &key, &call.body["metadata"], |one| {
                one["status"] = call.body["status"].clone();
            })
        }
        other => panic!("hccmd has no right to {other}"),
    };
    written.ok_or_else(|| refusal(409, "Conflict"))
}

fn put_lease(api: &mut ApiServer, call: &Call) -> kube::Result<Json> {
    let metadata = &call.body["metadata"];
    let number = |field: &str| {
        metadata[field]
            .as_str()
            .map(|text| text.parse::<u64>().unwrap())
    };
    let known = number("uid").zip(number("resourceVersion"));
    let annotations = Labels::deserialize(&metadata["annotations"]).unwrap();
    api.put_lease(known, annotations).map(lease_json)
}

fn lease_json(lease: &Lease) -> Json {
    json!({"metadata": {
        "uid": lease.uid.to_string(),
        "resourceVersion": lease.version.to_string(),
        "annotations": lease.annotations,
    }})
}
