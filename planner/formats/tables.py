"""The one reader and writer of users' tables: CSV and TSV, workbooks and Parquet.

Text stays text in both directions. Nothing is guessed to be missing, a date or a number unless the caller
asks, and a cell that a spreadsheet would run as a formula is written behind an apostrophe, which reading
takes off again (the defence against CSV injection that OWASP describes).
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from planner.arrays import Ints
from planner.errors import InputError
from planner.formats.delimited import read_delimited
from planner.formats.footer import ROWS_SEARCHED, footer_length
from planner.formats.header import Recognise, find_header
from planner.formats.marks import UNSAVED_FORMULA, UNSAVED_PROBLEM, is_spreadsheet_error
from planner.formats.output import replacing
from planner.formats.workbooks import WORKBOOK_SUFFIXES, check_size, read_sheets
from planner.records.names import fold, respell

WRITTEN_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_SHEET_ROWS = 1_048_576
_FORMULA = re.compile(r"'*[=+\-@]")
_NO_PARQUET = "Parquet needs pyarrow. Install it with: pip install 'planner[parquet]'"


def read_table(
    path: str | PathLike[str],
    headings: Iterable[str] = (),
    text: Recognise | None = None,
    also: Recognise | None = None,
) -> pd.DataFrame:
    """A table of stripped text, "" where empty, whose index is the row's number in the file.

    `headings` are those that the caller expects: they find the header row and the sheet, and come back
    spelled as given. It expects those that `also` knows too. With `text`, the other columns come as they
    were parsed; pass them to `to_numbers`.
    """
    path, headings = Path(path), tuple(headings)
    folded = set(map(fold, headings))

    def expected(cell: str) -> bool:
        return fold(as_text(cell)) in folded or (also is not None and also(as_text(cell)))

    def is_text(cell: str) -> bool:
        return text is None or text(as_text(cell))

    check_size(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        body = _read_best_sheet(path, expected, is_text)
    elif path.suffix.lower() == ".parquet":
        body = _read_parquet(path)
    else:
        body = read_delimited(path, expected, is_text)
    names = _names(body, headings)
    for name, times in Counter(filter(None, names)).items():
        if times > 1 and (expected(name) or not (headings or also)):
            raise InputError(f"{path}: there are two columns {name!r}. Rename or remove one.")
    table = _tidy(body, names, str(path), is_text, keep_unnamed=text is not None)
    for heading in table.columns:
        if expected(heading) and is_text(heading):
            _refuse_uncalculated(table[heading], str(path), errors_too=text is None)
    return table


def _refuse_uncalculated(column: pd.Series, source: str, errors_too: bool) -> None:
    """A formula's failure must not pass for a name, or for an empty cell."""
    for cell in column.unique():
        if cell == UNSAVED_FORMULA or (errors_too and is_spreadsheet_error(cell)):
            fault = (
                f"this {UNSAVED_PROBLEM}" if cell == UNSAVED_FORMULA else f"{cell!r} is an error. Correct it."
            )
            raise InputError(f"{source}, row {(column == cell).idxmax()}, column {column.name!r}: {fault}")


def as_text(cell: Any) -> str:
    """A cell as it was typed: 7.0 is `7`, and an apostrophe that guards a formula is dropped."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else str(cell)
    text = str(cell).strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def text_column(column: pd.Series) -> pd.Series:
    codes, cells = pd.factorize(column)
    labels = np.array([*map(as_text, cells), ""], dtype=object)
    return pd.Series(labels[codes], index=column.index, name=column.name, dtype=object)


def group_codes(columns: Sequence[np.ndarray], length: int) -> Ints:
    """One number for the rows that agree in every column, in order of first appearance."""
    codes = np.zeros(length, dtype=np.int64)
    for column in columns:
        codes = pd.factorize(codes * length + pd.factorize(column)[0])[0]
    return codes


def write_table(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write `frame`, without its index, in the format of the extension."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITTEN_SUFFIXES:
        raise InputError(f"{path}: a table's name ends in one of {', '.join(WRITTEN_SUFFIXES)}.")
    if suffix == ".xlsx" and len(frame) >= _SHEET_ROWS:
        raise InputError(f"{path}: a sheet cannot hold {len(frame):,} rows. Write a .csv file.")
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            options = {"strings_to_formulas": False, "strings_to_urls": False}
            frame.to_excel(scratch, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
        elif suffix == ".parquet":
            try:
                frame.to_parquet(scratch, index=False)
            except ImportError:
                raise InputError(f"{path}: {_NO_PARQUET}") from None
        else:
            guarded = frame.apply(_guarded)
            separator = "," if suffix == ".csv" else "\t"
            guarded.rename(columns=_guard).to_csv(scratch, sep=separator, index=False, encoding="utf-8-sig")


def _guarded(column: pd.Series) -> pd.Series:
    is_safe = column.dtype.kind in "fiub" or (
        column.dtype == "str" and all(_guard(cell) is cell for cell in column.unique())
    )
    return column if is_safe else column.map(_guard)


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _read_best_sheet(path: Path, expected: Recognise, is_text: Recognise) -> pd.DataFrame:
    sheets = {name: rows for name, rows in read_sheets(path).items() if rows}
    headers = {name: find_header(rows, expected) for name, rows in sheets.items()}
    if not headers:
        return pd.DataFrame()
    best = max(headers, key=lambda name: headers[name].known)
    for name, header in headers.items():
        if name != best and header.known == headers[best].known > 1:
            raise InputError(f"{path}: sheets {best!r} and {name!r} both hold a table. Save each on its own.")
    rows, row = sheets[best], headers[best].row
    names, rows = list(map(as_text, rows[row])), rows[row + 1 :]
    readings = [n for n, name in enumerate(names) if expected(name) and not is_text(name)]
    kept = len(rows) - footer_length(names, rows[:ROWS_SEARCHED], rows[-ROWS_SEARCHED:], readings)
    body = pd.DataFrame(rows[:kept], range(row + 2, row + 2 + kept), names, dtype=object)
    body = body.where(body != "").infer_objects()
    body.attrs["delimiter"] = ""
    return body


@contextmanager
def parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError:
        raise InputError(f"{path}: {_NO_PARQUET}") from None
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file ({error}). Export it again.") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    with parquet_errors(path):
        frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names))
    return frame.set_axis(range(1, len(frame) + 1))


def _names(body: pd.DataFrame, headings: tuple[str, ...]) -> list[str]:
    names = [as_text(cell) for cell in body.columns]
    absent = {fold(heading) for heading in set(headings).difference(names)}
    return [
        respell(name, headings) if name not in headings and fold(name) in absent else name for name in names
    ]


def _tidy(
    body: pd.DataFrame, names: list[str], source: str, is_text: Recognise, keep_unnamed: bool
) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    empty = pd.Series(True, body.index)
    for position, name in enumerate(names):
        if name and name not in columns:
            column = body.iloc[:, position]
            columns[name] = column = text_column(column) if is_text(name) else column
            if empty.any():
                empty &= column.isna() | (column.dtype.kind == "O" and column.isin(["", " "]))
        elif keep_unnamed and not name and not (column := text_column(body.iloc[:, position])).eq("").all():
            columns[f"column {position + 1}"] = column
    if not any(names):
        raise InputError(f"{source}: it holds no table. Its first row should name the columns.")
    table = pd.DataFrame(columns, copy=False)
    table = table[~empty] if empty.any() else table
    table.attrs = body.attrs
    return table
