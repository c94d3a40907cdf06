//! Writes helper Services and their slices.

use kube::{
    Client, Resource,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
    core::Request,
};
use serde_json::{Value as Json, json};

use super::apply::Report;
use crate::model::kubernetes::{
    ObjectRef,
    helper::{Existing, HelperChange, service_json, slice_json},
    store::{Slim, Update},
};

pub async fn change(
    client: &Client,
    change: &HelperChange,
    report: &mut Report,
) -> kube::Result<()> {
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
            report
                .services
                .push(put(client, owner, service, existing.as_ref()).await?);
        }
        HelperChange::PutSlice {
            name,
            slice,
            helper,
            existing,
        } => {
            report.slices.push(
                put(
                    client,
                    helper,
                    slice_json(name, slice, helper),
                    existing.as_ref(),
                )
                .await?,
            );
        }
        HelperChange::DeleteService(helper) => report.services.push(delete(client, helper).await?),
        HelperChange::DeleteSlice(slice) => report.slices.push(delete(client, slice).await?),
    }
    Ok(())
}

fn collection<W: Resource<DynamicType = ()>>(neighbour: &ObjectRef) -> Request {
    Request::new(W::url_path(&(), neighbour.namespace.as_deref()))
}

/// A new object is created, never applied, so that a user's object of its name is not taken over.
async fn put<T: Slim>(
    client: &Client,
    neighbour: &ObjectRef,
    mut object: Json,
    existing: Option<&Existing>,
) -> kube::Result<Update<T>> {
    let collection = collection::<T::Wire>(neighbour);
    let request = match existing {
        None => collection.create(&Default::default(), object.to_string().into_bytes()),
        Some((seen, version)) => {
            (
                object["metadata"]["uid"],
                object["metadata"]["resourceVersion"],
            ) = (json!(seen.uid.0), json!(version));
            collection.patch(&seen.name, &PatchParams::default(), &Patch::Merge(object))
        }
    };
    let written = client
        .request(request.map_err(kube::Error::BuildRequest)?)
        .await?;
    Ok(if existing.is_none() {
        Update::created(written)
    } else {
        Update::of(written)
    })
}

async fn delete<T: Slim>(client: &Client, object: &ObjectRef) -> kube::Result<Update<T>> {
    let pinned = DeleteParams::default().preconditions(Preconditions {
        uid: Some(object.uid.0.clone()),
        resource_version: None,
    });
    client
        .request_text(
            collection::<T::Wire>(object)
                .delete(&object.name, &pinned)
                .map_err(kube::Error::BuildRequest)?,
        )
        .await?;
    Ok(Update::deleted(object.clone(), String::new()))
}
