//! The Hetzner token, on its way from the operator to its file.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    os::unix::ffi::OsStringExt,
    path::Path,
};

use secrecy::{ExposeSecret, SecretString};

use super::{
    Error,
    host::Host,
    plan::{Plan, Step},
};
use crate::text;

pub const TOKEN: &str = "/etc/hccmd/token";

/// Far more than a token; keeps a wrong file from being read whole.
const MAX_BYTES: usize = 1024;

pub fn obtain(token_file: Option<&Path>) -> Result<Option<SecretString>, Error> {
    let (source, bytes) = match token_file {
        Some(path) if path == Path::new("-") => {
            if io::stdin().is_terminal() {
                return Err(Error::TokenFromTerminal);
            }
            (
                "standard input",
                read(io::stdin()).map_err(Error::UnreadableToken)?,
            )
        }
        Some(path) => (
            "--token-file",
            File::open(path)
                .and_then(read)
                .map_err(Error::UnreadableToken)?,
        ),
        None => match (
            std::env::var_os("HCLOUD_TOKEN"),
            std::env::var_os("HCLOUD_TOKEN_FILE"),
        ) {
            (Some(value), _) => ("HCLOUD_TOKEN", value.into_vec()),
            (None, Some(path)) if !path.is_empty() => (
                "HCLOUD_TOKEN_FILE",
                File::open(path)
                    .and_then(read)
                    .map_err(Error::UnreadableTokenVariable)?,
            ),
            (None, _) => return Ok(None),
        },
    };
    let given = String::from_utf8_lossy(&bytes);
    let token = bare(&given);
    let plausible = token.chars().all(|c| c.is_ascii_graphic() && c != '=');
    if token.is_empty() || bytes.len() >= MAX_BYTES || !plausible {
        return Err(Error::MalformedToken(source));
    }
    Ok(Some(token.into()))
}

pub fn plan_write(plan: &mut Plan, host: &Host, token: &SecretString) -> Result<(), Error> {
    let token = token.expose_secret();
    if !host.has(TOKEN) {
        plan.steps
            .push(Step::write(TOKEN, format!("{token}\n"), 0o600));
    } else if host
        .read_typed_text(TOKEN)?
        .is_none_or(|present| bare(&present) != token)
    {
        return Err(Error::TokenConflict(host.locate(TOKEN)));
    }
    Ok(())
}

/// As the daemon reads it.
fn bare(token: &str) -> &str {
    text::clean(token).trim_matches(['"', '\''])
}

fn read(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
