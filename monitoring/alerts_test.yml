rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a watermark that stays behind alerts, and one that catches up does not
    interval: 1m
    input_series:
      - series: weir_watermark_lag_seconds{instance="a:1",job_name="stuck",operator="window",actor="0"}
        values: 0+60x20
      - series: weir_watermark_lag_seconds{instance="a:1",job_name="stuck",operator="window",actor="1"}
        values: 2+0x20
      - series: weir_watermark_lag_seconds{instance="b:1",job_name="recovers",operator="window",actor="0"}
        values: 2+0x7 900 600 400 2+0x9
    alert_rule_test:
      - {eval_time: 10m, alertname: WeirWatermarkLag, exp_alerts: []}
      - eval_time: 15m
        alertname: WeirWatermarkLag
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", job_name: stuck}
            exp_annotations:
              summary: The watermark of stuck is 15m 0s behind the clock.
              description: Results wait for it. `weir why a:1` says what holds it back.

  - name: the late share is taken over all of an operator's actors
    interval: 1m
    input_series:
      - series: weir_records_in_total{instance="a:1",job_name="orders",operator="lossy",actor="0"}
        values: 0+500x20
      - series: weir_records_in_total{instance="a:1",job_name="orders",operator="lossy",actor="1"}
        values: 0+500x20
      - series: weir_records_late_total{instance="a:1",job_name="orders",operator="lossy",actor="0"}
        values: 0+50x20
      - series: weir_records_in_total{instance="a:1",job_name="orders",operator="sound",actor="0"}
        values: 0+1000x20
      - series: weir_records_late_total{instance="a:1",job_name="orders",operator="sound",actor="0"}
        values: 0+5x20
      - series: weir_records_in_total{instance="a:1",job_name="orders",operator="silent",actor="0"}
        values: 10+0x20
      - series: weir_records_late_total{instance="a:1",job_name="orders",operator="silent",actor="0"}
        values: 9+0x20
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirLateRecords
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", job_name: orders, operator: lossy}
            exp_annotations:
              summary: 5% of records come too late for lossy in orders.
              description: They are in no result. `weir why a:1` says which --disorder would keep them.

  - name: checkpoints that keep failing alert, and one failure among successes does not
    interval: 1m
    input_series:
      - series: weir_checkpoints_failed_total{instance="a:1",job_name="broken"}
        values: 0+0x4 1+1x15
      - series: weir_checkpoints_completed_total{instance="a:1",job_name="broken"}
        values: 0+12x4 48+0x15
      - series: weir_checkpoints_failed_total{instance="b:1",job_name="hiccup"}
        values: 0+0x4 1+0x15
      - series: weir_checkpoints_completed_total{instance="b:1",job_name="hiccup"}
        values: 0+12x20
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirCheckpointsFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: "a:1", job_name: broken}
            exp_annotations:
              summary: The checkpoints of broken are failing.
              description: No output is committed. `weir why a:1` has the error.
