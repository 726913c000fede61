"""Serves the page, the metrics and the two checks. Nothing here changes any state."""

import contextlib
import ipaddress
import re
import socket
import socketserver
import threading
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from netwatch.config import Address
from netwatch.errors import InputError

MOST_CLIENTS = 64
_LOCAL_HOST = re.compile(r"(localhost\.?|[\d.]*|\[[\da-f:.]+\])(:\d+)?", re.IGNORECASE)

Check = Callable[[], str | None]  # what is wrong, if anything
Page = Callable[[bool], bytes | None]  # paused or not; None until there is one


class WebServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CLIENTS

    def __init__(
        self, address: Address, registry: CollectorRegistry, checks: dict[str, Check], page: Page, public_page: bool
    ) -> None:
        self.registry, self.checks, self.page, self.public_page = registry, checks, page, public_page
        self.is_local = ipaddress.ip_address(address.host).is_loopback
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self._clients: deque[socket.socket] = deque()
        try:
            super().__init__((address.host, address.port), _Handler)
        except OSError as error:
            raise InputError(f"cannot listen on {address}: {error.strerror}; choose another with --listen") from error
        threading.Thread(target=self.serve_forever, args=[60], name="web", daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        """The client that has taken longest makes room, so that slow ones cannot keep a scrape out."""
        self._clients = deque(client for client in self._clients if client.fileno() >= 0)
        if len(self._clients) >= MOST_CLIENTS:
            with contextlib.suppress(OSError):
                self._clients.popleft().shutdown(socket.SHUT_RDWR)
        self._clients.append(request)
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError):  # the client went away
            super().finish_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    server_version, sys_version, timeout = "netwatch", "", 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        # Or a web page could read the incidents, by pointing a name of its own at loopback.
        if self.server.is_local and not _LOCAL_HOST.fullmatch(self.headers.get("Host", "")):
            self._answer(HTTPStatus.FORBIDDEN, b"on loopback, ask for localhost or for an address\n")
        elif path == "/":
            self._answer_with_page(is_paused=query == "paused")
        elif path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._answer(HTTPStatus.OK, encode(self.server.registry), content_type)
        elif path in self.server.checks:
            fault = self.server.checks[path]()
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK, f"{fault or 'ok'}\n".encode())
        else:
            self._answer(
                HTTPStatus.NOT_FOUND, f"netwatch serves /, /metrics, {', '.join(self.server.checks)}\n".encode()
            )

    do_HEAD = do_GET

    def _answer_with_page(self, is_paused: bool) -> None:
        if not (self.server.is_local or self.server.public_page):
            reason = b"this page has no login, so off loopback it needs `public_page: true`\n"
            self._answer(HTTPStatus.FORBIDDEN, reason)
        elif body := self.server.page(is_paused):
            self._answer(HTTPStatus.OK, body, "text/html; charset=utf-8")
        else:
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"starting\n")

    def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes would fill the journal."""
