"""MIDAS tables (Saez-Rodriguez and others, Bioinformatics 24:840, 2008).

Each row is a well. `TR:` columns mark its treatments and its cell line, which is a block here. `DA:` columns
give times, for `ALL` or for each `DV:` reading.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Bools, Floats
from planner.errors import InputError
from planner.formats.instruments import midas_course as course
from planner.formats.instruments import midas_design as design
from planner.formats.instruments.channels import find_channels, no_variable
from planner.formats.instruments.midas_headings import headings, plain_name
from planner.formats.instruments.midas_times import reading_times, spelled, time_points
from planner.formats.instruments.remarks import Remarks
from planner.formats.tables import text_column
from planner.formats.time_words import TIME_POINT
from planner.records.panel import Panel
from planner.records.provenance import Omission, Provenance
from planner.records.times import time_name
from planner.records.wording import listing


def midas_results(whole: pd.DataFrame, panel: Panel, path: Path, stem: str) -> tuple[pd.DataFrame, Remarks]:
    """The wells of every time, or only those read at `files.time_point`, which then have no time."""
    source, readings = str(path), headings(whole, "DV")
    columns = _variable_columns(readings, panel, source)
    frame = whole[~design.marked_blanks(whole, source)]
    labels = _labels(frame, panel, source)
    undescribed = design.undescribed(frame, (labels["reagents"] == "control").to_numpy())
    frame = frame[~(_without_cells(labels, source) | undescribed)]
    labels = labels.loc[frame.index]
    if len(whole) and not len(frame):
        raise InputError(f"{source}: all its rows are blanks. Give a table with wells that hold cells.")
    untreated = (labels["reagents"] == "control").to_numpy()
    design.refuse_unknown_types(frame, untreated, source)

    times = np.column_stack([reading_times(frame, readings[heading], source) for heading in columns.values()])
    controls = design.marked_controls(frame) & untreated
    cells = frame[list(columns.values())]
    if panel.files.time_point is None and np.isfinite(times).any():
        table, labels, left_out = _at_all_times(cells, labels, times, controls, panel, path)
    else:
        table, labels, left_out = _at_one_time(cells, labels, times, controls, panel, path)
    omissions = [Omission(len(whole) - len(frame), "blank row", f"of {path.name}, without cells"), *left_out]
    table = table.set_axis(list(columns), axis=1)
    if not (labels.loc[~labels.index.duplicated(), "sample"].is_unique and (labels["sample"] != "").all()):
        labels = labels.assign(sample=[f"{stem}_{row}" for row in labels.index])
    if (split := labels.index.duplicated(keep=False)).any():
        labels["sample"] = np.where(split, labels["sample"] + " at " + labels[TIME_POINT], labels["sample"])
    lines = set(labels["block"]) - {""}
    # One line to a file is often a placeholder, such as `mock`, which a sample sheet may put right.
    own = [key for key in labels if (labels[key] != "").any() and (key != "block" or len(lines) > 1)]
    table = table.assign(**labels[own])
    table.attrs = whole.attrs
    return table, Remarks(
        Provenance(omissions=tuple(omissions)),
        defaults={"block": lines.pop()} if len(lines) == 1 else {},
    )


def _at_all_times(
    cells: pd.DataFrame, labels: pd.DataFrame, times: Floats, controls: Bools, panel: Panel, path: Path
) -> tuple[pd.DataFrame, pd.DataFrame, list[Omission]]:
    if panel.readout == "discrete":
        filled = telling = cells.apply(text_column).to_numpy() != ""
    else:
        filled, telling = course.filled_cells(cells, str(path))
    unread = course.placeholders(times, telling)
    table, moments = course.wells_in_time(
        cells, course.with_controls_timed(times, controls), filled & ~unread, str(path)
    )
    labels = labels.loc[table.index]
    kept, reagents = course.once_at_the_start(table, labels, moments, panel)
    labels = labels.assign(reagents=reagents, **{TIME_POINT: list(map(time_name, moments))})
    omissions = [
        Omission(
            int(unread.any(axis=1).sum()), "row", f"of {path.name} at time 0, with only zeros or nothing"
        ),
        Omission(int((~kept).sum()), "row", f"of {path.name} at time 0, with the same readings as another"),
    ]
    return table[kept], labels[kept], omissions


def _at_one_time(
    cells: pd.DataFrame, labels: pd.DataFrame, times: Floats, controls: Bools, panel: Panel, path: Path
) -> tuple[pd.DataFrame, pd.DataFrame, list[Omission]]:
    """A table without times, as STASNet allows, is taken whole."""
    points = time_points(times.T)
    if len(points) and panel.files.time_point not in points:
        raise InputError(
            f"{path}: its time points are {spelled(points)}. Give one of them as `files.time_point` in the "
            "panel, or remove that key to use them all."
        )
    taken = times == panel.files.time_point if len(points) else np.ones(times.shape, dtype=bool)
    # STASNet reads no times, so its controls often stand at zero.
    if not taken[controls].any():
        taken[controls] = ~(times[controls] > 0)
    kept = taken.any(axis=1)
    omissions = list(_other_times(times, taken, labels["reagents"], path.name))
    return cells.where(taken)[kept], labels[kept], omissions


def _variable_columns(readings: dict[str, str], panel: Panel, source: str) -> dict[str, str]:
    names = list(readings.values())
    without_region = [name.rpartition(" (")[0] for name in names]
    try:
        found = find_channels(panel, [names, without_region, list(map(plain_name, names)), list(readings)])
        if not found:
            raise no_variable(panel, names)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return {variable: list(readings)[position] for variable, position in found.items()}


def _labels(frame: pd.DataFrame, panel: Panel, source: str) -> pd.DataFrame:
    labels = {key: design.identifier(frame, key) for key in ("sample", "batch", "plate")}
    reagents = design.conditions(design.reagents_by_row(frame, panel.reagents, source), len(frame))
    return pd.DataFrame(labels).assign(reagents=reagents, block=design.cell_lines(frame, source))


def _without_cells(labels: pd.DataFrame, source: str) -> Bools:
    """The untreated rows that have no cell line, where others have one."""
    lacking = (labels["block"] == "") & (labels["block"] != "").any()
    if (treated := lacking & (labels["reagents"] != "control")).any():
        raise InputError(f"{source}, row {treated.idxmax()}: it has no cell line, and others do. Mark one.")
    return np.asarray(lacking)


def _other_times(times: Floats, taken: Bools, reagents: pd.Series, name: str) -> Iterator[Omission]:
    kept = taken.any(axis=1)
    why = f"of {name}, read at {_when(times[~kept])}"
    if lost := sorted(set(reagents[~kept]) - set(reagents[kept])):
        why += f", and so every well of {listing(lost, 12)}"
    yield Omission(int((~kept).sum()), "well", f"{why}; `files.time_point` chooses the time")
    others = times[kept][~taken[kept] & np.isfinite(times[kept])]
    yield Omission(len(others), "reading", f"in the other wells of {name}, taken at {_when(others)}")


def _when(times: Floats) -> str:
    points = time_points([times.ravel()])
    return f"time {spelled(points)}" if len(points) else "no stated time"
