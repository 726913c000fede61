"""Network monitor: intrusion detection and health scoring from packets."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from netwatch.api import analyze, features
    from netwatch.detection.incident import Incident
    from netwatch.errors import InputError
    from netwatch.health.report import Health
    from netwatch.result import Result

__all__ = ["Health", "Incident", "InputError", "Result", "analyze", "features"]

# Imported on first use, since Numba takes half a second and most commands' `--help` needs none of it.
_HOMES = {
    "analyze": "api",
    "features": "api",
    "Result": "result",
    "Incident": "detection.incident",
    "Health": "health.report",
    "InputError": "errors",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'netwatch' has no attribute {name!r}")
        return getattr(importlib.import_module(f"netwatch.{_HOMES[name]}"), name)
