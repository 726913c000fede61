"""Tells systemd how the daemon is doing, as sd_notify(3) describes."""

import contextlib
import os
import socket


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
            sender.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))
