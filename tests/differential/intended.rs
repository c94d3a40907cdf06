//! Every way in which hccmd's results are meant to differ from HCCM's.

use crate::snapshot::Difference;

/// The one server whose Node has never been Ready.
pub const STOPPED_SERVER: &str = "1010";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intended {
    /// `hccmd/cluster` on what hccmd makes, so that it never takes or deletes another cluster's.
    ClusterLabel,
    /// `hccmd/namespace` and `hccmd/service` on a certificate, so that a recreated Service finds it.
    CertificateOwnerLabels,
    /// `ipMode: Proxy` on new addresses and those behind TLS, so that kube-proxy does not answer for them.
    ProxyIpMode,
    /// An `https` listener is checked over `http`, as it speaks to its targets; the API lists no
    /// `https` check.
    PlainHttpCheck,
    /// The default timeout of 10 s is cut to a shorter interval, which the API is said to insist
    /// on.
    ClampedCheckTimeout,
    /// With no network named, a new Node in a private network still gets its InternalIP.
    DiscoveredInternalIp,
    /// A load balancer adopted by name gets no label, as HCCM would delete a labelled one with the
    /// Service.
    UnlabelledAdoption,
    /// A Node that joined without the cloud taint gets the labels it lacks, which volumes depend
    /// on.
    FilledNodeLabels,
    /// A Node that has never been Ready is no target, as it would get traffic before its first check.
    NeverReadyNode,
}

impl Intended {
    pub const ALL: [Self; 9] = [
        Self::ClusterLabel,
        Self::CertificateOwnerLabels,
        Self::ProxyIpMode,
        Self::PlainHttpCheck,
        Self::ClampedCheckTimeout,
        Self::DiscoveredInternalIp,
        Self::UnlabelledAdoption,
        Self::FilledNodeLabels,
        Self::NeverReadyNode,
    ];

    /// The only ones that hccmd brings to a world that HCCM made.
    pub const ON_TAKEOVER: [Self; 2] = [Self::ProxyIpMode, Self::FilledNodeLabels];

    pub fn explains(self, difference: &Difference) -> bool {
        let Difference { path, hccm, hccmd } = difference;
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        match (self, path.as_slice()) {
            (
                Self::ClusterLabel,
                [
                    "load balancers" | "certificates",
                    _,
                    "labels",
                    "hccmd/cluster",
                ],
            ) => hccm.is_null(),
            (
                Self::CertificateOwnerLabels,
                [
                    "certificates",
                    _,
                    "labels",
                    "hccmd/namespace" | "hccmd/service",
                ],
            ) => hccm.is_null(),
            (Self::ProxyIpMode, ["services", _, "ingress", _, "ipMode"]) => {
                hccm == "VIP" && hccmd == "Proxy"
            }
            (
                Self::PlainHttpCheck,
                [
                    "load balancers",
                    "implied-https-check",
                    ..,
                    "health_check",
                    "http",
                    "tls",
                ],
            ) => hccm == true && hccmd == false,
            (
                Self::ClampedCheckTimeout,
                [
                    "load balancers",
                    "short-interval",
                    ..,
                    "health_check",
                    "timeout",
                ],
            ) => hccm == 10 && hccmd == 5,
            (Self::DiscoveredInternalIp, ["nodes", _, "addresses", _]) => {
                hccm.is_null()
                    && hccmd
                        .as_str()
                        .is_some_and(|address| address.starts_with("InternalIP 10.0.0."))
            }
            (
                Self::UnlabelledAdoption,
                [
                    "load balancers",
                    "adopting",
                    "labels",
                    "hcloud-ccm/service-uid",
                ],
            ) => hccmd.is_null(),
            (Self::FilledNodeLabels, ["nodes", "untainted", "labels", _]) => hccm.is_null(),
            (Self::NeverReadyNode, ["load balancers", _, "targets", STOPPED_SERVER, ..]) => {
                hccmd.is_null()
            }
            _ => false,
        }
    }
}
