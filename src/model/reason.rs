//! The table of reasons that Events and the warning condition give. The names are a public interface.

use std::{cmp::Ordering, fmt};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something was done.
    Normal,
    /// A warning that leaves its object working.
    Harmless,
    /// A warning that the object does not get what it asks for.
    Fault,
}

pub struct Row {
    pub name: &'static str,
    pub severity: Severity,
    /// Its line in the manual.
    pub meaning: &'static str,
    /// Empty where nothing is amiss.
    pub fix: &'static str,
}

macro_rules! reasons {
    ($(#[doc = $meaning:literal] $name:ident: $severity:ident, $fix:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum Reason {
            $(#[doc = $meaning] $name,)*
        }

        impl Reason {
            pub const TABLE: &[Row] = &[$(Row {
                name: stringify!($name),
                severity: Severity::$severity,
                meaning: $meaning.trim_ascii(),
                fix: $fix,
            },)*];
        }
    };
}

reasons! {
    /// The Node is initialised.
    Synced: Normal, "";
    /// The Node is deleted, because its server no longer exists.
    DeletingNode: Normal, "";
    /// A load balancer is being created for the Service.
    EnsuringLoadBalancer: Normal, "";
    /// The Service's addresses are published.
    EnsuredLoadBalancer: Normal, "";
    /// The Service's load balancer was changed.
    UpdatedLoadBalancer: Normal, "";
    /// The Service's part of its load balancer is being removed.
    DeletingLoadBalancer: Normal, "";
    /// The Service is free to go.
    DeletedLoadBalancer: Normal, "";
    /// The Service's Floating IP was assigned to a Node.
    FloatingIPAssigned: Normal, "";
    /// The kubelet's request for a serving certificate is approved.
    KubeletCertificateApproved: Normal, "";

    /// The token sees nothing of this cluster, so nothing is changed.
    ServersNotVisible: Fault,
        "Put a token of the cluster's project in `hetzner.token_file`, or in the Secret of `hetzner.token_secret`";
    /// The ledger is full or cannot be written, so nothing new is made.
    LedgerNotWritable: Fault,
        "Run `kubectl apply -f k3s-manifests/hccmd.yaml`; if the ledger is full, delete Services or kept load balancers";
    /// The API server keeps refusing a change to the object, or something undoes it.
    KubernetesWriteFailed: Fault,
        "Run `kubectl apply -f k3s-manifests/hccmd.yaml`, or exempt hccmd from the quota or admission rule that is named";
    /// A value in the object cannot be decoded, so it is left alone.
    UnreadableObject: Fault, "Correct or remove the field that is named, with `kubectl edit`";

    /// No server is known to be the Node's.
    InstanceLookupFailed: Fault,
        "Name the server like the Node, correct `hetzner.network`, or label the Node `hccmd/foreign=true`";
    /// The Node has another provider's ID, and matches no server.
    UnknownProviderIDPrefix: Harmless, "Name the server like the Node, or label the Node `hccmd/foreign=true`";
    /// The Node's server is gone, and the Node may not be deleted.
    ServerNotFound: Fault, "Run `kubectl delete node`, or raise `nodes.max_deletions`";
    /// A new server stands in for the one that the Node names.
    ServerReplaced: Harmless, "Run `kubectl delete node`, and restart its kubelet";
    /// The kubelet's certificate lacks the InternalIP, so `kubectl logs` fails.
    InternalIPNotInCertificate: Fault, "Set `node-ip` in the configuration of k3s or RKE2";
    /// The private address is not published, because the kubelet's certificate lacks it.
    InternalIPWithheld: Harmless, "Set `node-ip` in the configuration of k3s or RKE2";
    /// A Robot server is to be a private target, and has no InternalIP.
    InternalIPNotConfigured: Fault, "Give the kubelet the vSwitch address as `--node-ip`";
    /// A Robot server's InternalIP is public, or of the wrong family.
    MisconfiguredInternalIP: Harmless, "Correct the kubelet's `--node-ip`, or `nodes.address_family`";
    /// The Node states an IPv6 address, and only IPv4 is published.
    IgnoredExternalIPv6: Harmless,
        "Set `nodes.address_family` to `dualstack`, or remove the annotation `instance.hetzner.cloud/external-ipv6`";
    /// The IPv6 address that the Node states is not a global one.
    InvalidExternalIPv6: Fault, "Correct the annotation `instance.hetzner.cloud/external-ipv6`";
    /// The Node's route cannot be added, or an old one removed.
    FailedToCreateRoute: Fault,
        "Run `hcloud server attach-to-network`, or `hcloud network remove-route` or `remove-subnet` for what is in the way";
    /// The Node's pod range is outside the cluster's.
    ClusterCIDRMisconfigured: Fault, "Correct `routes.cluster_cidr`";

    /// An annotation's value is wrong, so the Service's annotations are not applied.
    InvalidAnnotation: Fault,
        "Give the annotation that is named a value that is expected, with `kubectl annotate --overwrite`";
    /// An annotation has no effect.
    UnknownAnnotation: Harmless, "Correct the annotation's name, or remove it with `kubectl annotate`";
    /// A port is not TCP, and is skipped.
    UnsupportedProtocolConfigured: Harmless, "Move the port from `spec.ports` to a Service of type NodePort";
    /// A port has no NodePort, and is skipped.
    NodePortMissing: Fault, "Set `allocateLoadBalancerNodePorts` to true";
    /// The Service has no port that a load balancer can serve.
    NoTCPPorts: Fault, "Add a TCP port to `spec.ports`, or set `spec.type` to `NodePort`";
    /// The Service's NodePorts answer only over IPv6, and Hetzner reaches Nodes over IPv4.
    IPv6OnlyService: Fault, "Set `ipFamilyPolicy` to `PreferDualStack`";
    /// The load balancer does not keep a client's address on one Node.
    SessionAffinityIgnored: Harmless, "Use `http-sticky-sessions`, or set `sessionAffinity` to `None`";
    /// The load balancer has only a private address, and that is not to be published.
    NothingToPublish: Fault, "Set `disable-private-ingress` to false, or set `hostname`";
    /// Hetzner cannot filter by source, so no port is opened.
    SourceRangesNotEnforced: Fault,
        "Remove `loadBalancerSourceRanges`, or set `hccmd/ignore-source-ranges` to open the ports to everyone";
    /// The Service is private and its load balancer public, so no port is opened.
    PublicInterfaceOn: Fault,
        "Give the Service a load balancer of its own with `name`, or set `disable-public-network` on all that share it";

    /// A change to the load balancer cannot be made.
    SyncLoadBalancerFailed: Fault,
        "Correct the annotation or setting that is named. For `resource_limit_exceeded`, run `hcloud load-balancer delete` on one that is not needed, or raise the limit in Hetzner's console. An edit of the Service is tried at once";
    /// Hetzner does not delete the load balancer.
    DeleteLoadBalancerFailed: Fault,
        "Give hccmd a Read & Write token, or set `hccmd/retain` to let the Service go and keep the load balancer";
    /// The load balancer was changed or deleted outside Kubernetes, and is restored.
    LoadBalancerDrift: Fault,
        "Put the change in the Service's annotations, and take the load balancer from other tools: `terraform state rm`";
    /// The load balancer is another cluster's, or another Service's.
    LoadBalancerNotOurs: Fault, "Set `name` to another, or set `hccmd/take-over-from` as the message says";
    /// The load balancer is another namespace's.
    LoadBalancerNotShared: Fault, "Set `hccmd/share-with` on a Service there, or set `name` to another";
    /// Several load balancers bear the Service's UID.
    DuplicateLoadBalancer: Fault, "Run `hcloud load-balancer delete` on those that are not used";
    /// A new name takes the Service to other addresses.
    LoadBalancerMoving: Harmless,
        "If it was a slip, set `name` back; otherwise it ends after `load_balancers.move_grace`";
    /// Another load balancer has the name, so this one is not renamed.
    NameTaken: Fault, "Set `name` to one that is free, or recreate the Service";
    /// An older Service on the same load balancer sets another value.
    SettingConflict: Harmless,
        "Give the annotation that is named the same value on both Services, with `kubectl annotate --overwrite`";
    /// A setting is its owner's to change, or would expose another Service.
    SettingNotApplied: Harmless,
        "Make the change where the load balancer is managed, or remove the annotation with `kubectl annotate`";
    /// A load balancer cannot move to another location.
    LocationNotChanged: Harmless, "Set `location` or `network-zone` back, or recreate the Service";
    /// The address that the Service asks for cannot be had, so no load balancer is made.
    PrimaryIPUnusable: Fault,
        "Set `public-net-ipv4`, `public-net-ipv6` or `loadBalancerIP` to a free Primary IP of the location, or remove it";
    /// The load balancer has another address than the Service asks for, and keeps it.
    PrimaryIPNotChanged: Harmless,
        "Remove `public-net-ipv4`, `public-net-ipv6` or `loadBalancerIP`, or recreate the Service";
    /// Hetzner will delete the Primary IP along with the load balancer.
    PrimaryIPAutoDelete: Harmless, "Run `hcloud primary-ip update --auto-delete=false`";
    /// Hetzner is retiring the load balancer's type.
    LoadBalancerTypeDeprecated: Harmless, "Set the annotation `type` to another";
    /// Another Service or a foreign listener holds the port.
    PortConflict: Fault,
        "Change the port in `spec.ports`, set `name` to another, or run `hcloud load-balancer delete-service` on a foreign listener";
    /// The load balancer's type has no room for a port.
    MaxListenersReached: Fault, "Set the annotation `type` to a larger one, or set `load_balancers.max_type`";
    /// The load balancer's type has no room for every Node.
    MaxTargetsReached: Harmless,
        "Set the annotation `type` to a larger one, or set `load_balancers.max_type` or `node-selector`";
    /// A Node cannot be reached in the way that is asked for.
    NodeNotTargetable: Fault,
        "Run `hcloud server attach-to-network`, change `use-private-ip`, or set what the message names";
    /// Targets that hccmd did not make reach Nodes in another way than `use-private-ip` asks.
    ForeignTargetsDiffer: Fault,
        "Change them where the load balancer is managed, or run `hcloud load-balancer remove-target`";
    /// No Node can be a target.
    UnAvailableLoadBalancer: Fault,
        "Correct `node-selector`, or remove the label or taint that the message names from a Node";
    /// No target that was switched between public and private passes its check.
    TargetSwitchPaused: Fault,
        "Open the NodePorts to the load balancer's new source address, or set `use-private-ip` back";
    /// Hetzner is issuing the certificate.
    CertificatePending: Harmless, "None is needed: it ends by itself within minutes";
    /// The certificate was not issued or renewed.
    CertificateFailed: Fault,
        "Put the domain's zone in Hetzner DNS, or correct `http-managed-certificate-domains`; an edit of the Service is tried at once";
    /// The helper Services or a readiness gate do not work.
    ZeroDowntimeUnavailable: Fault,
        "Lift the RBAC rule, quota, admission rule or firewall that is named, or remove `hccmd/zero-downtime`";
    /// The pods stop before the load balancer has let go of them.
    PreStopTooShort: Harmless, "Give the container the `preStop` sleep that the message names";

    /// The Floating IP does not exist, is blocked, or is someone else's.
    FloatingIPUnusable: Fault,
        "Correct `hccmd/floating-ip`, or do what the message says to free the address";
    /// A Floating IP cannot be made, moved or deleted.
    FloatingIPFailed: Fault,
        "Lift the cause that is named. For `resource_limit_exceeded`, run `hcloud floating-ip delete` on one that is not needed";
    /// No Node can serve the Service on its Floating IP.
    NoFloatingIPHolder: Fault,
        "Run `hccmd agent` on the Nodes, start a pod on one, or correct `node-selector`, as the message says";
    /// A Floating IP that was made for the Service is no longer used, and is still billed.
    FloatingIPUnused: Harmless, "Undo the change to get it back, or run `hcloud floating-ip delete`";
    /// An address is not published, because it would be open to sources that the Service excludes.
    FloatingIPWithheld: Fault,
        "Put a range of each of the Service's families in `spec.loadBalancerSourceRanges`, or remove what the message names";
    /// The Service's NodePorts are open to sources outside its ranges.
    SourceRangesBypassed: Harmless,
        "Set `allocateLoadBalancerNodePorts` to false, and remove each port's `nodePort`";
    /// The holder answers no probe, so the address moves only once its Node is not Ready.
    HolderNotProbed: Harmless, "Let the control-plane hosts reach `floating_ips.probe_port` on the Nodes";

    /// hccmd's firewall is not on the Node's server, and opens no port there.
    FirewallNotApplied: Harmless,
        "Run `hcloud firewall apply-to-resource` with one of your own, or `remove-from-resource` if it has five. Without a public interface, or at Robot, none is needed";
    /// hccmd's firewall cannot be read, made or changed.
    FirewallFailed: Fault, "Lift the cause that is named, or turn `firewall.enabled` off";
    /// The Service's rules do not fit into the firewall, so its ports are not opened.
    FirewallFull: Fault, "Give this or another Service fewer `loadBalancerSourceRanges` or ports";
    /// A port is not opened, because that would expose the hosts too, or Hetzner cannot.
    FirewallPortShut: Fault, "Change the port in `spec.ports`";
    /// hccmd's firewall was changed or deleted by hand, and is restored.
    FirewallDrift: Fault, "Make the change in a firewall of your own: `hcloud firewall add-rule`";

    /// A request for the kubelet's serving certificate is not approved.
    KubeletCertificatePending: Fault,
        "Do as the message says, such as adding a VPN's range to `kubelet_certificates.extra_ranges`. If you trust the request, run `kubectl certificate approve`";
}

impl Reason {
    pub fn row(self) -> &'static Row {
        &Self::TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn is_warning(self) -> bool {
        self.row().severity != Severity::Normal
    }

    /// The table in Markdown.
    pub fn reference() -> String {
        let mut text = String::from("| Reason | Severity | Meaning | Fix |\n|---|---|---|---|\n");
        for row in Self::TABLE {
            let severity = format!("{:?}", row.severity).to_lowercase();
            text += &format!(
                "| `{}` | {severity} | {} | {} |\n",
                row.name, row.meaning, row.fix
            );
        }
        text
    }
}

/// By name, since an object's stored condition bears the first of its reasons.
impl Ord for Reason {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Reason {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
