//! The table of Service annotations.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::{Protocol, table::table};
use crate::text::{
    selector::Selector,
    value::{
        DnsName, Keyword, LabelValue, Number, ResourceName, Span, checked, choice, is_dns_name,
    },
};

pub const HCCM_PREFIX: &str = "load-balancer.hetzner.cloud/";
pub const OWN_PREFIX: &str = "hccmd/";

/// What an annotation describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Services that share a load balancer must agree on it.
    LoadBalancer,
    Service,
    /// It can also be given for one port.
    Port,
}

pub struct Annotation {
    /// Ours carry their prefix; HCCM's are bare.
    pub name: &'static str,
    pub scope: Scope,
    has_setting: bool,
    pub variable: Option<&'static str>,
}

const fn named(scope: Scope, name: &'static str) -> Annotation {
    Annotation {
        name,
        scope,
        has_setting: false,
        variable: None,
    }
}

impl Annotation {
    const fn setting(self) -> Self {
        Self {
            has_setting: true,
            ..self
        }
    }

    const fn variable(self, name: &'static str) -> Self {
        Self {
            variable: Some(name),
            ..self.setting()
        }
    }

    /// The setting that gives this annotation a cluster-wide default.
    pub fn setting_key(&self) -> Option<String> {
        let name = self.name.trim_start_matches(OWN_PREFIX);
        self.has_setting
            .then(|| format!("load_balancers.{}", name.replace('-', "_")))
    }

    pub fn key(&self) -> String {
        if self.name.starts_with(OWN_PREFIX) {
            self.name.into()
        } else {
            format!("{HCCM_PREFIX}{}", self.name)
        }
    }
}

choice!(
    pub enum Algorithm {
        RoundRobin = "round_robin",
        LeastConnections = "least_connections",
    }
);
choice!(
    pub enum CertificateType {
        Uploaded = "uploaded",
        Managed = "managed",
    }
);
choice!(
    pub enum IpMode {
        Proxy = "proxy",
        Vip = "vip",
    }
);

checked!(pub struct Domain, "a domain such as example.com or *.example.com", |text| {
    Some(text.trim_end_matches('.').to_lowercase()).filter(|name| is_dns_name(name.strip_prefix("*.").unwrap_or(name)))
});

checked!(pub struct Namespace, "a namespace or `*`", |text| {
    Some(text.to_lowercase()).filter(|name| name == "*" || is_dns_name(name))
});

checked!(pub struct StatusCode, "a status such as 200, 2?? or 2*", |text| {
    let pattern = text.to_lowercase().replace('x', "?");
    (pattern.len() <= 3 && pattern.chars().all(|c| c.is_ascii_digit() || "?*".contains(c))).then_some(pattern)
});

checked!(pub struct Word, "up to 256 characters without spaces", |text| {
    (text.len() <= 256 && !text.contains(|c: char| c.is_whitespace() || c.is_control())).then(|| text.to_owned())
});

use Scope::{LoadBalancer, Port, Service};

