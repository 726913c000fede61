"""Active probes: ICMP echo and TCP connects."""
