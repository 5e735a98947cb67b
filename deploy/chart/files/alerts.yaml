groups:
  - name: gpuspend
    rules:
      - alert: GpuUtilizationLow
        # The ratio is over the whole window. A team that held less than a GPU-day in it is left alone.
        expr: >-
          gpuspend_utilization_ratio{team!="(other)"} < 0.3
          and ignoring (bucket) sum without (bucket) (gpuspend_gpu_seconds) > 24 * 3600
        for: 6h
        labels: { severity: info }
        annotations:
          summary: "The GPUs of {{ $labels.team }} in {{ $labels.cluster }} are {{ $value | humanizePercentage }} utilized."
      - alert: GpuIdle
        expr: gpuspend_ongoing_waste_seconds{rule="idle-gpu"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The GPUs of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} have been idle for {{ $value | humanizeDuration }}."
      - alert: GpuNodeEmpty
        expr: gpuspend_ongoing_waste_seconds{rule="empty-node"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "No GPU of the node {{ $labels.name }} has been held for {{ $value | humanizeDuration }}."
      - alert: GpuBudgetAtRisk
        expr: gpuspend_budget_forecast / gpuspend_budget > 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "At its pace, {{ $labels.team }} ends the month at {{ $value | humanizePercentage }} of its GPU budget."
      - alert: GpuQuarterBudgetAtRisk
        expr: gpuspend_quarter_budget_forecast / gpuspend_quarter_budget > 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "At its pace, {{ $labels.team }} ends the quarter at {{ $value | humanizePercentage }} of its GPU budget."
      - alert: GpuSpendJump
        expr: gpuspend_ongoing_waste_seconds{rule="spend-jump"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Today or yesterday, {{ $labels.name }} spent far more on GPUs than its forecast. Its page names the workloads."
      - alert: GpuSpendStale
        expr: time() - gpuspend_data_timestamp_seconds > 2 * 3600 or gpuspend_ready == 0 or absent(gpuspend_ready)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: gpuspend has no fresh data, so its other alerts can't be trusted. Its first page says why.
