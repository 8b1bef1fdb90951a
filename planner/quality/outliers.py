"""Wells that failed, stand apart from their replicates, or changed places.

Bad wells inflate the noise that they would be judged by, so the most discordant are first taken out one at
a time (Rosner, Technometrics 25:165, 1983) and the noise is estimated from the rest. Each suspect is then
weighed by a Bayes factor with Student-t errors, in which no single variable can decide, and variables that
vary together count once. A well without a replicate is doubted only if nearly all its readings are extreme.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.quality.summary import listing
from planner.records.condition import condition_name
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.stats.well_means import WellMeans

_TAIL_DF = 8.0
_WILD_SCALE = 6.0
# Natural logs of the odds needed, beyond one for each well or pair that could have been accused.
_OUTLIER_ODDS = 8.0
_SWAP_ODDS = 3.0
_AS_LIKELY = 3.0
_MOST_SUSPECTS = 40
_FEWEST_PEERS = 5


def failed_wells(wells: WellMeans, measurements: Measurements) -> Iterator[Finding]:
    """Wells far from their batch in nearly every variable, unless their reagents could explain it."""
    unit = 0.25 if measurements.states is not None else np.sqrt(wells.cell_variance.mean(axis=0))
    far = np.abs(wells.from_median) > np.fmax(3 * wells.robust_spread, unit)
    read = _by_variable(wells, wells.seen).sum(axis=1)
    extreme = _by_variable(wells, far).sum(axis=1) >= np.maximum(0.8 * read, 5)
    extreme &= np.bincount(wells.groups)[wells.groups] >= _FEWEST_PEERS
    if not extreme.any():
        return
    ordinary = {well.condition for well in compress(measurements.wells, ~extreme)}
    for index in np.flatnonzero(extreme):
        well, mates = measurements.wells[index], wells.sets == wells.sets[index]
        if extreme[mates].sum() > max(1, mates.sum() / 2):
            continue
        blameless = frozenset[str]().union(*ordinary)
        certain = well.condition <= blameless if well.condition else well.condition in ordinary
        doubt = "" if certain else " Its reagents may be the cause: repeat it to find out."
        message = f"{well.sample} is far from the rest of its batch in nearly every variable.{doubt}"
        yield Finding("failed-well", message, (well.sample,), set_aside=certain)


def discordant_wells(wells: WellMeans, measurements: Measurements) -> Iterator[Finding]:
    """Pairs that fit each other's condition better than their own, then wells that fit nothing."""
    suspects = _suspects(wells)
    if not suspects:
        return
    fit = _Fit.without(wells, suspects)
    sizes = np.bincount(wells.sets)[wells.sets]
    # Of two replicates that disagree, either may be at fault.
    accused = [int(w) for s in suspects for w in (_mates(wells, s) if sizes[s] == 2 else [s])]
    explained: set[int] = set()
    for swaps in _swaps(fit, accused):
        pair = [measurements.wells[w] for w in swaps[0]]
        involved = sorted({w for swap in swaps for w in swap})
        explained.update(involved)
        samples = tuple(measurements.wells[w].sample for w in involved)
        first, second = (condition_name(well.condition) for well in pair)
        if len(swaps) == 1:
            message = f"{pair[0].sample} ({first}) and {pair[1].sample} ({second}) look swapped."
        else:
            message = f"A well of {first} and one of {second} look swapped, among {listing(samples)}."
        yield Finding("swapped-wells", f"{message} Check the plate map.", samples, set_aside=True)

    for suspect in suspects:
        mates = _mates(wells, suspect)
        if suspect in explained or (len(mates) == 2 and explained.intersection(mates)):
            continue
        if names := list(compress(measurements.variables, _stray_variables(fit, suspect, measurements))):
            samples = tuple(measurements.wells[w].sample for w in (mates if len(mates) == 2 else [suspect]))
            problem = "disagree, and either may be wrong," if len(mates) == 2 else "is unlike its replicates"
            condition = condition_name(measurements.wells[suspect].condition)
            message = f"{listing(samples)} ({condition}) {problem} in {listing(names)}."
            yield Finding("outlying-well", message, samples, set_aside=True)


