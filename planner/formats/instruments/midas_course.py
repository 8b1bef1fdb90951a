"""The wells of a MIDAS table at all its times."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from planner.arrays import Bools, Floats
from planner.errors import InputError
from planner.formats.numbers import to_readings
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES, TOO_MANY_TIMES

_FEW_READINGS = 4


def filled_cells(readings: pd.DataFrame, source: str) -> tuple[Bools, Bools]:
    """The cells that hold a reading or a mark, and those of them that are not 0."""
    filled, telling = np.zeros((2, *readings.shape), dtype=bool)
    for position, heading in enumerate(readings):
        numbers, bounds = to_readings(readings[heading], source)
        filled[:, position] = np.isfinite(numbers) | (bounds is not None and ~np.isnan(bounds).all(axis=1))
        telling[:, position] = filled[:, position] & (numbers != 0)
    return filled, telling


def placeholders(times: Floats, telling: Bools) -> Bools:
    """The cells at time 0 of rows that hold only zeros there, as in a table of changes since time 0."""
    start = times == 0
    return np.asarray(start & ~(start & telling).any(axis=1, keepdims=True) & (times > 0).any())


def with_controls_timed(times: Floats, controls: Bools) -> Floats:
    """STASNet reads no times, so its controls often stand at zero or at none beside wells of one time."""
    if (times[controls] > 0).any():
        return times
    others = np.unique(times[~controls][times[~controls] > 0])
    timed = times.copy()
    timed[controls] = others[0] if len(others) == 1 else np.nan_to_num(times[controls])
    return timed


def wells_in_time(
    readings: pd.DataFrame, times: Floats, taken: Bools, source: str
) -> tuple[pd.DataFrame, Floats]:
    """A row for each time at which a row has readings that are `taken`, under that row's number."""
    for wrong, problem in (
        (np.isnan(times), "has no time, and others do"),
        (times < 0, "has a negative time"),
    ):
        for row, column in np.argwhere(wrong & taken)[:1]:
            raise InputError(
                f"{source}, row {readings.index[row]}: {readings.columns[column]} {problem}. Give the time "
                "since the stimulus in its DA: column."
            )
    if len(np.unique(times[taken])) > MOST_TIMES:
        raise InputError(f"{source}: {TOO_MANY_TIMES}")
    wells = np.unique(np.column_stack([np.nonzero(taken)[0], times[taken]]), axis=0)
    rows, moments = wells[:, 0].astype(int), wells[:, 1]
    return readings.iloc[rows].where(taken[rows] & (times[rows] == moments[:, None])), moments


def once_at_the_start(
    readings: pd.DataFrame, labels: pd.DataFrame, times: Floats, panel: Panel
) -> tuple[Bools, list[str]]:
    """The rows to keep, and every row's reagents.

    One sample taken before the ligands came is often pasted under each of them. It is one well, with only
    the reagents that all its copies name. If it also stands for a later well without ligands, that is kept.
    """
    reagents, cells = labels["reagents"].tolist(), readings.to_numpy(dtype=object, na_value=None)
    ligands = {name for name in set().union(*map(_names, reagents)) if _is_ligand(name, panel)}
    copies: dict[Hashable, list[int]] = {}
    for row, (block, batch) in enumerate(zip(labels["block"], labels["batch"], strict=True)):
        if times[row] == 0 or ligands.isdisjoint(_names(reagents[row])):
            copies.setdefault(
                (frozenset(_names(reagents[row]) - ligands), block, batch, *cells[row]), []
            ).append(row)
    kept = np.ones(len(times), dtype=bool)
    for rows in copies.values():
        start = [row for row in rows if times[row] == 0]
        # A few rounded readings may agree between true replicates.
        telling = pd.notna(cells[rows[0]]).sum() > _FEW_READINGS
        if telling and len(rows) > len(start):
            kept[start] = False
        elif telling or len({reagents[row] for row in start}) > 1:
            shared = set.intersection(*(_names(reagents[row]) for row in start))
            reagents[start[0]], kept[start[1:]] = "+".join(sorted(shared)) or "control", False
    return kept, reagents


def _names(reagents: str) -> set[str]:
    return set(reagents.split("+")) - {"control"}


def _is_ligand(name: str, panel: Panel) -> bool:
    try:
        return all(panel.reagents[own].is_ligand for own in panel.condition(name))
    except InputError:
        return False
