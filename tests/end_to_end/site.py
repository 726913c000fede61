"""A small site in network namespaces, with no route out, and the real programs that watch it.

office hosts -- [br0, captured] sensor -- branch (softflowd, probe target) -- remote
"""

import json
import shutil
import sys
from pathlib import Path
from urllib.parse import urlencode

import yaml
from prometheus_client.parser import text_string_to_metric_families

from training.lab.system import SCRATCH, write
from training.lab.topology import Host, wait_until

ROOT = Path(__file__).parents[2]
NETWATCH = f"{sys.executable} -m netwatch"
DAEMON, PROMETHEUS, ALERTMANAGER = "127.0.0.1:19742", "127.0.0.1:9090", "127.0.0.1:9093"
SPARE = "spare"


def quiet_host(address, gateway=None):
    """It repeats no SYN-ACK, so the link is silent once a flood ends."""
    host = Host([address], gateway)
    host.run("tee /proc/sys/net/ipv4/tcp_synack_retries", text="0")
    return host


def bring_up(host, device):
    host.run(f"ip link set {device} addrgenmode none gso_max_segs 1")
    host.run(f"tee /proc/sys/net/ipv4/neigh/{device}/delay_first_probe_time", text="600")
    host.run(f"ip link set {device} up")


class Site:
    def __init__(self):
        self.sensor = quiet_host("10.1.0.1")
        self.branch = quiet_host("10.2.0.1", self.sensor)
        self.remote = quiet_host("10.2.0.2", self.branch)
        self.sensor.run("ip link add br0 address 02:00:00:00:00:01 type bridge mcast_snooping 0")
        bring_up(self.sensor, "br0")
        self.sensor.run(f"ip route add 10.1.0.0/24 dev br0 src {self.sensor.address}")
        self._spare_host = quiet_host("10.3.0.1")
        self.plug_spare()
        self.state = SCRATCH / "state"

    def office_host(self, number):
        """The bridge shows what passes between two of these only to a promiscuous capture."""
        host = quiet_host(f"10.1.0.{number}")
        self._wire(host.name, host)
        self.sensor.run(f"ip link set {host.name} master br0")
        return host

    def plug_spare(self):
        self._wire(SPARE, self._spare_host)
        self.sensor.run(f"ip route add {self._spare_host.address} dev {SPARE} src {self.sensor.address}")

    def ping_over_spare(self):
        self._spare_host.run(f"fping -q -c 3 -p 50 {self.sensor.address}", ok=(0, 1))

    def _wire(self, device, host):
        self.sensor.run(f"ip link add {device} type veth peer name eth0 netns {host.name}")
        bring_up(self.sensor, device)
        bring_up(host, "eth0")
        host.run(f"ip address add {host.address} dev eth0")  # or hping3 falls back to loopback
        host.run(f"ip route add 10.1.0.0/24 dev eth0 src {host.address}")

    def start_daemon(self):
        settings = {
            "state_dir": str(self.state),
            "capture": {"interfaces": ["br0", SPARE], "capacity": "1G"},
            "flows": {"listen": [f"{self.sensor.address}:2055"]},
            "probes": {"targets": [self.branch.address], "interval_seconds": 0.2, "timeout_seconds": 1},
            "access": [{"log": str(ROOT / "samples" / "access.csv"), "label": "action", "ignore": ["time"]}],
            "health": {"forecast_seconds": 10},
            "incidents": {"alertmanagers": [f"http://{ALERTMANAGER}"]},
        }
        daemon = self.sensor.start(f"{NETWATCH} run -c {write('netwatch.yaml', yaml.safe_dump(settings))}")
        self.sensor.run(f"curl -fs --retry 300 --retry-delay 1 --retry-all-errors {DAEMON}/-/ready")
        return daemon

    def start_monitoring(self):
        """With the shipped files, but quicker intervals."""
        settings = yaml.safe_load((ROOT / "deploy" / "prometheus.yaml").read_text())
        settings["global"]["evaluation_interval"] = settings["scrape_configs"][0]["scrape_interval"] = "1s"
        shutil.copy(ROOT / "rules" / "prometheus.yaml", SCRATCH / settings["rule_files"][0])
        self.sensor.start(
            f"prometheus --config.file={write('prometheus.yaml', yaml.safe_dump(settings))} --log.level=warn"
            f" --storage.tsdb.path={SCRATCH}/series --web.listen-address={PROMETHEUS}"
        )
        self.sensor.start(
            f"prometheus-alertmanager --config.file={ROOT}/deploy/alertmanager.yaml --log.level=warn"
            f" --storage.path={SCRATCH}/alerts --web.listen-address={ALERTMANAGER} --cluster.listen-address="
        )

    def start_exporter(self):
        timeouts = " ".join(f"-t {name}=1" for name in ("tcp", "tcp.rst", "tcp.fin", "expint"))
        control = SCRATCH / "softflowd.ctl"
        files = f"-c {control} -p {SCRATCH}/softflowd.pid"
        self.branch.start(
            f"softflowd -d -i {self.remote.name} -v 9 -n {self.sensor.address}:2055 {timeouts} {files} tcp"
        )
        wait_until(control.exists, "softflowd")

    def record(self, device, path, only=""):
        """Not promiscuous, or it would do that for the daemon."""
        options = "-p -n -Z root -B 32768 -s 2048 --immediate-mode --time-stamp-precision nano"
        recorder = self.sensor.start(f"tcpdump {options} -i {device} -w {path} {only}")
        wait_until(path.exists, "tcpdump")
        return recorder

    def get(self, url):
        return self.sensor.run(f"curl -gsS --max-time 30 '{url}'")

    def values(self, name, **labels):
        """Of the daemon's series that have this name and these labels."""
        lines = [line for line in self.get(f"{DAEMON}/metrics").splitlines() if line.startswith(f"netwatch_{name}")]
        samples = [each for family in text_string_to_metric_families("\n".join(lines)) for each in family.samples]
        return [s.value for s in samples if s.name == f"netwatch_{name}" and labels.items() <= s.labels.items()]

    def ask_prometheus(self, path, **parameters):
        answer = json.loads(self.get(f"{PROMETHEUS}/api/v1/{path}?{urlencode(parameters)}"))
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def alerts(self):
        return json.loads(self.get(f"{ALERTMANAGER}/api/v2/alerts"))
