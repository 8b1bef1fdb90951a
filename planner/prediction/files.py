"""Tables of predictions as files."""

import re
from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.formats.output import opening, refuse_foreign
from planner.formats.tables import WRITTEN_SUFFIXES, read_table, write_table
from planner.formats.workbooks import read_sheets
from planner.records.ranking import RANKING_COLUMNS
from planner.records.times import STEADY, time_name

_READING_COLUMNS = ("reagents", "variable", "expected", "low", "high")


def check_predictions_out(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise InputError(
            f"{path}: the format goes by the extension. Use one of: {', '.join(WRITTEN_SUFFIXES)}."
        )
    refuse_foreign(path, _is_written_predictions)


def write_predictions(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet has no infinity, so the steady state is named."""
    if "time" in table and (table["time"] == STEADY).any():
        table = table.assign(time=table["time"].map(time_name))
    write_table(table, path)


def _is_written_predictions(path: Path) -> bool:
    """With no column or sheet added since."""
    try:
        headings = _headings(path)
    except InputError:
        return False
    return tuple(name for name in headings if name not in ("block", "time", "state")) in (
        _READING_COLUMNS,
        RANKING_COLUMNS,
    )


def _headings(path: Path) -> list[object]:
    if path.suffix.lower() == ".xlsx":
        sheets = list(read_sheets(path).values())
        return list(sheets[0][0]) if len(sheets) == 1 and sheets[0] else []
    if path.suffix.lower() == ".parquet":
        return list(read_table(path).columns)
    return list(re.split("[,\t]", opening(path).partition("\n")[0]))
