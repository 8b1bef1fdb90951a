"""What each reagent does to each variable: changed, unchanged or undecided.

Three kinds of comparison count, all within a batch and block. Two conditions that differ by one reagent
show what it changes, assuming nothing. A combination that leaves a variable where the controls have it
clears each of its reagents. And an additive fit over all conditions separates reagents that were only ever
run together. "Not significant" is not `unchanged`: that takes an interval inside the panel's floor.

In a time course each is made at every time, and for their average. A change at one time is a change, and
`unchanged` must hold at each.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtr

from planner.arrays import Bools, Floats
from planner.quality.guides import fold_changes
from planner.quality.summary import reagent_table, summarise
from planner.quality.times import as_acting, at_each_time, spans, times_of
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.stats.shifts import Shifts, additive_shifts, compare, discoveries
from planner.stats.well_means import WellMeans

if TYPE_CHECKING:
    import pandas as pd

SIGN_OF_LIFE = 0.003
_FALSE_DISCOVERY_RATE = 0.02
_Z_95 = 1.96
# `min_effect` is per standard deviation of the source, and a reagent moves its target by about two.
_REAGENT_STRENGTH = 2.0


@dataclass(frozen=True, eq=False)
class Responses:
    """Tables of the panel's reagents by variables.

    `size` is in standard deviations of a cell (of a well, for bulk) and signed; for discrete readouts it is
    the largest change in a state's share, and for counts
    the natural log of the fold change. It is NaN where no comparison isolates the reagent. `bound` is the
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
    if panel.is_screen:
        size, error = fold_changes(measurements, panel)
        p_values = np.nan_to_num(2 * ndtr(-np.abs(size) / error), nan=1.0)
        bound = np.nan_to_num(np.abs(size) + _Z_95 * error, nan=np.inf)
        return _judged(measurements, panel, size, bound, p_values)
    measurements = as_acting(measurements, panel)
    return responses_from(summarise(measurements, panel), measurements, panel)


def responses_from(wells: WellMeans, measurements: Measurements, panel: Panel) -> Responses:
    """The same, given the summary of `measurements`."""
    reagents, discrete = tuple(panel.reagents), measurements.states is not None
    parts = list(_contrasts(wells, measurements, reagents))
    shifts = Shifts(
        np.vstack([part.shifts.size for part in parts]),
        np.vstack([part.shifts.error for part in parts]),
        np.vstack([part.shifts.df for part in parts]),
        wells.variable,
    )
    added = np.vstack([part.added for part in parts])
    clearing = np.concatenate([part.clearing for part in parts])
    when = np.concatenate([part.times for part in parts])
    isolating = added.sum(axis=1) == 1

    unit = 1.0 if discrete else wells.noise.spread
    sizes = shifts.largest(np.abs(shifts.size)) if discrete else shifts.size / unit
    bounds = shifts.largest((np.abs(shifts.size) + shifts.margin()) / unit)
    errors, tests = shifts.largest(shifts.error), shifts.p_values()

    shape = len(reagents), len(measurements.variables)
    size, bound, p_values = np.full(shape, np.nan), np.full(shape, np.inf), np.ones(shape)
    columns, times = np.arange(shape[1]), measurements.times
    for row, about in enumerate(added.T):
        bound[row] = _bound(bounds[about & clearing], when[about & clearing], times)
        own = np.flatnonzero(about & isolating)
        strongest = own[tests[own].argmin(axis=0)]
        tried = np.maximum(np.isfinite(errors[own]).sum(axis=0), 1)
        p_values[row] = np.minimum(1.0, tests[strongest, columns] * tried)
        sharpest = own[np.nan_to_num(errors[own], nan=np.inf).argmin(axis=0)]
        size[row] = sizes[np.where(p_values[row] < 0.05, strongest, sharpest), columns]

    return _judged(measurements, panel, size, bound, p_values, wells.noise.borrowed)


def _judged(
    measurements: Measurements,
    panel: Panel,
    size: Floats,
    bound: Floats,
    p_values: Floats,
    borrowed: bool = False,
) -> Responses:
    floor = panel.effect_floor * (_REAGENT_STRENGTH if measurements.states is None else 1.0)
    tested, changed = np.isfinite(size), np.zeros(size.shape, dtype=bool)
    changed[tested] = discoveries(p_values[tested], _FALSE_DISCOVERY_RATE)
    changed &= np.abs(size) >= floor / 2
    unchanged = (bound < floor) & ~changed
    return Responses(
        tuple(panel.reagents), measurements.variables, changed, unchanged, size, bound, p_values, borrowed
    )


class _Contrasts(NamedTuple):
    """For each comparison: the reagents that it adds, whether it can clear them, and its time or NaN."""

    shifts: Shifts
    added: Bools
    clearing: Bools
    times: Floats


def _contrasts(
    wells: WellMeans, measurements: Measurements, reagents: tuple[str, ...]
) -> Iterator[_Contrasts]:
    conditions, times = measurements.conditions, times_of(measurements)
    number = {condition: k for k, condition in enumerate(conditions)}
    held = np.array([number[well.condition] for well in measurements.wells])
    in_wells = reagent_table(measurements, reagents)
    holds, each = in_wells[np.unique(held, return_index=True)[1]], np.eye(len(reagents), dtype=bool)

    def direct(chosen: Bools, time: float) -> _Contrasts:
        pairs = _comparisons([conditions[k] for k in np.unique(held[chosen])])
        sides = np.array([[number[side] for side in pair] for pair in pairs], dtype=int).reshape(-1, 2)
        return _Contrasts(
            compare(wells, (held == sides[:, :1]) & chosen, (held == sides[:, 1:]) & chosen),
            holds[sides[:, 0]] & ~holds[sides[:, 1]],
            np.array([reference == CONTROL for _, reference in pairs], dtype=bool),
            np.full(len(pairs), time),
        )

    def additive(columns: Bools, added: Bools, at: Floats) -> _Contrasts:
        return _Contrasts(additive_shifts(wells, columns), added, np.ones(len(added), dtype=bool), at)

    yield direct(np.ones(len(held), dtype=bool), np.nan)
    yield additive(in_wells, each, np.full(len(reagents), np.nan))
    if len(distinct := np.unique(times)) > 1:
        yield from (direct(times == time, time) for time in distinct)
        columns, reagent, at = at_each_time(in_wells, times)
        yield additive(columns, each[reagent], at)


def _bound(bounds: Floats, when: Floats, times: list[float]) -> Floats:
    """For each variable, the tightest of `bounds`; in a time course, at the time where that is widest."""
    if len(times) < 2:
        return np.asarray(np.fmin.reduce(bounds, initial=np.inf))
    tightest = np.array([np.fmin.reduce(bounds[when == time], initial=np.inf) for time in times])
    known = np.isfinite(tightest)
    watched = [spans(list(compress(times, own)), times) for own in known.T]
    return np.where(watched, np.where(known, tightest, 0.0).max(axis=0), np.inf)


def _comparisons(conditions: list[Condition]) -> list[tuple[Condition, Condition]]:
    """Each condition with the control, and with each condition that lacks one of its reagents."""
    run = set(conditions)
    return [
        (condition, reference)
        for condition in conditions
        for reference in dict.fromkeys([CONTROL, *(condition - {name} for name in sorted(condition))])
        if reference in run and reference != condition
    ]
