"""Which column says when each well was read. Cytometers and plate readers call their clocks `Time` too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Ints
from planner.errors import InputError
from planner.formats.labels import Texts, heading_word, label_columns
from planner.formats.tables import group_codes
from planner.formats.time_words import TIME_POINT, is_time, plain_cell, read_times
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES, STEADY, time_name

_CYTOMETERS = re.compile(r"(?i)^([FS]SC|Event[ _]?length)\b| :: ")
_CLOCK = re.compile(r".*(\d:\d\d|\d([-/.])\d\d?\2\d).*")
_STOPWATCH = re.compile(r"(0 days )?00?:\d\d.*")
_FEWEST_WELLS = 8
_MOST_OF_A_WELL = 0.6
# Fewer cells that share a value are a tick of a clock, and no well.
_PART_OF_A_WELL, _FEWEST_CELLS = 0.2, 20


@dataclass(frozen=True)
class Timing:
    """The `heading` of the reading times, or "", with what `read_times` made of them.

    `clock` is a sentence on a column that was passed over, if someone may have meant it as the times.
    """

    heading: str = ""
    labels: Texts = field(default_factory=lambda: np.empty(0))
    unit: str = ""
    clock: str = ""


@dataclass(frozen=True)
class _Rows:
    """A code for each row's well. Unless the wells are `named`, those of one condition share it."""

    wells: Ints
    named: bool
    one_to_a_well: bool
    one_condition: bool


def find_times(
    table: pd.DataFrame,
    headings: Sequence[str],
    labels: dict[str, str],
    bulk: bool,
    panel: Panel,
    source: str,
) -> Timing:
    """The reading times among the columns `headings`. `labels` has the headings that describe the wells."""
    headings = [heading for heading in headings if any(map(plain_cell, table[heading].unique()))]
    if any(_CYTOMETERS.search(heading) for heading in table.columns):
        headings = [heading for heading in headings if heading != "Time"]
    if not headings:
        return Timing()
    columns = label_columns(table, labels, panel, source)
    held = columns.get("reagents", columns.get("treatment"))
    rows = _Rows(
        group_codes(list(columns.values()), len(table)),
        bool({"sample", "position"} & labels.keys()),
        bulk,
        held is not None and len(set(held)) == 1,
    )
    found = [heading for heading in headings if _holds_reading_times(table[heading], rows, panel)]
    if len(found := [heading for heading in found if heading == "time"] or found) > 1:
        raise InputError(
            f"{source}: columns {found[0]!r} and {found[1]!r} could both say when the wells were read. Name "
            "that one `time`."
        )
    if found:
        return Timing(found[0], *read_times(table[found[0]], panel, source))
    if not bulk and table[headings[0]].nunique() > max(MOST_TIMES, rows.wells.max() + 1):
        return Timing()
    return Timing(
        clock=f"Column {headings[0]!r} of {Path(source).name} was taken for an instrument's clock. If it is "
        f"when each well was read after the stimulus, write numbers and name it `{TIME_POINT}`."
    )


def _holds_reading_times(column: pd.Series, rows: _Rows, panel: Panel) -> bool:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    cells = list(filter(None, map(plain_cell, distinct[: 2 * MOST_TIMES])))
    if len(distinct) == 1 and not is_time(cells[0]) and panel.times == (STEADY,):
        return False
    if heading_word(str(column.name)).startswith(TIME_POINT) or set(map(time_name, panel.times)) >= set(
        cells
    ):
        return True
    is_ours = column.name == "time"
    if not rows.one_to_a_well and _counts_events(codes, rows, panel, is_ours):
        return False
    return is_ours or not _is_readers_clock(cells, codes, rows)


def _counts_events(codes: Ints, rows: _Rows, panel: Panel, is_ours: bool) -> bool:
    """Whether it runs on from cell to cell of a well, as a cytometer's does."""
    ticks = group_codes([rows.wells, codes], len(codes))
    _, firsts, sizes = np.unique(ticks, return_index=True, return_counts=True)
    commonest = pd.Series(sizes).groupby(rows.wells[firsts]).max().to_numpy()
    # In a column that is named as ours, a few odd rows are typing errors.
    if np.median(commonest / np.bincount(rows.wells)) >= (_MOST_OF_A_WELL if is_ours else 1):
        return False
    cells = panel.assay.cells_per_well if panel.assay else None
    if rows.named or cells is None:
        return True
    fewest = min(_PART_OF_A_WELL * cells, _FEWEST_CELLS if is_ours else np.inf)
    return cells > 1 and bool(codes.max() >= MOST_TIMES or np.median(sizes) <= max(fewest, 1))


def _is_readers_clock(cells: Sequence[str], codes: Ints, rows: _Rows) -> bool:
    """Whether it holds the time of day, or moves on with every well as a plate reader does."""
    wells = len(codes) if rows.one_to_a_well else group_codes([rows.wells, codes], len(codes)).max() + 1
    if codes.max() + 1 == wells >= _FEWEST_WELLS and not rows.one_condition:
        return True
    return all(map(_CLOCK.fullmatch, cells)) and (
        len(cells) == 1 or not any(map(_STOPWATCH.fullmatch, cells))
    )