table! {
    /// `None` leaves Hetzner's default on a new load balancer, and the current value on an existing one,
    /// unless the help text says otherwise.
    pub struct Annotations: Annotation {}

    /// The load balancer's name. An existing one of this name is adopted or shared; otherwise the
    /// Service's own is renamed. Default: `a` and the Service's UID.
    name: Option<ResourceName> = None, named(Service, "name");
    /// The load balancer's type, changed in place. A new one is `lb11` without it.
    kind: Option<Keyword> = None, named(LoadBalancer, "type").variable("HCLOUD_LOAD_BALANCERS_TYPE");
    /// Where to create it. Beats a network zone; empty cancels the setting. Without either: where
    /// its Primary IP is, else this host's location, else that of most Nodes.
    location: Option<Keyword> = None, named(LoadBalancer, "location").variable("HCLOUD_LOAD_BALANCERS_LOCATION");
    /// The network zone to create it in. Empty cancels the setting.
    network_zone: Option<Keyword> = None,
        named(LoadBalancer, "network-zone").variable("HCLOUD_LOAD_BALANCERS_NETWORK_ZONE");
    /// How connections are spread.
    algorithm: Option<Algorithm> = None,
        named(LoadBalancer, "algorithm-type").variable("HCLOUD_LOAD_BALANCERS_ALGORITHM_TYPE");
    /// Turn the public interface off. Until it is off, the Service gets no new listener.
    disable_public_network: Option<bool> = None,
        named(LoadBalancer, "disable-public-network").variable("HCLOUD_LOAD_BALANCERS_DISABLE_PUBLIC_NETWORK");
    /// The Primary IP that a new load balancer takes as its IPv4 address: its ID, name or address.
    public_ipv4: Option<ResourceName> = None, named(LoadBalancer, "public-net-ipv4");
    /// The same for IPv6.
    public_ipv6: Option<ResourceName> = None, named(LoadBalancer, "public-net-ipv6");
    /// Reverse DNS of the public IPv4 address.
    ipv4_rdns: Option<DnsName> = None, named(LoadBalancer, "ipv4-rdns");
    /// Reverse DNS of the public IPv6 address.
    ipv6_rdns: Option<DnsName> = None, named(LoadBalancer, "ipv6-rdns");
    /// Its address in the network. Changing it detaches and attaches, which interrupts private traffic.
    private_ipv4: Option<Ipv4Addr> = None, named(LoadBalancer, "private-ipv4");
    /// The subnet to take that address from when attaching.
    private_subnet: Option<Ipv4Net> = None,
        named(LoadBalancer, "private-subnet-ip-range").variable("HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE");
    /// Reach Nodes over the network. Without it, a Node is reached publicly if it can be.
    use_private_ip: Option<bool> = None,
        named(LoadBalancer, "use-private-ip").variable("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP");
    /// Only matching Nodes are targets. Default: all.
    node_selector: Option<Selector> = None, named(LoadBalancer, "node-selector");

    /// Publish this name instead of the addresses.
    hostname: Option<DnsName> = None, named(Service, "hostname");
    /// Do not publish the IPv6 address.
    ipv6_disabled: bool = false, named(Service, "ipv6-disabled").variable("HCLOUD_LOAD_BALANCERS_DISABLE_IPV6");
    /// Do not publish the private address.
    disable_private_ingress: bool = false,
        named(Service, "disable-private-ingress").variable("HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS");
    /// With `managed`, Hetzner issues and renews the certificate. Default: `uploaded`.
    certificate_type: CertificateType = CertificateType::Uploaded, named(Service, "certificate-type");
    /// The managed certificate's name. Default: `ccm-managed-certificate-` and the Service's UID.
    managed_name: Option<ResourceName> = None, named(Service, "http-managed-certificate-name");
    /// The managed certificate's domains, whose zones must be in Hetzner DNS.
    managed_domains: Vec<Domain> = Vec::new(), named(Service, "http-managed-certificate-domains");
    /// Use Let's Encrypt's staging CA.
    managed_staging: bool = false, named(Service, "http-managed-certificate-acme-staging");
    /// The `ipMode` to publish. Without it: `proxy` for a new address or behind PROXY or TLS, else
    /// the mode already published.
    ip_mode: Option<IpMode> = None, named(Service, "hccmd/ip-mode").setting();
    /// The load balancer and its addresses outlive the Service.
    retain: bool = false, named(Service, "hccmd/retain").setting();
    /// Namespaces whose Services may join this load balancer.
    share_with: Vec<Namespace> = Vec::new(), named(Service, "hccmd/share-with");
    /// Accept that Hetzner cannot enforce `loadBalancerSourceRanges`.
    ignore_source_ranges: bool = false, named(Service, "hccmd/ignore-source-ranges").setting();
    /// Drain Nodes before their pods stop, and open the readiness gate `hccmd/load-balancer-ready`.
    zero_downtime: bool = false, named(Service, "hccmd/zero-downtime");
    /// Take the load balancer from one of these owners, as the Service's Event names them: another
    /// cluster, this cluster before it was rebuilt, or (as an annotation) a namespace that no longer uses it.
    take_over_from: Vec<LabelValue> = Vec::new(), named(Service, "hccmd/take-over-from").setting();

    /// For a Service of class `hccmd/floating-ip`: existing Floating IPs to use, at most one of each
    /// family, by ID, name or address.
    floating_ips: Vec<ResourceName> = Vec::new(), named(Service, "hccmd/floating-ip");

    /// What the listener speaks. `https` ends TLS at the load balancer. Default: `tcp`.
    protocol: Protocol = Protocol::Tcp, named(Port, "protocol");
    /// Send the PROXY header to Nodes. Removing it turns PROXY off, if hccmd saw it set.
    proxy_protocol: Option<bool> = None,
        named(Port, "uses-proxyprotocol").variable("HCLOUD_LOAD_BALANCERS_USES_PROXYPROTOCOL");
    /// Certificates for `https`, by name or ID. With a managed certificate, only a port's own list counts.
    certificates: Vec<ResourceName> = Vec::new(), named(Port, "http-certificates");
    /// Answer port 80 with a redirect to the `https` listener, instead of forwarding it.
    redirect_http: Option<bool> = None, named(Port, "http-redirect-http");
    /// Keep each client on one Node, by cookie.
    sticky_sessions: Option<bool> = None, named(Port, "http-sticky-sessions");
    /// That cookie's name.
    cookie_name: Option<Word> = None, named(Port, "http-cookie-name");
    /// That cookie's lifetime.
    cookie_lifetime: Option<Span<30, 86_400>> = None, named(Port, "http-cookie-lifetime");
    /// How long an idle HTTP connection stays open.
    timeout_idle: Option<Span<30, 300>> = None, named(Port, "http-timeout-idle");
    /// Default: `tcp`; the listener's protocol once the check's port, interval, timeout or retries is set.
    check_protocol: Option<Protocol> = None, named(Port, "health-check-protocol");
    /// The port to check. Default: the NodePort.
    check_port: Option<Number<1, 65_535>> = None, named(Port, "health-check-port");
    /// The time between checks.
    check_interval: Option<Span<3, 60>> = None,
        named(Port, "health-check-interval").variable("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_INTERVAL");
    /// How long one check may take.
    check_timeout: Option<Span<1, 60>> = None,
        named(Port, "health-check-timeout").variable("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_TIMEOUT");
    /// How many checks it takes to change a target's state.
    check_retries: Option<Number<1, 5>> = None,
        named(Port, "health-check-retries").variable("HCLOUD_LOAD_BALANCERS_HEALTH_CHECK_RETRIES");
    /// The Host header of an HTTP check.
    check_domain: Option<Word> = None, named(Port, "health-check-http-domain");
    /// The path of an HTTP check.
    check_path: Option<Word> = None, named(Port, "health-check-http-path");
    /// Check over TLS.
    check_tls: Option<bool> = None, named(Port, "health-check-http-validate-certificate");
    /// The statuses that pass an HTTP check.
    check_statuses: Vec<StatusCode> = Vec::new(), named(Port, "http-status-codes");
}
