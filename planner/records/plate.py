"""Plates, and the names of their positions."""

import re
from string import ascii_uppercase

SHAPES = {24: (4, 6), 96: (8, 12), 384: (16, 24)}
"""Rows and columns, by the number of wells."""

_POSITION = re.compile(r"\s*([A-Pa-p])\s*0*([1-9]|1[0-9]|2[0-4])\s*")


def row_name(row: int) -> str:
    return ascii_uppercase[row]


def position_at(row: int, column: int) -> str:
    """`B03` for row 1 and column 2."""
    return f"{row_name(row)}{column + 1:02}"


def position_name(text: str) -> str | None:
    """`B03` for `b3` and its other spellings; None if `text` is no position on a plate."""
    found = _POSITION.fullmatch(text)
    return f"{found[1].upper()}{int(found[2]):02}" if found else None
