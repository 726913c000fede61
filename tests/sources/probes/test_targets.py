import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.errors import InputError
from netwatch.sources.probes.targets import parse_target


@pytest.mark.parametrize(
    ("text", "host", "port", "address"),
    [
        ("gateway", "gateway", None, None),
        ("bücher.example.", "bücher.example.", None, None),
        ("192.0.2.1", "192.0.2.1", None, "192.0.2.1"),
        ("2001:DB8:0::443", "2001:DB8:0::443", None, "2001:db8::443"),
        ("[2001:db8::1]", "2001:db8::1", None, "2001:db8::1"),
        ("::ffff:192.0.2.1", "::ffff:192.0.2.1", None, "192.0.2.1"),
        ("fe80::1%eth0", "fe80::1%eth0", None, "fe80::1%eth0"),
        ("example.org:443", "example.org", 443, None),
        ("192.0.2.1:65535", "192.0.2.1", 65535, "192.0.2.1"),
        ("[2001:db8::1]:443", "2001:db8::1", 443, "2001:db8::1"),
    ],
)
def test_spellings(text, host, port, address):
    assert parse_target(text) == (text, host, port, address)


@pytest.mark.parametrize(
    "text",
    [
        *("", " a", "a\n", "a..b", "-a", "a" * 64, "a." * 130, "https://example.org", "192.0.2.0/24"),
        *("192.0.2", "192.0.2.256", "0x7f", "0.0.0.0", "::", "224.0.0.1", "255.255.255.255", "fe80::1", "::1%lo"),
        *("a:", ":80", "a:0", "a:65536", "a:http", "a:²", "a:1:2", "[a]:80", "[::1]80", "[::1]:", "[::1"),
    ],
)
def test_bad_text_is_quoted_in_the_error(text):
    with pytest.raises(InputError) as error:
        parse_target(text)
    assert repr(text) in str(error.value)


@given(st.text("a1.:[]%-é\0", max_size=12) | st.text())
def test_any_text_is_a_target_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert parse_target(text).name == text
