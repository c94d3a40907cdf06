# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy leader and an idle standby raise nothing
    interval: 1m
    input_series:
      - {series: 'hccmd_active{instance="a"}', values: 1+0x60}
      - {series: 'hccmd_active{instance="b"}', values: 0+0x60}
      - {series: 'hccmd_budget_remaining{instance="a"}', values: 3500+0x60}
      - {series: 'hccmd_budget_remaining{instance="b"}', values: 0+0x60}
      - {series: 'hccmd_warnings{reason="UnsupportedProtocolConfigured"}', values: 1+0x60}
      - {series: 'hccmd_api_endpoint_holder{instance="a",address="floating_ip"}', values: 0+0x60}
      - {series: 'hccmd_api_endpoint_holder{instance="b",address="floating_ip"}', values: 1+0x60}
      - {series: 'hccmd_address_moves_total{use="service"}', values: 0+0x30 4+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}
  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'hccmd_active{instance="a"}', values: 1+0x60 0+0x10}
      - {series: 'hccmd_budget_remaining{instance="a"}', values: 10+0x70}
      - {series: 'hccmd_waiting{dependency="hetzner"}', values: 1+0x70}
      - {series: 'hccmd_changes_total{system="hetzner",result="error"}', values: 0+1x70}
      - {series: 'hccmd_warnings{reason="InvalidAnnotation"}', values: 1+0x70}
      - {series: 'hccmd_warnings{reason="NoFloatingIPHolder"}', values: 1+0x70}
      - {series: 'hccmd_api_endpoint_holder{address="floating_ip"}', values: 0+0x70}
      - {series: 'hccmd_address_moves_total{use="service"}', values: 0+1x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="HccmdIsWaiting"}', value: 1}
          - {labels: '{alertname="HccmdChangesKeepFailing"}', value: 1}
          - {labels: '{alertname="HccmdObjectsNeedAttention"}', value: 2}
          - {labels: '{alertname="HccmdApiEndpointHasNoHolder"}', value: 1}
          - {labels: '{alertname="HccmdFloatingIpServesNothing"}', value: 1}
          - {labels: '{alertname="HccmdAddressesKeepMoving"}', value: 1}
          - {labels: '{alertname="HetznerBudgetIsLow"}', value: 1}
      - expr: count(ALERTS{alertname="HccmdHasNoLeader",alertstate="firing"})
        eval_time: 69m
        exp_samples: [{labels: "{}", value: 1}]
