//! The command lines of `hccmd install` and `hccmd uninstall`.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use super::{arguments, host::Host};
use crate::config::secret::SecretName;

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Subcommand)]
pub enum Install {
    /// Set up this k3s host: on a server hccmd's service and k3s's settings, on an agent only the
    /// latter
    K3s(InstallOptions),
}

#[derive(Debug, clap::Subcommand)]
pub enum Uninstall {
    /// Undo `install k3s` on this host. Load balancers, routes and Kubernetes objects stay
    K3s(UninstallOptions),
}

#[derive(Debug, clap::Args)]
pub struct InstallOptions {
    /// This host is a k3s agent: only set its address, and make its kubelet wait for a cloud
    /// controller
    #[arg(long, conflicts_with_all = ["token_file", "token_secret", "cluster_name"])]
    pub(super) agent: bool,

    /// Read the Hetzner Cloud API token from this file, or from standard input if `-` [default:
    /// $HCLOUD_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub(super) token_file: Option<PathBuf>,

    /// Keep no token on this host, and read it from this Secret, such as kube-system/hcloud
    #[arg(long, value_name = "NAMESPACE/NAME", conflicts_with = "token_file")]
    #[arg(value_parser = arguments::parse_secret_name)]
    pub(super) token_secret: Option<SecretName>,

    /// Name or ID of the private network that the nodes share; on a server, turns routes on
    #[arg(long, value_name = "NAME", value_parser = arguments::parse_network)]
    pub(super) network: Option<String>,

    /// Tells this cluster's resources from those of other clusters in the Hetzner project
    #[arg(long, value_name = "NAME", value_parser = arguments::parse_cluster_name)]
    pub(super) cluster_name: Option<String>,

    /// The IPv4 range of the pods [default: k3s's cluster-cidr]
    #[arg(
        long,
        value_name = "CIDR",
        requires = "network",
        conflicts_with = "agent"
    )]
    #[arg(value_parser = arguments::parse_pod_range)]
    pub(super) cluster_cidr: Option<ipnet::Ipv4Net>,

    /// Keep one address for the Kubernetes API on a server that works: a Floating IP of this name,
    /// which is created if need be, a free private address, or both with a comma
    #[arg(
        long,
        value_name = "NAME|IP",
        value_delimiter = ',',
        conflicts_with = "agent"
    )]
    #[arg(value_parser = arguments::parse_endpoint)]
    pub(super) api_endpoint: Vec<String>,

    /// Run `hccmd agent`, so that this host can hold the Floating IPs of Services
    #[arg(long)]
    pub(super) floating_ips: bool,

    #[command(flatten)]
    pub(super) address: AddressOptions,

    #[command(flatten)]
    pub(super) target: Target,
}

impl InstallOptions {
    pub(super) fn patience(&self, host: &Host) -> Duration {
        match self.address.wait {
            Some(seconds) => Duration::from_secs(seconds),
            None if host.is_live() && !self.target.dry_run => DEFAULT_WAIT,
            None => Duration::ZERO,
        }
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct AddressOptions {
    /// k3s's node-ip; on a dual-stack cluster, two with a comma [default: the address in the
    /// private network]
    #[arg(long, value_name = "IP", value_delimiter = ',', value_parser = arguments::parse_node_ip)]
    pub(super) node_ip: Vec<IpAddr>,

    /// k3s's flannel-iface [default: the interface that holds the node-ip]
    #[arg(long, value_name = "NAME", requires = "node_ip", value_parser = arguments::parse_interface)]
    pub(super) flannel_iface: Option<String>,

    /// Set no address, so that k3s uses the public one
    #[arg(long, conflicts_with = "node_ip")]
    pub(super) no_node_ip: bool,

    /// The cluster has IPv4 and IPv6 [default: as k3s's cluster-cidr says, which an agent lacks]
    #[arg(long)]
    pub(super) dual_stack: bool,

    /// How long to wait for the private network and its interface [default: 60; 0 with --root or
    /// --dry-run]
    #[arg(long, value_name = "SECONDS")]
    pub(super) wait: Option<u64>,
}

impl AddressOptions {
    pub(super) fn asks_for_change(&self) -> bool {
        !self.node_ip.is_empty() || self.no_node_ip
    }
}

#[derive(Debug, clap::Args)]
pub struct UninstallOptions {
    /// Also delete hccmd's configuration and the Hetzner token
    #[arg(long)]
    pub(super) purge: bool,

    /// Leave k3s set up for an external cloud controller, because another one takes over
    #[arg(long)]
    pub(super) keep_k3s_config: bool,

    #[command(flatten)]
    pub(super) target: Target,
}

#[derive(Debug, clap::Args)]
pub(super) struct Target {
    /// k3s's data directory [default: k3s's data-dir]
    #[arg(long, value_name = "DIR", value_parser = arguments::parse_absolute_path)]
    pub(super) data_dir: Option<PathBuf>,

    /// k3s's configuration file [default: as k3s's unit says, or /etc/rancher/k3s/config.yaml]
    #[arg(long, value_name = "FILE", value_parser = arguments::parse_absolute_path)]
    pub(super) k3s_config: Option<PathBuf>,

    /// Work on the system image under this directory, and start or stop nothing
    #[arg(long, value_name = "DIR", default_value = "/")]
    pub(super) root: PathBuf,

    /// Print the steps and change nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}
