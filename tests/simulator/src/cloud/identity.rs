//! The id, name, labels and creation time that every resource has.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Project;
use super::fields::Fields;
use super::labels::{self, Labels};
use super::project::{Kind, Resource};
use crate::error::{ApiError, Result};

#[derive(Clone)]
pub struct Identity {
    pub id: u64,
    pub name: String,
    pub labels: Labels,
    pub created: Timestamp,
}

impl Identity {
    pub fn new(id: u64, name: String, labels: Labels) -> Self {
        Self {
            id,
            name,
            labels,
            created: Timestamp::now(),
        }
    }

    pub(super) fn from_request(project: &mut Project, kind: Kind, body: &Fields) -> Result<Self> {
        let name = body.required("name", Fields::string)?;
        let labels = labels::from_request(body)?.unwrap_or_default();
        let id = project.next_id();
        check_name(project, kind.with_id(id), name)?;
        Ok(Self::new(id, name.to_owned(), labels))
    }

    /// Adds the common fields to a resource's own.
    pub(super) fn render(&self, mut resource: Value) -> Value {
        resource["id"] = self.id.into();
        resource["name"] = self.name.as_str().into();
        resource["labels"] = json!(self.labels);
        resource["created"] = render_time(self.created).into();
        resource
    }
}

pub fn render_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn update(project: &mut Project, resource: Resource, body: &Fields) -> Result<()> {
    let name = body.string("name")?;
    let labels = labels::from_request(body)?;
    if let Some(name) = name {
        check_name(project, resource, name)?;
    }
    let identity = project
        .identity(resource)
        .ok_or_else(|| ApiError::not_found(resource.kind.name()))?;
    if let Some(name) = name {
        name.clone_into(&mut identity.name);
    }
    if let Some(labels) = labels {
        identity.labels = labels;
    }
    Ok(())
}

fn check_name(project: &Project, resource: Resource, name: &str) -> Result<()> {
    if resource.kind == Kind::Server {
        if !labels::is_host_name(name) {
            return Err(ApiError::invalid("name", "must be a valid host name"));
        }
    } else if !(1..=128).contains(&name.chars().count()) {
        return Err(ApiError::invalid("name", "must have 1 to 128 characters"));
    }
    let taken = project
        .identities(resource.kind)
        .iter()
        .any(|other| other.name == name && other.id != resource.id);
    if taken {
        Err(ApiError::not_unique("name"))
    } else {
        Ok(())
    }
}
