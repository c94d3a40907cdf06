#compdef hccmd

autoload -U is-at-least

_hccmd() {
    typeset -A opt_args
    typeset -a _arguments_options
    local ret=1

    if is-at-least 5.2; then
        _arguments_options=(-s -S -C)
    else
        _arguments_options=(-s -C)
    fi

    local context curcontext="$curcontext" state line
    _arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'-h[Print help]' \
'--help[Print help]' \
'-V[Print version]' \
'--version[Print version]' \
":: :_hccmd_commands" \
"*::: :->hccmd" \
&& ret=0
    case $state in
    (hccmd)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-command-$line[1]:"
        case $line[1] in
            (agent)
_arguments "${_arguments_options[@]}" : \
'--kubeconfig=[The kubelet'\''s kubeconfig \[default\: that of k3s, RKE2, Talos or kubeadm, or the pod'\''s ServiceAccount\]]:FILE:_files' \
'--node-name=[This host'\''s Node \[default\: the one that the kubeconfig is for\]]:NAME:_default' \
'--handover-file=[Where the daemon says to hold the API endpoint]:FILE:_files' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(install)
_arguments "${_arguments_options[@]}" : \
'-h[Print help]' \
'--help[Print help]' \
":: :_hccmd__subcmd__install_commands" \
"*::: :->install" \
&& ret=0

    case $state in
    (install)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-install-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
