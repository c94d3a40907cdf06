//! The table of reasons that Events and the warning condition give. The names are a public interface.

use std::{cmp::Ordering, fmt};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// The token sees nothing of this cluster, so nothing is changed.
    ServersNotVisible: Fault, "Use a token of the cluster's project";
    /// The ledger is full or cannot be written, so nothing new is made.
    LedgerNotWritable: Fault, "Make room in the ledger, or restore the right to write it";
    /// The API server keeps refusing a change to the object, or something undoes it.
    KubernetesWriteFailed: Fault, "Let hccmd's writes through RBAC, quotas and admission";
    /// A value in the object cannot be decoded, so it is left alone.
    UnreadableObject: Fault, "Correct or remove the field";

    /// No server is known to be the Node's.
    InstanceLookupFailed: Fault,
        "Name the server like the Node, correct the network's name, or label the Node `hccmd/foreign=true`";
    /// The Node has another provider's ID, and matches no server.
    UnknownProviderIDPrefix: Harmless, "Name the server like the Node, or label the Node `hccmd/foreign=true`";
    /// The Node's server is gone, and the Node may not be deleted.
    ServerNotFound: Fault, "Delete the Node, or wait for the limit on deletions";
    /// A new server stands in for the one that the Node names.
    ServerReplaced: Harmless, "Delete the Node and restart its kubelet";
    /// The kubelet's certificate lacks the InternalIP, so `kubectl logs` fails.
    InternalIPNotInCertificate: Fault, "Set `node-ip` in the configuration of k3s or RKE2";
    /// The private address is not published, because the kubelet's certificate lacks it.
    InternalIPWithheld: Harmless, "Set `node-ip` in the configuration of k3s or RKE2";
    /// A Robot server is to be a private target, and has no InternalIP.
    InternalIPNotConfigured: Fault, "Give the kubelet the vSwitch address as `--node-ip`";
    /// A Robot server's InternalIP is public, or of the wrong family.
    MisconfiguredInternalIP: Harmless, "Correct the kubelet's `--node-ip`, or `nodes.address_family`";
    /// The Node states an IPv6 address, and only IPv4 is published.
    IgnoredExternalIPv6: Harmless, "Set `nodes.address_family`, or remove the annotation";
    /// The IPv6 address that the Node states is not a global one.
    InvalidExternalIPv6: Fault, "Correct the annotation";
    /// The Node's route cannot be added, or an old one removed.
    FailedToCreateRoute: Fault, "Attach the server, or remove the route or subnet that is in the way";
    /// The Node's pod range is outside the cluster's.
    ClusterCIDRMisconfigured: Fault, "Correct `routes.cluster_cidr`";

    /// An annotation's value is wrong, so the Service's annotations are not applied.
    InvalidAnnotation: Fault, "Correct the value";
    /// An annotation has no effect.
    UnknownAnnotation: Harmless, "Correct its name, or remove it";
    /// A port is not TCP, and is skipped.
    UnsupportedProtocolConfigured: Harmless, "Serve that port in another way";
    /// A port has no NodePort, and is skipped.
    NodePortMissing: Fault, "Set `allocateLoadBalancerNodePorts` to true";
    /// The Service has no port that a load balancer can serve.
    NoTCPPorts: Fault, "Add a TCP port, or change the Service's type";
    /// The Service's NodePorts answer only over IPv6, and Hetzner reaches Nodes over IPv4.
    IPv6OnlyService: Fault, "Set `ipFamilyPolicy` to `PreferDualStack`";
    /// The load balancer does not keep a client's address on one Node.
    SessionAffinityIgnored: Harmless, "Use `http-sticky-sessions`, or set `sessionAffinity` to `None`";
    /// The load balancer has only a private address, and that is not to be published.
    NothingToPublish: Fault, "Set `disable-private-ingress` to false, or set `hostname`";
    /// Hetzner cannot filter by source, so no port is opened.
    SourceRangesNotEnforced: Fault, "Remove the ranges, or set `hccmd/ignore-source-ranges`";
    /// The Service is private and its load balancer public, so no port is opened.
    PublicInterfaceOn: Fault, "Remove what needs the public interface, or name another load balancer";

    /// A change to the load balancer cannot be made.
    SyncLoadBalancerFailed: Fault, "Mend the cause that the message quotes";
    /// Hetzner does not delete the load balancer.
    DeleteLoadBalancerFailed: Fault, "Mend the cause that the message quotes";
    /// The load balancer was changed or deleted outside Kubernetes, and is restored.
    LoadBalancerDrift: Fault, "Stop whatever else manages it";
    /// The load balancer is another cluster's, or another Service's.
    LoadBalancerNotOurs: Fault, "Name another, or set `hccmd/take-over-from`";
    /// The load balancer is another namespace's.
    LoadBalancerNotShared: Fault, "Set `hccmd/share-with` there, or name another";
    /// Several load balancers bear the Service's UID.
    DuplicateLoadBalancer: Fault, "Delete those that are not used";
    /// A new name takes the Service to other addresses.
    LoadBalancerMoving: Harmless, "If the new name was a slip, set it back";
    /// Another load balancer has the name, so this one is not renamed.
    NameTaken: Fault, "Choose another name, or recreate the Service";
    /// An older Service on the same load balancer sets another value.
    SettingConflict: Harmless, "Make the Services agree";
    /// A setting is its owner's to change, or would expose another Service.
    SettingNotApplied: Harmless, "Change it where the load balancer is managed, or remove the annotation";
    /// A load balancer cannot move to another location.
    LocationNotChanged: Harmless, "Set the annotation back, or recreate the Service";
    /// The address that the Service asks for cannot be had, so no load balancer is made.
    PrimaryIPUnusable: Fault, "Name a free Primary IP in the load balancer's location, or ask for none";
    /// The load balancer has another address than the Service asks for, and keeps it.
    PrimaryIPNotChanged: Harmless, "Ask for the address that it has, or recreate the Service";
    /// Hetzner will delete the Primary IP along with the load balancer.
    PrimaryIPAutoDelete: Harmless, "Turn `auto_delete` off on the Primary IP";
    /// Hetzner is retiring the load balancer's type.
    LoadBalancerTypeDeprecated: Harmless, "Set another type";
    /// Another Service or a foreign listener holds the port.
    PortConflict: Fault, "Delete the foreign listener, or use another port or another load balancer";
    /// The load balancer's type has no room for a port.
    MaxListenersReached: Fault, "Set a larger type, or `load_balancers.max_type`";
    /// The load balancer's type has no room for every Node.
    MaxTargetsReached: Harmless, "Set a larger type, `load_balancers.max_type` or a node selector";
    /// A Node cannot be reached in the way that is asked for.
    NodeNotTargetable: Fault, "Attach its server, or change `use-private-ip`";
    /// Targets that hccmd did not make reach Nodes in another way than `use-private-ip` asks.
    ForeignTargetsDiffer: Fault, "Change or remove them where the load balancer is managed";
    /// No Node can be a target.
    UnAvailableLoadBalancer: Fault, "Lift the filter that the message names";
    /// No target that was switched between public and private passes its check.
    TargetSwitchPaused: Fault, "Open the NodePorts to the load balancer's new source address";
    /// Hetzner is issuing the certificate.
    CertificatePending: Harmless, "Wait a few minutes";
    /// The certificate was not issued or renewed.
    CertificateFailed: Fault, "Put the domain's zone in Hetzner DNS";
    /// The helper Services or a readiness gate do not work.
    ZeroDowntimeUnavailable: Fault, "Let the helper Services through RBAC, quotas, admission and firewalls";
    /// The pods stop before the load balancer has let go of them.
    PreStopTooShort: Harmless, "Give the container a longer preStop sleep";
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
