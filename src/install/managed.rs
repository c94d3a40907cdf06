//! Files that the installer replaces on an upgrade, unless the operator has made them their own.
//!
//! The first line of each holds a checksum of the rest, so no separate record can go missing.

use std::path::Path;

use super::{
    Error,
    host::Host,
    plan::{Plan, Step},
};
use crate::text::checksum;

const STAMP: &str =
    "# Written by `hccmd install`, which leaves this file alone once it is edited. Checksum: ";

#[derive(Clone, Copy, PartialEq)]
pub enum Ownership {
    Absent,
    Ours,
    Edited,
    Foreign,
}

pub fn ownership(host: &Host, path: &Path) -> Result<Ownership, Error> {
    if host.link_target(path).is_some() {
        return Ok(Ownership::Foreign);
    }
    let Some(text) = host.read_text(path)? else {
        return Ok(Ownership::Absent);
    };
    Ok(match text.split_once('\n') {
        Some((_, body)) if text == stamped(body) => Ownership::Ours,
        _ if text.contains(STAMP) => Ownership::Edited,
        _ => Ownership::Foreign,
    })
}

pub fn plan_write(plan: &mut Plan, host: &Host, path: &Path, body: &str) -> Result<(), Error> {
    let wanted = stamped(body);
    if host
        .read_text(path)?
        .is_some_and(|text| text == wanted || text == body)
    {
        return Ok(());
    }
    match ownership(host, path)? {
        Ownership::Absent | Ownership::Ours => plan.steps.push(Step::write(path, wanted, 0o644)),
        Ownership::Edited | Ownership::Foreign => plan.notes.push(format!(
            "kept your {}, which differs from this version's; to get that, delete it and run this \
             again",
            path.display()
        )),
    }
    Ok(())
}

pub fn plan_removal(plan: &mut Plan, host: &Host, path: &Path) -> Result<(), Error> {
    match ownership(host, path)? {
        Ownership::Absent => {}
        Ownership::Ours => plan.steps.push(Step::Remove(path.into())),
        Ownership::Edited | Ownership::Foreign => {
            plan.notes.push(format!("kept your {}", path.display()))
        }
    }
    Ok(())
}

fn stamped(body: &str) -> String {
    format!("{STAMP}{:016x}\n{body}", checksum(body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_that_of_installed_files() {
        let body = "disable-cloud-controller: true\ndisable+:\n  - servicelb\n\
                    kubelet-arg+:\n  - cloud-provider=external\n";
        assert_eq!(stamped(body), format!("{STAMP}c9aee342a3c11fb9\n{body}"));
    }
}
