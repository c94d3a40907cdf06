//! One job's writes to Kubernetes objects. Each is pinned, so that it fails on a namesake.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::{
    api::{DeleteParams, GetParams, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json, json};

use crate::{
    clients::kubernetes::{ApiServer, api::collection},
    model::kubernetes::{
        ObjectRef, Uid,
        condition::Warning,
        helper_change::{Existing, HelperChange, service_json, slice_json},
        kinds::{Reply, Watched},
        node::{Node, NodeChange, condition_patch},
        pod::{GateChange, Pod},
        service::{Service, ServiceChange},
        signing::{SigningRequest, approved_status},
        slice::Slice,
        store::Update,
    },
    telemetry::metrics::METRICS,
};

pub struct Writer<'a, K> {
    server: &'a K,
    /// The versions that this job's own writes have made.
    versions: HashMap<Uid, String>,
    pub replies: Vec<Reply>,
}

#[derive(Clone, Copy)]
enum Part {
    Object,
    Status,
}

impl<'a, K: ApiServer> Writer<'a, K> {
    pub fn new(server: &'a K) -> Self {
        Self {
            server,
            versions: HashMap::new(),
            replies: Vec::new(),
        }
    }

    pub async fn change_node(
        &mut self,
        node: &ObjectRef,
        version: &str,
        change: &NodeChange,
    ) -> kube::Result<()> {
        let update = match change {
            NodeChange::Addresses(addresses) => {
                let patch = json!({"status": {"addresses": addresses}});
                Update::of(
                    self.merge::<Node>(node, version, Part::Status, patch)
                        .await?,
                )
            }
            NodeChange::NetworkUnavailable(unavailable) => {
                self.set_condition::<Node>(node, condition_patch(*unavailable))
                    .await?
            }
            NodeChange::Edit(edit) => {
                let changed = self
                    .merge::<Node>(node, version, Part::Object, edit.merge_patch())
                    .await?;
                if edit.initialises
                    && let Some(created) = &changed.metadata.creation_timestamp
                {
                    METRICS
                        .taint_removal_delay
                        .observe(Timestamp::now().duration_since(created.0).as_secs_f64());
                }
                Update::of(changed)
            }
            // The version too: a Node that has turned Ready since the plan must stay.
            NodeChange::Delete => return self.delete::<Node>(node, Some(version)).await,
        };
        self.keep(update);
        Ok(())
    }

    pub async fn change_service(
        &mut self,
        service: &ObjectRef,
        version: &str,
        change: &ServiceChange,
    ) -> kube::Result<()> {
        let changed = self
            .merge::<Service>(service, version, Part::Status, change.merge_patch())
            .await?;
        self.keep::<Service>(Update::of(changed));
        Ok(())
    }

    pub async fn change_gate(&mut self, pod: &ObjectRef, change: &GateChange) -> kube::Result<()> {
        let update = self.set_condition::<Pod>(pod, change.patch()).await?;
        self.keep(update);
        Ok(())
    }

    /// The whole object is sent back, or it would lose its labels.
    pub async fn approve(&mut self, request: &ObjectRef, version: &str) -> kube::Result<()> {
        let requests = requests_for::<SigningRequest>(request);
        let get = requests.get(&request.name, &GetParams::default());
        let mut whole: Map<String, Json> = self.server.send(get).await?;
        if let Some(Json::Object(metadata)) = whole.get_mut("metadata") {
            metadata.insert("uid".into(), json!(request.uid.0));
            metadata.insert("resourceVersion".into(), json!(version));
        }
        whole.insert("status".into(), approved_status());
        let body = json!(whole).to_string().into_bytes();
        let put =
            requests.replace_subresource("approval", &request.name, &PostParams::default(), body);
        let approved = self.server.send(put).await?;
        self.keep::<SigningRequest>(Update::of(approved));
        Ok(())
    }

    pub async fn set_warning(
        &mut self,
        object: &ObjectRef,
        warning: Option<&Warning>,
    ) -> kube::Result<()> {
        let patch = Warning::patch(warning);
        if object.namespace.is_some() {
            let update = self.set_condition::<Service>(object, patch).await?;
            self.keep(update);
        } else {
            let update = self.set_condition::<Node>(object, patch).await?;
            self.keep(update);
        }
        Ok(())
    }

