"""What the checks need to know of a time course: a reagent's effect is another at each time."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel


def as_acting(measurements: Measurements, panel: Panel) -> Measurements:
    """At time 0 a well's ligands have done nothing yet, so it is taken as a well without them."""
    if len(measurements.times) < 2:
        return measurements
    ligands = {name for name, reagent in panel.reagents.items() if reagent.is_ligand}

    def acting(well: Well) -> Well:
        return replace(well, condition=well.condition - ligands) if well.time == 0 else well

    return measurements.with_wells(map(acting, measurements.wells))


def times_of(measurements: Measurements) -> Floats:
    return np.array([well.time for well in measurements.wells])


def at_each_time(holds: Bools, times: Floats) -> tuple[Bools, Ints, Floats]:
    """`holds`, wells by reagents, with a column for each reagent at each time at which some well held it.

    Also gives each new column's old one, and its time.
    """
    distinct = np.unique(times)
    when, column = np.nonzero([holds[times == time].any(axis=0) for time in distinct])
    return holds[:, column] & (times[:, None] == distinct[when]), column, distinct[when]


def spans(seen: Collection[float], times: Collection[float]) -> bool:
    """Whether those of `times` that were `seen` would show a response: half or more, and a late one."""
    if len(times) < 2:
        return bool(seen)
    later = sorted(time for time in times if time > 0)
    looked = [time for time in later if time in seen]
    return 2 * len(looked) >= len(later) and looked[-1] >= later[len(later) // 2]
