"""The variables' columns of a table, as an array; and discrete labels, as positions in a list of states."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.decimals import settled_mark
from planner.formats.marks import is_no_state
from planner.formats.numbers import to_numbers, to_readings
from planner.formats.tables import as_text
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.states import MOST_STATES, States, in_order


class Readings(NamedTuple):
    """As `Well` has them, with the labels that the values stand for if the readout is discrete."""

    values: Floats
    bounds: Floats | None
    states: States | None


def with_decimal(table: pd.DataFrame, readings: Sequence[str], panel: Panel) -> pd.DataFrame:
    """The table, with the decimal mark that the columns of `readings`, and no others, decide."""
    if "decimal" in table.attrs:
        return table
    stated = {"point": ".", "comma": ",", None: None}[panel.files.decimal]
    # A new frame, since pandas keeps the columns that it has handed out with their old `attrs`.
    settled = table.copy(deep=False)
    settled.attrs = table.attrs | {"decimal": settled_mark([table[name] for name in readings], stated)}
    return settled


def read_readings(table: pd.DataFrame, columns: Sequence[str], panel: Panel, source: str) -> Readings:
    table = table if panel.readout == "discrete" else with_decimal(table, columns, panel)
    values, bounds = np.empty((len(table), len(columns))), None
    states = []
    for position, heading in enumerate(columns):
        if panel.readout == "discrete":
            values[:, position], labels = _coded(table[heading], source)
            states.append(labels)
            continue
        values[:, position], marks = to_readings(table[heading], source)
        if marks is not None:
            bounds = np.full((*values.shape, 2), np.nan) if bounds is None else bounds
            bounds[:, position] = marks
    return Readings(values, bounds, tuple(states) or None)


def read_weights(table: pd.DataFrame, panel: Panel, source: str) -> Floats | None:
    """The number of cells that each discrete row stands for, if a `weight` column says."""
    headings = [h for h in table.columns if fold(h) == "weight"]
    if panel.readout != "discrete" or not headings or panel.columns(headings):
        return None
    weights = to_numbers(with_decimal(table, headings[:1], panel)[headings[0]], source)
    if (wrong := ~(weights >= 0)).any():
        raise InputError(
            f"{source}, row {table.index[wrong.argmax()]}, column {headings[0]!r}: a weight is a number of "
            "cells. Give 0 or more."
        )
    return weights


def _coded(column: pd.Series, source: str) -> tuple[Floats, tuple[str, ...]]:
    codes, cells = pd.factorize(column.to_numpy())
    labels = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", as_text(cell)) for cell in cells.tolist()]
    states = in_order({label for label in labels if not is_no_state(label)})
    if len(states) > MOST_STATES:
        raise InputError(
            f"{source}, column {column.name!r}: it has {len(states):,} different labels, and a discrete "
            f"readout has at most {MOST_STATES}. For numbers, set `readout: continuous` in the panel."
        )
    positions = [states.index(label) if label in states else np.nan for label in labels]
    return np.array([*positions, np.nan])[codes], states
