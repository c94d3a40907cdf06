# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_hccmd_global_optspecs
    string join \n config= cluster-name= controllers= dry-run= token-secret= kubeconfig= master= leader-elect= leader-elect-resource-name= leader-elect-resource-namespace= leader-elect-lease-duration= leader-elect-renew-deadline= leader-elect-retry-period= node-status-update-frequency= node-monitor-period= configure-cloud-routes= cluster-cidr= api-endpoint-floating-ip= api-endpoint-private-ip= log-level= log-format= h/help V/version
end

function __fish_hccmd_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_hccmd_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_hccmd_using_subcommand
    set -l cmd (__fish_hccmd_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c hccmd -n "__fish_hccmd_needs_command" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_needs_command" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_needs_command" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_needs_command" -s V -l version -d 'Print version'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "agent" -d 'Make this host answer for the addresses that may move to it. Needs CAP_NET_ADMIN, and no token'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "install" -d 'Set this host up'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "uninstall" -d 'Undo `install`, leaving everything at Hetzner as it is'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "doctor" -d 'Check this host or a cluster, and say how to fix what is wrong. Exits 1 on a fault'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "status" -d 'Show the leader, the request budget, Nodes, load balancers, routes, and what waits'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "explain" -d 'Show why a Node or Service is as it is'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "plan" -d 'Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "inventory" -d 'List by cluster what hccmd or HCCM made at Hetzner, and its price. Needs only a token'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "cleanup" -d 'Delete what the cluster of --cluster-name, which is gone, has left at Hetzner'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "endpoint" -d 'Print the API endpoint\'s addresses, after creating its Floating IP if need be. Needs only a token'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "config" -d 'Check, show or import the configuration'
complete -c hccmd -n "__fish_hccmd_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand agent" -l kubeconfig -d 'The kubelet\'s kubeconfig [default: that of k3s, RKE2, Talos or kubeadm, or the pod\'s ServiceAccount]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand agent" -l node-name -d 'This host\'s Node [default: the one that the kubeconfig is for]' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand agent" -l handover-file -d 'Where the daemon says to hold the API endpoint' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand agent" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and not __fish_seen_subcommand_from k3s help" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and not __fish_seen_subcommand_from k3s help" -f -a "k3s" -d 'Set up this k3s host: on a server hccmd\'s service and k3s\'s settings, on an agent only the latter'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and not __fish_seen_subcommand_from k3s help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l token-file -d 'Read the Hetzner Cloud API token from this file, or from standard input if `-` [default: $HCLOUD_TOKEN]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l token-secret -d 'Keep no token on this host, and read it from this Secret, such as kube-system/hcloud' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l network -d 'Name or ID of the private network that the nodes share; on a server, turns routes on' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l cluster-name -d 'Tells this cluster\'s resources from those of other clusters in the Hetzner project' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l cluster-cidr -d 'The IPv4 range of the pods [default: k3s\'s cluster-cidr]' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l api-endpoint -d 'Keep one address for the Kubernetes API on a server that works: a Floating IP of this name, which is created if need be, a free private address, or both with a comma' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l node-ip -d 'k3s\'s node-ip; on a dual-stack cluster, two with a comma [default: the address in the private network]' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l flannel-iface -d 'k3s\'s flannel-iface [default: the interface that holds the node-ip]' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l wait -d 'How long to wait for the private network and its interface [default: 60; 0 with --root or --dry-run]' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l data-dir -d 'k3s\'s data directory [default: k3s\'s data-dir]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l k3s-config -d 'k3s\'s configuration file [default: as k3s\'s unit says, or /etc/rancher/k3s/config.yaml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l root -d 'Work on the system image under this directory, and start or stop nothing' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l agent -d 'This host is a k3s agent: only set its address, and make its kubelet wait for a cloud controller'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l floating-ips -d 'Run `hccmd agent`, so that this host can hold the Floating IPs of Services'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l no-node-ip -d 'Set no address, so that k3s uses the public one'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l dual-stack -d 'The cluster has IPv4 and IPv6 [default: as k3s\'s cluster-cidr says, which an agent lacks]'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -l dry-run -d 'Print the steps and change nothing'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from k3s" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "k3s" -d 'Set up this k3s host: on a server hccmd\'s service and k3s\'s settings, on an agent only the latter'
complete -c hccmd -n "__fish_hccmd_using_subcommand install; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and not __fish_seen_subcommand_from k3s help" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and not __fish_seen_subcommand_from k3s help" -f -a "k3s" -d 'Undo `install k3s` on this host. Load balancers, routes and Kubernetes objects stay'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and not __fish_seen_subcommand_from k3s help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l data-dir -d 'k3s\'s data directory [default: k3s\'s data-dir]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l k3s-config -d 'k3s\'s configuration file [default: as k3s\'s unit says, or /etc/rancher/k3s/config.yaml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l root -d 'Work on the system image under this directory, and start or stop nothing' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l purge -d 'Also delete hccmd\'s configuration and the Hetzner token'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l keep-k3s-config -d 'Leave k3s set up for an external cloud controller, because another one takes over'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -l dry-run -d 'Print the steps and change nothing'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from k3s" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from help" -f -a "k3s" -d 'Undo `install k3s` on this host. Load balancers, routes and Kubernetes objects stay'
complete -c hccmd -n "__fish_hccmd_using_subcommand uninstall; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -l json -d 'Print JSON'
complete -c hccmd -n "__fish_hccmd_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -l json -d 'Print JSON'
complete -c hccmd -n "__fish_hccmd_using_subcommand status" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -l json -d 'Print JSON'
complete -c hccmd -n "__fish_hccmd_using_subcommand explain" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l json -d 'Print JSON'
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -l rollback -d 'Show instead what HCCM would strip or delete if it came back'
complete -c hccmd -n "__fish_hccmd_using_subcommand plan" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -l json -d 'Print JSON'
complete -c hccmd -n "__fish_hccmd_using_subcommand inventory" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l yes -d 'Delete. Without it, only show what would be deleted'
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l include-retained -d 'Also the load balancers and Floating IPs that were retained or kept, and the API endpoint'
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -l include-healthy -d 'Also the load balancers that still have healthy targets, and Floating IPs that are assigned'
complete -c hccmd -n "__fish_hccmd_using_subcommand cleanup" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand endpoint" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "example" -d 'Print a configuration file with every setting commented out'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "schema" -d 'Print a JSON schema of the file, for editors'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "check" -d 'Exit 0 if the configuration is valid, and 2 if not'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "show" -d 'Show each setting and where it comes from, with secrets hidden'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "import" -d 'Print the settings of the cluster\'s HCCM as a configuration file, without its secrets'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and not __fish_seen_subcommand_from example schema check show import help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from example" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from schema" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from check" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l config -d 'The configuration file [default: /etc/hccmd/config.toml]' -r -F
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l cluster-name -d 'Marks what this cluster makes at Hetzner. Without it, the name derives from the UID of the `kubernetes` Service. Give a cluster restored from another\'s backup a name of its own' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l controllers -d 'The controllers to run' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l dry-run -d 'Log each change instead of making it. Takes no Lease' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l token-secret -d 'A Secret whose keys `token`, `robot-user` and `robot-password` are read, and followed. hccmd needs the right to get it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l kubeconfig -d 'The kubeconfig. Without it: k3s\'s or RKE2\'s cloud controller identity, Talos\'s token flow, or the pod\'s ServiceAccount' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l master -d 'The API server\'s URL, in place of the one in the credentials' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect -d 'Hold a Lease, so that one of several copies writes' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect-resource-name -d 'The Lease\'s name. HCCM uses the same' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect-resource-namespace -d 'The namespace of the Lease and of the ledger' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect-lease-duration -d 'How long standbys wait for a silent leader' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect-renew-deadline -d 'How long a leader keeps writing after its last renewal' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l leader-elect-retry-period -d 'The time between renewals' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l node-status-update-frequency -d 'How often to read servers and networks when all is well. A large project stretches it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l node-monitor-period -d 'The longest time between looks at the server of a Node that is not Ready, unless many are' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l configure-cloud-routes -d 'Keep a route for each Node\'s pod range. Needs `hetzner.network`' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l cluster-cidr -d 'The cluster\'s pod ranges. A route inside them whose gateway nothing holds is removed' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l api-endpoint-floating-ip -d 'A Floating IPv4 to keep on a host whose API server is ready, by ID, name or address. `hccmd endpoint` creates it' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l api-endpoint-private-ip -d 'A free address in a subnet of the private network, to keep as an alias IP of such a host' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l log-level -d 'The least severe level to log' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -l log-format -d '`auto` is the journal under systemd and plain text elsewhere. Changing it needs a restart' -r
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from import" -s h -l help -d 'Print help'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "example" -d 'Print a configuration file with every setting commented out'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "schema" -d 'Print a JSON schema of the file, for editors'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "check" -d 'Exit 0 if the configuration is valid, and 2 if not'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show each setting and where it comes from, with secrets hidden'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "import" -d 'Print the settings of the cluster\'s HCCM as a configuration file, without its secrets'
complete -c hccmd -n "__fish_hccmd_using_subcommand config; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "agent" -d 'Make this host answer for the addresses that may move to it. Needs CAP_NET_ADMIN, and no token'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "install" -d 'Set this host up'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "uninstall" -d 'Undo `install`, leaving everything at Hetzner as it is'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "doctor" -d 'Check this host or a cluster, and say how to fix what is wrong. Exits 1 on a fault'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "status" -d 'Show the leader, the request budget, Nodes, load balancers, routes, and what waits'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "explain" -d 'Show why a Node or Service is as it is'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "plan" -d 'Show what the daemon would change now, without changing it. Exits 0 for nothing, 3 for changes'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "inventory" -d 'List by cluster what hccmd or HCCM made at Hetzner, and its price. Needs only a token'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "cleanup" -d 'Delete what the cluster of --cluster-name, which is gone, has left at Hetzner'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "endpoint" -d 'Print the API endpoint\'s addresses, after creating its Floating IP if need be. Needs only a token'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "config" -d 'Check, show or import the configuration'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and not __fish_seen_subcommand_from agent install uninstall doctor status explain plan inventory cleanup endpoint config help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from install" -f -a "k3s" -d 'Set up this k3s host: on a server hccmd\'s service and k3s\'s settings, on an agent only the latter'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from uninstall" -f -a "k3s" -d 'Undo `install k3s` on this host. Load balancers, routes and Kubernetes objects stay'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "example" -d 'Print a configuration file with every setting commented out'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "schema" -d 'Print a JSON schema of the file, for editors'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "check" -d 'Exit 0 if the configuration is valid, and 2 if not'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "show" -d 'Show each setting and where it comes from, with secrets hidden'
complete -c hccmd -n "__fish_hccmd_using_subcommand help; and __fish_seen_subcommand_from config" -f -a "import" -d 'Print the settings of the cluster\'s HCCM as a configuration file, without its secrets'
