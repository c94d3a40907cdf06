//! The Hetzner token, on its way from the operator to its file.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use secrecy::{ExposeSecret, SecretString};

use super::Error;
use super::host::Host;
use super::plan::{Plan, Step};

pub const TOKEN: &str = "/etc/hccmd/token";

/// Far more than a token; keeps a wrong file from being read whole.
const MAX_BYTES: usize = 1024;

pub fn obtain(token_file: Option<&Path>) -> Result<Option<SecretString>, Error> {
    let (source, bytes) = match token_file {
        Some(path) if path == Path::new("-") => {
            if io::stdin().is_terminal() {
                return Err(Error::TokenFromTerminal);
            }
            ("standard input", read(io::stdin())?)
        }
        Some(path) => ("--token-file", read(File::open(path).map_err(Error::UnreadableToken)?)?),
        None => match std::env::var_os("HCLOUD_TOKEN") {
            Some(value) => ("HCLOUD_TOKEN", value.into_vec()),
            None => return Ok(None),
        },
    };
    let token = bytes.trim_ascii();
    let plausible = token.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'=');
    if token.is_empty() || bytes.len() >= MAX_BYTES || !plausible {
        return Err(Error::MalformedToken(source));
    }
    Ok(Some(String::from_utf8_lossy(token).as_ref().into()))
}

pub fn plan_write(plan: &mut Plan, host: &Host, token: &SecretString) -> Result<(), Error> {
    let token = token.expose_secret();
    if !host.has(TOKEN) {
        plan.steps.push(Step::write(TOKEN, format!("{token}\n"), 0o600));
    } else if host.read_text(TOKEN)?.is_none_or(|present| present.trim() != token) {
        return Err(Error::TokenConflict(host.locate(TOKEN)));
    }
    Ok(())
}

fn read(source: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64).read_to_end(&mut bytes).map_err(Error::UnreadableToken)?;
    Ok(bytes)
}
