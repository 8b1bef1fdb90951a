"""What each reagent does to each variable: changed, unchanged or undecided.

Three kinds of comparison count, all within a batch and block. Two conditions that differ by one reagent
show what it changes, assuming nothing. A combination that leaves a variable where the controls have it
clears each of its reagents. And an additive fit over all conditions separates reagents that were only ever
run together. "Not significant" is not `unchanged`: that takes an interval inside the panel's floor.
"""

from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from planner.arrays import Bools, Floats
from planner.quality.summary import reagent_table, summarise
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.stats.shifts import Shifts, additive_shifts, compare, discoveries
from planner.stats.well_means import WellMeans

if TYPE_CHECKING:
    import pandas as pd

SIGN_OF_LIFE = 0.003
_FALSE_DISCOVERY_RATE = 0.02
# `min_effect` is per standard deviation of the source, and a reagent moves its target by about two.
_REAGENT_STRENGTH = 2.0


@dataclass(frozen=True, eq=False)
class Responses:
    """Tables of the panel's reagents by variables.

    `size` is in standard deviations of a cell (of a well, for bulk) and signed; for discrete readouts it is
    the largest change in a state's share. It is NaN where no comparison isolates the reagent. `bound` is the
    most that the size can be, with 95% confidence. `borrowed` says that there were no replicates, so the
    noise was judged from what did not move.
    """

    reagents: tuple[str, ...]
    variables: tuple[str, ...]
    changed: Bools
    unchanged: Bools
    size: Floats
    bound: Floats
    p_values: Floats
    borrowed: bool = False

    @property
    def moving(self) -> frozenset[str]:
        """The reagents that were seen to move something."""
        return frozenset(compress(self.reagents, self.p_values.min(axis=1) < SIGN_OF_LIFE))

    def to_frame(self) -> pd.DataFrame:
        """A row for each reagent and variable, with its `verdict`, `size` and `p_value`."""
        import pandas as pd

        verdicts = np.select([self.changed, self.unchanged], ["changed", "unchanged"], "undecided")
        pairs = pd.MultiIndex.from_product([self.reagents, self.variables], names=["reagent", "variable"])
        columns = {"verdict": verdicts.ravel(), "size": self.size.ravel(), "p_value": self.p_values.ravel()}
        return pd.DataFrame(columns, index=pairs).reset_index()


def reagent_responses(measurements: Measurements, panel: Panel) -> Responses:
    """The verdicts from usable `measurements`; a reagent that was never run is undecided throughout."""
    if not measurements.wells:
        never = np.zeros((len(panel.reagents), len(measurements.variables)), dtype=bool)
        size, bound, p_values = (np.full(never.shape, fill) for fill in (np.nan, np.inf, 1.0))
        return Responses(tuple(panel.reagents), measurements.variables, never, never, size, bound, p_values)
    return responses_from(summarise(measurements, panel), measurements, panel)


def responses_from(wells: WellMeans, measurements: Measurements, panel: Panel) -> Responses:
    """The same, given the summary of `measurements`."""
    reagents, conditions = tuple(panel.reagents), measurements.conditions
    discrete = measurements.states is not None
    number = {condition: k for k, condition in enumerate(conditions)}
    held = np.array([number[well.condition] for well in measurements.wells])
    in_wells = reagent_table(measurements, reagents)
    holds = in_wells[np.unique(held, return_index=True)[1]]

    pairs = _comparisons(conditions)
    sides = np.array([[number[side] for side in pair] for pair in pairs], dtype=int).reshape(-1, 2)
    direct = compare(wells, held == sides[:, :1], held == sides[:, 1:])
    additive = additive_shifts(wells, in_wells)
    shifts = Shifts(
        np.vstack([direct.size, additive.size]),
        np.vstack([direct.error, additive.error]),
        np.vstack([direct.df, additive.df]),
        wells.variable,
    )
    added = np.vstack([holds[sides[:, 0]] & ~holds[sides[:, 1]], np.eye(len(reagents), dtype=bool)])
    isolating = added.sum(axis=1) == 1
    clearing = np.array([reference == CONTROL for _, reference in pairs] + [True] * len(reagents), dtype=bool)

    unit = 1.0 if discrete else wells.noise.spread
    sizes = shifts.largest(np.abs(shifts.size)) if discrete else shifts.size / unit
    bounds = shifts.largest((np.abs(shifts.size) + shifts.margin()) / unit)
    errors, tests = shifts.largest(shifts.error), shifts.p_values()

    shape = len(reagents), len(measurements.variables)
    size, bound, p_values = np.full(shape, np.nan), np.full(shape, np.inf), np.ones(shape)
    columns = np.arange(shape[1])
    for row, about in enumerate(added.T):
        bound[row] = np.fmin.reduce(bounds[about & clearing], initial=np.inf)
        own = np.flatnonzero(about & isolating)
        strongest = own[tests[own].argmin(axis=0)]
        tried = np.maximum(np.isfinite(errors[own]).sum(axis=0), 1)
        p_values[row] = np.minimum(1.0, tests[strongest, columns] * tried)
        sharpest = own[np.nan_to_num(errors[own], nan=np.inf).argmin(axis=0)]
        size[row] = sizes[np.where(p_values[row] < 0.05, strongest, sharpest), columns]

    floor = panel.effect_floor * (1.0 if discrete else _REAGENT_STRENGTH)
    tested, changed = np.isfinite(size), np.zeros(shape, dtype=bool)
    changed[tested] = discoveries(p_values[tested], _FALSE_DISCOVERY_RATE)
    changed &= np.abs(size) >= floor / 2
    unchanged = (bound < floor) & ~changed
    return Responses(
        reagents, measurements.variables, changed, unchanged, size, bound, p_values, wells.noise.borrowed
    )


def _comparisons(conditions: list[Condition]) -> list[tuple[Condition, Condition]]:
    """Each condition with the control, and with each condition that lacks one of its reagents."""
    run = set(conditions)
    return [
        (condition, reference)
        for condition in conditions
        for reference in dict.fromkeys([CONTROL, *(condition - {name} for name in sorted(condition))])
        if reference in run and reference != condition
    ]