    pub async fn change_helper(&mut self, change: &HelperChange) -> kube::Result<()> {
        match change {
            HelperChange::PutService {
                name,
                helping,
                owner,
                ports,
                existing,
            } => {
                let mut service = service_json(name, helping, owner, ports);
                // A merge patch would leave a selector that someone has added.
                service["spec"]["selector"] = Json::Null;
                self.put::<Service>(owner, service, existing.as_ref()).await
            }
            HelperChange::PutSlice {
                name,
                slice,
                helper,
                existing,
            } => {
                self.put::<Slice>(helper, slice_json(name, slice, helper), existing.as_ref())
                    .await
            }
            HelperChange::DeleteService(helper) => self.delete::<Service>(helper, None).await,
            HelperChange::DeleteSlice(slice) => self.delete::<Slice>(slice, None).await,
        }
    }

    /// A new object is created, never applied, so that a user's object of its name is not taken
    /// over.
    async fn put<T: Watched>(
        &mut self,
        neighbour: &ObjectRef,
        object: Json,
        existing: Option<&Existing>,
    ) -> kube::Result<()> {
        let update = match existing {
            Some((seen, version)) => {
                Update::of(self.merge::<T>(seen, version, Part::Object, object).await?)
            }
            None => {
                let request = requests_for::<T>(neighbour)
                    .create(&PostParams::default(), object.to_string().into_bytes());
                Update::created(self.server.send(request).await?)
            }
        };
        self.keep::<T>(update);
        Ok(())
    }

    /// It also fails if the object has changed since `version`, other than by this job.
    async fn merge<T: Watched>(
        &self,
        object: &ObjectRef,
        version: &str,
        part: Part,
        mut patch: Json,
    ) -> kube::Result<T::Wire> {
        let version = self
            .versions
            .get(&object.uid)
            .map_or(version, String::as_str);
        patch["metadata"]["uid"] = json!(object.uid.0);
        patch["metadata"]["resourceVersion"] = json!(version);
        self.patch::<T>(object, part, Patch::Merge(patch)).await
    }

    async fn set_condition<T: Watched>(
        &self,
        object: &ObjectRef,
        mut patch: Json,
    ) -> kube::Result<Update<T>> {
        patch["metadata"]["uid"] = json!(object.uid.0);
        self.patch::<T>(object, Part::Status, Patch::Strategic(patch))
            .await
            .map(Update::of)
    }

    async fn patch<T: Watched>(
        &self,
        object: &ObjectRef,
        part: Part,
        patch: Patch<Json>,
    ) -> kube::Result<T::Wire> {
        // Looking for unknown fields only yields warnings, and the API server is what Nodes wait
        // for.
        let params = PatchParams::default().validation_ignore();
        let requests = requests_for::<T>(object);
        let request = match part {
            Part::Object => requests.patch(&object.name, &params, &patch),
            Part::Status => requests.patch_subresource("status", &object.name, &params, &patch),
        };
        self.server.send(request).await
    }

    async fn delete<T: Watched>(
        &mut self,
        object: &ObjectRef,
        version: Option<&str>,
    ) -> kube::Result<()> {
        let pins = Preconditions {
            uid: Some(object.uid.0.clone()),
            resource_version: version.map(Into::into),
        };
        let request = requests_for::<T>(object)
            .delete(&object.name, &DeleteParams::default().preconditions(pins));
        self.server.send::<IgnoredAny>(request).await?;
        self.keep::<T>(Update::deleted(
            object.clone(),
            version.unwrap_or_default().into(),
        ));
        Ok(())
    }

    fn keep<T: Watched>(&mut self, update: Update<T>) {
        self.versions
            .insert(update.uid().clone(), update.version().into());
        self.replies.push(T::reply(update));
    }
}

fn requests_for<T: Watched>(neighbour: &ObjectRef) -> Request {
    collection::<T::Wire>(neighbour.namespace.as_deref())
}
