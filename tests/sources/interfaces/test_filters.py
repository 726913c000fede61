import pytest

from netwatch.errors import InputError
from netwatch.sources.interfaces import filters
from netwatch.sources.interfaces.capture import check_capture


def test_only_a_filter_needs_libpcap(shell, monkeypatch):
    monkeypatch.setattr(filters, "LIBRARY_NAMES", ("libabsent.so",))
    filters._libpcap.cache_clear()
    check_capture(["lo"], "")
    with pytest.raises(InputError, match=r"install libpcap0\.8"):
        check_capture(["lo"], "udp")


def test_a_filter_too_long_for_the_kernel_is_refused_and_not_ignored(shell):
    with pytest.raises(InputError, match="shorter or simpler"):
        check_capture(["lo"], " + ".join(f"ether[{number}]" for number in range(2100)) + " = 1")
