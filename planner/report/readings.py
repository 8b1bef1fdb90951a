"""Each well's readings of an edge's two ends, boiled down to what a chart can show as one point.

A continuous reading is the well's mean, in standard deviations from the controls of the same batch and
block. A discrete one is the share of its cells in one state.

A time course is shown against time, from where the controls start. Where a chart has no axis for time, each
well is compared with those of its own time, or all that follows the stimulus would seem to go together.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.quality.summary import summarise, thinned
from planner.records.measurements import Measurements, Well
from planner.records.network import Edge
from planner.records.panel import Panel
from planner.records.times import is_time_course
from planner.stats.well_means import WellMeans

_LEAST_CELLS = 5
_MOST_STATES = 4


@dataclass(frozen=True, eq=False)
class PairReadings:
    """A value for each well, or NaN. `states` names the two states of a discrete pair."""

    source: Floats
    target: Floats
    correlation: Floats
    states: tuple[str, str] | None


def pair_readings(edges: Sequence[Edge], measurements: Measurements, panel: Panel) -> list[PairReadings]:
    """Of a discrete pair's states, the two that go together most are shown."""
    wells = summarise(measurements, panel)
    codes = _codes(wells)
    features = {name: _features(wells, column) for column, name in enumerate(measurements.variables)}
    options = [list(product(features[edge.source], features[edge.target])) for edge in edges]
    first, second = np.concatenate(options).T

    def signals(well: Well) -> Floats:
        if measurements.states is None:
            return np.asarray(pd.DataFrame(well.values).rank())
        states = well.values[:, wells.variable]
        return np.where(np.isnan(states), np.nan, states == codes)

    correlations = np.array(
        [_correlations(signals(well), well.weights, first, second) for well in thinned(measurements).wells]
    )
    levels, labels = _levels(wells, measurements), _state_labels(wells, measurements)
    strength = np.abs(np.nansum(correlations, axis=0))
    readings = []
    for among in np.split(np.arange(len(first)), np.cumsum(list(map(len, options)))[:-1]):
        best = among[strength[among].argmax()]
        a, b = first[best], second[best]
        states = (labels[a], labels[b]) if labels else None
        readings.append(PairReadings(levels[:, a], levels[:, b], correlations[:, best], states))
    return readings


def variable_readings(measurements: Measurements, panel: Panel) -> dict[str, tuple[Floats, str | None]]:
    """Each variable's value in each well, with the one state that stands for it if it is discrete."""
    wells = summarise(measurements, panel)
    levels, labels = _levels(wells, measurements), _state_labels(wells, measurements)
    if is_time_course(measurements.times):
        levels = _centred(levels, [(well.block, well.time) for well in measurements.wells])
    features = {name: _features(wells, column)[0] for column, name in enumerate(measurements.variables)}
    return {name: (levels[:, own], labels[own] if labels else None) for name, own in features.items()}


def _codes(wells: WellMeans) -> Ints:
    """The state that each column of the means stands for."""
    return np.arange(len(wells.variable)) - np.searchsorted(wells.variable, wells.variable)


def _state_labels(wells: WellMeans, measurements: Measurements) -> list[str]:
    if not (states := measurements.states):
        return []
    return [
        str(states[j][k]) if states[j] else "" for j, k in zip(wells.variable, _codes(wells), strict=True)
    ]


def _levels(wells: WellMeans, measurements: Measurements) -> Floats:
    if is_time_course(measurements.times) and not measurements.states:
        return _from_start(wells, measurements)
    return wells.means if measurements.states else _from_controls(wells, measurements)


def _features(wells: WellMeans, column: int) -> Ints:
    """A variable's commonest states; of two, the second says it all."""
    own = np.flatnonzero(wells.variable == column)
    commonest = np.argsort(-np.nansum(wells.means[:, own], axis=0), kind="stable")
    return own[-1:] if len(own) <= 2 else own[commonest[:_MOST_STATES]]


def _correlations(cells: Floats, weights: Floats | None, first: Ints, second: Ints) -> Floats:
    if len(cells) < _LEAST_CELLS:
        return np.full(len(first), np.nan)
    seen = np.isfinite(cells) * (1.0 if weights is None else weights[:, None])
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = (np.nan_to_num(cells) * seen).sum(axis=0) / seen.sum(axis=0)
        deviation = np.nan_to_num(cells - mean) * np.sqrt(seen)
        products, squares = deviation.T @ deviation, deviation.T**2 @ (seen > 0)
        return np.asarray(products[first, second] / np.sqrt(squares[first, second] * squares[second, first]))


def _from_start(wells: WellMeans, measurements: Measurements) -> Floats:
    """From each block's earliest controls, or failing those its earliest wells."""
    levels = _without_days(wells.means, measurements.wells)
    blocks = np.array([well.block for well in measurements.wells])
    order = pd.Series([(bool(well.condition), well.time) for well in measurements.wells]).rank(method="dense")
    for block in set(blocks):
        own = blocks == block
        levels[own] -= pd.DataFrame(levels[own]).groupby(order[own].to_numpy()).mean().bfill().to_numpy()[0]
    return np.asarray(levels / wells.noise.spread)


def _without_days(means: Floats, wells: Sequence[Well]) -> Floats:
    """Days are compared by the wells that they share: the same condition, block and time."""
    alike = [(well.condition, well.block, well.time) for well in wells]
    runs = sorted({well.run for well in wells})
    days = np.array([[well.run == run for run in runs] for well in wells], dtype=float)
    levels = means.copy()
    for column, read in zip(levels.T, np.isfinite(means.T), strict=True):
        table = _centred(np.where(read[:, None], np.column_stack([days, column]), np.nan), alike)[read]
        column -= days @ np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=1e-9)[0]
    return levels


def _centred(table: Floats, labels: Sequence[Hashable]) -> Floats:
    groups = pd.factorize(pd.Series(labels))[0]
    return np.asarray(table - pd.DataFrame(table).groupby(groups).transform("mean"))


def _from_controls(wells: WellMeans, measurements: Measurements) -> Floats:
    """Wells whose group has no control are compared with all controls, and failing those with all wells."""
    control = np.array([not well.condition for well in measurements.wells])
    controls = pd.DataFrame(np.where(control[:, None], wells.means, np.nan))
    baseline = controls.groupby(wells.groups).transform("mean").fillna(controls.mean())
    baseline = baseline.fillna(pd.DataFrame(wells.means).mean())
    return np.asarray((wells.means - baseline) / wells.noise.spread)