@dataclass(frozen=True, eq=False)
class _Fit:
    """What each well's trusted replicates predict for it: a `centre`, itself uncertain by `doubt`."""

    wells: WellMeans
    centre: Floats
    doubt: Floats
    variance: Floats
    df: Floats
    weight: float

    @classmethod
    def without(cls, wells: WellMeans, suspects: list[int]) -> _Fit:
        trusted = ~np.isin(np.arange(len(wells.sets)), suspects)
        noise = wells.noise_among(trusted)
        mean, count = _mean_of_mates(wells, trusted)
        any_mean, any_count = _mean_of_mates(wells, np.ones_like(trusted))
        mean, count = np.where(count > 0, mean, any_mean), np.where(count > 0, count, any_count)
        # Conditions resemble each other, which is all that is known of a well with no replicate.
        sums, counts = wells.totals(wells.groups)
        overall = sums / np.maximum(counts, 1)
        spread = np.nansum((wells.means - overall) ** 2, axis=0) / np.maximum(wells.seen.sum(axis=0) - 1, 1)
        between = np.maximum(spread - noise.variance, 0.1 * noise.variance)
        doubt = 1 / (count / noise.variance + 1 / between)
        centre = overall + doubt * count / noise.variance * np.nan_to_num(mean - overall)
        residuals = (wells.means - mean) / np.sqrt(noise.variance * (1 + 1 / np.maximum(count, 1)))
        weight = 1 / _redundancy(wells, residuals[trusted], float(np.mean(1 - 1 / (count.max(axis=1) + 1))))
        return cls(wells, centre, doubt, noise.variance, np.minimum(noise.df, _TAIL_DF), weight)

    def log_density(self, wells: Ints | int, places: Ints | int, widening: float = 1.0) -> Floats:
        """For each feature, how well `wells` fit the predictions for `places`; 0 where either is missing."""
        variance = (self.variance[wells] + self.doubt[places]) * widening**2
        squares = (self.wells.means[wells] - self.centre[places]) ** 2 / variance
        return np.nan_to_num(-0.5 * ((self.df + 1) * np.log1p(squares / self.df) + np.log(variance)))


