# /etc/grafana/provisioning/dashboards/netwatch.yaml
apiVersion: 1
providers:
  - name: netwatch
    type: file
    options:
      path: /var/lib/grafana/dashboards/netwatch
