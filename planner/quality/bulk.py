"""Evidence from the replicates of a bulk plate, on wells and on reagents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from planner.arrays import Floats, Ints
from planner.quality.scatter import Scatter
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.stats.well_means import WellMeans

_SUSPECTS = 6
# Once changed back, each of two swapped wells must be an ordinary replicate.
_ORDINARY = 1e-4


def swap_odds(wells: WellMeans) -> dict[tuple[int, int], float]:
    """The log odds that two wells changed places, for likely pairs that have three other replicates in all.

    They are ratios of tail areas, since densities overstate the case where variables vary together.
    """
    odds = {}
    for first, second in combinations(sorted(_suspects(wells)), 2):
        pair = [first, second]
        if wells.groups[first] != wells.groups[second] or wells.sets[first] == wells.sets[second]:
            continue
        rest = wells.take(np.delete(np.arange(len(wells.sets)), pair))
        mates = [np.flatnonzero(rest.sets == wells.sets[well]) for well in pair]
        if len(mates[0]) + len(mates[1]) < 3 or (scatter := Scatter.of(rest)) is None:
            continue
        stay, move = (
            [_chance(scatter, wells.means[well], rest, own) for well, own in zip(pair, order, strict=True)]
            for order in (mates, mates[::-1])
        )
        if all(new > max(old, _ORDINARY) for old, new in zip(stay, move, strict=True)):
            odds[first, second] = float(np.log(move).sum() - np.log(stay).sum())
    return odds


def stray_chances(wells: WellMeans, suspects: Iterable[int] | None = None) -> dict[int, float]:
    """For suspects with two replicates, how often a sound well lies as far from them."""
    chances = {}
    for well in _suspects(wells) if suspects is None else suspects:
        rest = wells.take(np.delete(np.arange(len(wells.sets)), well))
        mates = np.flatnonzero(rest.sets == wells.sets[well])
        if len(mates) > 1 and (scatter := Scatter.of(rest)):
            chances[well] = _chance(scatter, wells.means[well], rest, mates)
    return chances


@dataclass(frozen=True, eq=False)
class Step:
    """What adding a reagent to `background` changes. `variance` is the gap's, over that of one well."""

    background: Condition
    gap: Floats
    variance: float
    times: frozenset[float]


def steps_of(
    reagent: str, wells: WellMeans, measurements: Measurements, time: float | None = None
) -> Iterator[Step]:
    """One for each background that was run with and without `reagent`, pooled over batches and blocks.

    Without a `time`, they are pooled over the times too.
    """
    members: dict[Condition, dict[int, list[int]]] = {}
    for index, well in enumerate(measurements.wells):
        if time in (None, well.time):
            members.setdefault(well.condition, {}).setdefault(wells.groups[index], []).append(index)
    for condition, treated in members.items():
        untreated = members.get(condition - {reagent}, {}) if reagent in condition else {}
        if sides := [(own, untreated[group]) for group, own in treated.items() if group in untreated]:
            weights = [1 / (1 / len(own) + 1 / len(other)) for own, other in sides]
            gaps = [_mean(wells, own) - _mean(wells, other) for own, other in sides]
            times = frozenset(measurements.wells[own[0]].time for own, _ in sides)
            yield Step(
                condition - {reagent}, np.average(gaps, axis=0, weights=weights), 1 / sum(weights), times
            )


def _suspects(wells: WellMeans) -> list[int]:
    """The wells furthest from their replicates."""
    if (scatter := Scatter.of(wells)) is None:
        return []
    sums, counts = wells.totals(wells.sets)
    gaps = (wells.means - sums / np.maximum(counts, 1)) * np.sqrt(counts / np.maximum(counts - 1, 1))
    distances = np.array([scatter.distance(gap, 1.0) for gap in gaps])
    return [
        well for well in np.argsort(-distances, kind="stable")[:_SUSPECTS].tolist() if distances[well] > 0
    ]


def _chance(scatter: Scatter, readings: Floats, wells: WellMeans, mates: Ints) -> float:
    return scatter.p_value(scatter.distance(readings - _mean(wells, mates), 1 + 1 / len(mates)))


def _mean(wells: WellMeans, chosen: Ints | list[int]) -> Floats:
    counts = wells.seen[chosen].sum(axis=0)
    return np.asarray(np.nansum(wells.means[chosen], axis=0) / np.where(counts > 0, counts, np.nan))
