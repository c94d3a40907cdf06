//! The table of settings.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use ipnet::IpNet;

use super::{
    annotations::Annotations,
    secret::{Secret, SecretName},
    table::table,
};
use crate::text::value::{
    DnsName, Endpoint, Keyword, LabelValue, Number, ResourceName, Span, checked, choice,
};

/// Where a setting is read from. One with no variable of HCCM's gets `HCCMD_` and its key.
pub struct Setting {
    pub key: &'static str,
    pub variable: Option<&'static str>,
    pub flag: Option<&'static str>,
    pub secret: bool,
}

const fn key(key: &'static str) -> Setting {
    Setting {
        key,
        variable: None,
        flag: None,
        secret: false,
    }
}

impl Setting {
    const fn variable(self, name: &'static str) -> Self {
        Self {
            variable: Some(name),
            ..self
        }
    }
    const fn flag(self, name: &'static str) -> Self {
        Self {
            flag: Some(name),
            ..self
        }
    }
    const fn secret(self) -> Self {
        Self {
            secret: true,
            ..self
        }
    }
}

choice!(
    pub enum AddressFamily {
        Ipv4 = "ipv4",
        Ipv6 = "ipv6",
        DualStack = "dualstack",
    }
);
choice!(
    pub enum LogLevel {
        Error = "error",
        Warn = "warn",
        Info = "info",
        Debug = "debug",
    }
);
choice!(
    pub enum LogFormat {
        Auto = "auto",
        Plain = "plain",
        Json = "json",
    }
);

pub const HANDOVER_FILE: &str = "/run/hccmd/endpoint";

const NODE: [&str; 2] = ["cloud-node", "cloud-node-controller"];
const LIFECYCLE: [&str; 2] = ["cloud-node-lifecycle", "cloud-node-lifecycle-controller"];
const SERVICE: [&str; 2] = ["service", "service-lb-controller"];
const ROUTE: [&str; 2] = ["route", "node-route-controller"];

checked!(pub struct ControllerSwitch,
    "`*`, or cloud-node, cloud-node-lifecycle, service or route, with `-` in front to turn it off", |text| {
    let text = text.to_lowercase();
    let name = text.strip_prefix('-').unwrap_or(&text);
    (text == "*" || [NODE, LIFECYCLE, SERVICE, ROUTE].as_flattened().contains(&name)).then_some(text)
});

