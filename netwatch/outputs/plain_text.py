"""Keeps text from a file from acting on the program that shows it."""

import re

HARMLESS_CELL = r"\w[\w :./+@-]*"  # in ASCII: most cells, which can be spared `csv_cell`
_FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+@-])")  # where commas mark decimals, a cell also starts at a semicolon
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def printable(text: str) -> str:
    """A terminal obeys control characters."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def spreadsheet_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return text if _SIGNED_NUMBER.fullmatch(text) else _FORMULA_START.sub(r"\1'", printable(text))


def csv_cell(text: str) -> str:
    text = spreadsheet_text(text)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
