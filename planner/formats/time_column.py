"""The column that says when each well was read, told apart from an instrument's clock."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.arrays import Ints
from planner.errors import InputError
from planner.formats.labels import Texts, heading_word, label_columns
from planner.formats.numbers import to_numbers
from planner.formats.tables import as_text, group_codes
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES, STEADY, TOO_MANY_TIMES, time_name

TIME_POINT = "timepoint"
"""A heading that no instrument gives to its clock."""

_UNITS = {
    "ms": "ms|msec|millisecond",
    "s": "s|sec|second",
    "min": "m|mn|min|minute|'|\u2032",
    "h": "h|hr|hour",
    "d": "d|day",
}
_UNIT = "|".join(f"(?P<{unit}>(?:{words})s?)" for unit, words in _UNITS.items())
_HEADING = re.compile(rf"time(?P<point>point)?,?(?:[(\[/]?(?:in)?(?:{_UNIT})[)\]]?)?")
_CELL = re.compile(rf"(?:t ?=? ?)?(?P<number>[-+\u2212]?[\d.,]+(?:e[-+]?\d+)?)(?: ?(?:{_UNIT})\.?)?")
_SETTLED = re.compile(r"inf(inity)?|steady([ _-]?state)?")
_CLOCK = re.compile(r".*(\d:\d\d|\d{1,4}([-/.])\d\d?\2\d).*")
_STOPWATCH = re.compile(r"00?:\d\d.*")
_FEWEST_WELLS = 8
# Of `assay.cells_per_well`. Fewer rows that share a value are a tick of a clock, and no well.
_PART_OF_A_WELL = 0.2


@dataclass(frozen=True)
class TimeColumn:
    """`labels` has each row's time as `time_name` spells it, or "". `unit` is "" if none is stated."""

    heading: str
    labels: Texts
    unit: str


@dataclass(frozen=True)
class Rows:
    """How the other columns describe a table's rows: a code for each row's well, and for its condition.

    Unless the wells are `named`, those of one condition share a code.
    """

    wells: Ints
    conditions: Ints
    named: bool
    one_to_a_well: bool


def is_time_heading(heading: str) -> bool:
    return bool(_HEADING.fullmatch(heading_word(heading)))


def described_rows(
    table: pd.DataFrame, labels: dict[str, str], panel: Panel, source: str, bulk: bool
) -> Rows:
    columns = label_columns(table, labels, panel, source)
    conditions = [columns[key] for key in ("reagents", "treatment") if key in columns]
    wells = group_codes(list(columns.values()), len(table))
    named = bool({"sample", "position"} & labels.keys())
    return Rows(wells, group_codes(conditions, len(table)) if conditions else wells, named, bulk)


def is_clock_of_wells(column: pd.Series, rows: Rows) -> bool:
    """Whether a column that was passed over has few enough values to be taken for reading times."""
    filled = column.iloc[: 100 * MOST_TIMES].map(_text).any()
    return bool(filled and (rows.one_to_a_well or column.nunique() <= max(MOST_TIMES, rows.wells.max() + 1)))


def time_column(
    table: pd.DataFrame, headings: Sequence[str], rows: Rows, panel: Panel, source: str
) -> TimeColumn | None:
    """The reading times under one of `headings`; None if these are all empty, or clocks."""
    found = [heading for heading in headings if _holds_reading_times(table[heading], rows, panel)]
    if len(found := [heading for heading in found if heading == "time"] or found) > 1:
        raise InputError(
            f"{source}: columns {found[0]!r} and {found[1]!r} could both say when the wells were read. Name "
            "that one `time`."
        )
    return _read(table[found[0]], source) if found else None


def _holds_reading_times(column: pd.Series, rows: Rows, panel: Panel) -> bool:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    cells = [_text(cell) for cell in distinct[: MOST_TIMES + 2]]
    if not any(cells):
        return False
    heading, planned = _HEADING.fullmatch(heading_word(str(column.name))), set(map(time_name, panel.times))
    if (heading and heading["point"]) or planned.issuperset(filter(None, cells)):
        return True
    if not rows.one_to_a_well and _counts_events(codes, rows, panel):
        return False
    return column.name == "time" or not _is_readers_clock(cells, codes, rows)


