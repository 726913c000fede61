"""Network monitor: intrusion detection and health scoring from packets."""

# Lazy, since Numba takes half a second and most commands' `--help` needs none of it.
lazy from netwatch.api import analyze, features
lazy from netwatch.detection.incident import Incident
lazy from netwatch.errors import InputError
lazy from netwatch.health.report import Health
lazy from netwatch.result import Result

__all__ = ["Health", "Incident", "InputError", "Result", "analyze", "features"]
