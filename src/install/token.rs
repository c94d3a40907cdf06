//! The Hetzner token, on its way from the operator to its file.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    os::unix::ffi::OsStringExt,
    path::Path,
};

use super::{
    Error,
    host::Host,
    plan::{Plan, Step},
};
use crate::config::secret::Secret;

pub const TOKEN: &str = "/etc/hccmd/token";

/// Far more than a token; keeps a wrong file from being read whole.
const MAX_BYTES: usize = 1024;

pub fn obtain(token_file: Option<&Path>) -> Result<Option<Secret>, Error> {
    match token_file {
        Some(path) if path == Path::new("-") => from_standard_input().map(Some),
        Some(path) => {
            let bytes = File::open(path)
                .and_then(read)
                .map_err(Error::UnreadableToken)?;
            parse("--token-file", &bytes).map(Some)
        }
        None => from_variables(),
    }
}

/// For a command that was given none to save: the variables' or else the saved one.
pub fn at_hand(host: &Host, configured_file: Option<&Path>) -> Result<Option<Secret>, Error> {
    let saved = host.read_typed_text(configured_file.unwrap_or(Path::new(TOKEN)))?;
    Ok(from_variables()?.or(saved.and_then(|text| Secret::token(&text))))
}

fn from_standard_input() -> Result<Secret, Error> {
    if io::stdin().is_terminal() {
        return Err(Error::TokenFromTerminal);
    }
    let bytes = read(io::stdin()).map_err(Error::UnreadableToken)?;
    parse("standard input", &bytes)
}

fn from_variables() -> Result<Option<Secret>, Error> {
    if let Some(value) = std::env::var_os("HCLOUD_TOKEN") {
        return parse("HCLOUD_TOKEN", &value.into_vec()).map(Some);
    }
    let path = std::env::var_os("HCLOUD_TOKEN_FILE").unwrap_or_default();
    if path.is_empty() {
        return Ok(None);
    }
    let bytes = File::open(path)
        .and_then(read)
        .map_err(Error::UnreadableTokenVariable)?;
    parse("HCLOUD_TOKEN_FILE", &bytes).map(Some)
}

fn parse(source: &'static str, bytes: &[u8]) -> Result<Secret, Error> {
    match Secret::token(&String::from_utf8_lossy(bytes)) {
        Some(token) if bytes.len() < MAX_BYTES => Ok(token),
        _ => Err(Error::MalformedToken(source)),
    }
}

pub fn plan_write(plan: &mut Plan, host: &Host, token: &Secret) -> Result<(), Error> {
    if !host.has(TOKEN) {
        let line = format!("{}\n", token.expose());
        plan.steps.push(Step::write(TOKEN, line, 0o600));
        return Ok(());
    }
    let present = host.read_typed_text(TOKEN)?.unwrap_or_default();
    if Secret::token(&present).as_ref() != Some(token) {
        return Err(Error::TokenConflict(host.locate(TOKEN)));
    }
    Ok(())
}

fn read(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
