"""The order of work in a time course: what is added when, and when each well is stopped."""

from itertools import groupby

import pandas as pd

from planner.records.batch import Batch, PlannedWell
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.times import STEADY, time_name
from planner.records.wording import listing

BEFORE, AT_ZERO = "before time 0", "at time 0"


def comes_at_zero(substance: str, panel: Panel) -> bool:
    """Whether it is the stimulus or a ligand of a time course."""
    reagent = panel.reagents.get(substance)
    return panel.times != (STEADY,) and (reagent is None or reagent.is_ligand)


def stop_label(well: PlannedWell) -> str:
    """Empty at steady state."""
    return "" if well.time == STEADY else f"stop at {time_name(well.time)}"


def schedule(batch: Batch, panel: Panel) -> pd.DataFrame:
    """A row for each step. The wells of time 0 are stopped before the others are stimulated."""
    used = sorted(frozenset[str]().union(*(well.condition for well in batch.wells)))
    early = [name for name in used if not comes_at_zero(name, panel)]
    ligands = [name for name in used if name not in early]
    stimuli = list((panel.assay or Assay()).stimulus)
    times = sorted({well.time for well in batch.wells})
    stops = [(f"at time {time_name(time)}", "Stop", _runs(batch, time)) for time in times]
    unstimulated = times.count(0)
    steps = [
        *_addition(BEFORE, early, "as the map shows; then let the cells settle"),
        *stops[:unstimulated],
        *_addition(AT_ZERO, stimuli or ["your stimulus, if any"] * (not ligands), "all that are not stopped"),
        *_addition(AT_ZERO, ligands, "as the map shows"),
        *stops[unstimulated:],
    ]
    return pd.DataFrame(steps, columns=["when", "step", "wells"])


def _addition(when: str, names: list[str], wells: str) -> list[tuple[str, str, str]]:
    return [(when, f"Add {listing(names, len(names))}", wells)] if names else []


def _runs(batch: Batch, time: float) -> str:
    """Such as `b1_p1 A01 to D02, down the columns`."""
    runs = []
    for (plate, own), wells in groupby(batch.wells, lambda well: (well.plate, well.time)):
        first, *others = (well.position for well in wells)
        if own == time:
            runs.append(f"{plate} {first}" + (f" to {others[-1]}, down the columns" if others else ""))
    return "; ".join(runs)
