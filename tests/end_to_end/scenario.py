"""Plays attacks and faults on the site, and writes down what showed. The first process of its namespaces."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import dpkt

from tests.end_to_end.site import DAEMON, NETWATCH, ROOT, SPARE, Site, quiet_host
from training.lab.__main__ import ENVIRONMENT, ISOLATED
from training.lab.system import SCRATCH, make_private, write
from training.lab.topology import wait_until

PATIENCE_SECONDS = 40
SCORES = ("situation_score", "traffic_score", "target_score")
TOOLS = {
    "port_scan": "nmap -n -Pn -sS -p 1-1000 --max-retries 0 --min-rate 2000 --disable-arp-ping",
    "syn_flood": "hping3 -nq -I eth0 -S -p 80 -i u500 -c 2000",
}


def eventually(look, is_enough=bool):
    """The last look, also if it was not enough: one fault should not hide the rest."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_enough(seen := look()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return seen


def attack(site, kind, attacker, victim):
    ends = {"kind": kind, "source": attacker.address, "target": victim.address}
    began = time.time()
    tool = attacker.start(f"{TOOLS[kind]} {victim.address}")
    is_shown = eventually(lambda: site.values("open_incident_connections", **ends))
    shown = time.time() if is_shown else None
    tool.wait()
    return ends | {"is_exported": victim is site.branch, "began": began, "shown": shown}


def attacks(site, server):
    """One after the other, with no other traffic on the captured links."""
    scanner, other_scanner, flooder, firewalled = (site.office_host(number) for number in (11, 12, 13, 14))
    firewalled.firewall("drop")
    far_flooder = quiet_host("10.2.0.3", site.remote)
    for host in (flooder, far_flooder):
        host.firewall("tcp flags & (syn | ack) == syn | ack drop")  # or its kernel would reset the handshakes
    return {
        "scan of the sensor": attack(site, "port_scan", scanner, site.sensor),
        "flood on the sensor": attack(site, "syn_flood", flooder, site.sensor),
        "unanswered scan between other hosts": attack(site, "port_scan", other_scanner, firewalled),
        "flood between other hosts": attack(site, "syn_flood", flooder, server),
        "exported scan": attack(site, "port_scan", site.remote, site.branch),
        "exported flood": attack(site, "syn_flood", far_flooder, site.branch),
    }


def add_latencies(played, packets, exports):
    """From each attack's first packet or export datagram in the recordings. Also who else spoke until it showed."""
    frames = {}
    for path in (packets, exports):
        with path.open("rb") as file:
            frames[path] = [(float(at), dpkt.ethernet.Ethernet(frame).data) for at, frame in dpkt.pcap.Reader(file)]
    for each in played.values():
        recorded = frames[exports if each["is_exported"] else packets]
        since = [(at, ip) for at, ip in recorded if at >= each["began"] and isinstance(ip, dpkt.ip.IP)]
        each["latency"] = each["shown"] and each["shown"] - since[0][0]
        senders = {socket.inet_ntoa(ip.src) for at, ip in since if at <= (each["shown"] or 0)}
        each["bystanders"] = sorted(senders - {each["source"], each["target"]})


def replug(site):
    def state():
        return site.values("input_up", input=f"interface:{SPARE}")

    def received_after_pings():
        site.ping_over_spare()
        return sum(site.values("input_received_total", input=f"interface:{SPARE}"))

    states = state()
    site.sensor.run(f"ip link delete {SPARE}")
    states += eventually(state, lambda seen: seen == [0])
    site.plug_spare()
    states += eventually(state, lambda seen: seen == [1])
    before = sum(site.values("input_received_total", input=f"interface:{SPARE}"))
    return {"up": states, "received": eventually(received_after_pings, lambda count: count > before) - before}


def add_loss(site, client, server):
    """To downloads over the bridge, and to the probes. Both go on afterwards."""

    def scores():
        return {name: value for name in SCORES for value in site.values(name)}

    write("web/file", bytes(100_000))
    client.start(f"curl -s --rate 5/s -o /dev/null http://{server.address}/web/file?[1-600]")
    eventually(lambda: site.values("loss_ratio"))
    before = eventually(scores, lambda seen: all(seen.get(name, 0) >= 80 for name in SCORES))
    client.firewall("ip length > 1000 numgen inc mod 8 == 0 drop")
    site.branch.firewall("icmp type echo-request numgen inc mod 3 == 0 drop")
    return {
        "before": before,
        "after": eventually(scores, lambda seen: all(seen.get(name, 100) < 70 for name in SCORES)),
    }


def dashboard_answers(site):
    """Every query, filled in and asked as Grafana would, with how many numbers came back."""
    dashboard = json.loads((ROOT / "deploy" / "grafana" / "netwatch.json").read_text())
    metric, label = dashboard["templating"]["list"][1]["query"].removeprefix("label_values(")[:-1].split(", ")
    (instance,) = site.ask_prometheus(f"label/{label}/values", **{"match[]": metric})
    answers = {}
    for target in (target for panel in dashboard["panels"] for target in panel.get("targets", [])):
        query = target["expr"].replace("$instance", instance).replace("$__rate_interval", "20s")
        now = time.time()
        span = {"start": now - (0 if target["instant"] else 120), "end": now, "step": 1}
        series = site.ask_prometheus("query_range", query=query, **span)["result"]
        answers[target["expr"]] = sum(value != "NaN" for each in series for _, value in each["values"])
    return answers


def incidents(site, command):
    return json.loads(site.sensor.run(f"{NETWATCH} {command} --json"))["incidents"]


def play(folder):
    make_private("sensor")
    site = Site()
    server, client = site.office_host(2), site.office_host(3)
    for host in (site.sensor, site.branch, server):
        host.start(f"sh -c '{sys.executable} -m http.server -d {SCRATCH} 80 2>/dev/null'")
        wait_until(lambda host=host: host.run("ss -Hltn sport 80"), "a web server")
    site.start_monitoring()
    site.start_exporter()
    daemon = site.start_daemon()
    packets, exports = folder / "bridge.pcap", folder / "exports.pcap"
    recorders = site.record("br0", packets), site.record(site.branch.name, exports, "udp port 2055")

    seen = {"attacks": attacks(site, server), "replugged": replug(site), "scores": add_loss(site, client, server)}
    seen["dashboard"] = eventually(lambda: dashboard_answers(site), lambda answers: all(answers.values()))
    seen["alerts"] = eventually(site.alerts, lambda alerts: len(alerts) >= 2 * len(seen["attacks"]))
    seen["metrics"] = site.get(f"{DAEMON}/metrics")
    for process in (daemon, *recorders):
        process.terminate()
        process.wait()
    seen["exit_status"] = daemon.returncode
    add_latencies(seen["attacks"], packets, exports)
    seen["stored"] = incidents(site, f"incidents --state-dir {site.state}")
    seen["replayed"] = incidents(site, f"analyze {packets}")
    (folder / "seen.json").write_text(json.dumps(seen))


def run(folder):
    """Plays in fresh namespaces, which end with it, and returns what was seen."""
    log = folder / "log"
    with log.open("w") as output:
        command = [*ISOLATED.split(), sys.executable, "-m", "tests.end_to_end.scenario", folder]
        status = subprocess.run(command, env=ENVIRONMENT, stdout=output, stderr=output, timeout=900).returncode
    assert status == 0, log.read_text()
    return json.loads((folder / "seen.json").read_text()) | {"log": log.read_text()}


if __name__ == "__main__":
    play(Path(sys.argv[1]))
