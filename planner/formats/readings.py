"""The variables' columns of a table, as an array; and discrete labels, as positions in a list of states."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.numbers import MISSING, to_numbers
from planner.formats.tables import as_text
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.states import MOST_STATES, States, in_order
from planner.records.wording import listing


def read_readings(table: pd.DataFrame, panel: Panel, source: str) -> tuple[Floats, States | None]:
    """A column for each variable, with the labels that the numbers stand for if the readout is discrete."""
    columns = _variable_columns(table, panel, source)
    values = np.empty((len(table), len(columns)))
    states = []
    for position, heading in enumerate(columns):
        if panel.readout == "continuous":
            values[:, position] = to_numbers(table[heading], source)
        else:
            values[:, position], labels = _coded(table[heading], source)
            states.append(labels)
    return values, tuple(states) or None


def read_weights(table: pd.DataFrame, panel: Panel, source: str) -> Floats | None:
    """The number of cells that each discrete row stands for, if a `weight` column says."""
    headings = [h for h in table.columns if fold(h) == "weight"]
    if panel.readout != "discrete" or not headings or panel.columns(headings):
        return None
    weights = to_numbers(table[headings[0]], source)
    if (wrong := ~(weights >= 0)).any():
        raise InputError(
            f"{source}, row {table.index[wrong.argmax()]}, column {headings[0]!r}: a weight is a number of "
            "cells. Give 0 or more."
        )
    return weights


def _variable_columns(table: pd.DataFrame, panel: Panel, source: str) -> list[str]:
    try:
        columns = panel.columns(table.columns)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if missing := [name for name in panel.variables if name not in columns]:
        others = [heading for heading in table.columns if heading not in columns.values()]
        raise InputError(
            f"{source}: there is no column for {listing(missing)}. "
            f"Its other columns are: {listing(others, 12) or 'none'}. "
            f"Rename the column, or list its spelling in the panel as `variables: {{{missing[0]}: [...]}}`; "
            "a variable that was not measured needs an empty column."
            + (" A spreadsheet may have turned the name into a date." if any(map(_dated, others)) else "")
        )
    return [columns[name] for name in panel.variables]


def _dated(heading: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d-\d\d|\d{1,2}-[A-Z][a-z]{2}$|[A-Z][a-z]{2}-\d\d$", heading))


def _coded(column: pd.Series, source: str) -> tuple[Floats, tuple[str, ...]]:
    codes, cells = pd.factorize(column.to_numpy())
    labels = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", as_text(cell)) for cell in cells.tolist()]
    states = in_order(set(labels) - set(MISSING))
    if len(states) > MOST_STATES:
        raise InputError(
            f"{source}, column {column.name!r}: it has {len(states):,} different labels, and a discrete "
            f"readout has at most {MOST_STATES}. For numbers, set `readout: continuous` in the panel."
        )
    positions = [states.index(label) if label in states else np.nan for label in labels]
    return np.array([*positions, np.nan])[codes], states
