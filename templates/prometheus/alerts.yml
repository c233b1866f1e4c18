# Alert rules for healthd. HealthdDown expects the scrape job to be called "healthd".
groups:
  - name: healthd
    rules:
      - alert: HealthdDown
        expr: up{job="healthd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "healthd on {{ $labels.instance }} does not answer, so nothing there is repaired."

      - alert: HealthdWorkspaceCritical
        expr: healthd_status == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An agent cannot start, or is losing data, in {{ $labels.workspace }} on {{ $labels.instance }}."
          description: Run `healthd diagnose` there.

      - alert: HealthdWorkspaceDegraded
        expr: healthd_status == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workspace }} on {{ $labels.instance }} has been degraded for 30 minutes."
          description: Run `healthd diagnose` there.

      - alert: HealthdConsentWaiting
        expr: healthd_pending_consents > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A repair in {{ $labels.workspace }} on {{ $labels.instance }} waits for consent."
          description: Run `healthd recover` there.

      - alert: HealthdRepairsRepeat
        expr: increase(healthd_repairs_total{outcome="applied"}[1h]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Something keeps damaging files in {{ $labels.workspace }} on {{ $labels.instance }}."
          description: "`healthd history` lists them."

      - alert: HealthdRepairsFail
        expr: increase(healthd_repairs_total{outcome="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A repair failed in {{ $labels.workspace }} on {{ $labels.instance }}."
          description: "`healthd history` says why."

      - alert: HealthdMemoryQueueStuck
        expr: healthd_memory_queued_writes > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Memory writes of {{ $labels.workspace }} on {{ $labels.instance }} have been queued for 30 minutes."
          description: Run `healthd memory status` there.

      - alert: HealthdDiskFillsSoon
        expr: >-
          predict_linear(healthd_disk_free_bytes[1h], 4 * 3600) < 0
          and healthd_disk_free_bytes / healthd_disk_size_bytes < 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.workspace }} on {{ $labels.instance }} will be full within four hours."

      - alert: HealthdChecksStalled
        expr: time() - healthd_last_check_timestamp_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workspace }} on {{ $labels.instance }} has not been checked for 15 minutes."
