# A whole configuration for a new Prometheus. To one that you have, add the rule file and the job.
global:
  evaluation_interval: 15s

rule_files: [netwatch-rules.yaml]  # a copy of rules/prometheus.yaml, beside this file

scrape_configs:
  - job_name: netwatch  # the rules select by this name
    scrape_interval: 5s  # most gauges cover the last 10 s
    static_configs:
      - targets: ["127.0.0.1:19742"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]
