"""Times since the stimulus as people write them: `5`, `5,5`, `5 min`, under `time` or `Time [h]`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.labels import Texts, heading_word
from planner.formats.numbers import to_numbers
from planner.formats.readings import with_decimal
from planner.formats.tables import as_text
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES, NEGATIVE_TIME, STEADY, TOO_MANY_TIMES, time_name

TIME_POINT = "timepoint"
"""A heading that no instrument gives to its clock."""

_UNITS = {
    "ms": "msec|millisecond|ms",
    "s": "sec|second|s",
    "min": "min|minute|mn|m|'|\u2032",
    "h": "hr|hour|h",
    "d": "day|d",
}
_UNIT = "|".join(f"(?P<{unit}>(?:{words})s?)" for unit, words in _UNITS.items())
_HEADING = re.compile(
    r"(?:stim(?:ulation)?)?time(?:point)?(?:(?:after|since|post)[a-z\d]*)?,?"
    rf"(?:[(\[/]?(?:in)?(?:{_UNIT})[)\]]?|[(\[].*[)\]])?"
)
_CELL = re.compile(rf"(?:t ?=? ?)?(?P<number>[-+\u2212]?[\d.,]+(?:e[-+]?\d+)?)(?: ?(?:{_UNIT})\.?)?")
_SETTLED = re.compile(r"inf(inity)?|steady([ _-]?state)?")
_MOST_SPELLINGS = 10 * MOST_TIMES


def is_time_heading(heading: str) -> bool:
    return bool(_HEADING.fullmatch(heading_word(heading)))


def plain_cell(cell: object) -> str:
    return "" if pd.isna(cell) else fold(" ".join(as_text(cell).split()))


def is_time(cell: str) -> bool:
    return bool(_CELL.fullmatch(cell) or _SETTLED.fullmatch(cell))


def read_times(column: pd.Series, panel: Panel, source: str) -> tuple[Texts, str]:
    """Each row's time as `time_name` spells it, or ""; and their one unit, or "" if none is stated."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    distinct = column.iloc[np.unique(codes, return_index=True)[1][:_MOST_SPELLINGS]]
    cells = list(map(plain_cell, distinct))
    for position, cell in enumerate(cells):
        if cell and not is_time(cell):
            raise _refusal(
                distinct,
                position,
                source,
                "is no time since the stimulus. Write a number, such as 5 or 5 min. If the column means "
                "something else, such as the time of day, rename it.",
            )
    times = _numbers(distinct, cells, panel, source)
    for position in np.flatnonzero(times < 0).tolist():
        raise _refusal(distinct, position, source, NEGATIVE_TIME)
    if codes.max() >= _MOST_SPELLINGS or len(np.unique(times[np.isfinite(times)])) > MOST_TIMES:
        raise InputError(f"{source}, column {column.name!r}: {TOO_MANY_TIMES}")
    labels = np.array(["" if np.isnan(time) else time_name(abs(time)) for time in times], dtype=object)
    return labels[codes], _one_unit(distinct, cells, times, source)


def _numbers(distinct: pd.Series, cells: Sequence[str], panel: Panel, source: str) -> Floats:
    """The column's own numbers decide its decimal mark."""
    numbers = [
        (cell if isinstance(cell, float) else found["number"]) if found else np.nan
        for cell, found in zip(distinct.tolist(), map(_CELL.fullmatch, cells), strict=True)
    ]
    heading = str(distinct.name)
    table = pd.DataFrame({heading: numbers}, distinct.index, dtype=object)
    table.attrs = {key: value for key, value in distinct.attrs.items() if key != "decimal"}
    times = to_numbers(with_decimal(table, [heading], panel)[heading], source)
    return np.where([bool(_SETTLED.fullmatch(cell)) for cell in cells], STEADY, times)


def _one_unit(distinct: pd.Series, cells: Sequence[str], times: Floats, source: str) -> str:
    """The panel names no unit to convert to, so a second one is refused."""
    stated = _unit(_HEADING.fullmatch(heading_word(str(distinct.name))))
    units = {
        position: _unit(_CELL.fullmatch(cells[position])) or stated
        for position in np.flatnonzero((times > 0) & (times < STEADY)).tolist()
    }
    unit = stated or next(iter(units.values()), "")
    for position in (position for position, own in units.items() if own != unit):
        where = "the heading" if stated else repr(cells[min(units)])
        raise _refusal(distinct, position, source, f"has another unit than {where}. Write all in one unit.")
    return unit


def _unit(found: re.Match[str] | None) -> str:
    return next((unit for unit in _UNITS if found and found[unit]), "")


def _refusal(column: pd.Series, position: int, source: str, problem: str) -> InputError:
    place = f"{source}, row {column.index[position]}, column {column.name!r}"
    return InputError(f"{place}: {as_text(column.iloc[position])[:60]!r} {problem}")
