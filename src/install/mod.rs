//! `hccmd install` and `hccmd uninstall`: look at the host, make a whole plan, then apply it.
//!
//! Neither contacts Hetzner's API or Kubernetes.

mod address;
mod config;
mod controller;
mod daemon;
mod error;
mod host;
pub mod k3s;
mod managed;
mod plan;
mod removal;
mod robot;
mod service;
mod setup;
mod token;

use std::{net::IpAddr, path::PathBuf, time::Duration};

use self::{host::Host, plan::Plan};

pub use self::error::Error;

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Subcommand)]
pub enum Install {
    /// Set up this k3s host: on a server hccmd's service and k3s's settings, on an agent only the latter
    K3s(InstallOptions),
}

#[derive(Debug, clap::Subcommand)]
pub enum Uninstall {
    /// Undo `install k3s` on this host. Load balancers, routes and Kubernetes objects stay
    K3s(UninstallOptions),
}

#[derive(Debug, clap::Args)]
pub struct InstallOptions {
    /// This host is a k3s agent: only set its address, and make its kubelet wait for a cloud controller
    #[arg(long, conflicts_with_all = ["token_file", "cluster_name"])]
    agent: bool,

    /// Read the Hetzner Cloud API token from this file, or from standard input if `-` [default: $HCLOUD_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Name or ID of the private network that the nodes share; on a server, turns routes on
    #[arg(long, value_name = "NAME", value_parser = config::parse_network)]
    network: Option<String>,

    /// Tells this cluster's resources from those of other clusters in the Hetzner project
    #[arg(long, value_name = "NAME", value_parser = config::parse_cluster_name)]
    cluster_name: Option<String>,

    /// The IPv4 range of the pods [default: k3s's cluster-cidr]
    #[arg(
        long,
        value_name = "CIDR",
        requires = "network",
        conflicts_with = "agent"
    )]
    #[arg(value_parser = config::parse_pod_range)]
    cluster_cidr: Option<ipnet::Ipv4Net>,

    #[command(flatten)]
    address: AddressOptions,

    #[command(flatten)]
    target: Target,
}

impl InstallOptions {
    fn patience(&self, host: &Host) -> Duration {
        match self.address.wait {
            Some(seconds) => Duration::from_secs(seconds),
            None if host.is_live() && !self.target.dry_run => DEFAULT_WAIT,
            None => Duration::ZERO,
        }
    }
}

#[derive(Debug, clap::Args)]
struct AddressOptions {
    /// k3s's node-ip; on a dual-stack cluster, two with a comma [default: the address in the private network]
    #[arg(long, value_name = "IP", value_delimiter = ',', value_parser = config::parse_node_ip)]
    node_ip: Vec<IpAddr>,

    /// k3s's flannel-iface [default: the interface that holds the node-ip]
    #[arg(long, value_name = "NAME", requires = "node_ip", value_parser = config::parse_interface)]
    flannel_iface: Option<String>,

    /// Set no address, so that k3s uses the public one
    #[arg(long, conflicts_with = "node_ip")]
    no_node_ip: bool,

    /// The cluster has IPv4 and IPv6 [default: as k3s's cluster-cidr says, which an agent lacks]
    #[arg(long)]
    dual_stack: bool,

    /// How long to wait for the private network and its interface [default: 60; 0 with --root or --dry-run]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u64>,
}

impl AddressOptions {
    fn asks_for_change(&self) -> bool {
        !self.node_ip.is_empty() || self.no_node_ip
    }
}

#[derive(Debug, clap::Args)]
pub struct UninstallOptions {
    /// Also delete hccmd's configuration and the Hetzner token
    #[arg(long)]
    purge: bool,

    /// Leave k3s set up for an external cloud controller, because another one takes over
    #[arg(long)]
    keep_k3s_config: bool,

    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Args)]
struct Target {
    /// k3s's data directory [default: k3s's data-dir]
    #[arg(long, value_name = "DIR", value_parser = config::parse_absolute_path)]
    data_dir: Option<PathBuf>,

    /// k3s's configuration file [default: as k3s's unit says, or /etc/rancher/k3s/config.yaml]
    #[arg(long, value_name = "FILE", value_parser = config::parse_absolute_path)]
    k3s_config: Option<PathBuf>,

    /// Work on the system image under this directory, and start or stop nothing
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,

    /// Print the steps and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn install(command: Install) -> Result<(), Error> {
    let Install::K3s(options) = command;
    let host = Host::open(&options.target.root)?;
    let plan = setup::plan(&host, &options)?;
    carry_out(&plan, &host, &options.target)
}

pub fn uninstall(command: Uninstall) -> Result<(), Error> {
    let Uninstall::K3s(options) = command;
    let host = Host::open(&options.target.root)?;
    let plan = removal::plan(&host, &options)?;
    carry_out(&plan, &host, &options.target)
}

fn carry_out(plan: &Plan, host: &Host, target: &Target) -> Result<(), Error> {
    if plan.steps.is_empty() {
        report(format_args!("nothing to change"));
    }
    for step in &plan.steps {
        if target.dry_run {
            report(format_args!("would {step}"));
        } else {
            report(format_args!("{step}"));
            step.apply(host)?;
        }
    }
    for note in &plan.notes {
        report(format_args!("note: {note}"));
    }
    Ok(())
}

/// Unlike `println!`, survives a closed pipe, which must not leave a plan half applied.
fn report(line: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{line}");
}
