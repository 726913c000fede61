"""Fills in the templates. Whatever goes into one comes out as text."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from netwatch.health.scales import level_of
from netwatch.outputs.eve import PORTED, protocol_name
from netwatch.outputs.plain_text import printable
from netwatch.units import SECOND
from netwatch.wording import counted, duration, percent, scaled, utc

TEMPLATES = Path(__file__).parent / "templates"


def _or_unknown(words: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "unknown" if value is None else words(value)


WORDS = {
    "number": _or_unknown("{:,}".format),
    "score": _or_unknown("{:.0f}".format),
    "percent": _or_unknown(percent),
    "seconds": _or_unknown(duration),
    "rate": _or_unknown(lambda value: scaled(value, "bit/s")),
    "size": _or_unknown(lambda value: scaled(value, "B")),
}


def _as_text(value: object) -> object:
    """Escaping leaves control characters, marks that turn text round, and the stray bytes of a file's name."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters |= WORDS | {
    "counted": counted,
    "utc": utc,
    "level": level_of,
    "protocol": protocol_name,
    "lasted": lambda each: duration(max(each.end - each.start, 0) / SECOND),
}
_ENVIRONMENT.tests["ported"] = lambda protocol: protocol in PORTED


def render(template: str, **values: object) -> bytes:
    style = (TEMPLATES / "style.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _ENVIRONMENT.get_template(template).render(values, style=Markup(style), style_digest=digest).encode()