table! {
    pub struct Settings: Setting {
        /// What a Service without the annotation gets.
        service_defaults: Annotations,
    }

    /// Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the
    /// `kubernetes` Service. Give a cluster restored from another's backup a name of its own.
    cluster_name: Option<LabelValue> = None, key("cluster_name").flag("cluster-name");
    /// The controllers to run.
    controllers: Vec<ControllerSwitch> = vec![ControllerSwitch("*".into())],
        key("controllers").flag("controllers");
    /// Log each change instead of making it. Takes no Lease.
    dry_run: bool = false, key("dry_run").flag("dry-run");
    /// Wait for a missing token instead of exiting, as a Talos worker must.
    idle_without_token: bool = false, key("idle_without_token");
    /// Write nothing while a pod of HCCM is running.
    yield_to_hccm: bool = true, key("yield_to_hccm");

    /// The Cloud API token. Prefer `token_file`, which is read again when it changes.
    token: Option<Secret> = None, key("hetzner.token").variable("HCLOUD_TOKEN").secret();
    /// A file that holds the token. Without either setting: the systemd credential `hcloud-token`,
    /// then `/etc/hccmd/token`.
    token_file: Option<PathBuf> = None, key("hetzner.token_file").variable("HCLOUD_TOKEN_FILE");
    /// A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd
    /// needs the right to get it.
    token_secret: Option<SecretName> = None, key("hetzner.token_secret").flag("token-secret");
    /// The cluster's private network, by name or ID. Naming it turns routes on and attaches every load balancer.
    network: Option<ResourceName> = None, key("hetzner.network").variable("HCLOUD_NETWORK");
    /// The Cloud API's base URL.
    endpoint: Endpoint = Endpoint("https://api.hetzner.cloud/v1".into()),
        key("hetzner.endpoint").variable("HCLOUD_ENDPOINT");
    /// The metadata service's base URL. Without it, `http://169.254.169.254` is asked, and only on a
    /// host whose DMI vendor is Hetzner.
    metadata_endpoint: Option<Endpoint> = None,
        key("hetzner.metadata_endpoint").variable("HCLOUD_METADATA_ENDPOINT");
    /// How long one request may take.
    request_timeout: Span<1, 300> = Span::of(15), key("hetzner.request_timeout");
    /// How long to wait for an action before looking at its resource again.
    action_timeout: Span<1, 3600> = Span::of(60), key("hetzner.action_timeout");
    /// Routine checks pause while the project has fewer requests left than this.
    budget_reserve: Number<0, 100_000> = Number(360), key("hetzner.budget_reserve");
    /// Log each request's method, path and status. Bodies and headers are never logged.
    debug: bool = false, key("hetzner.debug").variable("HCLOUD_DEBUG");

    /// The kubeconfig. Without it: k3s's or RKE2's cloud controller identity, Talos's token flow, or
    /// the pod's ServiceAccount.
    kubeconfig: Option<PathBuf> = None, key("kubernetes.kubeconfig").variable("KUBECONFIG").flag("kubeconfig");
    /// The API server's URL, in place of the one in the credentials.
    server: Option<Endpoint> = None, key("kubernetes.server").flag("master");
    /// k3s's or RKE2's data directory, if it is not the default.
    data_dir: Option<PathBuf> = None, key("kubernetes.data_dir");
    /// Where Talos keeps the control plane's secrets.
    talos_secrets_dir: PathBuf = "/system/secrets/kubernetes".into(), key("kubernetes.talos_secrets_dir");

    /// Hold a Lease, so that one of several copies writes.
    leader_elect: bool = true, key("leader_election.enabled").flag("leader-elect");
    /// The Lease's name. HCCM uses the same.
    lease_name: DnsName = DnsName("cloud-controller-manager".into()),
        key("leader_election.name").flag("leader-elect-resource-name");
    /// The namespace of the Lease and of the ledger.
    lease_namespace: DnsName = DnsName("kube-system".into()),
        key("leader_election.namespace").flag("leader-elect-resource-namespace");
    /// How long standbys wait for a silent leader.
    lease_duration: Span<1, 3600> = Span::of(15),
        key("leader_election.lease_duration").flag("leader-elect-lease-duration");
    /// How long a leader keeps writing after its last renewal.
    renew_deadline: Span<1, 3600> = Span::of(10),
        key("leader_election.renew_deadline").flag("leader-elect-renew-deadline");
    /// The time between renewals.
    retry_period: Span<0, 3600> = Span::of(2), key("leader_election.retry_period").flag("leader-elect-retry-period");

    /// Which public addresses Nodes get.
    address_family: AddressFamily = AddressFamily::Ipv4,
        key("nodes.address_family").variable("HCLOUD_INSTANCES_ADDRESS_FAMILY");
    /// Give Cloud Nodes the zone labels.
    zone_label: bool = true, key("nodes.zone_label").variable("HCLOUD_INSTANCES_ZONE_LABEL_ENABLED");
    /// Server labels to keep on the Node: keys, or prefixes that end in `*`.
    copy_labels: Vec<String> = Vec::new(), key("nodes.copy_labels");
    /// How often to read servers and networks when all is well. A large project stretches it.
    refresh_period: Span<1, 86_400> = Span::of(300),
        key("nodes.refresh_period").flag("node-status-update-frequency");
    /// The longest time between looks at the server of a Node that is not Ready, unless many are.
    monitor_period: Span<1, 3600> = Span::of(30), key("nodes.monitor_period").flag("node-monitor-period");
    /// How many Nodes may be deleted in one `deletion_period`. 0 deletes none.
    max_deletions: Number<0, 1000> = Number(10), key("nodes.max_deletions");
    /// The period of `max_deletions`.
    deletion_period: Span<1, 604_800> = Span::of(300), key("nodes.deletion_period");

    /// Keep a route for each Node's pod range. Needs `hetzner.network`.
    routes_enabled: bool = true,
        key("routes.enabled").variable("HCLOUD_NETWORK_ROUTES_ENABLED").flag("configure-cloud-routes");
    /// The cluster's pod ranges. A route inside them whose gateway nothing holds is removed.
    cluster_cidr: Vec<IpNet> = Vec::new(), key("routes.cluster_cidr").flag("cluster-cidr");

    /// Serve Services of type LoadBalancer.
    load_balancers_enabled: bool = true, key("load_balancers.enabled").variable("HCLOUD_LOAD_BALANCERS_ENABLED");
    /// How often to look for changes made by hand.
    drift_period: Span<1, 86_400> = Span::of(60), key("load_balancers.drift_period");
    /// A load balancer that outgrows its type is raised, up to this one. Larger types cost more.
    max_type: Option<Keyword> = None, key("load_balancers.max_type");
    /// How long a Service's old listeners serve on after a new `name` has moved it to another load balancer.
    move_grace: Span<0, 2_592_000> = Span::of(3600), key("load_balancers.move_grace");
    /// How long a deleted Service's managed certificate waits for the Service to come back.
    certificate_grace: Span<0, 2_592_000> = Span::of(3600), key("load_balancers.certificate_grace");

    /// Allow `hccmd/zero-downtime`. Off, pods are not watched and no readiness gate is opened.
    zero_downtime_enabled: bool = true, key("zero_downtime.enabled");
    /// How long a load balancer takes to act on a changed health check.
    detection_time: Span<0, 300> = Span::of(10), key("zero_downtime.detection_time");
    /// How much longer the API takes to show that.
    report_lag: Span<0, 300> = Span::of(5), key("zero_downtime.report_lag");
    /// Open the gate of a ready pod this long after it appeared, confirmed or not. Off without it.
    gate_timeout: Option<Span<0, 86_400>> = None, key("zero_downtime.gate_timeout");

    /// Assign a Service's Floating IP only to a Node whose `hccmd agent` holds it. Off, every Node is
    /// taken to answer for the addresses.
    require_agent: bool = true, key("floating_ips.require_agent");
    /// The TCP port at which holders are probed every second. A refused connection is an answer too.
    /// 0 turns probes off.
    probe_port: Number<0, 65_535> = Number(10_256), key("floating_ips.probe_port");

    /// A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address.
    /// `hccmd endpoint` creates it.
    endpoint_floating_ip: Option<ResourceName> = None, key("api_endpoint.floating_ip").flag("api-endpoint-floating-ip");
    /// A free address in a subnet of the private network, to keep as an alias IP of such a host.
    endpoint_private_ip: Option<Ipv4Addr> = None, key("api_endpoint.private_ip").flag("api-endpoint-private-ip");
    /// The port at which each host's API server is probed.
    endpoint_port: Number<1, 65_535> = Number(6443), key("api_endpoint.port");
    /// Where the daemon tells this host's agent to hold the endpoint.
    endpoint_handover_file: PathBuf = HANDOVER_FILE.into(), key("api_endpoint.handover_file");

    /// Keep one firewall that lets Services in, on the servers that have another. Turning it off
    /// removes that firewall.
    firewall_enabled: bool = false, key("firewall.enabled");

    /// Approve the serving certificates of kubelets, where Hetzner vouches for all that they ask
    /// for. It needs the rights in `kubelet-certificates.yaml`.
    approves_kubelets: bool = false, key("kubelet_certificates.approve");
    /// Ranges that a kubelet may have addresses in although Hetzner does not know them, such as a
    /// VPN's or a vSwitch's.
    kubelet_extra_ranges: Vec<IpNet> = Vec::new(), key("kubelet_certificates.extra_ranges");

    /// Treat Robot's dedicated servers as Nodes.
    robot_enabled: bool = false, key("robot.enabled").variable("ROBOT_ENABLED");
    /// The webservice user.
    robot_user: Option<Secret> = None, key("robot.user").variable("ROBOT_USER").secret();
    /// A file that holds the user. Without either setting: the systemd credential `robot-user`.
    robot_user_file: Option<PathBuf> = None, key("robot.user_file").variable("ROBOT_USER_FILE");
    /// The webservice password.
    robot_password: Option<Secret> = None, key("robot.password").variable("ROBOT_PASSWORD").secret();
    /// A file that holds the password. Without either setting: the systemd credential `robot-password`.
    robot_password_file: Option<PathBuf> = None, key("robot.password_file").variable("ROBOT_PASSWORD_FILE");
    /// The webservice's base URL.
    robot_endpoint: Endpoint = Endpoint("https://robot-ws.your-server.de".into()),
        key("robot.endpoint").variable("ROBOT_ENDPOINT");
    /// How often to read the list of servers. Robot's quota caps this, whatever is set.
    robot_refresh_period: Span<1, 86_400> = Span::of(300),
        key("robot.refresh_period").variable("ROBOT_CACHE_TIMEOUT");
    /// The pause after Robot reports a spent quota.
    robot_rate_limit_wait: Span<1, 86_400> = Span::of(600),
        key("robot.rate_limit_wait").variable("ROBOT_RATE_LIMIT_WAIT_TIME");
    /// Keep the InternalIPs that a Robot Node reports.
    robot_forward_internal_ips: bool = true,
        key("robot.forward_internal_ips").variable("ROBOT_FORWARD_INTERNAL_IPS");
    /// Delete a Node that is not Ready once its Robot server has another name, as HCCM does.
    robot_rename_means_gone: bool = false, key("robot.rename_means_gone");

    /// Serve `/metrics`, `/healthz` and `/readyz`.
    metrics_enabled: bool = true, key("metrics.enabled").variable("HCLOUD_METRICS_ENABLED");
    /// Where to serve them.
    metrics_address: SocketAddr = (Ipv4Addr::LOCALHOST, 8233).into(),
        key("metrics.address").variable("HCLOUD_METRICS_ADDRESS");
    /// Serve them on this Cloud server's addresses in private networks too, at the same port.
    metrics_private: bool = false, key("metrics.private");

    /// The least severe level to log.
    log_level: LogLevel = LogLevel::Info, key("log.level").flag("log-level");
    /// `auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart.
    log_format: LogFormat = LogFormat::Auto, key("log.format").flag("log-format");
}

impl Settings {
    pub fn initialises_nodes(&self) -> bool {
        self.runs(NODE)
    }

    pub fn monitors_nodes(&self) -> bool {
        self.runs(LIFECYCLE)
    }

    pub fn serves_load_balancers(&self) -> bool {
        self.load_balancers_enabled && self.runs(SERVICE)
    }

    pub fn serves_floating_ips(&self) -> bool {
        self.runs(SERVICE)
    }

    pub fn keeps_api_endpoint(&self) -> bool {
        self.endpoint_floating_ip.is_some() || self.endpoint_private_ip.is_some()
    }

    pub fn keeps_routes(&self) -> bool {
        self.network.is_some() && self.routes_enabled && self.runs(ROUTE)
    }

    fn runs(&self, names: [&str; 2]) -> bool {
        for ControllerSwitch(switch) in &self.controllers {
            if names.contains(&switch.trim_start_matches('-')) {
                return !switch.starts_with('-');
            }
        }
        self.controllers.iter().any(|switch| switch.0 == "*")
    }
}
