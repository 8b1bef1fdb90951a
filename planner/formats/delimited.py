"""Text tables, split by commas, semicolons or tabs.

The start of the file decides the delimiter and the header row, and its end the footer; pandas' C parser
then reads what lies between in one pass.
"""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.formats.decimals import decimal_mark
from planner.formats.footer import ROWS_SEARCHED, footer_length, may_be_part_of_a_row, without_later_sections
from planner.formats.header import Header, Recognise, find_header
from planner.formats.text_files import read_text
from planner.formats.truncation import is_cut_off

_END_CHARACTERS = 1_000_000
_HEAD_ROWS = 200
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")


@dataclass(frozen=True)
class _Split:
    """The start of a file, as one delimiter splits it."""

    delimiter: str
    header: Header
    names: list[str]
    body: list[list[str]]

    @classmethod
    def of(cls, text: str, delimiter: str, expected: Recognise) -> _Split:
        rows = _first_rows(text, delimiter)
        header = find_header(rows, expected)
        return cls(delimiter, header, rows[header.row] if rows else [], rows[header.row + 1 :])

    @property
    def first_row(self) -> int:
        """The number that a spreadsheet gives the row below the header."""
        return self.header.row + 2

    def fit(self) -> tuple[int, int, int]:
        """The right delimiter shows the expected headings, and gives most rows the header's width."""
        alike = 1 + Counter(map(len, self.body))[len(self.names)] if self.header.filled > 1 else 0
        return self.header.known, alike, self.header.filled

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.body if position < len(row) and row[position].strip()]


def read_delimited(path: Path, expected: Recognise, is_text: Recognise) -> pd.DataFrame:
    """The rows below the header, under its cells as they stand."""
    text = without_later_sections(read_text(path))
    split = max((_Split.of(text, delimiter, expected) for delimiter in "\t;,"), key=_Split.fit)
    if not split.header.filled:
        return pd.DataFrame()
    numeric = [n for n, name in enumerate(split.names) if name.strip() and not is_text(name)]
    readings = [n for n in numeric if expected(split.names[n])]
    try:
        text, last = _body(text, split, readings)
        split = replace(split, body=_first_rows(text, split.delimiter))
        frame = _parse(text, split, numeric)
        if last and is_cut_off(last, split.body[: len(frame) - 1], readings):
            raise InputError(
                f"{path}, row {frame.index[-1]}: the file seems cut off in this row, which has less than the "
                "others. Copy the file again or, if it is whole, end it with a line break."
            )
        if numeric:
            _refuse_short_rows(text, frame, split, readings, path)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path}: its rows cannot be split into cells ({str(error).strip()}, counting below the header). "
            "If it was cut off, copy it again. Close each quote, and quote cells that hold the delimiter."
        ) from None
    for extra in frame.columns[len(split.names) :]:
        if (filled := ~_blank(frame.pop(extra))).any():
            raise InputError(
                f"{path}, row {filled.idxmax()}: it has more cells than the header's {len(split.names)}. "
                f"Name every column, and quote cells that hold {split.delimiter!r}."
            )
    frame.columns = split.names
    return frame


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _first_rows(text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    head = text[:_END_CHARACTERS]
    whole_lines = head if head == text else head[: max(head.rfind("\n"), head.rfind("\r")) + 1]
    # Under the wrong delimiter a wide row is one cell, longer than the csv module takes.
    with suppress(csv.Error):
        rows.extend(islice(_rows(_lines(whole_lines), delimiter), _HEAD_ROWS))
    return rows


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column == "")


def _body(text: str, split: _Split, readings: list[int]) -> tuple[str, list[str] | None]:
    """The text between the header and the footer, and its last row if no line break ends that."""
    head = _lines(text[:_END_CHARACTERS])
    list(islice(_rows(head, split.delimiter), split.header.row + 1))
    start = max(head.tell(), len(text) - _END_CHARACTERS)
    tail = _lines(text[start:]).readlines()[start > head.tell() :][-ROWS_SEARCHED:]
    # A line with a lone quote is part of a row that spans several.
    tail = list(takewhile(lambda line: line.count('"') % 2 == 0, reversed(tail)))[::-1]
    rows = [next(_rows([line], split.delimiter), []) for line in tail]
    kept = len(rows) - footer_length(split.names, split.body, rows, readings)
    ends_abruptly = kept == len(rows) - 1 and not text.endswith(("\n", "\r"))
    if ends_abruptly and len(rows[-1]) < len(split.names) and may_be_part_of_a_row(rows[-1]):
        kept += 1
    body = text[head.tell() : len(text) - sum(map(len, tail[kept:]))]
    return body, rows[-1] if kept and not body.endswith(("\n", "\r")) else None


def _parse(body: str, split: _Split, numeric: list[int]) -> pd.DataFrame:
    """Columns that show their decimal mark, or need none, become numbers here, which is quick."""
    marks = {
        n: mark for n in numeric if (mark := decimal_mark(split.column(n))) not in (None, split.delimiter)
    }
    mark = max(".,", key=list(marks.values()).count)
    parsed = {n for n in marks if marks[n] == mark}
    whole = {n for n in numeric if (cells := split.column(n)) and all(map(_WHOLE.fullmatch, cells))}
    frame = _read(body, split, parsed | whole, mark)
    # Further down, a column of whole numbers may hold `1.200`, which only its text can settle.
    if doubtful := {n for n in whole if frame[n].dtype.kind != "i"}:
        frame = _read(body, split, parsed | whole - doubtful, mark)
    frame.index += split.first_row
    frame.attrs = {"delimiter": split.delimiter, "parsed": mark}
    return frame


def _read(body: str, split: _Split, parsed: set[int], mark: str) -> pd.DataFrame:
    columns = range(max(map(len, [split.names, *split.body])))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            io.BytesIO(body.encode()),
            sep=split.delimiter,
            names=columns,
            dtype=dict.fromkeys(set(columns) - parsed, object),
            na_values=dict.fromkeys(parsed, ("", "NA", "NaN", "nan")),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=split.delimiter != "\t",
            decimal=mark,
        )


def _refuse_short_rows(
    body: str, frame: pd.DataFrame, split: _Split, readings: list[int], path: Path
) -> None:
    """pandas pads a short row at its end, which would move readings under the wrong heading."""
    rows = sum(1 for row in split.body if "".join(row).strip())
    usual = (n for n in reversed(range(len(split.names))) if 2 * len(split.column(n)) > rows)
    last = max([next(usual, 0), *readings])
    full = '"' not in body and body.count(split.delimiter) == len(frame) * (frame.shape[1] - 1)
    if full or not _blank(frame[last]).any():
        return
    lines = io.TextIOWrapper(io.BytesIO(body.encode()), "utf-8", newline="")
    for number, row in enumerate(_rows(lines, split.delimiter), split.first_row):
        if len(row) <= last and "".join(row).strip():
            raise InputError(
                f"{path}, row {number}: it has {len(row)} of the header's {len(split.names)} cells. If the "
                "file was cut off, copy it again; a missing reading needs an empty cell."
            )
