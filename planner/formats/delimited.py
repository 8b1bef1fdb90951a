"""Text tables, split by commas, semicolons or tabs.

The start of the file decides the delimiter, the header row and the decimal mark; pandas' C parser then
reads the rest in one pass.
"""

import csv
import io
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
import webencodings

from planner.errors import InputError
from planner.formats.header import Header, Recognise, find_header
from planner.formats.numbers import MISSING, decimal_mark

_HEAD_BYTES = 1_000_000
_HEAD_ROWS = 200


def read_delimited(path: Path, expected: Recognise, is_text: Recognise) -> pd.DataFrame:
    """The rows below the header, under its cells as they stand."""
    with path.open("rb") as file:
        head, encoding = webencodings.decode(file.read(_HEAD_BYTES), webencodings.UTF8)
    not_text = InputError(f"{path}: this is not text in UTF-8. In Excel, save it as 'CSV UTF-8' or .xlsx.")
    if "\0" in head:
        raise not_text
    try:
        delimiter, rows, header = max((_split(head, d, expected) for d in "\t;,"), key=_fit)
        if not header.filled:
            return pd.DataFrame()
        names, body = rows[header.row], rows[header.row + 1 :]
        numeric = [n for n, name in enumerate(names) if not is_text(name)]
        mark = decimal_mark(cell for row in body for cell in row)
        if mark is None and delimiter == ";":
            # Where semicolons split cells, 1,234 has decimals, and 1.234 is left to `to_numbers` to query.
            mark = "," if any("," in cell for row in body for cell in row) else None
            numeric = numeric if mark else []
        width = max(map(len, [names, *body]))
        with path.open(encoding=encoding.codec_info.name, newline="") as text, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in zip(range(header.row + 1), csv.reader(text, delimiter=delimiter), strict=False):
                pass
            frame = pd.read_csv(
                text,
                sep=delimiter,
                names=range(width),
                dtype=dict.fromkeys(set(range(width)) - set(numeric), str),
                na_values=dict.fromkeys(numeric, MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=delimiter != "\t",
                decimal=mark if mark and mark != delimiter else ".",
            )
    except UnicodeError:
        raise not_text from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path}: its rows cannot be split into cells ({str(error).strip()}, counting below the header). "
            "Close each quote, and quote cells that hold the delimiter."
        ) from None
    frame.index += header.row + 2
    if (beyond := frame.iloc[:, len(names) :].fillna("").ne("").any(axis=1)).any():
        raise InputError(
            f"{path}, row {beyond.idxmax()}: it has more cells than the header's {len(names)}. Name every "
            f"column, and quote cells that hold {delimiter!r}."
        )
    frame = frame.iloc[:, : len(names)] if width > len(names) else frame
    frame.columns = names
    if mark or delimiter == ";":
        frame.attrs["decimal"] = mark
    return frame


Split = tuple[str, list[list[str]], Header]


def _split(head: str, delimiter: str, expected: Recognise) -> Split:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [row for _, row in zip(range(_HEAD_ROWS), reader, strict=False)]
    return delimiter, rows, find_header(rows, expected)


def _fit(split: Split) -> tuple[int, int]:
    """The right delimiter shows the expected headings, and gives most rows the header's width."""
    _, rows, header = split
    widths = Counter(map(len, rows))
    return header.known, widths[len(rows[header.row])] if header.filled > 1 else 0
