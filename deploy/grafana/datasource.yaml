# /etc/grafana/provisioning/datasources/netwatch.yaml. Not needed if Grafana already knows your Prometheus.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 5s  # the scrape interval
