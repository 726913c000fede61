"""One case: a target and a number, from which the damaged input always follows."""

import contextlib
import io
import random
import warnings

from netwatch.errors import InputError
from tests.fuzzing import flows, models, rules, tables, traffic

# Each writes damaged files into a folder, puts them to use, and returns what share got past the first header.
TARGETS = {
    "capture": traffic.capture,
    "packet": traffic.packets,
    "content": traffic.content,
    "flow": flows.flow_exports,
    "log": flows.flow_logs,
    "rule": rules.rules,
    "model": models.models,
    "table": tables.tables,
}


def run_case(target, number, folder):
    """Whatever this raises is a finding."""
    # Warnings are recorded, since as errors a reader could catch them.
    with warnings.catch_warnings(record=True) as printed, contextlib.redirect_stderr(io.StringIO()):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)  # which Python does not show to users
        try:
            accepted = TARGETS[target](random.Random(f"{target} {number}"), folder)
        except InputError:
            accepted = 0
    for each in printed:
        raise AssertionError(f"{each.filename}:{each.lineno}: {each.category.__name__}: {each.message}")
    return accepted
