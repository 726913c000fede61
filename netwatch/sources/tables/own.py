"""The table that `netwatch features` writes."""

from collections.abc import Collection

from netwatch.sources.tables.kdd import has_kdd_columns
from netwatch.traffic.features.extractor import FEATURES, KDD_FEATURES, PORT_CLASSES, PROTOCOL_TYPES
from netwatch.traffic.records import OUTCOMES, STATES
from netwatch.traffic.services import CARRIERS, LOGIN_SERVICES, SERVICES

IDENTITY = ("time", "src_ip", "src_port", "dst_ip", "dst_port", "ip_protocol")
# A model must spell these as the feature extractor does, or `analyze --model` would know none of them.
CATEGORIES = {
    "protocol_type": PROTOCOL_TYPES,
    "service": SERVICES,
    "flag": STATES,
    "state": STATES,
    "outcome": OUTCOMES,
    "port_class": PORT_CLASSES,
    "login_service": LOGIN_SERVICES,
    "carrier": CARRIERS,
}
_BEYOND_KDD = frozenset(FEATURES) - set(KDD_FEATURES)


def is_feature_table(names: Collection[str]) -> bool:
    return 2 * len(_BEYOND_KDD.intersection(names)) > len(_BEYOND_KDD)


def has_identity(names: Collection[str]) -> bool:
    """Also true of a feature table that was cut down to a few features."""
    return set(IDENTITY) <= set(names)


def is_numeric(name: str, names: Collection[str]) -> bool:
    """Whether this column, in a table of those, can only be numbers."""
    return name in FEATURES and name not in CATEGORIES and has_kdd_columns(names)
