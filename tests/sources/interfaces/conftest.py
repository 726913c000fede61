from pathlib import Path

import pytest

from netwatch.sources.interfaces.capture import LiveCapture
from tests.sources.interfaces.support import Cable, Run
from tests.sources.probes.conftest import network  # noqa: F401


@pytest.fixture
def shell(network):  # noqa: F811
    """In a network of its own, where new interfaces send nothing unasked."""
    Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
    return network


@pytest.fixture
def cable(shell):
    return Cable(shell, 1)


@pytest.fixture
def capture(shell):
    runs = []

    def start(*interfaces, reading=True, **options):
        source = LiveCapture(interfaces, **{"buffer_megabytes": 8} | options)
        source.open()
        runs.append(Run(source))
        return runs[-1].read() if reading else runs[-1]

    yield start
    for run in runs:
        run.finish()
        run.source.close()
