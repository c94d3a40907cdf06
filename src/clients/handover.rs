//! The file in which the daemon tells its host's agent to hold the API endpoint: one address a line.
//!
//! It outlives both processes, so that neither's restart drops the address, and no reboot.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, ErrorKind},
    net::Ipv4Addr,
    path::Path,
};

use crate::text;

pub fn read(path: &Path) -> io::Result<BTreeSet<Ipv4Addr>> {
    match text::read(path) {
        Ok(text) => Ok(text.lines().filter_map(|line| line.parse().ok()).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        Err(error) => Err(error),
    }
}

/// Writes only if that changes something, so a host without an endpoint needs no such file.
pub fn write(path: &Path, addresses: &BTreeSet<Ipv4Addr>) -> io::Result<()> {
    if read(path).is_ok_and(|present| present == *addresses) {
        return Ok(());
    }
    let lines: String = addresses.iter().map(|ip| format!("{ip}\n")).collect();
    let draft = path.with_added_extension("new");
    fs::write(&draft, lines)?;
    fs::rename(&draft, path)
}
