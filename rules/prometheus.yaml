# Prometheus alert rules. `critical` is meant to page, and `warning` to wait for the morning.
groups:
  - name: netwatch-network
    rules:
      # Scans and password guessing from outside are never high, so the Internet's background pages nobody.
      - alert: NetwatchAttack
        expr: |
          netwatch_open_incident_connections{severity="high"}
          or netwatch_open_incident_connections{severity="medium", origin="inside"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} from {{ $labels.source }} ({{ $labels.origin }}) on {{ $labels.target }}"
          description: "Incident {{ $labels.id }} on {{ $labels.instance }}: see `netwatch incidents` there."

      # An average, so that one good moment does not restart the wait.
      - alert: NetwatchScoreLow
        expr: avg_over_time(netwatch_situation_score[5m]) < 40
        for: 3m
        labels: {severity: critical}
        annotations: &score
          summary: >-
            The network at {{ $labels.instance }} scores {{ printf "%.0f" $value }} of 100
            {{- range printf "netwatch_situation_cause{instance=%q}" $labels.instance | query -}}
            , because of {{ .Labels.cause }}{{ end }}

      - alert: NetwatchScorePoor
        expr: avg_over_time(netwatch_situation_score[5m]) < 70
        for: 30m
        labels: {severity: warning}
        annotations: *score

      - alert: NetwatchTargetDown
        expr: netwatch_target_score == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} does not answer {{ $labels.instance }}"

      - alert: NetwatchTargetUnresolved
        expr: netwatch_target_resolved == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot look up {{ $labels.target }}"

  # A blind sensor raises none of the alerts above.
  - name: netwatch-sensor
    rules:
      - alert: NetwatchDown
        expr: up{job="netwatch"} == 0 or absent(up{job="netwatch"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any netwatch" }}'

      - alert: NetwatchRestarting
        expr: changes(process_start_time_seconds{job="netwatch"}[30m]) > 4
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 30 minutes"

      - alert: NetwatchInputDown
        expr: netwatch_input_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.input }} is down on {{ $labels.instance }}"

      - alert: NetwatchInputSilent
        expr: rate(netwatch_input_received_total[5m]) == 0 and netwatch_input_up == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.input }} on {{ $labels.instance }} receives nothing"

      - alert: NetwatchExportsUnread
        expr: |
          rate(netwatch_flow_records_total[5m]) == 0
          and on (job, instance) rate(netwatch_input_received_total{input=~"collector:.*"}[5m]) > 0
        for: 30m  # templates can be that rare
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} receives datagrams but finds no flows in them"

      - alert: NetwatchInputDropping
        expr: |
          rate(netwatch_input_dropped_total[5m])
          / (rate(netwatch_input_dropped_total[5m]) + rate(netwatch_input_received_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} misses {{ humanizePercentage $value }} of {{ $labels.input }}"

      - alert: NetwatchLagging
        expr: netwatch_lag_seconds > 30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is {{ humanizeDuration $value }} behind on {{ $labels.pipeline }}"

      - alert: NetwatchReloadFailed
        expr: netwatch_config_last_reload_successful == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration, and would not survive a restart"

      - alert: NetwatchOutputFailing
        expr: netwatch_output_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to {{ $labels.output }}"

      # A sensor that never had a score, such as one that only collects flows, is left alone.
      - alert: NetwatchScoreUnknown
        expr: |
          (last_over_time(netwatch_situation_score[1d]) unless netwatch_situation_score)
          and on (job, instance) up == 1
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} had a health score, and now has nothing to measure"
