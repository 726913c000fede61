"""Ways to damage bytes, lists, text and nested documents. All randomness comes from the `rng` that is passed."""

import copy
import gzip
import lzma
import math
import re

from netwatch.sources.streams import zstd

COMPRESSORS = [lambda data: gzip.compress(data, 1, mtime=0), lambda data: lzma.compress(data, preset=0), zstd.compress]
EDGES = [2**bits + step for bits in (0, 1, 2, 3, 4, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64) for step in (-1, 0, 1)]
WORDS = [
    *("", " ", "-", "+", ".", "0", "-0", "-1", "0x", "0xffffffffffffffffff", "1e308", "-1e308", "1e999", "1e-320"),
    *("nan", "inf", "-inf", "null", "true", "1_0", "1,5", "50%", "3.4e38", "1e19", "9" * 30, "9" * 5000, "²", "٣"),
    *("0000-00-00", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.999999999-23:59", "9999-12-31", "1970-01-01"),
    *("2024-02-30 25:61:61", "2262-04-12", "4291747199", "::", "::ffff:1.2.3.4", "fe80::1%x", "1.2.3.4/33", ":" * 50),
    *('"', '""', "'", "\\", "\\u0000", "\\ud800", "\0", "\r", "\n", "\t", ",", ";", "|", "#", "\ufeff", "\x1b[2J"),
    *("{", "}", "[", "]", "{}", "[]", "[" * 2000, '{"a":' * 2000, "[/bold]", "{0}", "%s", "é" * 300, "x" * 70_000),
    *("&a", "*a", "&a [*a]", "!!binary", "? ", "<<: ", "---", "%YAML 9.9", "- ", ": ", '"\\ud800"', '"\\UFFFFFFFF"'),
]
_VALUES = [None, True, [], {}, [[]], [None], {"": {}}, 0.5, 1e-320, 1e39, 1e308, -1e308, math.nan, math.inf, 10**400]
_TOKEN = re.compile(rb"[\w.+-]+|[^\s,|\"]+")


def few(rng):
    """Mostly one or two turns, since a case with many faults is refused at the first."""
    return range(rng.choice([1, 1, 1, 2, 2, 3, 5, 12]))


def number(rng, near=0):
    return rng.choice([rng.choice(EDGES), -rng.choice(EDGES), near + rng.randint(-8, 8), near * 2, rng.randrange(256)])


def damaged_bytes(rng, original, other=b""):
    """Most changes keep the length and hit an aligned integer, as lengths, counts and types are."""
    data = bytearray(original)
    for _ in few(rng):
        at, size, choice = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 2, 4, 4, 8]), rng.randrange(12)
        if choice < 7:
            at, order = at - at % min(size, 2 if choice % 2 else 4), rng.choice(["big", "little"])
            value = number(rng, int.from_bytes(data[at : at + size], order))
            data[at : at + size] = (value % 256**size).to_bytes(size, order)
        elif choice == 7:
            data[at : at + size] = rng.randbytes(size)
        elif choice == 8:
            del data[at : rng.choice([at + size, None])]
        elif choice == 9:
            data[at:at] = data[at : at + size * rng.choice([1, 5])] * rng.choice([1, 2, 40])
        elif choice == 10:
            data[at:] = (other or original)[rng.randrange(len(other or original) + 1) :]
        elif at < len(data):
            data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


def rearranged(rng, original, others=()):
    """Items dropped, repeated, moved or brought in from elsewhere."""
    items = list(original)
    for _ in few(rng):
        at = rng.randrange(len(items) + 1)
        match rng.randrange(4):
            case 0:
                del items[at : at + rng.choice([1, 1, 1, len(items)])]
            case 1:
                items[at:at] = items[at : at + rng.randint(1, 3)] * rng.choice([1, 1, 2, 20])
            case 2 if items:
                items.insert(at, items.pop(rng.randrange(len(items))))
            case 3 if others:
                items.insert(at, rng.choice(others))
    return items


def some(rng, items, damage, share):
    return [damage(rng, item) if rng.random() < share else item for item in items]


def word(rng):
    return rng.choice([rng.choice(WORDS), rng.choice(WORDS), str(number(rng))])


def damaged_text(rng, text, other=b""):
    for _ in few(rng):
        tokens, choice = list(_TOKEN.finditer(text[:100_000])), rng.randrange(10)
        if choice == 0 or not tokens:
            text = damaged_bytes(rng, text, other)
        elif choice == 1:
            text = b"".join(rearranged(rng, text.splitlines(keepends=True), other.splitlines(keepends=True)))
        else:
            token = rng.choice(tokens)
            new = rng.choice(tokens)[0] if choice < 4 else word(rng).encode()
            if choice == 4 and len(new) < 100:
                text = text.replace(token[0], new, 1000)
            else:
                text = text[: token.end() if choice == 5 else token.start()] + new + text[token.end() :]
    return text


def damaged_document(rng, original):
    """Of what JSON or YAML holds: still well-formed, but with a wrong value, type, key or length somewhere."""
    root = [copy.deepcopy(original)]
    for _ in few(rng):
        parent, key = root, 0
        while isinstance(parent[key], dict | list) and parent[key] and rng.random() < (0.99 if parent is root else 0.8):
            parent = parent[key]
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        value, choice = parent[key], rng.randrange(8)
        if choice == 0 and parent is not root:
            del parent[key]
        elif choice == 1 and isinstance(parent, dict):
            parent[word(rng)] = parent.pop(key)
        elif choice < 5 and isinstance(value, list):
            parent[key] = copy.deepcopy(rearranged(rng, value))
        elif choice < 6 and isinstance(value, int | float):
            parent[key] = rng.choice([number(rng), 0, 1, 1e-9, 1e-300, 1e30, -value, rng.random()])
        elif choice < 6 and isinstance(value, str):
            parent[key] = word(rng)
        else:
            parent[key] = copy.deepcopy(rng.choice([*_VALUES, [value], {"a": value}, word(rng)]))
    return root[0]


def packed(rng, data, share=0.15):
    """Sometimes compressed, then perhaps in two members or with damage to the compression."""
    if rng.random() >= share:
        return data
    compress, cut = rng.choice(COMPRESSORS), rng.randrange(len(data) + 1)
    data = compress(data) if rng.random() < 0.7 else compress(data[:cut]) + compress(data[cut:])
    return damaged_bytes(rng, data) if rng.random() < 0.4 else data
