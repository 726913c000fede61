"""Retransmissions in the public captures under NETWATCH_DATA, beside tshark's counts in their expected.json."""

import json
import os
import sys
from pathlib import Path

from netwatch.sources.files import InputFiles
from netwatch.traffic.observer import Observer

COPIES = "Copies of frames"
OUT_OF_ORDER = "Data sent again, which tshark calls out of order"
QUICK_FINS = "FINs repeated within 1 ms, too soon for a timeout"
# By how much netwatch's count exceeds tshark's, and why.
DIFFERENCES = {
    "arkime_imap.pcap": (-3, COPIES),
    "ndpi_6in4tunnel.pcap": (2, OUT_OF_ORDER),
    "ndpi_rtsp.pcap": (-259, COPIES),
    "pcpp_sll2.pcap": (-1, QUICK_FINS),
    "zeek_gtp6_gtp_0x32.pcap": (-1, "A SYN sent again, but recorded 1 µs after the first, so taken for a copy"),
    "zeek_http-206_example_b.pcap": (52, OUT_OF_ORDER),
    "zeek_mysql-mysql8-navicat-login-failed.pcap": (-5, COPIES),
    "zeek_nflog-http.pcap": (-2, COPIES),
    "zeek_pop3-pop3.pcap": (-4, "SYNs that follow a reset: new attempts, with nothing lost"),
    "zeek_smtp.pcap": (1, OUT_OF_ORDER),
    "zeek_ssh-ssh.client-side-half-duplex.pcap": (-6, QUICK_FINS),
    "zeek_ssh-ssh.pcap": (-7, QUICK_FINS),
    "zeek_tcp-ssh-dups.pcap": (-166, COPIES),
    "zeek_vlan-collisions.pcap": (-18, COPIES),
}


def main() -> None:
    if "NETWATCH_DATA" not in os.environ:
        sys.exit("NETWATCH_DATA must name the folder of public captures.")
    folder = Path(os.environ["NETWATCH_DATA"], "captures")
    answers = json.loads((folder / "expected.json").read_text())
    theirs = {name: answer["retransmissions"] for name, answer in answers.items() if "expect_error" not in answer}
    ours = {name: _retransmissions(folder / name) for name in theirs}
    differing = sorted(name for name in theirs if ours[name] != theirs[name])
    agreed = [count for name, count in theirs.items() if name not in differing]
    print(f"The counts are equal in {len(agreed)} of {len(theirs)} files, {agreed.count(0)} of which have none.\n")
    print("| Capture | netwatch | tshark | The difference |\n|---|---|---|---|")
    for name in differing:
        difference, reason = DIFFERENCES.get(name, (0, ""))
        reason = reason if ours[name] - theirs[name] == difference else "**Not explained**"
        print(f"| `{name}` | {ours[name]} | {theirs[name]} | {reason} |")


def _retransmissions(path: Path) -> int | None:
    observer = Observer(features=[])
    for _ in observer.observe(InputFiles([path]).batches()):
        pass
    return observer.totals.retransmissions


if __name__ == "__main__":
    main()
