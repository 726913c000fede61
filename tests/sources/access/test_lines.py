import hashlib
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.errors import InputError
from netwatch.sources.access.columns import Choice, Columns, identifier
from netwatch.sources.access.lines import LONGEST_LINE, RequestLines

PLAIN = b"user,door,action\nu1,7,allow\nu2,,deny\nu1,a b,\n"


def read(*pieces, skip=None, learned=(), **choice):
    lines = RequestLines("log", Columns(Choice("action", **choice), 4, learned), skip)
    batches = [batch for piece in pieces for batch in lines.add(piece)] + list(lines.end_line())
    lines.require_header()
    return [
        (line, batch.identifiers[row].tolist(), str(batch.granted[row]))
        for batch in batches
        for row, line in enumerate(batch.lines)
    ]


def meaning(*pieces, **options):
    return [row[1:] for row in read(*pieces, **options)]


def test_identifiers_are_stable_hashes_of_the_text():
    seven = int.from_bytes(hashlib.blake2b(b"7", digest_size=8).digest(), "little")
    assert {identifier(cell) for cell in ("7", " 7 ", "7.0")} == {seven} != {identifier("007")}
    assert read(PLAIN)[:2] == [(2, [seven, identifier("u1")], "1.0"), (3, [0, identifier("u2")], "0.0")]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(b",", b";").replace(b"\n", b"\r\n"),
        PLAIN.replace(b",", b"\t").replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + PLAIN.rstrip(),
        b"Door log,,\nexported,today,\n\n" + PLAIN + b",,\n\nuser,door,action\n",
        PLAIN.replace(b"\n", b",\n"),
        b'"Action", "Door", "USER"\nallow, "7.0", u1\nuser,door,action\nu2,"",deny\nu1,"a b",\n',
        b"#separator \\x09\n#fields\tuser\tdoor\taction\n#types\tx\nu1\t7\tallow\nu2\t\tdeny\nu1\ta b\t-\n#close\n",
        b'#Version: 1\n#Fields: user door action\nu1 7 ALLOW\nu2 "" DROP\nu1 "a b" -\n',
        b'{"user":"u1","door":7,"action":true}\n{"action":0,"user":"u2","new":1}\n{"User":"u1","door":"a b"}\n',
    ],
)
def test_the_same_log_in_other_forms(text):
    assert meaning(text) == meaning(PLAIN)


@given(st.lists(st.integers(0, 70), max_size=20))
def test_it_does_not_matter_where_the_text_is_cut(cuts):
    text = 'user,door,action\r\nü,"a\r\n\r\n""b""",1\r\n\r\nu2,x,0\r\n'.encode()
    edges = [0, *sorted(set(cuts) - {0}), None]
    assert read(*(text[start:end] for start, end in itertools.pairwise(edges))) == [
        (2, [identifier('a\n\n"b"'), identifier("ü")], "1.0"),
        (6, [identifier("x"), identifier("u2")], "0.0"),
    ]


def test_nested_json_and_a_first_object_that_lacks_a_learned_attribute():
    text = b'{"who":{"id":"u1"},"extra":1}\n{"who":{"id":"u1"},"door":7,"action":"deny"}\n'
    user = identifier("u1")
    assert meaning(text, learned=("who.id", "door")) == [([user, 0], "nan"), ([user, identifier("7")], "0.0")]


def test_learned_attributes_keep_their_order_and_need_no_label_column():
    text = b"DOOR,User\n7,u1\nDOOR,User\n"
    assert meaning(text, learned=("user", "door")) == [([identifier("u1"), identifier("7")], "nan")]


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        (b"", {}, "is empty"),
        (b"words\n" * 30 + PLAIN, {}, "is no table"),
        (PLAIN.decode().encode("utf-16"), {}, "not UTF-8"),
        (b"user,result\nu1,1\n", {}, "no header with a column 'action'.*'user', 'result'"),
        (PLAIN + b"u1,allow\n", {}, "line 5: has 2 values, but the header has 3"),
        (PLAIN + b'u1,"7,1\nu2,7,1\n', {}, "line 5: a quotation mark is not closed"),
        (PLAIN + b"u1,7,maybe\n", {}, "line 5: action is 'maybe'"),
        (PLAIN + b"x" * (LONGEST_LINE + 1), {}, "line 5: is longer than 65,536 bytes"),
        (b"user,User,action\n", {}, "two columns are named 'user'"),
        (b"a,b,c,d,e,action\n", {}, "5 attributes, and the limit is 4"),
        (b"action" + b",a" * 1024, {}, "1,025 columns"),
        (PLAIN, {"ignore": ["tme"]}, "no column 'tme'; it has user, door, action"),
        (PLAIN, {"attributes": ["room"]}, "no column 'room'"),
        (PLAIN, {"attributes": ["Action"]}, "cannot be an attribute"),
        (PLAIN, {"ignore": ["user", "door"]}, "no column left"),
        (PLAIN, {"learned": ("user", "room")}, "it lacks room; it also has door"),
        (b'{"user":1}\n[1]\n', {}, "line 2: is not one whole JSON object"),
        (b'{"user":1}\n{"other":1}\n', {}, "line 2: has none of the attributes"),
    ],
)
def test_a_fault_is_named(text, options, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text, **options)


def test_when_skipping_each_bad_line_costs_only_itself():
    causes = []
    pieces = b'u1,"7,1\nu1\nu1,7,maybe\n', b"x" * LONGEST_LINE, b"x" * LONGEST_LINE, b",7,1\nu9,\xff,1\n"
    assert ([row[0] for row in read(PLAIN, *pieces, skip=causes.append)], len(causes)) == ([2, 3, 4, 9], 4)


def test_when_skipping_rows_under_a_wrong_header_are_not_misread():
    causes = []
    assert len(read(PLAIN, b"user,room,action\nu1,7,1\n", PLAIN, skip=causes.append)) == 6
    assert ["it lacks door" in cause for cause in causes] == [True, True]


@given(
    st.lists(st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"1", b"action", b"user", b'{"', b"#fields "]))
)
def test_no_text_stops_it_when_skipping(parts):
    assert meaning(PLAIN, b"".join(parts), b"\n" + PLAIN, skip=len)[-3:] == meaning(PLAIN)
