"""A panel drafted from the headings of a MIDAS table."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from planner.errors import InputError
from planner.formats.instruments import midas_course as course
from planner.formats.instruments import midas_design as design
from planner.formats.instruments.midas_headings import (
    Treatment,
    headings,
    is_midas,
    is_midas_heading,
    plain_name,
    treatments,
)
from planner.formats.instruments.midas_times import reading_times, time_points
from planner.formats.tables import read_table, text_column
from planner.records.names import fold

_NOTHING = re.compile(r"(?i)[0.,]*|nan?")
_HEADING = """\
# Drafted from a MIDAS header. Check each reagent before use: an inhibitor is aimed at the variable of its
# name, where there is one, and every other treatment has its targets learned.
"""


def draft_panel(path: Path) -> str:
    """The text of a panel for this table, with a budget to edit."""
    frame, source = read_table(path, text=lambda heading: False, also=is_midas_heading), str(path)
    if not is_midas(frame):
        raise InputError(f"{path}: this is no MIDAS table, whose headings start with TR:, DA: and DV:.")
    frame = frame[~design.marked_blanks(frame, source)]
    readings = list(headings(frame, "DV").values())
    plain = [fold(plain_name(name)) for name in readings]
    variables = [name if plain.count(fold(plain_name(name))) > 1 else plain_name(name) for name in readings]
    by_row, reagents = design.reagents_by_row(frame, {}, source), {}
    inhibitors = set()
    for treatment, names in by_row.items():
        for name, dose in zip(names, design.doses(frame, treatment, source).tolist(), strict=True):
            stated = {"dose": dose} if dose != 1 and name == treatment.name else {}
            for part in filter(None, map(str.strip, name.split("+"))):
                reagents[part] = _reagent(part, treatment, variables) | stated
                if treatment.kind == "inhibitor":
                    inhibitors.add(part)
    most = max((held.count("+") + 1 for held in design.conditions(by_row, len(frame))), default=1)
    assay: dict[str, Any] = {"cells_per_well": 1, "max_reagents_per_well": most}
    if len(times := _times(frame, source)) > 1:
        assay["times"] = [int(time) if time.is_integer() else time for time in times]
        for name in inhibitors:
            reagents[name] |= {"ligand": False} if reagents[name]["effect"] == "mechanism" else {}
    fields = {
        "variables": variables,
        "reagents": reagents,
        "assay": assay,
        "budget": {"wells": 96, "batches": 4},
    }
    remarks = ""
    if len(times) > 1:
        remarks += "# Treatments with `effect: mechanism` come at time 0, unless they have `ligand: false`.\n"
    if vehicles := [" ".join(t.label.split()) for t in treatments(frame) if t.kind == "vehicle"]:
        remarks += f"# Read as no treatment, unless you list them as reagents: {', '.join(vehicles)}.\n"
    body = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    return f"{_HEADING}{body}{remarks}"


def _times(frame: pd.DataFrame, source: str) -> list[float]:
    """Those at which the table has readings."""
    readings = headings(frame, "DV")
    times = np.column_stack([reading_times(frame, name, source) for name in readings.values()])
    # A faulty reading is for `learn` to name, once the panel can say how to read it.
    cells = frame[list(readings)].apply(text_column).to_numpy().ravel()
    telling = np.array([not _NOTHING.fullmatch(cell) for cell in cells], dtype=bool).reshape(times.shape)
    read = ~course.placeholders(times, telling)
    timed = course.with_controls_timed(times, design.marked_controls(frame))
    return [time for time in time_points([timed[read]]).tolist() if time >= 0]


def _reagent(name: str, treatment: Treatment, variables: list[str]) -> dict[str, Any]:
    if treatment.kind == "stimulus":
        return {"effect": "mechanism", "direction": "up"}
    node = fold(plain_name(name.partition("@")[0].removesuffix("i")))
    # Of a protein's total and its phospho-site, the site shows its activity.
    targets = [variable for variable in variables if fold(plain_name(variable)) == node]
    targets = [variable for variable in targets if variable.startswith(("p-", "p."))] or targets
    if treatment.kind == "inhibitor" and name.partition("@")[0].endswith("i") and len(targets) == 1:
        return {"target": targets[0], "effect": "activity"}
    return {"effect": "mechanism"}
