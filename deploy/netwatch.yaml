# /etc/netwatch/netwatch.yaml. Every key is optional, but there must be an input. See docs/configuration.md.
version: 1

# For a Prometheus on another host: 0.0.0.0:19742.
listen: 127.0.0.1:19742
# Off loopback, the page at / is served only on request: it shows the incidents, and has no login.
# public_page: true
state_dir: /var/lib/netwatch

capture:
  interfaces: [eth0]
  # filter: not port 873
  # capacity: 1G

# flows:
#   listen: ["0.0.0.0:2055"]
#   allowed_exporters: [192.0.2.0/24]

# logs: [/opt/zeek/logs/current/conn.log]

# Logs of granted and denied requests. See docs/access.md.
# access: [{log: /var/log/proxy/requests.csv, label: action, ignore: [time]}]

# Probes give a score even while the link is idle. Name your gateway and what you depend on.
# probes:
#   targets: [192.0.2.1, "example.org:443"]

incidents:
  retention_days: 90
  # eve: /var/log/netwatch/eve.json
  # alertmanagers: ["http://127.0.0.1:9093"]
