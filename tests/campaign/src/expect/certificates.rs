//! Certificates: none leaked, none doubled, and the uploaded one as it was.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    Violation,
    history::SERVICES,
    model::Model,
    play::ensure,
    view::{View, list, text},
};

pub fn check(model: &Model, view: &View, certificates: &[Value]) -> Result<(), Violation> {
    let uploaded = &model.scenery.certificate;
    ensure!(
        certificates.contains(uploaded),
        "foreign certificate changed",
        "{uploaded}"
    );

    let service_of = |resource: &Value| {
        let labels = &resource["labels"];
        format!(
            "{}/{}",
            text(&labels["hccmd/namespace"]),
            text(&labels["hccmd/service"])
        )
    };
    let mut served = BTreeSet::new();
    for certificate in certificates.iter().filter(|one| *one != uploaded) {
        let key = service_of(certificate);
        let wish = model
            .balanced()
            .find(|(slot, _)| SERVICES[*slot] == key)
            .map(|(_, service)| &service.wish);
        let is_kept = view
            .balancers
            .iter()
            .any(|balancer| service_of(balancer) == key);
        if is_kept || wish.is_some_and(|wish| wish.invalid) {
            continue;
        }
        let domain = wish.and_then(|wish| wish.domain);
        let is_wanted = domain.is_some_and(|domain| list(&certificate["domain_names"]) == [domain]);
        ensure!(
            is_wanted,
            "certificate leaked",
            "{} {}",
            certificate["name"],
            certificate["labels"]
        );
        ensure!(
            served.insert(key),
            "certificate duplicated",
            "{}",
            certificate["labels"]
        );
    }
    Ok(())
}
