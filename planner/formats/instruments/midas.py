"""MIDAS tables (Saez-Rodriguez and others, Bioinformatics 24:840, 2008), at one time point.

Each row is a well. `TR:` columns mark its treatments, with the suffix `i` on an inhibitor and `:CellLine`
on a cell line, which is a block here. `DA:` columns give times, for `ALL` or for each `DV:` reading.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.instruments.channels import find_channels
from planner.formats.numbers import to_numbers
from planner.formats.tables import read_table
from planner.records.names import fold, respell
from planner.records.panel import Panel

_NO_TREATMENT = ("nocyto", "no-cyto", "noinhib", "no-inhib", "nolig", "no-lig")
_BEAD_REGION = re.compile(r"\s+\(\d+\)$")
_DRAFT_HEADING = """\
# Drafted from a MIDAS header. Check each reagent before use: an inhibitor is aimed at the variable of its
# name, where there is one, and every other treatment has its targets learned.
"""


def is_midas(frame: pd.DataFrame) -> bool:
    return bool(_headings(frame, "DV") and _headings(frame, "TR"))


def midas_results(frame: pd.DataFrame, panel: Panel, source: str) -> pd.DataFrame:
    """The wells read at `files.time_point`, which may be left out if only one time comes after zero."""
    readings = _headings(frame, "DV")
    names = list(readings)
    columns = find_channels(panel, [names, list(map(_plain_name, names)), list(readings.values())], source)
    times = {variable: _times(frame, names[column], source) for variable, column in columns.items()}
    moment = _time_point(times.values(), panel.files.time_point, source)
    table = pd.DataFrame(
        {
            variable: np.where(
                times[variable] == moment, to_numbers(frame[readings[names[column]]], source), np.nan
            )
            for variable, column in columns.items()
        },
        index=frame.index,
    )
    treatments, lines = _design(frame)
    labels = {
        "sample": [f"{Path(source).stem}_{row}" for row in frame.index],
        "reagents": [held or "control" for held in _joined(frame, treatments, source)],
    }
    if len(lines) > 1:
        labels["block"] = _joined(frame, lines, source)
    return table.assign(**labels)[np.any([time == moment for time in times.values()], axis=0)]


def draft_panel(path: Path) -> str:
    """The text of a panel for this table, with a budget to edit."""
    frame, source = read_table(path), str(path)
    if not is_midas(frame):
        raise InputError(f"{path}: this is no MIDAS table, whose headings start with TR:, DA: and DV:.")
    readings = list(_headings(frame, "DV"))
    variables = list(map(_plain_name, readings))
    variables = variables if len(set(variables)) == len(variables) else readings
    treatments, _ = _design(frame)
    reagents = {}
    for name, doses in ((name, _doses(frame[heading], source)) for name, heading in treatments.items()):
        target = respell(name[:-1], variables)
        aimed = name.endswith(("i", "I")) and target in variables
        for dosed in dict.fromkeys(filter(None, _dosed_names(name, doses))):
            reagents[dosed] = {"target": target, "effect": "activity"} if aimed else {"effect": "mechanism"}
    times = np.unique([_times(frame, name, source) for name in readings])
    after_zero = [float(time) for time in times if time > 0] or [0.0]
    most = max((held.count("+") + 1 for held in _joined(frame, treatments, source)), default=1)
    fields = {
        "variables": variables,
        "reagents": reagents,
        "assay": {"cells_per_well": 1, "max_reagents_per_well": most},
        "budget": {"wells": 96, "batches": 4},
        "files": {"time_point": after_zero[0]},
    }
    body = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    return f"{_DRAFT_HEADING}{body}# The table's time points: {_spelled(times)}.\n"


def _headings(frame: pd.DataFrame, kind: str) -> dict[str, str]:
    """The headings of one kind, by the name that follows the prefix."""
    return {h[3:].strip(): h for h in map(str, frame.columns) if h[:3].upper() == f"{kind}:"}


def _plain_name(reading: str) -> str:
    return _BEAD_REGION.sub("", reading)


def _design(frame: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """The headings of the treatments and of the cell lines. A cell-line column of row labels is neither."""
    treatments, lines = {}, {}
    for label, heading in _headings(frame, "TR").items():
        name, _, kind = label.partition(":")
        if fold(kind).replace(" ", "") == "cellline":
            if frame[heading].dropna().astype(str).str.fullmatch(r"[01]?([.,]0*)?").all():
                lines[name] = heading
        elif fold(name) not in _NO_TREATMENT:
            treatments[name] = heading
    return treatments, lines


def _doses(column: pd.Series, source: str) -> Floats:
    return np.nan_to_num(to_numbers(column, source))


def _dosed_names(name: str, doses: Floats) -> list[str]:
    """The reagent in each row: none, `name`, or `name@dose` where the column holds several doses."""
    several = len(np.unique(doses[doses != 0])) > 1
    return ["" if dose == 0 else f"{name}@{dose:g}" if several else name for dose in doses]


def _joined(frame: pd.DataFrame, headings: dict[str, str], source: str) -> list[str]:
    columns = [_dosed_names(name, _doses(frame[heading], source)) for name, heading in headings.items()]
    return ["+".join(column[row] for column in columns if column[row]) for row in range(len(frame))]


def _times(frame: pd.DataFrame, reading: str, source: str) -> Floats:
    clocks = _headings(frame, "DA")
    heading = clocks.get(respell(reading, clocks)) or clocks.get(respell("ALL", clocks))
    if heading is None:
        raise InputError(f"{source}: no column gives the time of DV:{reading}. Add DA:{reading} or DA:ALL.")
    return to_numbers(frame[heading], source)


def _time_point(times: Iterable[Floats], chosen: float | None, source: str) -> float:
    present = np.unique(np.concatenate(list(times)))
    present = present[np.isfinite(present)]
    after_zero = present[present > 0] if present.any() else present
    candidates = after_zero if chosen is None else present[present == chosen]
    if len(candidates) != 1:
        raise InputError(
            f"{source}: its time points are {_spelled(present) or 'missing'}. Choose one in the panel with "
            "`files: {time_point: ...}`."
        )
    return float(candidates[0])


def _spelled(times: Floats) -> str:
    return ", ".join(f"{time:g}" for time in times)
