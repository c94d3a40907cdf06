//! Why the installer stops, and what to do about it.

use std::{io, net::IpAddr, path::PathBuf, process::Output};

use crate::{config::ConfigError, endpoint};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--root {0} is not a directory; create it, or mount the image there")]
    NoRoot(PathBuf),

    #[error("{0} runs k3s as an agent; add --agent")]
    HostIsAgent(String),

    #[error("{0} runs k3s as a server; leave out --agent")]
    HostIsServer(String),

    // Quotes nothing: a URL may hold a password.
    #[error(
        "k3s's --config or K3S_CONFIG_FILE is not an absolute path, so there is no place for a \
         drop-in; make it one, or give the full path with --k3s-config"
    )]
    UnusableK3sConfig,

    #[error("k3s's unit makes it read {0}; leave out --k3s-config, or change the unit first")]
    OtherK3sConfig(PathBuf),

    #[error("{0}")]
    BadSettings(ConfigError),

    #[error(
        "{0} holds what looks like a token, and the configuration is no place for one; correct it"
    )]
    TokenAsSetting(String),

    #[error(
        "Robot needs both a user and a password; set ROBOT_USER and ROBOT_PASSWORD, or neither"
    )]
    HalfRobotLogin,

    #[error("{0} does not give one readable line; correct it, or unset it")]
    MalformedRobotLogin(&'static str),

    #[error(
        "{0} holds another login, and is never overwritten; to change it, write the new one to \
         that file, and to keep it, unset ROBOT_USER and ROBOT_PASSWORD"
    )]
    RobotLoginConflict(PathBuf),

    #[error(
        "this server is not in the network {network}, but in: {attached}; correct the name, or \
         attach the server"
    )]
    NotAttached { network: String, attached: String },

    #[error(
        "cannot read this server's private address from the metadata service: {0}; try again, or \
         give it with --node-ip"
    )]
    NoMetadata(#[source] Box<dyn std::error::Error + Send + Sync>),

    #[error(
        "no interface has the MAC address {mac_address} of the private address {ip}; try again \
         once `ip link` shows it"
    )]
    NoInterface { ip: IpAddr, mac_address: String },

    #[error(
        "an image does not tell which interface will hold --node-ip; name it with --flannel-iface"
    )]
    NoInterfaceInImage,

    #[error("this host has no interface {0}; `ip link` lists those that --flannel-iface can name")]
    UnknownInterface(String),

    #[error(
        "no interface of this host holds {0}; correct --node-ip, or bring that interface up first"
    )]
    ForeignNodeIp(IpAddr),

    #[error(
        "--node-ip takes one address, or on a dual-stack cluster an IPv4 and an IPv6 address with \
         a comma between them; k3s's cluster-cidr decides which"
    )]
    NodeIpVersions,

    #[error(
        "a dual-stack Node needs an IPv6 address, and the metadata service names none; give the \
         server a public one, or pass both addresses with --node-ip"
    )]
    NoIpv6,

    #[error(
        "k3s's cluster-cidr is not dual-stack; add the other range to it, or leave out --dual-stack"
    )]
    NotDualStack,

    #[error("{0} sets the address; change it there, or remove it and run this again")]
    AddressInOperatorsFile(PathBuf),

    #[error(
        "your own `{0}` for k3s sets the address; change it there, or remove it and run this again"
    )]
    AddressInOperatorsSetting(&'static str),

    #[error(
        "etcd knows this member by its present address, and k3s would not start with another; to \
         move it, replace the servers one at a time. If it has that address already, set node-ip \
         in {0}"
    )]
    EtcdMemberAddress(PathBuf),

    #[error(
        "cannot read the file that HCLOUD_TOKEN_FILE names: {0}; correct it, or pass --token-file"
    )]
    UnreadableTokenVariable(io::Error),

    #[error(
        "no Hetzner token: pass --token-file FILE, pipe it to --token-file -, or set HCLOUD_TOKEN"
    )]
    NoToken,

    #[error(
        "hccmd reads its token from the Secret {0}; put it there, or remove hetzner.token_secret \
         first"
    )]
    TokenBesideSecret(String),

    #[error("--api-endpoint takes at most one Floating IP and one private address")]
    TooManyEndpoints,

    #[error(
        "finding the API endpoint's Floating IP takes a Hetzner token; set HCLOUD_TOKEN for this \
         command"
    )]
    NoTokenForEndpoint,

    #[error("the API endpoint: {0}")]
    Endpoint(#[from] endpoint::Error),

    #[error(transparent)]
    StartRuntime(io::Error),

    // Names no path: one that cannot be opened may well be the token itself.
    #[error(
        "cannot read --token-file: {0}; it takes the name of a file that holds the token, or `-`"
    )]
    UnreadableToken(io::Error),

    #[error("a terminal would show the token; pipe it to --token-file - instead")]
    TokenFromTerminal,

    #[error("{0} does not hold a Hetzner token; it must hold the token alone, on one line")]
    MalformedToken(&'static str),

    #[error(
        "{0} holds a different token, and is never overwritten; to change the token, write the new \
         one to that file, and to keep it, give none"
    )]
    TokenConflict(PathBuf),

    #[error(
        "{path} is never overwritten, and differs from what was asked; set `{key} = {value}` in it"
    )]
    ConfigConflict {
        path: PathBuf,
        key: String,
        value: String,
    },

    #[error(
        "{0} is a different program than this one, and was not put there by `hccmd install`; run \
         that one, or remove it"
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
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },

    #[error("`systemctl {arguments}` failed: {reason}; `journalctl -u hccmd` may say why")]
    Systemctl {
        arguments: String,
        reason: SystemctlFailure,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SystemctlFailure {
    #[error(transparent)]
    Start(io::Error),

    #[error("{}", complaint(.0))]
    Exit(Output),
}

impl Error {
    /// 2 for bad input, found before any change; 1 for a failure of the host.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Io { .. }
            | Self::Systemctl { .. }
            | Self::StartRuntime(_)
            | Self::Endpoint(endpoint::Error::Hetzner(_))
            | Self::NoMetadata(_)
            | Self::NoInterface { .. } => 1,
            _ => 2,
        }
    }
}

fn advice(error: &io::Error) -> &'static str {
    if error.kind() == io::ErrorKind::PermissionDenied {
        "; run this as root"
    } else {
        ""
    }
}

fn complaint(output: &Output) -> String {
    match String::from_utf8_lossy(&output.stderr).lines().next() {
        Some(line) => line.trim_end_matches('.').into(),
        None => output.status.to_string(),
    }
}
