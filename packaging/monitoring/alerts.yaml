# Prometheus rules for one cluster. With several, add your cluster label to each aggregation.
groups:
  - name: hccmd
    rules:
      - alert: HccmdHasNoLeader
        expr: absent(hccmd_active == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No copy of hccmd is at work, so new Nodes stay tainted. Run `hccmd doctor`.
      - alert: HccmdIsWaiting
        expr: max by (dependency) (hccmd_waiting) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: hccmd is waiting for {{ $labels.dependency }}. Its /readyz says why.
      - alert: HccmdChangesKeepFailing
        expr: sum by (system) (increase(hccmd_changes_total{result="error"}[30m])) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes to {{ $labels.system }} keep failing. The leader's log says why.
      - alert: HccmdObjectsNeedAttention
        expr: max by (reason) (hccmd_warnings{reason!~"FirewallNotApplied|UnsupportedProtocolConfigured|UnknownProviderIDPrefix"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nodes or Services have the warning {{ $labels.reason }}. Run `hccmd status`.
      - alert: HccmdApiEndpointHasNoHolder
        expr: max by (address) (hccmd_api_endpoint_holder) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No working host has api_endpoint.{{ $labels.address }}. Run `hccmd doctor`.
      - alert: HccmdFloatingIpServesNothing
        expr: max by (reason) (hccmd_warnings{reason=~"NoFloatingIPHolder|FloatingIPFailed"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A Service's Floating IP has the warning {{ $labels.reason }}. Run `hccmd status`.
      - alert: HccmdAddressesKeepMoving
        expr: sum by (use) (increase(hccmd_address_moves_total[30m])) > 20
        labels: {severity: warning}
        annotations:
          summary: Addresses for {{ $labels.use }} keep moving. The Services' Events and hccmd's log say where to.
      - alert: HetznerBudgetIsLow
        expr: min(hccmd_budget_remaining and hccmd_active == 1) < 400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The Hetzner project is nearly out of API requests, so drift checks are pausing.
