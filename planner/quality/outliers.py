"""Wells that changed places, or that stand apart from their replicates.

The most convincing fault is named and its wells are removed, until none is left. Where the data cannot say
which of several wells is at fault, as when two replicates disagree, all of them are set aside.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.quality.bulk import stray_chances, swap_odds
from planner.quality.summary import reagent_table
from planner.quality.times import at_each_time, times_of
from planner.records.condition import condition_name
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.wording import listing
from planner.stats.discord import Discord
from planner.stats.well_means import WellMeans, quantile

# Natural logs of the odds needed, beyond one for each well or pair that could have been accused.
_STRAY_ODDS = 7.0
_SWAP_ODDS = 2.0
_BULK_SWAP_ODDS = 6.0
_UNREPLICATED_SWAP_ODDS = 5.0
_FURTHER_ODDS_TO_SET_ASIDE = 3.0
_AS_LIKELY = 3.0
# No single variable convicts a well: real readings have heavy tails.
_MOST_FROM_ONE_FEATURE = 6.0
_FEWEST_BULK_VARIABLES = 3
_SUSPECTS = 6
# The work grows as the cube of the wells that are judged together.
_MOST_TOGETHER = 200
_MOST_FAULTS = 12


def discordant_wells(wells: WellMeans, measurements: Measurements) -> Iterator[Finding]:
    holds = reagent_table(measurements, sorted(frozenset[str]().union(*measurements.conditions)))
    holds, *_ = at_each_time(holds, times_of(measurements))
    for part in _parts(wells):
        for _ in range(_MOST_FAULTS):
            chosen = [measurements.wells[index] for index in part]
            own, variables = wells.take(part), measurements.variables
            finding = None if measurements.states else _bulk_fault(own, chosen, variables)
            finding = finding or _worst_fault(own, holds[part], chosen, variables)
            if finding is None:
                break
            yield finding
            part = part[[well.sample not in finding.samples for well in chosen]]


def _parts(wells: WellMeans) -> Iterator[Ints]:
    """Whole groups, as many together as fit; a larger group is cut between its conditions."""
    part = np.empty(0, dtype=np.int64)
    for group in np.unique(wells.groups):
        members = np.flatnonzero(wells.groups == group)
        members = members[np.argsort(wells.sets[members], kind="stable")]
        for piece in np.array_split(members, -(-len(members) // _MOST_TOGETHER)):
            if len(part) + len(piece) > _MOST_TOGETHER:
                yield part
                part = part[:0]
            part = np.concatenate([part, piece])
    yield part


def _bulk_fault(wells: WellMeans, records: Sequence[Well], variables: Sequence[str]) -> Finding | None:
    """A fault that replicates show without help from other conditions."""
    needed = _BULK_SWAP_ODDS + np.log(max(len(records) * (len(records) - 1) / 2, 1))
    odds = swap_odds(wells)
    ranked = sorted(odds, key=odds.__getitem__, reverse=True)
    if ranked and (best := odds[ranked[0]]) > needed:
        vouched = all(np.sum(wells.sets == wells.sets[well]) > 2 for well in ranked[0])
        rivals = [pair for pair in ranked[:3] if odds[pair] > best - _AS_LIKELY]
        return _swap_finding(rivals, records, vouched and best > needed + _FURTHER_ODDS_TO_SET_ASIDE)
    for well, chance in sorted(stray_chances(wells).items(), key=lambda item: item[1]):
        mates = np.flatnonzero(wells.sets == wells.sets[well])
        if chance * len(records) < np.exp(-_STRAY_ODDS):
            far = _far_variables(wells, well, mates)
            if len(far) >= _FEWEST_BULK_VARIABLES:
                finding = _stray_finding([records[well]], [variables[v] for v in far])
                return replace(finding, set_aside=bool(_stray_variables(wells, well, mates)))
    return None


def _worst_fault(
    wells: WellMeans, holds: Bools, records: Sequence[Well], variables: Sequence[str]
) -> Finding | None:
    if len(records) < 4 or (discord := Discord.of(wells, holds)) is None:
        return None
    by_feature = np.logaddexp(0, discord.stray()) - np.log(2)
    stray = by_feature.sum(axis=1)
    replicated = np.bincount(wells.sets)[wells.sets] > 1
    if swaps := _swaps(discord, wells, holds, stray, replicated):
        best = next(iter(swaps))
        # A bulk reading, unless two replicates vouch against it, may just be biology that does not add up.
        sure = all(wells.cells[w].max() > 1 or np.sum(wells.sets == wells.sets[w]) > 2 for w in best)
        return _swap_finding(list(swaps), records, sure and swaps[best] > _FURTHER_ODDS_TO_SET_ASIDE)

    odds = np.minimum(by_feature, _MOST_FROM_ONE_FEATURE).sum(axis=1)
    for well in np.argsort(-stray)[:_SUSPECTS]:
        if not replicated[well] or odds[well] < _STRAY_ODDS + np.log(len(records)):
            continue
        mates = np.flatnonzero(wells.sets == wells.sets[well])
        if names := [variables[v] for v in _stray_variables(wells, int(well), mates)]:
            blamed = mates[stray[mates] > stray[well] - _AS_LIKELY] if len(mates) == 2 else [well]
            return _stray_finding([records[index] for index in blamed], names)
    return None


def _stray_finding(blamed: Sequence[Well], variables: list[str]) -> Finding:
    samples = tuple(well.sample for well in blamed)
    problem = "is unlike its replicates" if len(samples) == 1 else "disagree with each other"
    message = f"{listing(samples)} ({condition_name(blamed[0].condition)}) {problem} in {listing(variables)}."
    return Finding("outlying-well", message, samples, set_aside=True)


def _swaps(
    discord: Discord, wells: WellMeans, holds: Bools, stray: Floats, replicated: Bools
) -> dict[tuple[int, int], float]:
    """The best swap if it convinces, then its close rivals, each with its odds beyond those needed."""
    predictable = replicated | (holds.any(axis=1) & ~(holds & (holds.sum(axis=0) < 3)).any(axis=1))
    excess: dict[tuple[int, int], float] = {}
    for well in np.argsort(-stray)[:_SUSPECTS].tolist():
        possible = (wells.groups == wells.groups[well]) & (wells.sets != wells.sets[well])
        others = np.flatnonzero(
            possible & (replicated[well] | replicated | (predictable[well] & predictable))
        )
        odds = discord.swap(well, others)
        needed = np.where(replicated[well] | replicated[others], _SWAP_ODDS, _UNREPLICATED_SWAP_ODDS)
        needed += np.log(len(stray) * max(possible.sum(), 1) / 2)
        # One stray well can make any swap that moves it look good.
        margin = np.minimum(odds - needed, odds - np.maximum(stray[well], stray[others]) - _AS_LIKELY)
        for other, amount in zip(others.tolist(), margin.tolist(), strict=True):
            excess[min(well, other), max(well, other)] = amount
    ranked = sorted(excess, key=excess.__getitem__, reverse=True)
    if not ranked or excess[ranked[0]] <= 0:
        return {}
    return {pair: excess[pair] for pair in ranked[:3] if excess[pair] > excess[ranked[0]] - _AS_LIKELY}


def _swap_finding(swaps: list[tuple[int, int]], records: Sequence[Well], sure: bool) -> Finding:
    def named(pair: tuple[int, int]) -> str:
        return " and ".join(f"{records[w].sample} ({condition_name(records[w].condition)})" for w in pair)

    rivals = "".join(f", or else {named(pair)}" for pair in swaps[1:])
    samples = tuple(records[well].sample for well in sorted({well for pair in swaps for well in pair}))
    message = f"{named(swaps[0])} look swapped{rivals}. Check the plate map, and correct them if so."
    return Finding("swapped-wells", message, samples, set_aside=sure)


def _stray_variables(wells: WellMeans, well: int, mates: Ints) -> list[int]:
    """The variables in which `well` is far from its replicates, if there are enough to set it aside."""
    stray = _far_variables(wells, well, mates)
    # One rare cell or bulk sample is real biology, and moves all that lies downstream with it.
    most = max(_FEWEST_BULK_VARIABLES, 0.6 * len(np.unique(wells.variable)))
    return stray if len(stray) >= (2 if wells.cells[well].max() >= 20 else most) else []


def _far_variables(wells: WellMeans, well: int, mates: Ints) -> list[int]:
    others = mates[mates != well]
    gap = np.abs(wells.means[well] - quantile(wells.means[others], 0.5))
    noise = wells.take(np.delete(np.arange(len(wells.sets)), well)).noise
    far = gap > np.maximum(
        3 * np.sqrt(np.median(noise.variance, axis=0) * (1 + 1 / len(others))), noise.spread / 2
    )
    return list(np.unique(wells.variable[far]).tolist())
