//! The variables and the command line that the kubelet would give HCCM's container.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, EnvFromSource, EnvVar, Secret};
use kube::{Api, Client};

use super::{Error, workload::Workload};
use crate::Labels;

/// Kubernetes allows no object of this size, so only references that multiply can reach it.
const LONGEST_VALUE: usize = 1 << 20;

pub struct Variable {
    /// `None` for one that only the running pod can know.
    pub value: Option<String>,
    /// Where it is kept, in words that follow "in".
    pub place: String,
}

pub struct Process {
    pub variables: BTreeMap<String, Variable>,
    pub words: Vec<String>,
}

#[derive(Clone, Copy)]
enum Store {
    Secret,
    ConfigMap,
}

impl Store {
    fn word(self) -> &'static str {
        match self {
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
        }
    }
}

struct Reader<'a> {
    client: &'a Client,
    workload: &'a Workload,
    variables: BTreeMap<String, Variable>,
}

pub async fn resolve(client: &Client, workload: &Workload) -> Result<Process, Error> {
    let container = &workload.container;
    let mut reader = Reader {
        client,
        workload,
        variables: BTreeMap::new(),
    };
    for source in container.env_from.iter().flatten() {
        reader.add_all(source).await?;
    }
    for variable in container.env.iter().flatten() {
        reader.add(variable).await?;
    }
    let arguments = container.command.iter().chain(&container.args).flatten();
    let mut words = Vec::new();
    for argument in arguments.map(|argument| reader.expand(argument)) {
        if argument.starts_with('-') {
            words.push(argument);
        } else {
            // A shell may be given the whole command as one argument.
            words.extend(
                argument
                    .split_whitespace()
                    .map(|word| word.replace(['"', '\''], "")),
            );
        }
    }
    Ok(Process {
        variables: reader.variables,
        words,
    })
}

impl Reader<'_> {
    async fn add_all(&mut self, source: &EnvFromSource) -> Result<(), Error> {
        let (store, name, optional) = match (&source.secret_ref, &source.config_map_ref) {
            (Some(secret), _) => (Store::Secret, &secret.name, secret.optional),
            (None, Some(map)) => (Store::ConfigMap, &map.name, map.optional),
            (None, None) => return Ok(()),
        };
        let prefix = source.prefix.as_deref().unwrap_or_default();
        for (key, value) in self.read(store, name, optional).await? {
            let place = self.place(store, name, &key);
            self.variables.insert(
                format!("{prefix}{key}"),
                Variable {
                    value: Some(value),
                    place,
                },
            );
        }
        Ok(())
    }

    async fn add(&mut self, variable: &EnvVar) -> Result<(), Error> {
        let source = variable.value_from.as_ref();
        let secret = source.and_then(|source| source.secret_key_ref.as_ref());
        let map = source.and_then(|source| source.config_map_key_ref.as_ref());
        let (store, name, key, optional) = match (secret, map) {
            (Some(secret), _) => (Store::Secret, &secret.name, &secret.key, secret.optional),
            (None, Some(map)) => (Store::ConfigMap, &map.name, &map.key, map.optional),
            (None, None) => {
                let value = source
                    .is_none()
                    .then(|| self.expand(variable.value.as_deref().unwrap_or_default()));
                let place = format!("the {} itself", self.workload.kind);
                self.variables
                    .insert(variable.name.clone(), Variable { value, place });
                return Ok(());
            }
        };
        let place = self.place(store, name, key);
        match self.read(store, name, optional).await?.remove(key) {
            Some(value) => {
                let value = Some(value);
                self.variables
                    .insert(variable.name.clone(), Variable { value, place });
            }
            None if optional == Some(true) => {}
            None => {
                let variable = variable.name.clone();
                return Err(Error::MissingKey { variable, place });
            }
        }
        Ok(())
    }

    fn place(&self, store: Store, name: &str, key: &str) -> String {
        format!(
            "the {} {}/{name}, key {key}",
            store.word(),
            self.workload.namespace
        )
    }

    async fn read(
        &self,
        store: Store,
        name: &str,
        optional: Option<bool>,
    ) -> Result<Labels, Error> {
        let namespace = &self.workload.namespace;
        let decode = |secret: Secret| {
            let entries = secret.data.into_iter().flatten();
            entries
                .map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes.0).into_owned()))
                .collect()
        };
        let data: kube::Result<Option<Labels>> = match store {
            Store::Secret => Api::namespaced(self.client.clone(), namespace)
                .get_opt(name)
                .await
                .map(|found| found.map(decode)),
            Store::ConfigMap => {
                let found = Api::<ConfigMap>::namespaced(self.client.clone(), namespace)
                    .get_opt(name)
                    .await;
                found.map(|found| found.map(|map| map.data.unwrap_or_default()))
            }
        };
        let object = format!("the {} {namespace}/{name}", store.word());
        match data {
            Ok(Some(data)) => Ok(data),
            Ok(None) if optional == Some(true) => Ok(Labels::new()),
            Ok(None) => Err(Error::MissingReference { object }),
            Err(error) => Err(Error::ReadReference {
                object,
                source: error.into(),
            }),
        }
    }

    /// Replaces each `$(NAME)` that is defined so far. `$$` is a `$`.
    fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$')
            && expanded.len() < LONGEST_VALUE
        {
            expanded += before;
            let reference = after
                .strip_prefix('(')
                .and_then(|inner| inner.split_once(')'));
            let known = reference
                .and_then(|(name, tail)| Some((self.variables.get(name)?.value.as_deref()?, tail)));
            let (replacement, tail) =
                known.unwrap_or(("$", after.strip_prefix('$').unwrap_or(after)));
            expanded += replacement;
            rest = tail;
        }
        expanded + rest
    }
}
