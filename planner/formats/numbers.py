"""Numbers as people write them, with decimal points or commas and grouped thousands.

`1,234` alone could be either. The other cells of the table decide, and where they cannot it is an error.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null")

_OTHER = {".": ",", ",": "."}
_SPACES = "[ '\u2019\u00a0\u202f]"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:\{mark}\d*)?"
_WITH_MARK = {
    mark: re.compile(rf"[+-]?(?:\d{{1,3}}(?:(?:\{other}|{_SPACES})\d{{3}})+|\d*)\{mark}\d+(?:[eE][+-]?\d+)?")
    for mark, other in _OTHER.items()
}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the unambiguous cells use, if there are any."""
    telling = [cell for cell in map(str.strip, cells) if not _EITHER.fullmatch(cell)]
    votes = {mark: sum(map(bool, map(pattern.fullmatch, telling))) for mark, pattern in _WITH_MARK.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def to_numbers(column: pd.Series, source: str) -> Floats:
    """The column's numbers, with NaN where one is missing. Its index names the rows in errors."""
    if column.dtype.kind in "fiu":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(numbers)
    else:
        cells = column.astype(object).where(column.notna(), np.nan)
        written = np.array([isinstance(c, bool) or not isinstance(c, Real) for c in cells], dtype=bool)
        text = cells[written].astype(str).str.strip().str.replace("\u2212", "-")
        numbers = np.array(cells.mask(written), dtype=float)
        numbers[written] = _parse(text, column.attrs, source)
        wrong = np.isinf(numbers)
        wrong[written] |= np.isnan(numbers[written]) & ~text.isin(MISSING).to_numpy()
    if wrong.any():
        raise _error(column[wrong], source, "is not a number. Correct it, or leave the cell empty.")
    return np.asarray(numbers)


def _parse(text: pd.Series, attrs: Mapping[str, str | None], source: str) -> Floats:
    """A table's `decimal` is its mark, or None where it may come from a locale that groups with points."""
    mark = attrs.get("decimal") or decimal_mark(text.iloc[:10_000])
    if mark is None:
        unclear = text.str.fullmatch(_EITHER.pattern) & (text.str.contains(",") | ("decimal" in attrs))
        if unclear.any():
            problem = "could hold decimals or thousands. Save numbers with a decimal point and no grouping."
            raise _error(text[unclear], source, problem)
        mark = "."
    separator = rf"(?:\{_OTHER[mark]}|{_SPACES})"
    grouped = text.str.fullmatch(_GROUPED.format(separator=separator, mark=mark))
    text = text.mask(grouped, text[grouped].str.replace(separator, "", regex=True))
    if (mixed := text.str.fullmatch(_WITH_MARK[_OTHER[mark]].pattern)).any():
        raise _error(text[mixed], source, f"has another decimal mark than the rest, {mark!r}. Use one mark.")
    return np.asarray(pd.to_numeric(text.str.replace(mark, "."), errors="coerce"), dtype=float)


def _error(cells: pd.Series, source: str, problem: str) -> InputError:
    cell = str(cells.iloc[0])[:60]
    return InputError(f"{source}, row {cells.index[0]}, column {cells.name!r}: {cell!r} {problem}")
