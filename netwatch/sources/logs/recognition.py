"""Telling the format from a header, or from the keys of a JSON object."""

import functools
import re
from collections.abc import Collection, Iterator

from netwatch.sources.logs.argus import ARGUS
from netwatch.sources.logs.feature_table import FEATURE_TABLE
from netwatch.sources.logs.layout import Layout
from netwatch.sources.logs.nfdump import NFDUMP
from netwatch.sources.logs.rows import Format
from netwatch.sources.logs.suricata import EVE
from netwatch.sources.logs.zeek import ZEEK, ZEEK_JSON

TABLES = (ZEEK, ARGUS, NFDUMP, FEATURE_TABLE)
OBJECTS = (EVE, ZEEK_JSON)
SEPARATORS = "\t,;|"
FEWEST_TELLING_NAMES = 3
_KDD_ROW = r"\d+,(tcp|udp|icmp),(.*?,){38}"

_layout = functools.lru_cache(maxsize=16)(
    lambda index, names, separator: Layout((*TABLES, *OBJECTS)[index], names, separator)
)


class NearMissError(Exception):
    """The line is a header, but not one that can be used. The message goes on from "it"."""


@functools.lru_cache(maxsize=16)  # rotated logs all begin with the same lines
def layout_of(line: str) -> Layout | None:
    """What a header announces, or what a line of JSON is an example of. The same layout is the same object."""
    if is_json(line):
        keys = {_plain(key) for key in re.findall(r'"([\w.]{1,40})"\s*:', line)}
        log_format = _best(OBJECTS, keys)
        return log_format and _layout(len(TABLES) + OBJECTS.index(log_format), tuple(log_format.fields), None)
    separator = max(SEPARATORS, key=line.count)
    names = [_plain(name) for name in _split(re.sub(r'^"?#fields"?[\t,;| ]', "", line), separator)]
    if not _KNOWN_NAMES.isdisjoint(names) and (log_format := _best(TABLES, set(names))):
        return _layout(TABLES.index(log_format), _own_names(log_format, names), separator)
    if re.match(_KDD_ROW, line[:400]):
        raise NearMissError("looks like a KDD table, which lacks times and addresses")
    return None


def is_json(line: str) -> bool:
    return line.lstrip().startswith("{")


def _split(line: str, separator: str) -> Iterator[str]:
    field = rf'(?: *"((?:[^"]|"")*+)" *|([^{separator}]*))[{separator}]'
    return (quoted or bare for quoted, bare in re.findall(field, line + separator))


def _plain(name: str) -> str:
    return re.sub(r"[\s._-]", "", name.lower())


_KNOWN_NAMES = {_plain(name) for log_format in TABLES for name in log_format.fields}


def _best(formats: tuple[Format, ...], names: Collection[str]) -> Format | None:
    def lacking(log_format: Format) -> list[str]:
        choices = [need.split() for need in log_format.needs]
        return [" or ".join(choice) for choice in choices if not any(_plain(name) in names for name in choice)]

    def shared(log_format: Format) -> int:
        return sum(_plain(name) in names for name in log_format.fields)

    best = max(formats, key=lambda log_format: (not lacking(log_format), shared(log_format)))
    if not lacking(best):
        return best
    if shared(best) >= FEWEST_TELLING_NAMES:
        raise NearMissError(f"has some names of the {best.name} format, but lacks {'; '.join(lacking(best))}")
    return None


def _own_names(log_format: Format, names: list[str]) -> tuple[str | None, ...]:
    spelling = {_plain(name): name for name in log_format.fields}
    own = tuple(map(spelling.get, names))
    meanings = set()
    for name in filter(None, own):
        if log_format.fields[name] in meanings:
            raise NearMissError(f"has more than one column for {name}")
        meanings.add(log_format.fields[name])
    return own


def is_known_name(name: str) -> bool:
    return _plain(name) in _KNOWN_NAMES
