"""Reads the YAML files that users write."""

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from netwatch.errors import InputError

LARGEST_FILE = 1 << 20
DEEPEST_NESTING = 32


class Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class _TextLoader(yaml.BaseLoader):
    """Reads every value as text, since YAML would take an address such as 1:2:3:4:5:6:7:8 for a number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise InputError(f"{path} is larger than {LARGEST_FILE:,} bytes")
        _check_extent(text)
        return yaml.load(text, _TextLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (yaml.YAMLError, OverflowError, ValueError) as error:  # the last two from escapes that are no characters
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _check_extent(text: bytes) -> None:
    """Size and depth as if each alias were written out, before anything is built."""
    anchored: dict[str | None, tuple[int, int]] = {}  # the size and depth of each finished node
    unfinished: list[tuple[str | None, int, int]] = [(None, 0, 0)]  # anchor, size and depth so far
    for event in yaml.parse(text, _TextLoader):
        anchor, size, depth = None, 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, 0, 0))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size, depth = unfinished.pop()
            size, depth = size + 1, depth + 1
        elif isinstance(event, yaml.ScalarEvent):
            anchor, size = event.anchor, len(event.value) + 1
            event.value.encode()  # an escape can spell half a character
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchored.get(event.anchor, (0, 0))
        anchored[anchor] = size, depth
        parent, parent_size, parent_depth = unfinished[-1]
        unfinished[-1] = parent, parent_size + size, max(parent_depth, depth)
        if len(unfinished) - 1 + depth > DEEPEST_NESTING:
            raise yaml.YAMLError(f"it is nested more than {DEEPEST_NESTING} deep")
        if parent_size + size > LARGEST_FILE:
            raise yaml.YAMLError(f"its aliases make it larger than {LARGEST_FILE:,} bytes")


def validated[Shape](document: Any, shape: type[Shape], path: Path | None) -> Shape:
    """A type that msgspec does not know is made from its text. An error names the place in the file."""
    try:
        return msgspec.convert(document, shape, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        message = str(error)
        steps = re.findall(r"\w+", message.partition(" - at `$")[2]) + re.findall(r"unknown field `(.*?)`", message)
        line = f", line {_line_of(path, steps)}" if path and path.is_file() else ""
        raise InputError(f"{path}{line}: {message.replace('`$.', '`')}") from error


def _from_text(kind: type, value: Any) -> Any:
    if not isinstance(value, str):
        raise TypeError("expected a single value")
    if "\0" in value:
        raise ValueError("a NUL character has no place here")
    try:
        return kind(value)
    except InputError as error:
        raise ValueError(str(error)) from error


def _line_of(path: Path, steps: list[str]) -> int:
    """Of the deepest of these keys and indexes that the file has."""
    node = named = yaml.compose(path.read_bytes(), _TextLoader)
    for step in steps:
        if isinstance(node, yaml.MappingNode):
            named, node = next(((key, value) for key, value in node.value if key.value == step), (named, None))
        elif isinstance(node, yaml.SequenceNode) and step.isdigit() and int(step) < len(node.value):
            named = node = node.value[int(step)]
    return named.start_mark.line + 1 if named else 1
