# Jobs for a Prometheus in the cluster that may list and watch Nodes and pods. Take the one that fits.
# Both need `metrics.private = true`, which the chart sets. See docs/monitoring.md.
scrape_configs:
  # The host service, on k3s or Talos.
  - job_name: hccmd
    kubernetes_sd_configs:
      - role: node
        selectors: [{role: node, label: node-role.kubernetes.io/control-plane}]
    relabel_configs:
      - source_labels: [__meta_kubernetes_node_address_InternalIP]
        regex: (.+)
        target_label: __address__
        replacement: $1:8233
      - {source_labels: [__address__], regex: .+:8233, action: keep}
  # The chart's pods.
  - job_name: hccmd-pod
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=hccmd}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
