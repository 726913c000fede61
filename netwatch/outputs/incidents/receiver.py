"""Posts to one Alertmanager's v2 API. `http.client` knows no proxies and follows no redirects."""

import base64
import contextlib
import http.client
import json
import re
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

from netwatch.errors import InputError

TIMEOUT_SECONDS = 5
ALERTS_PATH = "/api/v2/alerts"
_HOST = re.compile(r"[\w.:%-]+")
_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}


class Receiver:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._connection_type = _CONNECTIONS[parts.scheme]
            self._host = (parts.hostname or "").encode("idna").decode()
            self._port = parts.port or self._connection_type.default_port
            # An @ further on means that a password was cut at a / or ?, and would be taken for the host and path.
            is_valid = (
                bool(_HOST.fullmatch(self._host)) and "@" not in parts.path and not (parts.query or parts.fragment)
            )
        except KeyError, ValueError:
            is_valid = False
        if not is_valid:  # the URL is not repeated, since it may hold a password
            raise InputError("an Alertmanager's URL must be http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._path = quote(parts.path.rstrip("/").removesuffix(ALERTS_PATH), safe="/%") + ALERTS_PATH
        self._headers = {"Content-Type": "application/json"}
        if parts.username is not None:
            credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"

    def post(self, alerts: list[dict[str, Any]]) -> None:
        """Raises OSError unless they are accepted."""
        try:
            with contextlib.closing(self._connection_type(self._host, self._port, timeout=TIMEOUT_SECONDS)) as link:
                link.request("POST", self._path, json.dumps(alerts).encode(), self._headers)
                with link.getresponse() as response:
                    status = response.status
        except http.client.HTTPException as error:
            raise OSError("it gave no HTTP answer") from error
        if status // 100 != 2:
            raise OSError(f"it answered with HTTP status {status}")
