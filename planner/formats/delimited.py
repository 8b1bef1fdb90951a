"""Text tables, split by commas, semicolons or tabs.

The start of the file decides the delimiter, the header row and the decimal mark; pandas' C parser then
reads the rest in one pass.
"""

from __future__ import annotations

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd
import webencodings

from planner.errors import InputError
from planner.formats.header import Header, Recognise, find_header
from planner.formats.numbers import MISSING, decimal_mark

_HEAD_BYTES = 1_000_000
_HEAD_ROWS = 200


@dataclass(frozen=True)
class _Split:
    """The start of a file, as one delimiter splits it."""

    delimiter: str
    rows: list[list[str]]
    header: Header

    @classmethod
    def of(cls, head: str, delimiter: str, expected: Recognise) -> _Split:
        rows: list[list[str]] = []
        # Under the wrong delimiter a wide row is one cell, longer than the csv module takes.
        with suppress(csv.Error):
            rows.extend(islice(_rows(io.StringIO(head, newline=""), delimiter), _HEAD_ROWS))
        return cls(delimiter, rows, find_header(rows, expected))

    @property
    def names(self) -> list[str]:
        return self.rows[self.header.row]

    @property
    def body(self) -> list[list[str]]:
        return self.rows[self.header.row + 1 :]

    def fit(self) -> tuple[int, int, int]:
        """The right delimiter shows the expected headings, and gives most rows the header's width."""
        alike = Counter(map(len, self.rows))[len(self.names)] if self.header.filled > 1 else 0
        return self.header.known, alike, self.header.filled

    def decimal(self) -> str | None:
        """Where semicolons split the cells, `1,234` has decimals."""
        cells = [cell for row in self.body for cell in row]
        return decimal_mark(cells) or ("," if self.delimiter == ";" and "," in "".join(cells) else None)


def read_delimited(path: Path, expected: Recognise, is_text: Recognise) -> pd.DataFrame:
    """The rows below the header, under its cells as they stand."""
    with path.open("rb") as file:
        head, encoding = webencodings.decode(file.read(_HEAD_BYTES), webencodings.UTF8)
    not_text = InputError(f"{path}: this is not text in UTF-8. In Excel, save it as 'CSV UTF-8' or .xlsx.")
    if "\0" in head:
        raise not_text
    try:
        split = max((_Split.of(head, delimiter, expected) for delimiter in "\t;,"), key=_Split.fit)
        if not split.header.filled:
            return pd.DataFrame()
        readings = [n for n, name in enumerate(split.names) if name.strip() and not is_text(name)]
        with path.open(encoding=encoding.codec_info.name, newline="") as text:
            frame = _parse(text, split, readings)
            if readings and _blank(frame[readings[-1]]).any():
                _refuse_short_rows(text, split, readings[-1], path)
    except UnicodeError:
        raise not_text from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path}: its rows cannot be split into cells ({str(error).strip()}, counting below the header). "
            "Close each quote, and quote cells that hold the delimiter."
        ) from None
    for extra in frame.columns[len(split.names) :]:
        if (filled := ~_blank(frame.pop(extra))).any():
            raise InputError(
                f"{path}, row {filled.idxmax()}: it has more cells than the header's {len(split.names)}. "
                f"Name every column, and quote cells that hold {split.delimiter!r}."
            )
    frame.columns = split.names
    return frame


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column == "")


def _parse(text: TextIO, split: _Split, readings: list[int]) -> pd.DataFrame:
    mark = split.decimal()
    # With semicolons and no sure mark, 1.234 may be a thousand; as text, `to_numbers` gets to query it.
    unsure = split.delimiter == ";" and mark is None
    numeric = [] if unsure else readings
    columns = range(max(map(len, [split.names, *split.body])))
    list(islice(_rows(text, split.delimiter), split.header.row + 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            text,
            sep=split.delimiter,
            names=columns,
            dtype=dict.fromkeys(set(columns) - set(numeric), str),
            na_values=dict.fromkeys(numeric, MISSING),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=split.delimiter != "\t",
            decimal=mark if mark and mark != split.delimiter else ".",
        )
    frame.index += split.header.row + 2
    frame.attrs = {"decimal": mark} if mark or unsure else {}
    return frame


def _refuse_short_rows(text: TextIO, split: _Split, last: int, path: Path) -> None:
    """pandas pads a short row at its end, which would move readings under the wrong heading."""
    text.seek(0)
    for number, row in islice(enumerate(_rows(text, split.delimiter), 1), split.header.row + 1, None):
        if len(row) <= last and "".join(row).strip():
            raise InputError(
                f"{path}, row {number}: it has {len(row)} of the header's {len(split.names)} cells. If the "
                "file was cut short, copy it again; a missing reading needs an empty cell."
            )
