use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--root {0} is not a directory; create it, or mount the image there")]
    NoRoot(PathBuf),

    #[error("this host runs k3s as an agent; add --agent")]
    HostIsAgent,

    #[error("this host runs k3s as a server; leave out --agent")]
    HostIsServer,

    #[error("no Hetzner token: pass --token-file FILE, pipe it to --token-file -, or set HCLOUD_TOKEN")]
    NoToken,

    // Names no path: one that cannot be opened may well be the token itself.
    #[error("cannot read --token-file: {0}; it takes the name of a file that holds the token, or `-`")]
    UnreadableToken(io::Error),

    #[error("a terminal would show the token; pipe it to --token-file - instead")]
    TokenFromTerminal,

    #[error("{0} does not hold a Hetzner token; it must hold the token alone, on one line")]
    MalformedToken(&'static str),

    #[error(
        "{0} holds a different token, and is never overwritten; to change the token, write the new one to \
         that file, and to keep it, give none"
    )]
    TokenConflict(PathBuf),

    #[error("{path} is never overwritten, and differs from what was asked; set `{key} = {value}` in it")]
    ConfigConflict { path: PathBuf, key: &'static str, value: String },

    #[error(
        "{0} is a different program than this one, and was not put there by `hccmd install`; run that one, \
         or remove it"
    )]
    BinaryConflict(PathBuf),

    // Quotes nothing: these files may hold secrets.
    #[error("cannot parse {path}{}; correct it and try again", .line.map_or(String::new(), |n| format!(" at line {n}")))]
    Syntax { path: PathBuf, line: Option<u64> },

    #[error("k3s's cluster-cidr `{0}` has no IPv4 range for routes; give one with --cluster-cidr")]
    NoPodRange(String),

    #[error("k3s's data-dir `{0}` is not an absolute path; give the full path with --data-dir")]
    RelativeDataDir(String),

    #[error("cannot {action} {path}: {source}{}", advice(.source))]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    #[error("`systemctl {arguments}` failed: {reason}; `journalctl -u hccmd` may say why")]
    Systemctl { arguments: String, reason: String },
}

impl Error {
    /// 2 for bad input, found before any change; 1 for a failure of the host.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Io { .. } | Self::Systemctl { .. } => 1,
            _ => 2,
        }
    }
}

fn advice(error: &io::Error) -> &'static str {
    if error.kind() == io::ErrorKind::PermissionDenied { "; run this as root" } else { "" }
}