def _suspects(wells: WellMeans) -> list[int]:
    """The most discordant wells, leaving replicates enough to estimate the noise."""
    spare = len(wells.sets) - len(np.unique(wells.sets))
    needed = 1 if wells.cell_variance.any() else 4
    trusted, suspects = np.ones(len(wells.sets), dtype=bool), []
    for _ in range(min(2 + spare // 12, spare - needed, _MOST_SUSPECTS)):
        mean, count = _mean_of_mates(wells, trusted)
        squares = (wells.means - mean) ** 2 / (wells.noise.variance * (1 + 1 / np.maximum(count, 1)))
        discord = np.nansum(np.log1p(squares / _TAIL_DF), axis=1) * trusted
        if discord.max() <= 0:
            break
        suspects.append(int(discord.argmax()))
        trusted[suspects[-1]] = False
    return suspects


def _swaps(fit: _Fit, accused: list[int]) -> Iterator[list[tuple[int, int]]]:
    """Each convincing swap, first in a list of those between the same conditions that fit as well."""
    wells = fit.wells
    odds: dict[tuple[int, int], float] = {}
    everyone = np.arange(len(wells.sets))
    at_home = fit.log_density(everyone, everyone)
    for well in accused:
        others = np.flatnonzero((wells.groups == wells.groups[well]) & (wells.sets != wells.sets[well]))
        shared = wells.seen[well] & wells.seen[others]
        there = fit.weight * ((fit.log_density(well, others) - at_home[well]) * shared).sum(axis=1)
        back = fit.weight * ((fit.log_density(others, well) - at_home[others]) * shared).sum(axis=1)
        needed = _SWAP_ODDS + np.log(len(everyone) * max(len(others), 1) / 2)
        excess = np.where(np.minimum(there, back) > 0, there + back - needed, -np.inf)
        for other, amount in zip(others.tolist(), excess.tolist(), strict=True):
            if amount > -_AS_LIKELY:
                odds[min(well, other), max(well, other)] = amount
    while odds and odds[best := max(odds, key=odds.__getitem__)] > 0:
        sets = set(wells.sets[list(best)])
        rivals = [pair for pair in odds if pair != best and set(wells.sets[list(pair)]) == sets]
        mirrored = all(len(_mates(wells, well)) == 2 for well in best)
        swaps = [best, *(pair for pair in rivals if odds[pair] > odds[best] - _AS_LIKELY)]
        if mirrored:
            first, second = (int(_mates(wells, well).sum()) - well for well in best)
            swaps.append((first, second))
        yield swaps
        taken = {well for swap in swaps for well in swap}
        taken.update(w for well in best if len(mates := _mates(wells, well)) == 2 for w in mates.tolist())
        odds = {pair: amount for pair, amount in odds.items() if taken.isdisjoint(pair)}


def _stray_variables(fit: _Fit, well: int, measurements: Measurements) -> Bools:
    """The variables in which `well` is convincingly and materially unlike its replicates, if any."""
    wells = fit.wells
    gain = fit.log_density(well, well, _WILD_SCALE) - fit.log_density(well, well)
    odds = fit.weight * (np.logaddexp(0, gain) - np.log(2))[wells.seen[well]].sum()
    gap = np.abs(wells.means[well] - fit.centre[well])
    material = 0.15 if measurements.states is not None else 0.5 * np.sqrt(wells.cell_variance.mean(axis=0))
    stray = _by_variable(wells, gap > np.fmax(3 * np.sqrt(fit.variance[well] + fit.doubt[well]), material))
    # One rare cell or bulk sample is real biology, and moves all that lies downstream with it.
    fewest = 2 if wells.cells[well].max() >= 20 else max(3, 0.6 * len(stray))
    return stray & (odds > _OUTLIER_ODDS + np.log(len(wells.sets))) & (stray.sum() >= fewest)


def _redundancy(wells: WellMeans, residuals: Floats, df_per_well: float) -> float:
    """How many features, on average, tell the same story: the sum of a feature's squared correlations."""
    clipped = np.clip(np.nan_to_num(residuals), -2.5, 2.5)
    clipped = clipped[:, clipped.any(axis=0)]
    states = len(wells.variable) / (wells.variable[-1] + 1)
    least = states / (states - 1) if states >= 2 else 1.0
    df = len(residuals) * df_per_well
    if df < 2 or not clipped.size:
        return 2 * least
    clipped /= np.linalg.norm(clipped, axis=0)
    features = clipped.shape[1]
    shared = (np.sum((clipped.T @ clipped) ** 2) / features - 1 - (features - 1) / df) / (1 - 1 / df)
    return max(least, 1 + float(shared))


def _mean_of_mates(wells: WellMeans, trusted: Bools) -> tuple[Floats, Floats]:
    """The mean (NaN if there are none) and the number of each well's other trusted replicates."""
    sums, counts = wells.totals(wells.sets, trusted)
    own = wells.seen & trusted[:, None]
    counts = counts - own
    return (sums - np.where(own, wells.means, 0)) / np.where(counts > 0, counts, np.nan), counts


def _mates(wells: WellMeans, well: int) -> Ints:
    """The well and its replicates."""
    return np.flatnonzero(wells.sets == wells.sets[well])


def _by_variable(wells: WellMeans, features: Bools) -> Bools:
    return np.asarray(
        np.logical_or.reduceat(features, np.flatnonzero(np.diff(wells.variable, prepend=-1)), -1)
    )