'--token-file=[Read the Hetzner Cloud API token from this file, or from standard input if \`-\` \[default\: \$HCLOUD_TOKEN\]]:FILE:_files' \
'(--token-file)--token-secret=[Keep no token on this host, and read it from this Secret, such as kube-system/hcloud]:NAMESPACE/NAME:_default' \
'--network=[Name or ID of the private network that the nodes share; on a server, turns routes on]:NAME:_default' \
'--cluster-name=[Tells this cluster'\''s resources from those of other clusters in the Hetzner project]:NAME:_default' \
'(--agent)--cluster-cidr=[The IPv4 range of the pods \[default\: k3s'\''s cluster-cidr\]]:CIDR:_default' \
'(--agent)*--api-endpoint=[Keep one address for the Kubernetes API on a server that works\: a Floating IP of this name, which is created if need be, a free private address, or both with a comma]:NAME|IP:_default' \
'*--node-ip=[k3s'\''s node-ip; on a dual-stack cluster, two with a comma \[default\: the address in the private network\]]:IP:_default' \
'--flannel-iface=[k3s'\''s flannel-iface \[default\: the interface that holds the node-ip\]]:NAME:_default' \
'--wait=[How long to wait for the private network and its interface \[default\: 60; 0 with --root or --dry-run\]]:SECONDS:_default' \
'--data-dir=[k3s'\''s data directory \[default\: k3s'\''s data-dir\]]:DIR:_files' \
'--k3s-config=[k3s'\''s configuration file \[default\: as k3s'\''s unit says, or /etc/rancher/k3s/config.yaml\]]:FILE:_files' \
'--root=[Work on the system image under this directory, and start or stop nothing]:DIR:_files' \
'(--token-file --token-secret --cluster-name)--agent[This host is a k3s agent\: only set its address, and make its kubelet wait for a cloud controller]' \
'--floating-ips[Run \`hccmd agent\`, so that this host can hold the Floating IPs of Services]' \
'(--node-ip)--no-node-ip[Set no address, so that k3s uses the public one]' \
'--dual-stack[The cluster has IPv4 and IPv6 \[default\: as k3s'\''s cluster-cidr says, which an agent lacks\]]' \
'--dry-run[Print the steps and change nothing]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__install__subcmd__help_commands" \
"*::: :->help" \
&& ret=0

    case $state in
    (help)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-install-help-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
        esac
    ;;
esac
;;
(uninstall)
_arguments "${_arguments_options[@]}" : \
'-h[Print help]' \
'--help[Print help]' \
":: :_hccmd__subcmd__uninstall_commands" \
"*::: :->uninstall" \
&& ret=0

    case $state in
    (uninstall)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-uninstall-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
'--data-dir=[k3s'\''s data directory \[default\: k3s'\''s data-dir\]]:DIR:_files' \
'--k3s-config=[k3s'\''s configuration file \[default\: as k3s'\''s unit says, or /etc/rancher/k3s/config.yaml\]]:FILE:_files' \
'--root=[Work on the system image under this directory, and start or stop nothing]:DIR:_files' \
'--purge[Also delete hccmd'\''s configuration and the Hetzner token]' \
'--keep-k3s-config[Leave k3s set up for an external cloud controller, because another one takes over]' \
'--dry-run[Print the steps and change nothing]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__uninstall__subcmd__help_commands" \
"*::: :->help" \
&& ret=0

    case $state in
    (help)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-uninstall-help-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
        esac
    ;;
esac
;;
(doctor)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--json[Print JSON]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(status)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--json[Print JSON]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(explain)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--json[Print JSON]' \
'-h[Print help]' \
'--help[Print help]' \
':object -- node/NAME or service/NAMESPACE/NAME:_default' \
&& ret=0
;;
(plan)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--json[Print JSON]' \
'--rollback[Show instead what HCCM would strip or delete if it came back]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(inventory)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--json[Print JSON]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(cleanup)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'--yes[Delete. Without it, only show what would be deleted]' \
'--include-retained[Also the load balancers and Floating IPs that were retained or kept, and the API endpoint]' \
'--include-healthy[Also the load balancers that still have healthy targets, and Floating IPs that are assigned]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(endpoint)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(config)
_arguments "${_arguments_options[@]}" : \
'-h[Print help]' \
'--help[Print help]' \
":: :_hccmd__subcmd__config_commands" \
"*::: :->config" \
&& ret=0

    case $state in
    (config)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-config-command-$line[1]:"
        case $line[1] in
            (example)
_arguments "${_arguments_options[@]}" : \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(schema)
_arguments "${_arguments_options[@]}" : \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(check)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(show)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(import)
_arguments "${_arguments_options[@]}" : \
'--config=[The configuration file \[default\: /etc/hccmd/config.toml\]]:FILE:_files' \
'*--cluster-name=[Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the \`kubernetes\` Service. Give a cluster restored from another'\''s backup a name of its own]:VALUE:_default' \
'*--controllers=[The controllers to run]:VALUE:_default' \
'*--dry-run=[Log each change instead of making it. Takes no Lease]::BOOL:_default' \
'*--token-secret=[A Secret whose keys \`token\`, \`robot-user\` and \`robot-password\` are read, and followed. hccmd needs the right to get it]:VALUE:_default' \
'*--kubeconfig=[The kubeconfig. Without it\: k3s'\''s or RKE2'\''s cloud controller identity, Talos'\''s token flow, or the pod'\''s ServiceAccount]:VALUE:_default' \
'*--master=[The API server'\''s URL, in place of the one in the credentials]:VALUE:_default' \
'*--leader-elect=[Hold a Lease, so that one of several copies writes]::BOOL:_default' \
'*--leader-elect-resource-name=[The Lease'\''s name. HCCM uses the same]:VALUE:_default' \
'*--leader-elect-resource-namespace=[The namespace of the Lease and of the ledger]:VALUE:_default' \
'*--leader-elect-lease-duration=[How long standbys wait for a silent leader]:VALUE:_default' \
'*--leader-elect-renew-deadline=[How long a leader keeps writing after its last renewal]:VALUE:_default' \
'*--leader-elect-retry-period=[The time between renewals]:VALUE:_default' \
'*--node-status-update-frequency=[How often to read servers and networks when all is well. A large project stretches it]:VALUE:_default' \
'*--node-monitor-period=[The longest time between looks at the server of a Node that is not Ready, unless many are]:VALUE:_default' \
'*--configure-cloud-routes=[Keep a route for each Node'\''s pod range. Needs \`hetzner.network\`]::BOOL:_default' \
'*--cluster-cidr=[The cluster'\''s pod ranges. A route inside them whose gateway nothing holds is removed]:VALUE:_default' \
'*--api-endpoint-floating-ip=[A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. \`hccmd endpoint\` creates it]:VALUE:_default' \
'*--api-endpoint-private-ip=[A free address in a subnet of the private network, to keep as an alias IP of such a host]:VALUE:_default' \
'*--log-level=[The least severe level to log]:VALUE:_default' \
'*--log-format=[\`auto\` is the journal under systemd and plain text elsewhere. Changing it needs a restart]:VALUE:_default' \
'-h[Print help]' \
'--help[Print help]' \
'::workload -- NAMESPACE/NAME of its Deployment or DaemonSet, if the cluster has several:_default' \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__config__subcmd__help_commands" \
"*::: :->help" \
&& ret=0

    case $state in
    (help)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-config-help-command-$line[1]:"
        case $line[1] in
            (example)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(schema)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(check)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(show)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(import)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(help)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
        esac
    ;;
esac
;;
(help)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__help_commands" \
"*::: :->help" \
&& ret=0

    case $state in
    (help)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-help-command-$line[1]:"
        case $line[1] in
            (agent)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(install)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__help__subcmd__install_commands" \
"*::: :->install" \
&& ret=0

    case $state in
    (install)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-help-install-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
(uninstall)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__help__subcmd__uninstall_commands" \
"*::: :->uninstall" \
&& ret=0

    case $state in
    (uninstall)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-help-uninstall-command-$line[1]:"
        case $line[1] in
            (k3s)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
(doctor)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(status)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(explain)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(plan)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(inventory)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(cleanup)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(endpoint)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(config)
_arguments "${_arguments_options[@]}" : \
":: :_hccmd__subcmd__help__subcmd__config_commands" \
"*::: :->config" \
&& ret=0

    case $state in
    (config)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:hccmd-help-config-command-$line[1]:"
        case $line[1] in
            (example)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(schema)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(check)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(show)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
(import)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
(help)
_arguments "${_arguments_options[@]}" : \
&& ret=0
;;
        esac
    ;;
esac
;;
        esac
    ;;
esac
}

(( $+functions[_hccmd_commands] )) ||
_hccmd_commands() {
    local commands; commands=(
'agent:Make this host answer for the addresses that may move to it. Needs CAP_NET_ADMIN, and no token' \
'install:Set this host up' \
'uninstall:Undo \`install\`, leaving everything at Hetzner as it is' \
'doctor:Check this host or a cluster, and say how to fix what is wrong. Exits 1 on a fault' \
'status:Show the leader, the request budget, Nodes, load balancers, routes, and what waits' \
'explain:Show why a Node or Service is as it is' \
'plan:Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes' \
'inventory:List by cluster what hccmd or HCCM made at Hetzner, and its price. Needs only a token' \
'cleanup:Delete what the cluster of --cluster-name, which is gone, has left at Hetzner' \
'endpoint:Print the API endpoint'\''s addresses, after creating its Floating IP if need be. Needs only a token' \
'config:Check, show or import the configuration' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__agent_commands] )) ||
_hccmd__subcmd__agent_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd agent commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__cleanup_commands] )) ||
_hccmd__subcmd__cleanup_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd cleanup commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config_commands] )) ||
_hccmd__subcmd__config_commands() {
    local commands; commands=(
'example:Print a configuration file with every setting commented out' \
'schema:Print a JSON schema of the file, for editors' \
'check:Exit 0 if the configuration is valid, and 2 if not' \
'show:Show each setting and where it comes from, with secrets hidden' \
'import:Print the settings of the cluster'\''s HCCM as a configuration file, without its secrets' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd config commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__check_commands] )) ||
_hccmd__subcmd__config__subcmd__check_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config check commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__example_commands] )) ||
_hccmd__subcmd__config__subcmd__example_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config example commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help_commands] )) ||
_hccmd__subcmd__config__subcmd__help_commands() {
    local commands; commands=(
'example:Print a configuration file with every setting commented out' \
'schema:Print a JSON schema of the file, for editors' \
'check:Exit 0 if the configuration is valid, and 2 if not' \
'show:Show each setting and where it comes from, with secrets hidden' \
'import:Print the settings of the cluster'\''s HCCM as a configuration file, without its secrets' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd config help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__check_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__check_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help check commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__example_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__example_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help example commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__help_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__help_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__import_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__import_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help import commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__schema_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__schema_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help schema commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__help__subcmd__show_commands] )) ||
_hccmd__subcmd__config__subcmd__help__subcmd__show_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config help show commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__import_commands] )) ||
_hccmd__subcmd__config__subcmd__import_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config import commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__schema_commands] )) ||
_hccmd__subcmd__config__subcmd__schema_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config schema commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__config__subcmd__show_commands] )) ||
_hccmd__subcmd__config__subcmd__show_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd config show commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__doctor_commands] )) ||
_hccmd__subcmd__doctor_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd doctor commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__endpoint_commands] )) ||
_hccmd__subcmd__endpoint_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd endpoint commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__explain_commands] )) ||
_hccmd__subcmd__explain_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd explain commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help_commands] )) ||
_hccmd__subcmd__help_commands() {
    local commands; commands=(
'agent:Make this host answer for the addresses that may move to it. Needs CAP_NET_ADMIN, and no token' \
'install:Set this host up' \
'uninstall:Undo \`install\`, leaving everything at Hetzner as it is' \
'doctor:Check this host or a cluster, and say how to fix what is wrong. Exits 1 on a fault' \
'status:Show the leader, the request budget, Nodes, load balancers, routes, and what waits' \
'explain:Show why a Node or Service is as it is' \
'plan:Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes' \
'inventory:List by cluster what hccmd or HCCM made at Hetzner, and its price. Needs only a token' \
'cleanup:Delete what the cluster of --cluster-name, which is gone, has left at Hetzner' \
'endpoint:Print the API endpoint'\''s addresses, after creating its Floating IP if need be. Needs only a token' \
'config:Check, show or import the configuration' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__agent_commands] )) ||
_hccmd__subcmd__help__subcmd__agent_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help agent commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__cleanup_commands] )) ||
_hccmd__subcmd__help__subcmd__cleanup_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help cleanup commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config_commands] )) ||
_hccmd__subcmd__help__subcmd__config_commands() {
    local commands; commands=(
'example:Print a configuration file with every setting commented out' \
'schema:Print a JSON schema of the file, for editors' \
'check:Exit 0 if the configuration is valid, and 2 if not' \
'show:Show each setting and where it comes from, with secrets hidden' \
'import:Print the settings of the cluster'\''s HCCM as a configuration file, without its secrets' \
    )
    _describe -t commands 'hccmd help config commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config__subcmd__check_commands] )) ||
_hccmd__subcmd__help__subcmd__config__subcmd__check_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help config check commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config__subcmd__example_commands] )) ||
_hccmd__subcmd__help__subcmd__config__subcmd__example_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help config example commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config__subcmd__import_commands] )) ||
_hccmd__subcmd__help__subcmd__config__subcmd__import_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help config import commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config__subcmd__schema_commands] )) ||
_hccmd__subcmd__help__subcmd__config__subcmd__schema_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help config schema commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__config__subcmd__show_commands] )) ||
_hccmd__subcmd__help__subcmd__config__subcmd__show_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help config show commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__doctor_commands] )) ||
_hccmd__subcmd__help__subcmd__doctor_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help doctor commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__endpoint_commands] )) ||
_hccmd__subcmd__help__subcmd__endpoint_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help endpoint commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__explain_commands] )) ||
_hccmd__subcmd__help__subcmd__explain_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help explain commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__help_commands] )) ||
_hccmd__subcmd__help__subcmd__help_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__install_commands] )) ||
_hccmd__subcmd__help__subcmd__install_commands() {
    local commands; commands=(
'k3s:Set up this k3s host\: on a server hccmd'\''s service and k3s'\''s settings, on an agent only the latter' \
    )
    _describe -t commands 'hccmd help install commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__install__subcmd__k3s_commands] )) ||
_hccmd__subcmd__help__subcmd__install__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help install k3s commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__inventory_commands] )) ||
_hccmd__subcmd__help__subcmd__inventory_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help inventory commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__plan_commands] )) ||
_hccmd__subcmd__help__subcmd__plan_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help plan commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__status_commands] )) ||
_hccmd__subcmd__help__subcmd__status_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help status commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__uninstall_commands] )) ||
_hccmd__subcmd__help__subcmd__uninstall_commands() {
    local commands; commands=(
'k3s:Undo \`install k3s\` on this host. Load balancers, routes and Kubernetes objects stay' \
    )
    _describe -t commands 'hccmd help uninstall commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__help__subcmd__uninstall__subcmd__k3s_commands] )) ||
_hccmd__subcmd__help__subcmd__uninstall__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd help uninstall k3s commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__install_commands] )) ||
_hccmd__subcmd__install_commands() {
    local commands; commands=(
'k3s:Set up this k3s host\: on a server hccmd'\''s service and k3s'\''s settings, on an agent only the latter' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd install commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__install__subcmd__help_commands] )) ||
_hccmd__subcmd__install__subcmd__help_commands() {
    local commands; commands=(
'k3s:Set up this k3s host\: on a server hccmd'\''s service and k3s'\''s settings, on an agent only the latter' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd install help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__install__subcmd__help__subcmd__help_commands] )) ||
_hccmd__subcmd__install__subcmd__help__subcmd__help_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd install help help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__install__subcmd__help__subcmd__k3s_commands] )) ||
_hccmd__subcmd__install__subcmd__help__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd install help k3s commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__install__subcmd__k3s_commands] )) ||
_hccmd__subcmd__install__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd install k3s commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__inventory_commands] )) ||
_hccmd__subcmd__inventory_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd inventory commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__plan_commands] )) ||
_hccmd__subcmd__plan_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd plan commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__status_commands] )) ||
_hccmd__subcmd__status_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd status commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__uninstall_commands] )) ||
_hccmd__subcmd__uninstall_commands() {
    local commands; commands=(
'k3s:Undo \`install k3s\` on this host. Load balancers, routes and Kubernetes objects stay' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd uninstall commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__uninstall__subcmd__help_commands] )) ||
_hccmd__subcmd__uninstall__subcmd__help_commands() {
    local commands; commands=(
'k3s:Undo \`install k3s\` on this host. Load balancers, routes and Kubernetes objects stay' \
'help:Print this message or the help of the given subcommand(s)' \
    )
    _describe -t commands 'hccmd uninstall help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__uninstall__subcmd__help__subcmd__help_commands] )) ||
_hccmd__subcmd__uninstall__subcmd__help__subcmd__help_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd uninstall help help commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__uninstall__subcmd__help__subcmd__k3s_commands] )) ||
_hccmd__subcmd__uninstall__subcmd__help__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd uninstall help k3s commands' commands "$@"
}
(( $+functions[_hccmd__subcmd__uninstall__subcmd__k3s_commands] )) ||
_hccmd__subcmd__uninstall__subcmd__k3s_commands() {
    local commands; commands=()
    _describe -t commands 'hccmd uninstall k3s commands' commands "$@"
}

if [ "$funcstack[1]" = "_hccmd" ]; then
    _hccmd "$@"
else
    compdef _hccmd hccmd
fi
