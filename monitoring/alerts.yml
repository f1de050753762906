# Prometheus alert rules for Weir jobs. Test them with: promtool test rules monitoring/alerts_test.yml
groups:
  - name: weir
    rules:
      - alert: WeirWatermarkLag
        # Set the limit above the job's --disorder, which is part of the lag.
        expr: max by (job, instance, job_name) (weir_watermark_lag_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The watermark of {{ $labels.job_name }} is {{ $value | humanizeDuration }} behind the clock.'
          description: 'Results wait for it. `weir why {{ $labels.instance }}` says what holds it back.'

      - alert: WeirLateRecords
        expr: >
          sum by (job, instance, job_name, operator) (rate(weir_records_late_total[5m]))
          / sum by (job, instance, job_name, operator) (rate(weir_records_in_total[5m])) > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of records come too late for {{ $labels.operator }} in {{ $labels.job_name }}.'
          description: 'They are in no result. `weir why {{ $labels.instance }}` says which --disorder would keep them.'

      - alert: WeirCheckpointsFailing
        # The range is longer than the default --checkpoint-timeout, so that timeouts in a row keep it firing.
        expr: increase(weir_checkpoints_failed_total[15m]) > 0 unless increase(weir_checkpoints_completed_total[5m]) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: 'The checkpoints of {{ $labels.job_name }} are failing.'
          description: 'No output is committed. `weir why {{ $labels.instance }}` has the error.'
