# promtool test rules deploy/alerts-test.yaml
rule_files: [chart/files/alerts.yaml]
tests:
  - name: low utilization, of a team that holds enough to matter
    interval: 1m
    input_series:
      - { series: 'gpuspend_utilization_ratio{cluster="c", team="low"}', values: 0.2x400 }
      - { series: 'gpuspend_gpu_seconds{cluster="c", team="low", bucket="idle"}', values: 90000x400 }
      - { series: 'gpuspend_utilization_ratio{cluster="c", team="small"}', values: 0.2x400 }
      - { series: 'gpuspend_gpu_seconds{cluster="c", team="small", bucket="idle"}', values: 3600x400 }
      - { series: 'gpuspend_utilization_ratio{cluster="c", team="busy"}', values: 0.3x400 }
      - { series: 'gpuspend_gpu_seconds{cluster="c", team="busy", bucket="used"}', values: 90000x400 }
    alert_rule_test:
      - { eval_time: 5h, alertname: GpuUtilizationLow, exp_alerts: [] }
      - eval_time: 6h5m
        alertname: GpuUtilizationLow
        exp_alerts:
          - exp_labels: { cluster: c, team: low, severity: info }
            exp_annotations: { summary: The GPUs of low in c are 20% utilized. }

  - name: an idle workload and an empty node, until they are mended
    interval: 1m
    input_series:
      - { series: 'gpuspend_ongoing_waste_seconds{rule="idle-gpu", kind="Notebook", namespace="lab", name="nb"}', values: 18000x30 stale }
      - { series: 'gpuspend_ongoing_waste_seconds{rule="empty-node", kind="Node", name="n1"}', values: 7200x30 stale }
    alert_rule_test:
      - eval_time: 20m
        alertname: GpuIdle
        exp_alerts:
          - exp_labels: { rule: idle-gpu, kind: Notebook, namespace: lab, name: nb, severity: warning }
            exp_annotations: { summary: The GPUs of Notebook lab/nb have been idle for 5h 0m 0s. }
      - eval_time: 20m
        alertname: GpuNodeEmpty
        exp_alerts:
          - exp_labels: { rule: empty-node, kind: Node, name: n1, severity: warning }
            exp_annotations: { summary: No GPU of the node n1 has been held for 2h 0m 0s. }
      - { eval_time: 35m, alertname: GpuIdle, exp_alerts: [] }
      - { eval_time: 35m, alertname: GpuNodeEmpty, exp_alerts: [] }

  - name: a budget that will not hold
    interval: 1m
    input_series:
      - { series: 'gpuspend_budget{team="over"}', values: 1000x90 }
      - { series: 'gpuspend_budget_forecast{team="over"}', values: 1200x90 }
      - { series: 'gpuspend_budget{team="within"}', values: 1000x90 }
      - { series: 'gpuspend_budget_forecast{team="within"}', values: 1000x90 }
    alert_rule_test:
      - eval_time: 65m
        alertname: GpuBudgetAtRisk
        exp_alerts:
          - exp_labels: { team: over, severity: warning }
            exp_annotations: { summary: "At its pace, over ends the month at 120% of its GPU budget." }

  - name: a quarter's budget, and a jump
    interval: 1m
    input_series:
      - { series: 'gpuspend_quarter_budget{team="over"}', values: 1000x90 }
      - { series: 'gpuspend_quarter_budget_forecast{team="over"}', values: 1100x90 }
      - { series: 'gpuspend_ongoing_waste_seconds{rule="spend-jump",name="search"}', values: 3600x90 }
    alert_rule_test:
      - eval_time: 65m
        alertname: GpuQuarterBudgetAtRisk
        exp_alerts:
          - exp_labels: { team: over, severity: warning }
            exp_annotations: { summary: "At its pace, over ends the quarter at 110% of its GPU budget." }
      - eval_time: 20m
        alertname: GpuSpendJump
        exp_alerts:
          - exp_labels: { rule: spend-jump, name: search, severity: warning }
            exp_annotations:
              summary: "Today or yesterday, search spent far more on GPUs than its forecast. Its page names the workloads."

  - name: data that stops coming, and then a server that is gone
    interval: 1m
    input_series:
      - { series: 'gpuspend_data_timestamp_seconds{job="g"}', values: 0+60x60 3600x179 stale }
      - { series: 'gpuspend_ready{job="g"}', values: 1x240 stale }
    alert_rule_test:
      - { eval_time: 3h, alertname: GpuSpendStale, exp_alerts: [] }
      - eval_time: 3h40m
        alertname: GpuSpendStale
        exp_alerts:
          - exp_labels: { job: g, severity: warning }
            exp_annotations: &stale { summary: "gpuspend has no fresh data, so its other alerts can't be trusted. Its first page says why." }
      - eval_time: 5h
        alertname: GpuSpendStale
        exp_alerts: [{ exp_labels: { severity: warning }, exp_annotations: *stale }]
