//! What controllers asked of the API server, according to its audit log.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

/// The rig's administrator and the API server itself are both in `system:masters`.
pub(super) const POLICY: &str = r#"
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - { level: None, userGroups: ["system:masters"] }
  - { level: Metadata }
"#;

const ELECTION_LEASE: &str = "cloud-controller-manager";

/// A mutating request, whether or not it succeeded. What does not apply is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubeWrite {
    pub verb: String,
    pub resource: String,
    pub subresource: String,
    pub name: String,
    pub code: u16,
    pub user_agent: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    verb: String,
    #[serde(rename = "requestURI")]
    uri: String,
    user: User,
    user_agent: String,
    object_ref: Target,
    response_status: Status,
    request_received_timestamp: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    resource: String,
    subresource: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
}

/// The requests that arrived after this value was made.
pub(crate) struct Audit {
    path: PathBuf,
    offset: u64,
    /// An entry is written when its request ends, so the offset alone would let earlier ones in.
    since: Timestamp,
    entries: Vec<Entry>,
}

impl Audit {
    pub fn from_now(path: PathBuf) -> Self {
        let offset = path.metadata().map_or(0, |metadata| metadata.len());
        Self {
            path,
            offset,
            since: Timestamp::now(),
            entries: Vec::new(),
        }
    }

    pub fn writes(&mut self) -> Vec<KubeWrite> {
        self.entries()
            .filter(|entry| {
                matches!(
                    &*entry.verb,
                    "create" | "update" | "patch" | "delete" | "deletecollection"
                )
            })
            .filter(|entry| {
                entry.object_ref.resource != "leases" || entry.object_ref.name != ELECTION_LEASE
            })
            .map(|entry| KubeWrite {
                verb: entry.verb.clone(),
                resource: entry.object_ref.resource.clone(),
                subresource: entry.object_ref.subresource.clone(),
                name: entry.object_ref.name.clone(),
                code: entry.response_status.code,
                user_agent: entry.user_agent.clone(),
            })
            .collect()
    }

    pub fn forbidden(&mut self) -> Vec<String> {
        self.entries()
            .filter(|entry| entry.response_status.code == 403)
            .map(|entry| {
                format!(
                    "{} may not {} {}",
                    entry.user.username, entry.verb, entry.uri
                )
            })
            .collect()
    }

    fn entries(&mut self) -> impl Iterator<Item = &Entry> {
        self.read_on().expect("cannot read the audit log");
        self.entries.iter()
    }

    fn read_on(&mut self) -> std::io::Result<()> {
        let mut log = BufReader::new(File::open(&self.path)?);
        log.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        // A line without its end is still being written.
        while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            // Only the first line read, or one cut short by a killed server, can fail to parse.
            if let Ok(entry) = serde_json::from_slice::<Entry>(&line)
                && entry.request_received_timestamp >= self.since
                && is_controller(&entry.user.username)
            {
                self.entries.push(entry);
            }
            line.clear();
        }
        Ok(())
    }
}

/// ServiceAccounts count, because hccmd is one on Talos.
fn is_controller(user: &str) -> bool {
    !user.starts_with("system:") || user.starts_with("system:serviceaccount:")
}
