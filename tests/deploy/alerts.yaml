# For `promtool test rules`. Samples are a minute apart.
rule_files: [../../rules/prometheus.yaml]
tests:
  - name: floods and attacks from inside page once each, and the background does not
    interval: 1m
    input_series:
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i1", kind="syn_flood", severity="high", origin="outside", source="many", target="10.0.0.2"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i2", kind="host_sweep", severity="medium", origin="inside", source="10.0.0.7", target="many"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i3", kind="password_guessing", severity="high", origin="inside", source="10.0.0.7", target="10.0.0.2"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i4", kind="port_scan", severity="low", origin="outside", source="192.0.2.1", target="10.0.0.2"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i5", kind="port_scan", severity="medium", origin="outside", source="192.0.2.2", target="10.0.0.2"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i6", kind="password_guessing", severity="medium", origin="outside", source="many", target="10.0.0.2"}'
        values: 50 60 stale
      - series: 'netwatch_open_incident_connections{job="netwatch", instance="a", id="i7", kind="unusual_traffic", severity="low", origin="inside", source="10.0.0.8", target="192.0.2.3"}'
        values: 50 60 stale
    alert_rule_test:
      - eval_time: 0m
        alertname: NetwatchAttack
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, id: i1, kind: syn_flood, origin: outside, source: many, target: 10.0.0.2}
            exp_annotations:
              summary: syn_flood from many (outside) on 10.0.0.2
              description: "Incident i1 on a: see `netwatch incidents` there."
          - exp_labels: {job: netwatch, instance: a, severity: critical, id: i2, kind: host_sweep, origin: inside, source: 10.0.0.7, target: many}
            exp_annotations:
              summary: host_sweep from 10.0.0.7 (inside) on many
              description: "Incident i2 on a: see `netwatch incidents` there."
          - exp_labels: {job: netwatch, instance: a, severity: critical, id: i3, kind: password_guessing, origin: inside, source: 10.0.0.7, target: 10.0.0.2}
            exp_annotations:
              summary: password_guessing from 10.0.0.7 (inside) on 10.0.0.2
              description: "Incident i3 on a: see `netwatch incidents` there."
      - {eval_time: 2m, alertname: NetwatchAttack, exp_alerts: []}

  - name: a low score pages with its cause, and a dip does not
    interval: 1m
    input_series:
      - series: 'netwatch_situation_score{job="netwatch", instance="a"}'
        values: 20x10
      - series: 'netwatch_situation_cause{job="netwatch", instance="a", cause="loss"}'
        values: 1x10
      - series: 'netwatch_situation_score{job="netwatch", instance="b"}'
        values: 95x5 0 0 95x5
      - series: 'netwatch_situation_cause{job="netwatch", instance="b", cause="delay"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 2m, alertname: NetwatchScoreLow, exp_alerts: []}
      - eval_time: 10m
        alertname: NetwatchScoreLow
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: The network at a scores 20 of 100, because of loss

  - name: a poor score only warns
    interval: 1m
    input_series:
      - series: 'netwatch_situation_score{job="netwatch", instance="a"}'
        values: 60x40
      - series: 'netwatch_situation_score{job="netwatch", instance="b"}'
        values: 75x40
    alert_rule_test:
      - {eval_time: 35m, alertname: NetwatchScoreLow, exp_alerts: []}
      - {eval_time: 20m, alertname: NetwatchScorePoor, exp_alerts: []}
      - eval_time: 35m
        alertname: NetwatchScorePoor
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: warning}
            exp_annotations:
              summary: The network at a scores 60 of 100

  - name: dead and unknown targets
    interval: 1m
    input_series:
      - series: 'netwatch_target_score{job="netwatch", instance="a", target="gateway"}'
        values: 99 0x5
      - series: 'netwatch_target_score{job="netwatch", instance="a", target="slow"}'
        values: 30x6
      - series: 'netwatch_target_resolved{job="netwatch", instance="a", target="typo"}'
        values: 0x15
      - series: 'netwatch_target_resolved{job="netwatch", instance="a", target="slow"}'
        values: 1x15
    alert_rule_test:
      - {eval_time: 1m, alertname: NetwatchTargetDown, exp_alerts: []}
      - eval_time: 2m
        alertname: NetwatchTargetDown
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, target: gateway}
            exp_annotations:
              summary: gateway does not answer a
      - eval_time: 12m
        alertname: NetwatchTargetUnresolved
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: warning, target: typo}
            exp_annotations:
              summary: a cannot look up typo

  - name: a dead sensor pages as that alone, and an upgrade does not page
    interval: 1m
    input_series:
      - series: 'up{job="netwatch", instance="a"}'
        values: 1 0x60
      - series: 'netwatch_situation_score{job="netwatch", instance="a"}'
        values: 90 stale
      - series: 'up{job="netwatch", instance="b"}'
        values: 1 1 1 1 0 0 0 1x60
    alert_rule_test:
      - eval_time: 6m
        alertname: NetwatchDown
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: Prometheus cannot scrape a
      - {eval_time: 50m, alertname: NetwatchScoreUnknown, exp_alerts: []}

  - name: a job that was lost from the configuration
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 6m
        alertname: NetwatchDown
        exp_alerts:
          - exp_labels: {job: netwatch, severity: critical}
            exp_annotations:
              summary: Prometheus cannot scrape any netwatch

  - name: a sensor that keeps dying between scrapes
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="netwatch", instance="a"}'
        values: 0+60x6
      - series: 'process_start_time_seconds{job="netwatch", instance="b"}'
        values: 0 0 0 180x3
    alert_rule_test:
      - eval_time: 6m
        alertname: NetwatchRestarting
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: a restarted 6 times in 30 minutes

  - name: an input is down, silent or well
    interval: 1m
    input_series:
      - series: 'netwatch_input_up{job="netwatch", instance="a", input="interface:down"}'
        values: 0x20
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="interface:down"}'
        values: 5x20
      - series: 'netwatch_input_up{job="netwatch", instance="a", input="interface:silent"}'
        values: 1x20
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="interface:silent"}'
        values: 5x20
      - series: 'netwatch_input_up{job="netwatch", instance="a", input="interface:well"}'
        values: 1x20
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="interface:well"}'
        values: 5+1x20
    alert_rule_test:
      - eval_time: 3m
        alertname: NetwatchInputDown
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, input: "interface:down"}
            exp_annotations:
              summary: interface:down is down on a
      - {eval_time: 8m, alertname: NetwatchInputSilent, exp_alerts: []}
      - eval_time: 15m
        alertname: NetwatchInputSilent
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, input: "interface:silent"}
            exp_annotations:
              summary: interface:silent on a receives nothing

  - name: datagrams without flows, beside a sensor that only captures
    interval: 1m
    input_series:
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="collector:0.0.0.0:2055"}'
        values: 0+9x40
      - series: 'netwatch_flow_records_total{job="netwatch", instance="a"}'
        values: 0x40
      - series: 'netwatch_input_received_total{job="netwatch", instance="b", input="interface:eth0"}'
        values: 0+9x40
      - series: 'netwatch_flow_records_total{job="netwatch", instance="b"}'
        values: 0x40
    alert_rule_test:
      - eval_time: 35m
        alertname: NetwatchExportsUnread
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: a receives datagrams but finds no flows in them

  - name: steady drops page, and a burst or a trickle does not
    interval: 1m
    input_series:
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="steady"}'
        values: 0+900x20
      - series: 'netwatch_input_dropped_total{job="netwatch", instance="a", input="steady"}'
        values: 0+100x20
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="burst"}'
        values: 0+900x20
      - series: 'netwatch_input_dropped_total{job="netwatch", instance="a", input="burst"}'
        values: 0x11 5000x8
      - series: 'netwatch_input_received_total{job="netwatch", instance="a", input="trickle"}'
        values: 0+900x20
      - series: 'netwatch_input_dropped_total{job="netwatch", instance="a", input="trickle"}'
        values: 0+1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: NetwatchInputDropping
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, input: steady}
            exp_annotations:
              summary: a misses 10% of steady

  - name: lag, a failed reload and a failing output
    interval: 1m
    input_series:
      - series: 'netwatch_lag_seconds{job="netwatch", instance="a", pipeline="packets"}'
        values: 90x15
      - series: 'netwatch_lag_seconds{job="netwatch", instance="a", pipeline="flows"}'
        values: 2x15
      - series: 'netwatch_config_last_reload_successful{job="netwatch", instance="a"}'
        values: 0x15
      - series: 'netwatch_config_last_reload_successful{job="netwatch", instance="b"}'
        values: 0 0 1x13
      - series: 'netwatch_output_up{job="netwatch", instance="a", output="store"}'
        values: 0x15
      - series: 'netwatch_output_up{job="netwatch", instance="a", output="eve"}'
        values: 1x15
    alert_rule_test:
      - eval_time: 6m
        alertname: NetwatchLagging
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, pipeline: packets}
            exp_annotations:
              summary: a is 1m 30s behind on packets
      - eval_time: 11m
        alertname: NetwatchReloadFailed
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: a refused its new configuration, and would not survive a restart
      - eval_time: 6m
        alertname: NetwatchOutputFailing
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical, output: store}
            exp_annotations:
              summary: a cannot write to store

  - name: a score that went missing, beside a sensor that never had one
    interval: 1m
    input_series:
      - series: 'up{job="netwatch", instance="a"}'
        values: 1x60
      - series: 'netwatch_situation_score{job="netwatch", instance="a"}'
        values: 90x9 stale
      - series: 'up{job="netwatch", instance="b"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 35m, alertname: NetwatchScoreUnknown, exp_alerts: []}
      - eval_time: 45m
        alertname: NetwatchScoreUnknown
        exp_alerts:
          - exp_labels: {job: netwatch, instance: a, severity: critical}
            exp_annotations:
              summary: a had a health score, and now has nothing to measure
