//! Services. A name is "web", in the default namespace, or "team/web".

use serde_json::{Value, json};

use super::{Kube, namespace_and_name, object_path};

#[derive(Clone, Debug)]
#[must_use]
pub struct ServiceSpec {
    name: String,
    annotations: Value,
    ports: Vec<Value>,
    /// Laid over the generated spec.
    overrides: Value,
}

impl ServiceSpec {
    /// A Service of type LoadBalancer, with port 80 unless others are given.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            annotations: json!({}),
            ports: Vec::new(),
            overrides: json!({}),
        }
    }

    pub fn port(mut self, port: u16) -> Self {
        self.ports.push(json!({ "protocol": "TCP", "port": port }));
        self
    }

    pub fn named_port(mut self, name: &str, port: u16) -> Self {
        self.ports
            .push(json!({ "name": name, "protocol": "TCP", "port": port }));
        self
    }

    pub fn udp_port(mut self, port: u16) -> Self {
        self.ports.push(json!({ "protocol": "UDP", "port": port }));
        self
    }

    /// A key without a slash gets Hetzner's prefix.
    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.annotations[qualified(key)] = value.into();
        self
    }

    pub fn class(self, class: &str) -> Self {
        self.spec(json!({ "loadBalancerClass": class }))
    }

    /// Merges `fields` into the Service's spec.
    pub fn spec(mut self, fields: Value) -> Self {
        merge(&mut self.overrides, fields);
        self
    }

    fn into_object(mut self) -> Value {
        if self.ports.is_empty() {
            self = self.port(80);
        }
        // Kubernetes insists on names once there are several ports.
        if self.ports.len() > 1 {
            for port in self.ports.iter_mut().filter(|port| port["name"].is_null()) {
                let protocol = if port["protocol"] == "UDP" {
                    "udp"
                } else {
                    "tcp"
                };
                port["name"] = format!("{protocol}-{}", port["port"]).into();
            }
        }
        let mut spec = json!({ "type": "LoadBalancer", "ports": self.ports });
        merge(&mut spec, self.overrides);
        let (namespace, name) = namespace_and_name(&self.name);
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": { "namespace": namespace, "name": name, "annotations": self.annotations },
            "spec": spec,
        })
    }
}

impl Kube {
    /// Makes the namespace too, if needed.
    pub async fn add_service(&self, service: ServiceSpec) -> Value {
        let namespace = namespace_and_name(&service.name).0.to_owned();
        if namespace != "default" {
            let object = json!({ "metadata": { "name": namespace } });
            let code = self
                .status_of("POST", "/api/v1/namespaces", Some(object))
                .await;
            assert!(
                matches!(code, 201 | 409),
                "creating the namespace {namespace} failed with {code}"
            );
        }
        self.create(
            &format!("/api/v1/namespaces/{namespace}/services"),
            service.into_object(),
        )
        .await
    }

    pub async fn service(&self, name: &str) -> Option<Value> {
        self.get(&path(name)).await
    }

    /// A merge patch, which may include `status`.
    pub async fn patch_service(&self, name: &str, patch: Value) -> Value {
        self.patch_with_status(&path(name), patch).await
    }

    /// Sets or removes an annotation. A key without a slash gets Hetzner's prefix.
    pub async fn annotate(&self, name: &str, key: &str, value: Option<&str>) {
        self.patch_service(
            name,
            json!({ "metadata": { "annotations": { qualified(key): value } } }),
        )
        .await;
    }

    /// Returns at once, even if a finalizer keeps the Service.
    pub async fn delete_service(&self, name: &str) {
        self.delete(&path(name)).await;
    }
}

fn path(name: &str) -> String {
    let (namespace, name) = namespace_and_name(name);
    object_path("/api/v1", Some(namespace), "services", name)
}

fn qualified(key: &str) -> String {
    if key.contains('/') {
        key.into()
    } else {
        format!("load-balancer.hetzner.cloud/{key}")
    }
}

fn merge(target: &mut Value, patch: Value) {
    match patch {
        Value::Object(fields) if target.is_object() => {
            fields
                .into_iter()
                .for_each(|(key, value)| merge(&mut target[key], value));
        }
        other => *target = other,
    }
}
