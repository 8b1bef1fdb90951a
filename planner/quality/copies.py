"""Readings that are not measurements of their own: constant, derived from others, or pasted twice."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Floats
from planner.quality.rounded_copies import rounded_copies
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.wording import listing
from planner.stats.well_means import quantile

_MOST_ROWS = 2000
_FEWEST_LEVELS = 10
_FEWEST_CELLS = 20
# Unexplained variance this small is what rounding to four or five digits leaves.
_ROUNDING = 1e-7
_OPENING = 100
_BEYOND_CHANCE = 40.0


def redundant_columns(measurements: Measurements) -> Iterator[Finding]:
    """Variables that never vary, or that follow exactly from earlier ones."""
    names, rows = measurements.variables, measurements.rows()
    discrete = measurements.states is not None
    highest, lowest = np.fmax.reduce(rows), np.fmin.reduce(rows)
    enough = np.isfinite(rows).sum(axis=0) >= (5 * _FEWEST_CELLS if discrete else 4)
    problems = dict.fromkeys(np.flatnonzero(np.isnan(highest)).tolist(), ("empty-column", "has no readings"))
    for column in np.flatnonzero((highest == lowest) & enough).tolist():
        problems[column] = "constant-column", "has the same value everywhere"
    varying = np.flatnonzero(highest > lowest)
    for column, source in _duplicates(rows, varying.tolist(), discrete):
        problems[column] = "duplicated-column", f"repeats {names[source]}; check which of the two is real"
    if not discrete:
        sample = rows[:: 1 + len(rows) // _MOST_ROWS]
        levels = 1 + (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
        complete = np.isfinite(sample).mean(axis=0) > 0.9
        rich = np.array(
            [c for c in varying if c not in problems and complete[c] and levels[c] >= _FEWEST_LEVELS], int
        )
        positive = rich[lowest[rich] > 0]
        for columns, table in ((rich, sample[:, rich]), (positive, np.log(sample[:, positive]))):
            for column, sources in _dependents(table[np.isfinite(table).all(axis=1)]):
                origin = listing([names[source] for source in columns[sources]])
                problems.setdefault(columns[column], ("collinear-column", f"follows exactly from {origin}"))
    samples = tuple(well.sample for well in measurements.wells)
    for column, (check, problem) in sorted(problems.items()):
        yield Finding(check, f"{names[column]} {problem}.", samples, (names[column],), set_aside=True)


def _duplicates(rows: Floats, columns: list[int], discrete: bool) -> Iterator[tuple[int, int]]:
    first: dict[int, int] = {}
    for column in columns:
        readings = rows[:, column]
        source = first.setdefault(hash(readings.tobytes()), column)
        if source != column and _too_rich_for_chance(readings, 2 * _BEYOND_CHANCE if discrete else None):
            yield column, source


def _dependents(table: Floats) -> Iterator[tuple[int, list[int]]]:
    """Each column that is a linear function of earlier ones, with those, by Gram-Schmidt."""
    if len(table) < _FEWEST_LEVELS or table.shape[1] < 2:
        return
    centred = table - quantile(table, 0.5)
    typical = quantile(np.where(centred == 0, np.nan, np.abs(centred)), 0.5)
    design = np.column_stack([np.ones(len(table)), np.nan_to_num(centred / typical)])
    # Scaling rows keeps exact relations, and stops one huge row from passing for a relation.
    design /= np.abs(design).max(axis=1, keepdims=True)
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    design = design[:, : len(table) - 5]
    left = gram = design.T @ design
    basis: list[int] = []
    for column in range(design.shape[1]):
        if left[column, column] > _ROUNDING:
            left = left - np.outer(left[column], left[column] / left[column, column])
            basis.append(column)
            continue
        weights = np.linalg.solve(gram[np.ix_(basis, basis)], gram[basis, column])
        if sources := [b - 1 for b, weight in zip(basis, weights, strict=True) if b and abs(weight) > 1e-3]:
            yield column - 1, sources


def copied_readings(measurements: Measurements) -> Iterator[Finding]:
    """Columns, or bulk rows, that agree reading for reading between wells for as long as both last.

    Nothing says which is the original, so both go, unless they are whole wells of one condition and time.
    """
    wells = [well for well in measurements.wells if well.weights is None]
    alike: dict[bytes, list[tuple[Well, int | None, Floats]]] = {}
    for well in wells:
        if len(well.values) < 5:
            if measurements.states is None:
                alike.setdefault(well.values.tobytes(), []).append((well, None, well.values.ravel()))
            continue
        # Few-valued readings need a longer opening to tell wells apart.
        opening = well.values[: 5 if measurements.states is None else _OPENING].T.copy()
        for index, start in enumerate(opening):
            alike.setdefault(start.tobytes(), []).append((well, index, well.values[:, index]))

    copies: dict[tuple[Well, Well], set[int]] = {}
    everything = set(range(len(measurements.variables)))
    for members in (members for members in alike.values() if len(members) > 1):
        originals: dict[bytes, tuple[Well, int | None, Floats]] = {}
        length = min(_OPENING, *(len(readings) for *_, readings in members))
        for well, column, readings in members:
            other, source, first = originals.setdefault(readings[:length].tobytes(), (well, column, readings))
            shared = min(len(first), len(readings))
            if (
                other is not well
                and np.array_equal(first[:shared], readings[:shared], equal_nan=True)
                and _too_rich_for_chance(readings[:shared])
            ):
                columns = everything if column is None or source is None else {column, source}
                copies.setdefault((other, well), set()).update(columns)
    if measurements.states is None:
        for pair in rounded_copies(wells):
            if pair not in copies:
                copies[pair] = everything
    for (first_well, second_well), columns in copies.items():
        yield _copy_finding(first_well, second_well, [measurements.variables[c] for c in sorted(columns)])


def _copy_finding(first: Well, second: Well, variables: list[str]) -> Finding:
    both = first.sample, second.sample
    if len(variables) < first.values.shape[1] and not np.array_equal(first.values, second.values, True):
        message = (
            f"The readings of {listing(variables)} in {first.sample} and {second.sample} are the same, row "
            "for row, so one was copied from the other. Export both again."
        )
        return Finding("copied-column", message, both, tuple(variables), set_aside=True)
    message = f"{first.sample} and {second.sample} hold the same readings. Export both again."
    alike = (first.condition, first.time) == (second.condition, second.time)
    return Finding("copied-well", message, both[1:] if alike else both, set_aside=True)


def _too_rich_for_chance(readings: Floats, nats: float | None = None) -> bool:
    """Whether a second, independent run of these readings could not plausibly come out the same."""
    levels, counts = np.unique(readings[np.isfinite(readings)], return_counts=True)
    information = -float(counts @ np.log(counts / max(int(counts.sum()), 1)))
    if np.count_nonzero(np.diff(readings)) < _FEWEST_LEVELS:
        information = 0.0  # Sorted readings agree whenever their counts do.
    return information > (nats or _BEYOND_CHANCE) or bool(np.sum(levels != levels.round(2)) >= 4)