def _counts_events(codes: Ints, rows: Rows, panel: Panel) -> bool:
    """Whether it runs on from cell to cell of a well, as a cytometer's `Time` does."""
    _, firsts, sizes = np.unique(
        group_codes([rows.wells, codes], len(codes)), return_index=True, return_counts=True
    )
    if np.mean(np.bincount(rows.wells[firsts]) > 1) <= 0.5:
        return False
    cells = panel.assay.cells_per_well if panel.assay else None
    if rows.named or cells is None:
        return bool(np.median(sizes) <= np.median(np.bincount(rows.wells)) / 2) and sizes.max() < len(codes)
    return cells > 1 and bool(codes.max() >= MOST_TIMES or np.median(sizes) <= _PART_OF_A_WELL * cells)


def _is_readers_clock(cells: list[str], codes: Ints, rows: Rows) -> bool:
    """Whether it holds the time of day, or moves on with every well as a plate reader does."""
    wells = len(codes) if rows.one_to_a_well else group_codes([rows.wells, codes], len(codes)).max() + 1
    unshared = codes.max() + 1 == wells >= _FEWEST_WELLS and rows.conditions.any()
    if all(map(_CLOCK.fullmatch, filter(None, cells))):
        return bool(unshared or len(cells) == 1 or not any(map(_STOPWATCH.fullmatch, cells)))
    return bool(unshared)


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else fold(" ".join(as_text(cell).split()))


def _read(column: pd.Series, source: str) -> TimeColumn:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    distinct = column.iloc[np.unique(codes, return_index=True)[1]]

    def refusal(position: int, problem: str) -> InputError:
        place = f"{source}, row {distinct.index[position]}, column {column.name!r}"
        return InputError(f"{place}: {as_text(distinct.iloc[position])[:60]!r} {problem}")

    # One time may be spelled in a few ways.
    if len(distinct) > 10 * MOST_TIMES:
        raise InputError(f"{source}, column {column.name!r}: {TOO_MANY_TIMES}")
    cells = list(map(_text, distinct))
    parts = list(map(_CELL.fullmatch, cells))
    for position, (cell, part) in enumerate(zip(cells, parts, strict=True)):
        if cell and not part and not _SETTLED.fullmatch(cell):
            raise refusal(
                position,
                "is no time since the stimulus. Write a number, such as 5 or 5 min. If the column means "
                "something else, such as the time of day, rename it.",
            )
    numbers = [
        (cell if isinstance(cell, float) else part["number"]) if part else np.nan
        for cell, part in zip(distinct.tolist(), parts, strict=True)
    ]
    written = pd.Series(numbers, distinct.index, object, column.name)
    written.attrs = column.attrs
    times = np.where([bool(_SETTLED.fullmatch(cell)) for cell in cells], STEADY, to_numbers(written, source))
    for position in np.flatnonzero(times < 0).tolist():
        raise refusal(
            position, "is negative. Count from the stimulus, and write 0 for a well read before it."
        )
    if len(np.unique(times[np.isfinite(times)])) > MOST_TIMES:
        raise InputError(f"{source}, column {column.name!r}: {TOO_MANY_TIMES}")
    unit = stated = _unit(_HEADING.fullmatch(heading_word(str(column.name))))
    for order, position in enumerate(np.flatnonzero((times > 0) & (times < STEADY)).tolist()):
        own = _unit(parts[position]) or stated
        unit = unit if order or stated else own
        if own != unit:
            raise refusal(
                position,
                f"is not in the unit of the {'heading' if stated else 'rows above'}"
                f"{f', {unit}' if unit else ''}. Write every time in one unit.",
            )
    labels = ["" if np.isnan(time) else time_name(abs(time)) for time in times]
    return TimeColumn(str(column.name), np.array(labels, dtype=object)[codes], unit)


def _unit(found: re.Match[str] | None) -> str:
    return next((unit for unit in _UNITS if found and found[unit]), "")
